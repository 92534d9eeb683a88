"""The `history` function, which lists a project's iterations and verifies their files."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trueup.errors import TrueupError
from trueup.experiments.experiment_log import ExperimentLog
from trueup.experiments.history_rows import HistoryRow, history_rows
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
    """A project's iterations, and the outcome of verifying, restoring or rerunning them."""

    passed: bool
    """Whether every stored file is intact, and any rerun gave the same result."""
    baseline: str | None
    iterations: tuple[HistoryRow, ...]
    prediction: Mapping[str, Prediction]
    """How well simulation predicted the runs, by metric."""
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
        project: The folder that holds `experiments/`. The default is the nearest.
        baseline: The iteration that the others are compared with. The default is the first.
        add: A robot to add as an iteration. This starts a project if there is none.
        name: The name of that iteration.
        restore: An iteration whose twin and logs are written to `out`.
        out: The folder for `restore`.
        rerun: An iteration whose simulated steps are repeated and compared with the stored result.
        force: Replace `out` if it is not empty.
        trust_code: Let the stored Python files of observation terms and tasks run.
        progress: Called with the current step and the fraction of it that is done.

    Raises:
        TrueupError: If an input cannot be used.
    """
    if (restore is None) != (out is None):
        raise TrueupError("--restore and --out go together: an iteration, and a folder for it.")
    if name is not None and add is None:
        raise TrueupError("--name is for the iteration that --add makes.")
    store, progress, warnings = find_project(project), progress or silent, list[str]()
    if add is not None:
        robot = load_robot(add, trust_code=trust_code)
        store = store or Project(Path(project or ".").resolve())
        store.start()
        experiments = ExperimentLog(store, robot.trusts_code, progress)
        added = experiments.find_or_add(robot, name)
        warnings += (
            added.warnings if experiments.added else [f"It is already stored as {added.name}."]
        )
    if store is None or not store.names():
        raise TrueupError(
            f"{Path(project or '.', FOLDER)} has no iterations. Start with `trueup loop`, or "
            "with `trueup history --add ROBOT`."
        )
    store.start()
    progress("Verifying", 0.0)
    iterations, problems = _verified(store)
    first = next(iter(iterations), None) if baseline is None else store.find(baseline)
    if restore is not None and out is not None:
        _restore(store, store.find(restore), Path(out), force)
    again = None
    if rerun is not None:
        with tempfile.TemporaryDirectory() as scratch:
            again = reruns.rerun(store, store.find(rerun), Path(scratch), trust_code, progress)
    listed, prediction = history_rows(iterations, first), predictions(iterations)
    base_name = first.name if first else None
    page: Path | None = store.folder / "history.html"
    try:
        store.write_page(history_page(listed, base_name, prediction, problems))
    except TrueupError as error:
        page, warnings = None, [*warnings, f"There is no page. {error}"]
    return HistoryResult(
        passed=not problems and (again is None or again.same),
        baseline=base_name,
        iterations=listed,
        prediction=prediction,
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
        raise TrueupError(f"{out} is inside {project.folder}. Choose another --out.")
    tests: Sequence[Mapping[str, str]] = [test.logs for test in iteration.tests]
    with output_folder(out, force) as folder:
        project.objects.write_out(iteration.robot, folder)
        project.objects.write_out(iteration.inputs, folder / "inputs")
        for number, logs in enumerate(tests, 1):
            project.objects.write_out(logs, folder / "tests" / str(number))
