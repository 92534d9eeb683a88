"""`history`: the record of a project's iterations, checked against its hashes."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trueup.errors import TrueupError
from trueup.experiments.experiment_log import ExperimentLog
from trueup.experiments.history_rows import HistoryRow, entries
from trueup.experiments.iteration import Iteration
from trueup.experiments.prediction import Prediction, predictions
from trueup.experiments.project import FOLDER, Project, find_project
from trueup.files import PathLike, check_output, output_folder
from trueup.pipeline import rerun as reruns
from trueup.progress import Progress, silent
from trueup.report.history_page import history_page
from trueup.robot.load import RobotSource, load_robot


@dataclass(frozen=True, kw_only=True)
class HistoryResult:
    passed: bool
    """Whether the record is whole, and any rerun came out the same."""
    baseline: str | None
    iterations: tuple[HistoryRow, ...]
    prediction: Mapping[str, Prediction]
    """By metric: how well simulation foretold the runs."""
    problems: tuple[str, ...]
    """Files that are missing, changed or damaged."""
    page: Path | None
    restored: Path | None
    rerun: reruns.Rerun | None
    warnings: tuple[str, ...]


def history(
    project: PathLike | None = None,
    *,
    baseline: str | int | None = None,
    add: RobotSource | None = None,
    name: str | None = None,
    restore: str | int | None = None,
    out: PathLike | None = None,
    rerun: str | int | None = None,
    force: bool = False,
    trust_code: bool = False,
    progress: Progress | None = None,
) -> HistoryResult:
    """List a project's iterations, verify them, and write `experiments/history.html`.

    Iterations are given by number or by name.

    Args:
        project: The folder that holds `experiments/`; by default the nearest.
        baseline: What the others are held against; by default the first.
        add: A robot to put on record as it stands. It starts a project, if there is none.
        name: For that iteration.
        restore: An iteration whose twin and logs are written to `out`.
        out: A folder for `restore`.
        rerun: An iteration whose simulated steps are done again, and held against the record.
        force: Replace `out` if it is not empty.
        trust_code: Let the Python files on record run: observation terms, and a task.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used.
    """
    if (restore is None) != (out is None):
        raise TrueupError("--restore and --out go together: an iteration, and a folder for it.")
    if name is not None and add is None:
        raise TrueupError("--name is for the iteration that --add makes.")
    home, progress, warnings = find_project(project), progress or silent, list[str]()
    if add is not None:
        robot, home = (
            load_robot(add, trust_code=trust_code),
            home or Project(Path(project or ".").resolve()),
        )
        home.start()
        keeper = ExperimentLog(home, robot.trusts_code, progress)
        added = keeper.entry(robot, name)
        warnings += (
            added.warnings if keeper.added else [f"It is on record already, as {added.name}."]
        )
    if home is None or not home.names():
        raise TrueupError(
            f"Nothing is on record in {Path(project or '.', FOLDER)}. Start with `trueup loop`, or "
            "with `trueup history --add ROBOT`."
        )
    home.start()
    progress("Verifying", 0.0)
    iterations, problems = _verified(home)
    first = next(iter(iterations), None) if baseline is None else home.find(baseline)
    if restore is not None and out is not None:
        _restore(home, home.find(restore), Path(out), force)
    again = None
    if rerun is not None:
        with tempfile.TemporaryDirectory() as scratch:
            again = reruns.rerun(home, home.find(rerun), Path(scratch), trust_code, progress)
    listed, linearised_residuals = entries(iterations, first), predictions(iterations)
    base_name = first.name if first else None
    page: Path | None = home.folder / "history.html"
    try:
        home.write_page(history_page(listed, base_name, linearised_residuals, problems))
    except TrueupError as error:
        page, warnings = None, [*warnings, f"There is no page. {error}"]
    return HistoryResult(
        passed=not problems and (again is None or again.same),
        baseline=base_name,
        iterations=listed,
        prediction=linearised_residuals,
        problems=problems,
        page=page,
        restored=None if out is None else Path(out),
        rerun=again,
        warnings=tuple(warnings),
    )


def _verified(project: Project) -> tuple[list[Iteration], tuple[str, ...]]:
    names, iterations, problems = project.names(), [], []
    problem_with = cache(project.objects.problem)
    for name in names:
        try:
            iterations.append(iteration := project.read(name))
            problems += [
                f"{name}: {path} {problem}."
                for path, digest in _files_of(iteration)
                if (problem := problem_with(digest))
            ]
        except TrueupError as error:
            problems.append(str(error))
            continue
        if iteration.parent not in (None, *names):
            problems.append(f"{name}: its parent {iteration.parent} is missing.")
    return iterations, tuple(problems)


def _files_of(iteration: Iteration) -> Iterator[tuple[str, str]]:
    yield from (*iteration.robot.items(), *iteration.inputs.items())
    for test in iteration.tests:
        yield from test.logs.items()


def _restore(project: Project, iteration: Iteration, out: Path, force: bool) -> None:
    check_output(out, force, [project.folder])
    if out.resolve().is_relative_to(project.folder):
        raise TrueupError(f"{out} is inside the record. Choose another --out.")
    tests: Sequence[Mapping[str, str]] = [test.logs for test in iteration.tests]
    with output_folder(out, force) as folder:
        project.objects.write_out(iteration.robot, folder)
        project.objects.write_out(iteration.inputs, folder / "inputs")
        for number, logs in enumerate(tests, 1):
            project.objects.write_out(logs, folder / "tests" / str(number))
