"""`evaluate`: how well a policy does its task, in simulation or in logs of the real robot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from trueup.dataset.policy_inputs import read_ticks
from trueup.errors import TrueupError, check_seed
from trueup.evaluation import gait, scenarios, spins
from trueup.files import PathLike
from trueup.parallel.pools import using_ray
from trueup.policy.contract import Contract, load_contract
from trueup.progress import Progress, part_of, silent
from trueup.report.video import check_showing, show
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.mass import total_mass
from trueup.robot.robot import Robot
from trueup.sim.rollout import Episodes
from trueup.tasks.baoding import turns_balls
from trueup.tasks.walk import AXES, Walk, make_walk
from trueup.workflows.inputs import load_dataset

if TYPE_CHECKING:
    from trueup.logs.loading import LogSources

METRICS = gait.METRICS | spins.METRICS
_MOST_EPISODES = 5000


@dataclass(frozen=True, kw_only=True)
class EvaluateResult:
    source: Literal["simulation", "logs"]
    episodes: int
    """Simulated episodes, or logs."""
    metrics: Mapping[str, float | None]
    """In SI units; None for those under `missing`."""
    intervals: Mapping[str, tuple[float, float] | None]
    """95%, over episodes."""
    missing: Mapping[str, str]
    """What each metric that could not be measured needs."""
    commands: Mapping[str, tuple[float, float]] | None
    """The ranges that simulation drew vx, vy and wz from."""
    baseline: EvaluateResult | None = None
    warnings: tuple[str, ...] = ()


def evaluate(
    robot: RobotSource,
    logs: LogSources | None = None,
    *,
    baseline: RobotSource | None = None,
    set: Mapping[str, float] | None = None,
    episodes: int = scenarios.EPISODES,
    video: PathLike | None = None,
    view: bool = False,
    seed: int = 0,
    force: bool = False,
    ray: str | None = None,
    progress: Progress | None = None,
) -> EvaluateResult:
    """Measure a policy's gait, or under the Baoding task its rotations.

    Args:
        robot: With a policy, and a free base or that task.
        logs: Of the real robot. If given, the metrics come from them and not from simulation.
        baseline: Simulated beside it, under the same commands: an ONNX file to take the policy's
            place, or another robot with its own policy.
        set: Parameter values, by name or pattern, for the baseline too.
        episodes: How many walks of 20 s, or spins of 60 s; at least 200.
        video: An .mp4 or .gif file for one simulated walk: the first that falls, if any does.
        view: Play that walk in a window, and return when it is closed.
        seed: The same seed gives the same result.
        force: Replace `video` if it exists.
        ray: `local`, or the address of a Ray cluster, to spread the work over.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used.
    """
    check_seed(seed)
    if not scenarios.EPISODES <= episodes <= _MOST_EPISODES:
        raise TrueupError(
            f"`episodes` must be {scenarios.EPISODES} to {_MOST_EPISODES}, not {episodes}."
        )
    film, progress = None if video is None else Path(video), progress or silent
    if logs is not None and (film or view):
        raise TrueupError("--video and --view show a simulation, and so do not go with logs.")
    check_showing(film, view, force)
    robot = load_robot(robot, set)
    contract = load_contract(robot)
    other = None if baseline is None else load_contract(_baseline_robot(robot, baseline, set))
    warnings = [*robot.warnings, *contract.warnings]
    first = 0.5 if other and logs is None else float(logs is None)
    with using_ray(ray):
        if logs is None:
            result, walked = _simulated(
                contract, contract, episodes, seed, part_of(progress, 0, first)
            )
            warnings += _blow_ups(walked, episodes)
        else:
            result, notes = _from_logs(contract, logs)
            warnings += notes
        if other is not None:
            theirs, beside = _simulated(
                other, contract, episodes, seed, part_of(progress, first, 1)
            )
            result = replace(result, baseline=theirs)
            own = [w for w in (*other.robot.warnings, *other.warnings) if w not in warnings]
            warnings += [f"The baseline: {w}" for w in (*own, *_blow_ups(beside, episodes))]
    for target in [film] * bool(film) + [None] * view:
        progress("Drawing", 1.0)
        show(contract.robot, walked, int(np.argmin(walked.standing[-1, :episodes])), target)
    return replace(result, warnings=tuple(dict.fromkeys(warnings)))


def _simulated(
    contract: Contract, commands_of: Contract, count: int, seed: int, progress: Progress
) -> tuple[EvaluateResult, Episodes]:
    if turns_balls(commands_of.robot):
        progress("Turning the balls", 0.0)
        figures, episodes = spins.spin(contract, count, seed)
        return _result("simulation", count, figures, {}, None), episodes
    walk = replace(make_walk(contract), ranges=make_walk(commands_of).ranges)
    figures, missing, episodes = scenarios.run_drills(contract, walk, seed, count, progress)
    return _result("simulation", count, figures, missing, walk), episodes


def _blow_ups(walked: Episodes, episodes: int) -> list[str]:
    count = int(walked.broken[:episodes].sum())
    warning = f"{count} of {episodes} episodes blew up, and count as falls. Run `trueup check`."
    return [warning] if count else []


def _baseline_robot(robot: Robot, baseline: RobotSource, pins: Mapping[str, float] | None) -> Robot:
    if isinstance(baseline, Robot) or Path(baseline).suffix.lower() != ".onnx":
        return load_robot(baseline, pins, trust_code=robot.trusts_code)
    return with_policy_file(robot, Path(baseline))


def with_policy_file(robot: Robot, path: Path) -> Robot:
    if not path.is_file():
        raise TrueupError(f"{path}: no such file.")
    policy = robot.config.policy.model_copy(update={"file": str(path.resolve())})
    return replace(robot, config=robot.config.model_copy(update={"policy": policy}))


def _from_logs(contract: Contract, sources: LogSources) -> tuple[EvaluateResult, list[str]]:
    logs = load_dataset(contract.robot, sources, "metrics", with_fall=True).logs
    if turns_balls(contract.robot):
        result = _result("logs", len(logs), spins.logged_spins(contract.robot, logs), {}, None)
        return result, [warning for log in logs for warning in log.warnings]
    tracks, warnings = [], []
    for log in logs:
        ticks = read_ticks(contract, log)
        tracks.append(gait.logged_track(contract, ticks))
        warnings += [*log.warnings, *gait.log_warnings(ticks, tracks[-1])]
    figures = gait.walking_figures(tracks, total_mass(contract.robot)) | {
        "standing_duration": gait.standing_duration(tracks),
        "push_recovery": None,
        "fall_recovery": gait.fall_recovery(tracks),
    }
    missing = {name: metric.needs for name, metric in gait.METRICS.items() if not figures[name]}
    if not any(track.fall for track in tracks):
        missing |= {
            name: "a log that starts upright" for name in missing if name != "push_recovery"
        }
    return _result("logs", len(logs), figures, missing, None), warnings


def _result(
    source: Literal["simulation", "logs"],
    episodes: int,
    figures: gait.Figures,
    missing: dict[str, str],
    walk: Walk | None,
) -> EvaluateResult:
    ordered = {name: figures[name] for name in METRICS if name in figures}
    ranges = (
        None
        if walk is None
        else {
            axis: (low, high) for axis, (low, high) in zip(AXES, walk.ranges.tolist(), strict=True)
        }
    )
    return EvaluateResult(
        source=source,
        episodes=episodes,
        metrics={name: figure.value if figure else None for name, figure in ordered.items()},
        intervals={name: figure.interval if figure else None for name, figure in ordered.items()},
        missing=missing,
        commands=ranges,
    )
