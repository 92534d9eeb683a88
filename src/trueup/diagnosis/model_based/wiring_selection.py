"""Choosing the wiring under which a model predicts the logs best.

Coarse values of the parameters compete with the wiring, so that neither is taken for the other.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.replay_plots import improvement
from trueup.diagnosis.model_based.wiring_hypotheses import (
    JointHypothesis,
    joint_hypotheses,
    other_mountings,
)
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis
from trueup.diagnosis.signal_checks.run import CheckedLog
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.optim.grid_search import grid_search
from trueup.robot.robot import Robot

ACTION_SCALE = "action.scale"
_GRIDS = {
    "delay": (0.0, 0.012, 0.03, 0.06, 0.11),
    "gain": (1.0, 0.015, 0.1, 0.4, 2.5),
    ACTION_SCALE: (1.0, 0.25, 0.5, 2.0, 4.0),
}


@dataclass(frozen=True, eq=False)
class Wiring:
    """The wiring that a replay prefers."""

    output: CheckOutput
    logs: list[CheckedLog]
    """The logs as the model's wiring would have given them."""
    start: dict[str, float]
    """The coarse parameter values that fit better than the model's, and any `ACTION_SCALE`."""


@dataclass(frozen=True, eq=False)
class _Point:
    joints: tuple[JointHypothesis, ...] = ()
    mounting: MountingHypothesis | None = None
    settings: Mapping[str, float] = field(default_factory=dict)


def start_candidate(robot: Robot, start: Mapping[str, float]) -> Candidate:
    """Return the candidate that has these parameter values, and any `ACTION_SCALE` among them."""
    values, resting = dict(start), robot.home * (robot.law != "torque")
    scale = values.pop(ACTION_SCALE, 1.0)

    def rescaled(data: ReplayData) -> ReplayData:
        return replace(data, command=resting + scale * (data.command - resting))

    return Candidate(values, (rescaled,) * (scale != 1))


def select_wiring(
    segments: UsableSegments, logs: Sequence[CheckedLog], scale_is_open: bool, seed: int
) -> Wiring:
    """Compare signs, joint orders and IMU mountings on segments of the logs."""
    robot, presumed, output = segments.robot, logs[0].mounting, CheckOutput()
    output.logs = tuple(each.trajectory.log.name for each in logs)
    predictor = segments.predictor(segments.windows(np.random.default_rng(seed), 0.35))
    joints = list(joint_hypotheses(robot, logs[0].standing))
    logged = presumed.inverse.undone(logs[0].trajectory) if robot.floating else None
    mountings = other_mountings(logged, presumed) if logged else []

    def candidate(point: _Point) -> Candidate:
        def rewired(data: ReplayData) -> ReplayData:
            for each in point.joints:
                data = each.undone(data, robot.law == "torque")
            return point.mounting.undone(presumed.inverse.undone(data)) if point.mounting else data

        base = start_candidate(robot, _values(predictor, point.settings))
        return base | Candidate(transforms=(rewired,))

    def cost(points: Sequence[_Point]) -> Floats:
        found = predictor.innovations(list(map(candidate, points)))[:, predictor.scored]
        errors = np.array([np.log(channel_errors(predictor, x)).mean() for x in found])
        rewired = [(x.joints, x.mounting) != (points[0].joints, points[0].mounting) for x in points]
        return errors + 0.15 * np.array(rewired)

    def moves(point: _Point) -> Iterator[_Point]:
        for name, grid in _GRIDS.items():
            if name != ACTION_SCALE or scale_is_open:
                yield from (replace(point, settings={**point.settings, name: x}) for x in grid)
        yield from (replace(point, joints=(*point.joints, x)) for x in joints)
        yield from (replace(point, mounting=x) for x in mountings)

    best = grid_search(cost, _Point(), moves, lambda _: 0.05)
    output.mark_checked("joint.sign", "imu.axes")
    without = {
        x: replace(best, joints=tuple(y for y in best.joints if y is not x)) for x in best.joints
    }
    without |= {best.mounting: replace(best, mounting=None)} if best.mounting else {}
    whole, *parts = predictor.innovations([candidate(x) for x in (best, *without.values())])
    for hypothesis, part in zip(without, parts, strict=True):
        if not (hypothesis is best.mounting and best.mounting.is_as_modelled):
            hypothesis.report(output, *improvement(predictor, part, whole))
    corrected = [_corrected(each, best) for each in logs]
    return Wiring(output, corrected, _values(predictor, best.settings))


def _values(predictor: OneStepPredictor, settings: Mapping[str, float]) -> dict[str, float]:
    robot, values = predictor.robot, {}
    gain = {"pd": "kp", "dc_motor": "firmware_kp", "torque": "strength"}[robot.law]
    for key, x in settings.items():
        if key == ACTION_SCALE:
            values[key] = x
            continue
        for name in (f"servo.{j}.{gain if key == 'gain' else key}" for j in robot.joints):
            old = float(predictor.value(name).mean())
            values[name] = old + x if key == "delay" else old * x
    return values


def _corrected(log: CheckedLog, point: _Point) -> CheckedLog:
    trajectory, mounting = log.trajectory, log.mounting
    for each in point.joints:
        trajectory = each.corrected(trajectory)
    if point.mounting:
        trajectory = point.mounting.corrected(mounting.inverse.corrected(trajectory))
        mounting = MountingHypothesis(np.eye(3))
    standing = trajectory.select(slice(len(log.standing.t)))
    return replace(log, trajectory=trajectory, standing=standing, mounting=mounting)
