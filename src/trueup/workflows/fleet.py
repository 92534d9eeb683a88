"""`diagnose --fleet`: many robots of one model, each diagnosed apart."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from glob import glob
from pathlib import Path

from trueup.dataset.load import Dataset, input_paths
from trueup.diagnosis.result import DiagnoseResult
from trueup.diagnosis.signal_checks.run import DiagnosisInput
from trueup.errors import TrueupError, check_seed, listing
from trueup.files import PathLike, check_output, output_folder, real_path
from trueup.logs.loading import log_paths
from trueup.parallel.pools import pool, using_ray
from trueup.progress import Progress, silent
from trueup.report.diagnosis_page import diagnosis_page
from trueup.report.pages import render
from trueup.robot.load import RobotSource
from trueup.to_json import record_text
from trueup.workflows.diagnose import inquire, load_subject, subject_dataset

FORMAT = 1
_COMMON = 0.75
"""A fault in this share of the robots is likelier the model's or the software's than theirs."""


@dataclass(frozen=True, kw_only=True)
class FleetResult:
    passed: bool
    """Whether every robot was read, and passed."""
    summary: str
    robots: Mapping[str, DiagnoseResult]
    """By the name of each one's folder or file."""
    faults: Mapping[str, tuple[str, ...]]
    """The robots that have each fault, the most frequent first."""
    unread: Mapping[str, str]
    """Why a robot's logs could not be used."""
    warnings: tuple[str, ...]


def diagnose_fleet(
    robot: RobotSource | None,
    logs: PathLike | Sequence[PathLike],
    *,
    out: PathLike | None = None,
    quick: bool = False,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    force: bool = False,
    ray: str | None = None,
    progress: Progress | None = None,
) -> FleetResult:
    """`diagnose` each of many robots of one model, and count what they have in common.

    Args:
        robot: As for `diagnose`, like the options that are not named here.
        logs: A folder or a file for each robot; or one folder that holds those.
        out: A folder for report.html and fleet.json, and a page for each robot that fails.

    Raises:
        TrueupError: If the robot cannot be used, or no robot's logs can. Nothing is written then.
    """
    check_seed(seed)
    members, progress = _members(logs, out), progress or silent
    subject, warnings = load_subject(robot, set)
    if out is not None:
        check_output(Path(out), force, [*input_paths(subject.robot, []), *members.values()])
    work = partial(_diagnosed, subject, quick, seed, out is not None)
    robots, unread = dict[str, DiagnoseResult](), dict[str, str]()
    writing = nullcontext(None) if out is None else output_folder(Path(out), force)
    with using_ray(ray), writing as folder:
        progress(f"Diagnosing {len(members)} robots", 0.0)
        for name, outcome in zip(members, pool().each(work, _read(subject, members)), strict=True):
            if isinstance(outcome, str):
                unread[name] = outcome.replace(str(members[name]), members[name].name or name)
            else:
                robots[name], page = outcome
                if folder and page:
                    _write(folder / "robots" / f"{name}.html", page)
            progress(f"{name} is done", (len(robots) + len(unread)) / len(members))
        if not robots:
            raise TrueupError(next(iter(unread.values())))
        kinds = {members[name].suffix for name in robots}
        for name in [x for x in unread if members[x].is_file() and members[x].suffix not in kinds]:
            warnings.append(f"Taken for a side file, and not a robot: {unread.pop(name)}")
        result = _result(robots, unread, warnings)
        if folder:
            _write(folder / "report.html", render("fleet.html", result=result, robot=subject.robot))
            _write(folder / "fleet.json", record_text(result, FORMAT))
    return result


def _members(sources: PathLike | Sequence[PathLike], out: PathLike | None) -> dict[str, Path]:
    paths: list[Path] = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        matches = [source] if Path(source).exists() else sorted(glob(str(source)))  # noqa: PTH207
        if not matches:
            raise TrueupError(f"{source}: no such file or folder.")
        paths += map(Path, matches)
    if len(paths) == 1 and (whole := paths[0]).is_dir():
        paths = sorted(x for x in whole.iterdir() if x.is_dir() and not x.name.startswith("."))
        paths = [path for path in paths if out is None or real_path(path) != real_path(Path(out))]
        if not paths:
            paths = log_paths(whole)
        elif loose := _loose_logs(whole):
            raise TrueupError(
                f"{whole}: holds both folders and logs ({listing((x.name for x in loose), 2)}), so "
                "it is unclear which are robots. Name each robot's folder or file."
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


def _read(subject: DiagnosisInput, members: Mapping[str, Path]) -> Iterator[Dataset | str]:
    """One robot at a time, so that a fleet needs no more memory than the robots being worked on."""
    for path in members.values():
        try:
            yield subject_dataset(subject, path)
        except TrueupError as error:
            yield str(error)


def _diagnosed(
    subject: DiagnosisInput, quick: bool, seed: int, drawn: bool, dataset: Dataset | str
) -> tuple[DiagnoseResult, str | None] | str:
    """A result and its page, or why there is none."""
    if isinstance(dataset, str):
        return dataset
    try:
        inquiry = inquire(subject, dataset, quick, seed, silent)
    except TrueupError as error:
        return str(error)
    result = inquiry.result
    needs_page = drawn and not result.passed
    return result, diagnosis_page(result, inquiry.plots, inquiry.recordings) if needs_page else None


def _result(
    robots: Mapping[str, DiagnoseResult], unread: Mapping[str, str], warnings: Sequence[str]
) -> FleetResult:
    found: dict[str, dict[str, None]] = {}
    for name, result in robots.items():
        for finding in result.findings:
            if finding.severity == "fault":
                found.setdefault(finding.code, {})[name] = None
    faults = {code: tuple(found[code]) for code in sorted(found, key=lambda x: -len(found[x]))}
    failing = sum(not result.passed for result in robots.values())
    sentences = [f"Robots with a fault or a fall: {failing} of {len(robots)}."]
    least = max(_COMMON * len(robots), 3)
    if common := [code for code, names in faults.items() if len(names) >= least]:
        sentences.append(
            f"Most have {listing(common)}, so look at the model or the software first."
        )
    if unread:
        sentences.append(f"{len(unread)} more could not be read.")
    return FleetResult(
        passed=not failing and not unread,
        summary=" ".join(sentences),
        robots=robots,
        faults=faults,
        unread=unread,
        warnings=tuple(warnings),
    )


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")
