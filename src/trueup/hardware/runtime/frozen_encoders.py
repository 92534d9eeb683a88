"""Telling an encoder that repeats its last value from a joint that stands still."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.policy.calibration import Sample
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot

_LEAST_PULL, _LEAST_PULL_AT_FIRST = 0.1, 0.02
"""rad, to either side. The second is for encoders of which none has changed yet."""
_FRICTION_MARGIN = 3.0
_PULL_SECONDS = 0.5
"""s. Longer than any servo takes to answer."""
_SURELY_TURNING, _UNSEEN_TURN = 0.3, 0.1
"""rad/s, above any speed's bias; and rad, above any encoder's count."""


class FrozenEncoders:
    """Call it once a tick. A reading that stays exactly the same is frozen if one of these holds.

    - Its joint's speed says that it has turned.
    - Its command has pulled it hard both ways. A stop or a load blocks only one.
    - All the readings stay the same, and a command has swung by as much.

    Args:
        robot: With its servos' friction, play and gains.
        follows: Whether the joints should follow their commands. If not, only speeds count.
    """

    def __init__(self, robot: Robot, follows: bool) -> None:
        self._follows, self._by_torque = follows, robot.law == "torque"
        # Under the torque law, a typical torque stands for an error of 0.2 rad.
        typical = joint_sizes(robot.model.compiled, robot.joints)[0]
        self._stiffness = 5 * typical if self._by_torque else np.maximum(robot.stiffness(), 1e-9)
        friction = robot.servo_values("friction") + robot.servo_values("stribeck")
        self._stuck = _FRICTION_MARGIN * friction / self._stiffness + robot.servo_values("backlash")
        self._stuck += robot["encoder.resolution"]
        self._sag = typical / self._stiffness
        zeros = np.zeros(len(robot.joints))
        self._since, self._unseen, self._pulled_at = zeros.copy(), zeros.copy(), zeros + np.inf
        self._pulls = np.array([zeros + np.inf, zeros - np.inf])
        self._pulls_of_all = self._pulls.copy()
        self._last: Sample = {}
        self._last_t, self._lived = 0.0, False

    def __call__(self, t: float, sample: Sample, sent: Floats | None) -> tuple[Bools, Floats]:
        """Which are frozen, and for how long each has read the same, s; both (joints,)."""
        last, seconds, q = self._last, t - self._last_t, sample["q"]
        self._last, self._last_t = sample, t
        changed = q != last.get("q", np.nan)
        self._since[changed], self._unseen[changed], self._pulled_at[changed] = t, 0.0, np.inf
        self._pulls[:, changed] = [[np.inf], [-np.inf]]
        if changed.any():
            self._lived, self._pulls_of_all[:] = bool(last), [[np.inf], [-np.inf]]
        if changed.all() or sent is None:
            return np.zeros_like(changed), t - self._since
        if "dq" in sample and "dq" in last:
            # The slower of two readings, so that a lone spike counts for nothing.
            speeds = np.minimum(np.abs(sample["dq"]), np.abs(last["dq"]))
            self._unseen += np.copysign(speeds, sample["dq"]) * (speeds > _SURELY_TURNING) * seconds
        if self._follows:
            pulled = self._pulled(sent / self._stiffness if self._by_torque else sent - q)
            self._pulled_at[pulled & np.isinf(self._pulled_at)] = t
        belied = (np.abs(self._unseen) > _UNSEEN_TURN) | (t - self._pulled_at > _PULL_SECONDS)
        return belied & ~changed, t - self._since

    def _pulled(self, errors: Floats) -> Bools:
        for least, most in (self._pulls, self._pulls_of_all):
            np.minimum(least, errors, out=least)
            np.maximum(most, errors, out=most)
        both_ways = np.minimum(-self._pulls[0], self._pulls[1])
        # A limb that lies on its stop moves only once its weight is lifted.
        swing = (self._pulls_of_all[1] - self._pulls_of_all[0] - self._sag) / 2
        enough = _LEAST_PULL if self._lived else _LEAST_PULL_AT_FIRST
        return (both_ways > self._stuck + _LEAST_PULL) | (swing > self._stuck + enough)
