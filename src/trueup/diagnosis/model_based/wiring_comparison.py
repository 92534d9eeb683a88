"""A paired test of which of two wirings, each with its parameter values, predicts logs better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.diagnosis.model_based.wiring_hypotheses import JointHypothesis
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis
from trueup.identification.anomalies.values import ACTION_SCALE, with_scaled_actions
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot

_BLOCKS, _CONFIDENCE = 8, 0.99


@dataclass(frozen=True)
class Explanation:
    """A wiring with coarse parameter values. The default is the model, with the logs as given."""

    joints: tuple[JointHypothesis, ...] = ()
    """The corrections of the joints, which apply in this order."""
    mounting: MountingHypothesis | None = None
    """A mounting of the IMU in place of the one that was presumed."""
    offsets: frozenset[tuple[str, float]] = frozenset()
    """Joints, each with what its readings exceed the model's angles by, in [rad]."""
    limp: frozenset[str] = frozenset()
    """The joints whose servos give no torque."""
    delay: float = 0.0
    """What is added to every servo's delay, in [s]."""
    gain: float = 1.0
    """The factor on every servo's gain."""
    inertia: float = 0.0
    """What is added to every rotor's inertia, in units of its joint's inertia."""
    damping: float = 1.0
    """The factor on every joint's damping, and on any speed gain."""
    friction: float = 0.0
    """What is added to every joint's dry friction, in units of its typical torque."""
    tilt_x: float = 0.0
    tilt_y: float = 0.0
    """What is added to the IMU's tilt about each axis, in [rad]."""
    scale: float = 1.0
    """The factor on the actions."""

    def __or__(self, other: "Explanation") -> "Explanation":
        """Add the gross mistakes of another. Rewired joints lose their offsets and are not limp."""
        rewired = {joint for each in other.joints for joint in each.joints}
        kept = {joint: x for joint, x in self.offsets if joint not in rewired}
        return replace(
            self,
            joints=self.joints + other.joints,
            mounting=other.mounting or self.mounting,
            offsets=frozenset((kept | dict(other.offsets)).items()),
            limp=(self.limp - rewired) | other.limp,
        )

    @property
    def concerns(self) -> set[str]:
        """The joints in which it supposes a gross mistake."""
        return {joint for x in self.joints for joint in x.joints} | {
            *dict(self.offsets),
            *self.limp,
        }

    @property
    def claims(self) -> int:
        """The number of gross mistakes that it supposes.

        An offset counts twice, as its size is free too, and so does a swap, which has two ends.
        """
        joints = sum(min(len(each.joints), 2) for each in self.joints)
        return joints + (self.mounting is not None) + 2 * len(self.offsets) + len(self.limp)


class Comparison:
    """Scores explanations on a predictor's windows, in which `presumed` is already corrected."""

    def __init__(self, predictor: OneStepPredictor, presumed: MountingHypothesis) -> None:
        self.predictor, self._presumed = predictor, presumed
        self._sizes = joint_sizes(predictor.robot.model.compiled, predictor.robot.joints)[:2]
        self._costs: dict[Explanation, Floats] = {}

    def values(self, point: Explanation) -> dict[str, float]:
        """Return the parameter values that an explanation changes, and any `ACTION_SCALE`.

        Limp servos are left out, because they have a check of their own.
        """
        robot = self.predictor.robot
        gain = {"pd": "kp", "dc_motor": "firmware_kp", "torque": "strength"}[robot.law]
        offsets = dict(point.offsets)
        changes = {"imu.tilt_x": (1.0, point.tilt_x), "imu.tilt_y": (1.0, point.tilt_y)}
        for joint, torque, inertia in zip(robot.joints, *self._sizes, strict=True):
            own = {
                "delay": (1.0, point.delay),
                gain: (point.gain, 0.0),
                "armature": (1.0, point.inertia * inertia),
                "damping": (point.damping, 0.0),
                "kd": (point.damping if robot.law == "pd" else 1.0, 0.0),
                "friction": (1.0, point.friction * torque),
                "offset": (1.0, offsets.get(joint, 0.0)),
            }
            changes |= {f"servo.{joint}.{quantity}": x for quantity, x in own.items()}
        values = {
            name: float(factor * self.predictor.value(name).mean() + added)
            for name, (factor, added) in changes.items()
            if (factor, added) != (1, 0) and (name not in robot.pinned or name.endswith(".delay"))
        }
        return values | ({ACTION_SCALE: point.scale} if point.scale != 1 else {})

    def innovations(self, points: Sequence[Explanation]) -> Floats:
        """Return the predictor's innovations, of shape (points, rows, windows, channels)."""
        return self.predictor.innovations([self._candidate(point) for point in points])

    def gains(self, base: Explanation, points: Sequence[Explanation]) -> tuple[Floats, Floats]:
        """Return how much better each point predicts than `base`, and the margin of error of that.

        A gain is in log-likelihood per sample, so log(2) for each channel whose error is halved.
        The margin comes from how it varies between blocks of time. Both have shape (points,).
        """
        if new := [point for point in dict.fromkeys([base, *points]) if point not in self._costs]:
            samples = self.innovations(new).swapaxes(1, 2)[:, self.predictor.scored.T]
            for point, own in zip(new, samples, strict=True):
                blocks = np.array_split(own, min(_BLOCKS, len(own)))
                errors = [channel_errors(self.predictor, block) for block in blocks]
                self._costs[point] = np.log(errors).sum(axis=1)
        gains = self._costs[base] - np.reshape(
            [self._costs[point] for point in points], (len(points), len(self._costs[base]))
        )
        freedom = max(gains.shape[1] - 1, 1)
        margins = stdtrit(freedom, _CONFIDENCE) * gains.std(axis=1) / np.sqrt(freedom)
        return gains.mean(axis=1), margins

    def _candidate(self, point: Explanation) -> Candidate:
        robot = self.predictor.robot

        def rewired(data: ReplayData) -> ReplayData:
            for each in point.joints:
                data = each.undone(data, robot.law == "torque")
            if point.mounting is None:
                return data
            return point.mounting.undone(self._presumed.inverse.undone(data))

        transforms = (rewired,) if point.joints or point.mounting else ()
        limp = {f"servo.{joint}.strength": 0.0 for joint in point.limp}
        return start_candidate(robot, self.values(point)) | Candidate(limp, transforms)


def start_candidate(robot: Robot, start: Mapping[str, float]) -> Candidate:
    """Return the candidate that has these parameter values, and any `ACTION_SCALE` among them."""
    values = dict(start)
    scale = values.pop(ACTION_SCALE, 1.0)
    return Candidate(values, (partial(with_scaled_actions, robot, scale),) * (scale != 1))
