"""The proprioception gap: whether unloaded joints move alike under the same commands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData, make_replay_data
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.dataset.windows import make_windows
from trueup.diagnosis.gaps.result import OVER_FLOOR, Gap, GapPart, Values, rms
from trueup.identification.estimators.slack import find_slack
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.replay_problem import typical_error
from trueup.logs.log import Log
from trueup.optim.grid_search import grid_search
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot
from trueup.signals.sampling import white_noise
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.hand_log import logged_poses
from trueup.sim.replay import simulate
from trueup.sim.rollout import Episodes
from trueup.sim.simulation import Simulation

_WINDOW_SECONDS, _SETTLING = 2.5, 0.3
_MAX_WINDOWS, _SEARCHED_WINDOWS = 64, 8
_MIN_FLOOR_RAD = 0.002
_BINS, _MIN_ROWS = 16, 5
_RARE_FRACTION = 0.01
_TASK_TOLERANCE = 0.25
"""How far the commands' means and deviations may be from the task's, in its deviations."""


@dataclass(frozen=True, eq=False)
class _Rows:
    """Angles and errors [rad], of shape (samples, joints + followers), NaN where not logged."""

    measured: Floats
    error: Floats
    of_task: np.ndarray


def measure_proprioception(
    robot: Robot, logs: Sequence[Log], task: Episodes | None, seed: int
) -> Gap:
    """Measure each joint's error [rad] in an open-loop replay of the logs.

    `robot` is on its stand, and `task` is a simulation of its policy with `keep_log`.
    """
    rng, replays = np.random.default_rng(seed), [make_replay_data(robot, log) for log in logs]
    segments = [
        segment
        for data in replays
        for segment in pick_windows(
            cut_windows(data.between_gaps(), _WINDOW_SECONDS) or [data],
            max(_MAX_WINDOWS // len(replays), 2),
            rng,
        )
    ]
    by_name = {log.name: log for log in logs}
    poses = [each for x in segments if (each := logged_poses(robot, by_name[x.name], x.t))]
    measured = np.vstack([x.q for x in poses])
    unseen = np.full(len(robot.couplings), np.nan)
    followers = np.vstack(
        [np.tile(unseen, (len(x.q), 1)) if x.followers is None else x.followers for x in poses]
    )
    if np.isfinite(followers).sum(axis=0).min(initial=len(followers)) > len(followers) / 20:
        measured = np.hstack([measured, followers])
    kept = np.concatenate(
        [x.fresh & (x.t > x.t[0] + min(_SETTLING, x.duration / 2)) for x in segments]
    )
    timestep, width = float(robot.model.compiled.opt.timestep), measured.shape[1]

    def replayed(twin: Robot, step: float = timestep) -> Floats:
        return _replay(twin, segments, step)[kept, :width]

    predicted = replayed(robot)
    numerical = np.sqrt(np.mean(np.square(replayed(robot, timestep / 2) - predicted), axis=0))
    floors = np.maximum(
        np.hypot(numerical, [white_noise(x[np.isfinite(x)]) for x in measured.T]), _MIN_FLOOR_RAD
    )
    like = {data.name for data in replays if task and _resembles_task(data, task)}
    of_task = np.concatenate([np.full(len(x.t), x.name in like) for x in segments])
    rows = _Rows(measured[kept], predicted - measured[kept], of_task[kept])
    parts = [_part(robot, at, rows, floors[at], task) for at in range(width)]
    gap = Gap.of("proprioception", "rad", parts, [log.name for log in logs])
    if not gap.open:
        return gap
    slack = {
        each.coupling.parameter: each.slack
        for each, part in zip(find_slack(robot, poses), parts[len(robot.joints) :], strict=False)
        if part.wrong and abs(each.slack - robot[each.coupling.parameter]) > 2 * each.band
    }
    problem = OpenLoopProblem(robot, pick_windows(segments, _SEARCHED_WINDOWS, rng), timestep)
    wrong = [part.name for part in parts[: len(robot.joints)] if part.wrong]
    changes = [x for joints in {(*wrong,), robot.joints} for x in _changes(robot, joints, replays)]
    values = grid_search(
        lambda each: typical_error(problem.residuals(each)),
        slack,
        lambda now: [now | x for x in changes],
        gap.min_gain,
    )
    remaining = rms((replayed(robot.with_values(values)) - rows.measured)[np.isfinite(rows.error)])
    return replace(
        gap,
        looks_like=values,
        explained=gap.fraction_explained(remaining),
        injection=FaultInjection(values=values),
    )


def _replay(robot: Robot, segments: Sequence[ReplayData], timestep: float) -> Floats:
    windows = make_windows(segments, timestep, robot.law == "torque")
    sim = Simulation(robot, len(segments), windows.values(robot, [{}]), timestep=timestep)
    followers: list[Floats] = []
    driven = simulate(sim, windows, lambda: followers.append(sim.followers))
    trace = np.dstack([driven, np.stack([followers[0], *followers], axis=1)])
    return np.nan_to_num(windows.sample(trace[None])[0], nan=np.pi)


def _resembles_task(data: ReplayData, task: Episodes) -> bool:
    own, wanted = data.command_at_rows(), task.logged["target"][task.standing]
    if not len(wanted):
        return False
    apart = rms(np.r_[own.mean(0) - wanted.mean(0), own.std(0) - wanted.std(0)])
    return apart < _TASK_TOLERANCE * rms(wanted.std(axis=0))


def _part(robot: Robot, at: int, rows: _Rows, floor: float, task: Episodes | None) -> GapPart:
    coupling = robot.couplings[at - len(robot.joints)] if at >= len(robot.joints) else None
    driver = robot.joints.index(coupling.driver) if coupling else at
    seen, limit = np.isfinite(rows.error[:, at]), OVER_FLOOR * floor
    angle, error, of_task = rows.measured[seen, driver], rows.error[seen, at], rows.of_task[seen]
    part = GapPart(
        name=coupling.follower if coupling else robot.joints[at],
        figure=rms(error),
        floor=float(floor),
        wrong=rms(error) > limit,
        task_figure=rms(error[of_task]) if of_task.any() else None,
    )
    if not part.wrong:
        return part
    counts, edges = np.histogram(angle, _BINS)
    squares = np.histogram(angle, edges, weights=error**2)[0]
    bad = squares > counts * limit**2
    bad = bad & (counts >= _MIN_ROWS) if (bad & (counts >= _MIN_ROWS)).any() else bad
    first, last = np.flatnonzero(bad)[[0, -1]]
    part = replace(part, region=(float(edges[first]), float(edges[last + 1])))
    if task is None or not task.standing.any():
        return part
    # Beyond the angles that were logged, the model is taken to be as it is at the nearest.
    visited = np.searchsorted(edges[1:-1], task.q[task.standing][:, driver])
    fraction = float(bad[visited].mean())
    entered = fraction > _RARE_FRACTION if part.task_figure is None else part.task_figure > limit
    return replace(part, task_share=fraction, entered=entered)


def _changes(robot: Robot, joints: Sequence[str], replays: Sequence[ReplayData]) -> list[Values]:
    if not joints:
        return []
    torques = dict(
        zip(robot.joints, joint_sizes(robot.model.compiled, robot.joints)[0], strict=True)
    )
    speeds = np.concatenate([np.abs(np.diff(x.q, axis=0)).ravel() / x.period for x in replays])
    top = max(float(np.quantile(speeds, 0.995)), 0.01)
    grids = {
        "delay": ("plus", (0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.09)),
        "strength": ("times", (0.3, 0.45, 0.6, 0.8, 1.25, 1.6)),
        "damping": ("times", (0.4, 1.5, 2.2, 3.5, 6)),
        "friction": ("torque", (0.03, 0.1, 0.3, 1.0)),
        "max_speed": ("is", (0.9 * top, top, 1.1 * top)),
    }
    changes: list[Values] = []
    for quantity, (how, steps) in grids.items():
        names = {f"servo.{joint}.{quantity}": joint for joint in joints}
        free = {n: j for n, j in names.items() if n in robot.parameters and n not in robot.pinned}
        for step in steps if free else ():
            changes.append(
                {
                    name: {
                        "plus": robot[name] + step,
                        "times": robot[name] * step,
                        "torque": robot[name] + step * float(torques[joint]),
                        "is": step,
                    }[how]
                    for name, joint in free.items()
                }
            )
    return changes
