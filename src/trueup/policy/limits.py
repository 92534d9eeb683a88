"""Limits on position, speed, torque and slew, and derating with heat."""

import numpy as np

from trueup.arrays import Floats, clipped
from trueup.errors import TrueupError
from trueup.policy.readings import Readings
from trueup.robot.config.robot_config import per_joint
from trueup.robot.config.runtime_config import LimitsConfig
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot

_SPEED_FADE = 0.2
"""The last share of the speed limit, over which the torque that would add to it fades out."""
_ANGLE_FADE = 0.1
"""rad. The same before a position limit, under the torque law."""
_LEAD = 5.0
"""A soft servo is aimed past its range by at most this many times the way that it has left."""
_LEAST_ERROR = 0.02
"""rad. A share never allows less: models often have a servo far stiffer than it is."""
_UNSTATED_PEAK = 10.0
"""Times a joint's typical torque, where nothing states a limit."""


class Limits:
    """Holds commands to robot.toml's `[limits]`. Arrays are (count, joints).

    A position servo's torque is its stiffness times its error, so limits on torque and speed
    become limits on how far the target may be from the joint. They hold at each tick.

    Args:
        robot: With its gains.
        rate: Of the ticks, Hz.
        torque_fraction: Of the torque limit, or else of the servos' peak torque.
        guard_ranges: Keep joints from being pressed into the ends of the model's ranges.
    """

    def __init__(
        self, robot: Robot, rate: float, torque_fraction: float = 1.0, guard_ranges: bool = False
    ) -> None:
        config, self._by_torque = robot.config.limits, robot.law == "torque"

        def each(key: str, usual: float) -> Floats:
            value = usual if (stated := getattr(config, key)) is None else stated
            return np.array(per_joint(value, len(robot.joints), f"limits.{key}"), dtype=float)

        self._low, self._high = each("low", -np.inf), each("high", np.inf)
        if (self._low > self._high).any():
            raise TrueupError("`limits.low` must not be above `limits.high`.")
        self._ends = robot.ranges() if guard_ranges else None
        self._speed = None if config.speed is None else each("speed", np.inf)
        self._step = None if config.slew is None else each("slew", np.inf) / rate
        self._derate, self._stiffness = config.derate, np.maximum(robot.stiffness(), 1e-9)
        self._bounded = config.low is not None or config.high is not None
        self.torque: Floats | None = None
        fades = self._by_torque and (self._bounded or guard_ranges)
        if config.torque or config.speed or config.derate or torque_fraction < 1 or fades:
            peak = np.minimum(each("torque", np.inf), robot.peak_torque())
            typical = joint_sizes(robot.model.compiled, robot.joints)[0]
            peak = np.where(np.isfinite(peak), peak, _UNSTATED_PEAK * typical)
            self.torque = np.clip(_LEAST_ERROR * robot.stiffness(), torque_fraction * peak, peak)
            self._damping = robot.servo_damping()
        self.idle = config == LimitsConfig() and torque_fraction == 1 and not guard_ranges

    def apply(
        self, commands: Floats, sent: Floats, readings: Readings, anywhere: bool = False
    ) -> Floats:
        """The commands within the limits, given those last `sent`. Torque's limit comes last.

        A joint that may be `anywhere`, as at a start, is not pulled into its range.
        """
        if self.idle:
            return commands
        q = readings.q
        if not (self._by_torque or anywhere):
            if self._ends is not None:
                low, high = self._ends
                commands = np.minimum(commands, high + _LEAD * np.maximum(high - q, 0))
                commands = np.maximum(commands, low - _LEAD * np.maximum(q - low, 0))
            if self._bounded:
                commands = clipped(commands, self._low, self._high)
        if self._step is not None:
            commands = clipped(commands, sent - self._step, sent + self._step)
        if self.torque is None:
            return commands
        dq = 0 * q if readings.dq is None else readings.dq
        least, most = self._torques(readings, dq)
        if self._by_torque:
            return clipped(commands, least, most)
        # What the servo's own damping takes off is allowed on top, but never forced on it.
        drag = self._damping * dq * (1.0 if self._speed is None else self._room(np.abs(dq)))
        least, most = np.minimum(least + drag, 0), np.maximum(most + drag, 0)
        return clipped(commands, q + least / self._stiffness, q + most / self._stiffness)

    def nearest(self, pose: Floats) -> Floats:
        """The nearest angles within `low` and `high`."""
        return clipped(pose, self._low, self._high)

    def _torques(self, readings: Readings, dq: Floats) -> tuple[Floats, Floats]:
        assert self.torque is not None
        backwards = forwards = self.torque
        if self._derate is not None and readings.temperature is not None:
            cool, hot = self._derate
            left = clipped((hot - readings.temperature) / max(hot - cool, 1e-9), 0.0, 1.0)
            backwards = forwards = self.torque * left
        if self._speed is not None:
            backwards, forwards = backwards * self._room(-dq), forwards * self._room(dq)
        if self._by_torque:
            low, high = (-np.inf, np.inf) if self._ends is None else self._ends
            low, high = np.maximum(low, self._low), np.minimum(high, self._high)
            backwards = backwards * clipped((readings.q - low) / _ANGLE_FADE, 0.0, 1.0)
            forwards = forwards * clipped((high - readings.q) / _ANGLE_FADE, 0.0, 1.0)
        return -backwards, forwards

    def _room(self, speed: Floats) -> Floats:
        assert self._speed is not None
        return clipped((1 - speed / self._speed) / _SPEED_FADE, 0.0, 1.0)
