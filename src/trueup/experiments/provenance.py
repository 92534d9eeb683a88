"""The time, package versions and git commit that are stored with each entry."""

import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version

from trueup.experiments.iteration import Provenance
from trueup.experiments.project import FOLDER, Project

_PACKAGES = ("mujoco", "numpy", "scipy", "numba", "onnx", "onnxruntime", "torch", "rsl-rl-lib")
_OUTPUT_FOLDERS = (FOLDER, "data", "twins")


def provenance(project: Project) -> Provenance:
    """Return the provenance of an entry that is made now."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return Provenance(time=now, packages=package_versions(), git=_git_state(project))


def package_versions() -> dict[str, str]:
    """Return the versions of Python and of those packages that affect results, if installed."""
    packages = {"python": platform.python_version()}
    for name in ("trueup", *_PACKAGES):
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    return packages


def _git_state(project: Project) -> dict[str, str | bool]:
    """Return the commit and whether the tree is dirty. A diff could leak unrelated files."""

    def git(*arguments: str) -> bytes:
        # An untrusted repository's config may name programs for git to run.
        line = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments]
        return subprocess.run(
            line, cwd=project.root, capture_output=True, check=True, timeout=20
        ).stdout

    pathspec = ["--", ":/", *(f":(exclude){name}" for name in _OUTPUT_FOLDERS)]
    try:
        commit = git("rev-parse", "HEAD").decode().strip()
        return {"commit": commit, "dirty": bool(git("status", "--porcelain", *pathspec))}
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}
