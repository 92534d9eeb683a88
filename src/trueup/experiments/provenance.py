"""When, with which packages and at which commit something was done."""

import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version

from trueup import __version__
from trueup.experiments.iteration import Provenance
from trueup.experiments.project import FOLDER, Project

_PACKAGES = ("mujoco", "numpy", "scipy", "numba", "onnx", "onnxruntime", "torch", "rsl-rl-lib")
_OUR_OWN = (FOLDER, "data", "twins")


def provenance(project: Project) -> Provenance:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return Provenance(time=now, packages=package_versions(), git=_git_state(project))


def package_versions() -> dict[str, str]:
    packages = {"python": platform.python_version(), "trueup": __version__}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    return packages


def _git_state(project: Project) -> dict[str, str | bool]:
    """No diff is kept: the robot's files are on record whole, and the rest is not ours."""

    def git(*words: str) -> bytes:
        # A stranger's repository may name programs for git to run.
        line = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *words]
        return subprocess.run(
            line, cwd=project.root, capture_output=True, check=True, timeout=20
        ).stdout

    theirs = ["--", ":/", *(f":(exclude){name}" for name in _OUR_OWN)]
    try:
        commit = git("rev-parse", "HEAD").decode().strip()
        return {"commit": commit, "dirty": bool(git("status", "--porcelain", *theirs))}
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}
