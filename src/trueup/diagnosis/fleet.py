"""The robots of a fleet: finding each one's logs, and counting the faults that they share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from trueup.diagnosis.result import DiagnoseResult
from trueup.errors import TrueupError, listing
from trueup.files import PathLike, real_path
from trueup.logs.loading import log_paths

_COMMON_FRACTION = 0.75
"""A fault in this fraction of the robots is more likely in the model or the software."""


@dataclass(frozen=True, kw_only=True)
class FleetResult:
    """The diagnosis of each robot of a fleet, and the faults that they share."""

    passed: bool
    """Whether every robot was read, and passed."""
    summary: str
    robots: Mapping[str, DiagnoseResult]
    """Each robot's result, by the name of its folder or file."""
    faults: Mapping[str, tuple[str, ...]]
    """The robots that have each fault, with the most frequent fault first."""
    unread: Mapping[str, str]
    """Why a robot's logs could not be used, by its name."""
    warnings: tuple[str, ...]


def find_members(sources: PathLike | Sequence[PathLike], out: PathLike | None) -> dict[str, Path]:
    """Return the folder or file of each robot, by its name. The folder `out` is no robot."""
    paths: list[Path] = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        matches = [source] if Path(source).exists() else sorted(glob(str(source)))  # noqa: PTH207
        if not matches:
            raise TrueupError(f"{source}: no such file or folder.")
        paths += map(Path, matches)
    if len(paths) == 1 and (parent := paths[0]).is_dir():
        paths = sorted(x for x in parent.iterdir() if x.is_dir() and not x.name.startswith("."))
        paths = [path for path in paths if out is None or real_path(path) != real_path(Path(out))]
        if not paths:
            paths = log_paths(parent)
        elif loose := _loose_logs(parent):
            raise TrueupError(
                f"{parent}: holds both folders and logs ({listing((x.name for x in loose), 2)}),"
                " so it is unclear which are robots. Name each robot's folder or file."
            )
    members: dict[str, Path] = {}
    taken = set[str]()
    for path in paths:
        name = path.resolve().name if path.is_dir() else path.stem
        if name.lower() in taken:
            raise TrueupError(f"{path}: another robot is also called '{name}'. Rename one.")
        members[name] = path
        taken.add(name.lower())
    if not members:
        raise TrueupError("A fleet needs a folder or a file of logs for each robot.")
    return members


def _loose_logs(folder: Path) -> list[Path]:
    try:
        return [path for path in log_paths(folder) if path.parent == folder and path.is_file()]
    except TrueupError:
        return []


def summarise_fleet(
    robots: Mapping[str, DiagnoseResult], unread: Mapping[str, str], warnings: Sequence[str]
) -> FleetResult:
    """Count the robots that have each fault, and write the summary."""
    found: dict[str, dict[str, None]] = {}
    for name, result in robots.items():
        for finding in result.findings:
            if finding.severity == "fault":
                found.setdefault(finding.code, {})[name] = None
    faults = {code: tuple(found[code]) for code in sorted(found, key=lambda x: -len(found[x]))}
    faulty = {name for names in faults.values() for name in names}
    faulty |= {name for name, x in robots.items() if any(s.code == "fall" for s in x.symptoms)}
    sentences = [f"Robots with a fault or a fall: {len(faulty)} of {len(robots)}."]
    inconclusive = [name for name, x in robots.items() if x.inconclusive and name not in faulty]
    if inconclusive:
        sentences.append(f"The logs of {listing(inconclusive, 3)} are inconclusive.")
    min_count = max(_COMMON_FRACTION * len(robots), 3)
    if common := [code for code, names in faults.items() if len(names) >= min_count]:
        sentences.append(
            f"Most have {listing(common)}, so look at the model or the software first."
        )
    if unread:
        sentences.append(f"{len(unread)} more could not be read.")
    return FleetResult(
        passed=not (faulty or inconclusive or unread),
        summary=" ".join(sentences),
        robots=robots,
        faults=faults,
        unread=unread,
        warnings=tuple(warnings),
    )
