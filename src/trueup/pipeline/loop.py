"""`loop`: diagnose, correct, retrain, export and retest, with each step on record."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trueup.errors import TrueupError, check_seed, suggestion
from trueup.experiments.experiment_log import ExperimentLog
from trueup.experiments.iteration import Iteration, Metrics
from trueup.experiments.project import Project, find_project
from trueup.files import LOGS, PathLike
from trueup.findings import Finding
from trueup.hardware.runtime.connection import DriverSource, DriverSpec
from trueup.hardware.runtime.operator import Ask
from trueup.identification.result import FitResult
from trueup.logs.loading import LogSources, log_paths
from trueup.pipeline.hardware_steps import HardwareSteps, RobotStopped
from trueup.pipeline.offline_steps import TWINS, OfflineSteps
from trueup.pipeline.runner import Ending, LoopRunner
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.robot import Robot
from trueup.tasks.registry import task_of
from trueup.workflows.export import check_tool

_USUAL_GOAL = {"fall_rate": 0.1}
_GOALS = ("fall_rate", "speed_error", "turn_error", "action_rate", "power", "cost_of_transport")


@dataclass(frozen=True, kw_only=True)
class LoopResult:
    passed: bool
    """Whether the goal is met, or else a correction is ready for its retest."""
    ended: Ending
    next: str
    """What to do or to test now."""
    iteration: str
    """The robot as it is now known."""
    added: tuple[str, ...]
    """The iterations that this loop put on record."""
    twin: Path
    simulated: Metrics
    measured: Metrics
    """Over this iteration's free runs."""
    findings: tuple[Finding, ...]
    """Of the last diagnosis or bring-up."""
    warnings: tuple[str, ...]
    fit: FitResult | None = field(default=None, repr=False, metadata={"json": False})


def loop(
    robot: RobotSource | None = None,
    logs: LogSources | None = None,
    *,
    driver: DriverSource | None = None,
    project: PathLike | None = None,
    goal: Mapping[str, float] | None = None,
    trials: int = 5,
    rounds: int = 5,
    minutes: float = 10.0,
    to: str = "mjlab",
    torque: float = 0.3,
    faults: Sequence[str] = (),
    ask: Ask | None = None,
    stop: Callable[[], bool] | None = None,
    trust_code: bool = False,
    seed: int = 0,
    tell: Callable[[str], None] | None = None,
    progress: Progress | None = None,
) -> LoopResult:
    """Make the one best correction, and retrain if that is called for. With a driver, repeat.

    It goes on where a loop that was killed left off.

    Args:
        robot: By default the newest iteration. One that is on record stands for the newest that
            came from it.
        logs: The newest of these count. By default `data/real_robot_logs`, or a driver's own.
        driver: As for `run`. The virtual robot is the first iteration, with any `faults`.
        project: The folder that holds `experiments/`, or gains it. By default the nearest.
        goal: The most that each metric may be; by default a `fall_rate` of 0.1.
        trials: How many free walks of 20 s make a retest.
        rounds: The most corrections to try.
        minutes: For each retraining; 0 leaves it out.
        to: What to export to: `mjlab`, `isaaclab` or `bam`.
        torque: As for `bringup`.
        faults: To plant in a virtual robot.
        ask: As for `bringup`. It is also called before each walk of a real robot.
        stop: An external stop, as for `run`. It ends the loop too.
        trust_code: Let observation terms run the Python files that robot.toml names.
        seed: Of all chance.
        tell: Called with each result, as a sentence.
        progress: Called with what is being done and the share of that which is behind, 0 to 1.

    Raises:
        TrueupError: If an input or a device cannot be used, or another loop is running.
    """
    check_seed(seed)
    check_tool(to)
    goal = _checked(_USUAL_GOAL | dict(goal or {}), trials, rounds, minutes)
    if faults and driver is None:
        raise TrueupError("--fault needs --driver virtual.")
    home = Project(Path(project).resolve()) if project else find_project() or Project(Path.cwd())
    given = _given(robot, home, trust_code)
    if given is not None and "fall_rate" not in task_of(given).metric_units:
        raise TrueupError(
            "`loop` has goals for walking alone. For a hand, run `gaps`, `calibrate touch`, `fit` "
            "and `train` in turn."
        )
    if driver is not None and given is not None:
        DriverSpec(given, driver, faults).require_motors()
    if logs is not None:
        logs = log_paths(logs)
    elif driver is None and not (home.root / LOGS).exists() and not home.names():
        raise TrueupError(f"No logs were given, and {LOGS} has none. Give LOGS, or a --driver.")
    if (twins := home.root / TWINS).exists() and not twins.is_dir():
        raise TrueupError(f"{twins} is a file, and the twins go there. Move it, or give --project.")
    home.start()
    with home.alone(), tempfile.TemporaryDirectory() as scratch:
        trusts = trust_code or bool(given and given.trusts_code)
        keeper = ExperimentLog(home, trusts, progress or silent, by_loop=True)
        desk = OfflineSteps(
            keeper=keeper,
            head=_newest_from(keeper, given),
            goal=goal,
            seed=seed,
            tell=tell or (lambda _: None),
            progress=progress or silent,
            scratch=Path(scratch),
        )
        rounds_of = LoopRunner(desk, minutes)
        if driver is not None:
            driver = _fixed_truth(driver, home, rounds_of.lineage()[-1])
            rounds_of.floor = HardwareSteps(desk, driver, faults, trials, torque, ask, stop)
        try:
            ended, advice = rounds_of.work(logs, rounds)
        except RobotStopped as halt:
            rounds_of.findings = halt.findings
            said = " ".join(f"{each.evidence} {each.fix}" for each in halt.findings[:1])
            ended, advice = "needs you", f"The robot was stopped. {said}".strip()
        twin = desk.deliver(to)
        if ended != "retrain":
            home.close(desk.head, advice)
    return LoopResult(
        passed=ended in ("goal met", "retest"),
        ended=ended,
        next=advice,
        iteration=desk.head.name,
        added=tuple(each.name for each in keeper.added),
        twin=twin,
        simulated=desk.head.simulated,
        measured=desk.head.measured,
        findings=rounds_of.findings,
        warnings=tuple(dict.fromkeys(desk.warnings)),
        fit=desk.fitted,
    )


def _checked(goal: dict[str, float], trials: int, rounds: int, minutes: float) -> dict[str, float]:
    for name, most in goal.items():
        if name not in _GOALS:
            raise TrueupError(f"--goal: no metric '{name}'. {suggestion(name, _GOALS)}")
        if not 0 <= most < float("inf"):
            raise TrueupError(f"--goal: {name} must be 0 or more, not {most:g}.")
    if not (0 < trials < 1000 and rounds > 0 and 0 <= minutes < float("inf")):
        raise TrueupError("--trials must be 1 to 999, --rounds above 0, and --minutes 0 or more.")
    return goal


def _given(robot: RobotSource | None, project: Project, trust_code: bool) -> Robot | None:
    if robot is None and project.names():
        return None
    if robot is None and not Path("robot.toml").exists():
        raise TrueupError("Nothing is on record here yet. Name the ROBOT to start from.")
    return load_robot("." if robot is None else robot, trust_code=trust_code)


def _newest_from(keeper: ExperimentLog, robot: Robot | None) -> Iteration:
    start, project = robot and keeper.entry(robot), keeper.project

    def descendants() -> Iterator[Iteration]:
        for iteration in reversed(project.iterations()):
            if not start or start.name in (each.name for each in project.lineage(iteration)):
                yield iteration

    return next(descendants())


def _fixed_truth(driver: DriverSource, project: Project, first: Iteration) -> DriverSource:
    """The virtual robot must not change along with what is known of it."""
    plain = driver == "virtual" or (isinstance(driver, list | tuple) and [*driver] == ["virtual"])
    return f"virtual:{project.checkout(first)}" if plain else driver
