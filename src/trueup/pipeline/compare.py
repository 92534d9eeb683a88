"""The `compare` function, which compares two iterations, policies or units of one robot."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from trueup.dataset.infer_config import is_from_a_stand
from trueup.errors import TrueupError, check_seed
from trueup.experiments import aspects, scores
from trueup.experiments.iteration import Change, Iteration, Metrics
from trueup.experiments.metric_changes import MetricChange, attribute_change, metric_changes
from trueup.experiments.project import Project, find_project
from trueup.files import PathLike
from trueup.logs.loading import LogSources
from trueup.logs.log import Log
from trueup.pipeline.rerun import stored_logs
from trueup.policy.contract import load_contract
from trueup.policy.runtimes.network_file import is_policy
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot, names_a_robot
from trueup.robot.parameters.parameter import match_names
from trueup.robot.records import read_last_fit
from trueup.robot.robot import Robot
from trueup.workflows.evaluate import with_policy_file
from trueup.workflows.fit import fit
from trueup.workflows.inputs import load_dataset


@dataclass(frozen=True, kw_only=True)
class CompareResult:
    """What differs between two robots, and how each metric changes."""

    before: str
    after: str
    changes: Mapping[str, tuple[Change, ...]]
    """The changes in each aspect, largest first."""
    distinct: tuple[str, ...] | None
    """The changed parameters whose 95% intervals do not overlap, or None unless both are fits."""
    simulated: Mapping[str, MetricChange]
    """The changes in simulated metrics. `rmse` is the error of replaying the same logs [rad]."""
    measured: Mapping[str, MetricChange]
    """The changes in metrics that were measured on the robot."""
    shares: Mapping[str, Mapping[str, MetricChange]]
    """The effect of each aspect when it is swapped in after those before it, if several changed."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class _Side:
    name: str
    robot: Robot
    iteration: Iteration | None = None
    measured: Metrics = field(default_factory=dict)


def compare(
    before: RobotSource | int,
    after: RobotSource | int,
    *,
    robot: RobotSource | None = None,
    logs: LogSources | None = None,
    project: PathLike | None = None,
    trust_code: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> CompareResult:
    """List what differs between two robots, and measure the effect on each metric.

    Args:
        before: An iteration's number or name; a robot or a twin; a policy file; or the logs of one
            unit, which are fitted if they are from a stand.
        after: What to compare it with, in any of the same forms.
        robot: The robot that a policy file or a unit's logs belong to. The default is the other
            side, or else the newest iteration.
        logs: Logs from a stand, which both replay. The default is those of the last fit of `after`.
        project: The folder that holds `experiments/`. The default is the nearest.
        trust_code: Let observation terms run the Python files that robot.toml names.
        seed: The same seed gives the same result.
        progress: Called with the current step and the fraction of it that is done.

    Raises:
        TrueupError: If an input cannot be used.
    """
    check_seed(seed)
    store, progress, warnings = find_project(project), progress or silent, list[str]()
    with tempfile.TemporaryDirectory() as scratch:
        known = [_known(each, store, trust_code) for each in (before, after)]
        owner = load_robot(robot, trust_code=trust_code) if robot else None
        owner = owner or next((side.robot for side in known if side), None)
        if owner is None and store and store.names():
            owner = store.robot(store.read(store.names()[-1]), trust_code)
        first, second = (
            side or _of_robot(Path(str(given)), owner, Path(scratch, str(at)), seed, progress)
            for at, (side, given) in enumerate(zip(known, (before, after), strict=True))
        )
        if first.robot.joints != second.robot.joints:
            raise TrueupError(f"{first.name} and {second.name} have different joints.")
        replayed = load_dataset(second.robot, logs, "metrics").logs if logs else []
        if not logs and store and second.iteration:
            replayed = _last_fit_logs(store, second, Path(scratch), warnings)
        changes = aspects.changes(first.robot, second.robot)
        commands_of = first.robot if scores.has_walking_policy(first.robot) else None

        def score(mixture: Robot, what: str, known: Metrics | None = None) -> Metrics:
            progress(f"Simulating {what}", 0.5)
            walking = {n: x for n, x in (known or {}).items() if n != "rmse"}
            rmse = {"rmse": scores.replay_error(mixture, replayed)} if replayed else {}
            return (walking or scores.simulate(mixture, seed, commands_of)) | rmse

        def stored(side: _Side) -> Metrics | None:
            comparable = seed == 0 and aspects.REWARD not in changes
            return side.iteration.simulated if side.iteration and comparable else None

        start = score(first.robot, first.name, stored(first))
        alike = aspects.simulates_alike(changes)
        ends = start, start if alike else score(second.robot, second.name, stored(second))
        attributed = attribute_change((first.robot, second.robot), ends, changes, score)
        distinct = _distinct(first.robot, second.robot, changes)
    if changes and alike:
        warnings.append("These changes affect only training or the real robot, not a simulation.")
    if not (ends[0] or first.measured) and changes:
        warnings.append("There is no walking policy to simulate. Give --logs for both to replay.")
    return CompareResult(
        before=first.name,
        after=second.name,
        changes=changes,
        distinct=distinct,
        simulated=metric_changes(*ends),
        measured=metric_changes(first.measured, second.measured),
        shares=attributed,
        warnings=tuple(warnings),
    )


def _known(given: RobotSource | int, project: Project | None, trust_code: bool) -> _Side | None:
    """Load an iteration or a robot. Return None for a policy or logs, which need a robot."""
    if isinstance(given, Robot):
        return _Side(name=given.name, robot=given)
    path = Path(str(given))
    recorded = not path.exists() or (path / "iteration.json").exists()
    if project and recorded and (project.matches(str(given)) or str(given).isdecimal()):
        iteration = project.find(str(given))
        robot = project.robot(iteration, trust_code)
        return _Side(
            name=iteration.name, robot=robot, iteration=iteration, measured=iteration.measured
        )
    if names_a_robot(str(given)) and not is_policy(path):
        return _Side(name=str(given), robot=load_robot(path, trust_code=trust_code))
    if not path.exists() and not set("*?[") & set(str(given)):
        where = "" if project else " This folder is in no project, so it has no iterations."
        raise TrueupError(f"{given}: no such iteration, robot, policy or log.{where}")
    return None


def _of_robot(path: Path, robot: Robot | None, out: Path, seed: int, progress: Progress) -> _Side:
    if robot is None:
        raise TrueupError(f"{path}: give --robot to say which robot it belongs to.")
    if is_policy(path):
        return _Side(name=str(path), robot=with_policy_file(robot, path))
    logs = load_dataset(robot, path, "metrics", with_fall=True).logs
    stand = [log for log in logs if is_from_a_stand(robot, log)]
    side = _Side(name=str(path), robot=robot)
    if walks := [log for log in logs if log not in stand]:
        side = replace(side, measured=scores.measure(load_contract(robot), walks))
    if stand:
        twin = fit(robot, stand, out=out, seed=seed, keep=False, progress=progress).twin
        side = replace(side, robot=twin)
    return side


def _last_fit_logs(project: Project, side: _Side, scratch: Path, warnings: list[str]) -> list[Log]:
    assert side.iteration is not None
    for iteration in project.lineage(side.iteration):
        if iteration.step == "fit":
            project.objects.write_out(iteration.inputs, scratch)
            if not (held := stored_logs(scratch, "validate")):
                warnings.append(f"`rmse` is on the logs that {iteration.name} was fitted to.")
            return load_dataset(side.robot, held or stored_logs(scratch, "logs"), "metrics").logs
    return []


def _distinct(
    first: Robot, second: Robot, changes: Mapping[str, tuple[Change, ...]]
) -> tuple[str, ...] | None:
    one, other = map(_intervals, (first, second))
    if not (one and other):
        return None

    def apart(name: str) -> bool:
        known = name in one and name in other
        return known and (one[name][1] < other[name][0] or other[name][1] < one[name][0])

    keys = [each.key for listed in changes.values() for each in listed]
    own = [key for key in keys if key in first.parameters or key.startswith("servo.*.")]
    return tuple(key for key in own if any(map(apart, match_names(key, first.parameters))))


def _intervals(twin: Robot) -> dict[str, tuple[float, float]]:
    with suppress(TrueupError):
        if last := read_last_fit(twin.folder):
            return last.intervals
    return {}
