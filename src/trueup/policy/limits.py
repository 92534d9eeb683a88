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
"""The last fraction of the speed limit, over which accelerating torque fades to zero."""
_ANGLE_FADE = 0.1
"""The distance in [rad] before a position limit over which a commanded torque fades to zero."""
_MAX_OVERSHOOT = 5.0
"""A target may pass a joint's limit by this many times the joint's distance from that limit."""
_MIN_ERROR = 0.02
"""The error in [rad] that any torque fraction allows, as models often overstate the stiffness."""
_DEFAULT_PEAK_FACTOR = 10.0
"""The assumed peak torque where nothing states one, as a multiple of the typical torque."""


class Limits:
    """The `[limits]` of robot.toml, applied to commands.

    A position servo's torque is its stiffness times its error, so limits on torque and speed become
    limits on how far the target may be from the joint. They are applied at each tick.

    Args:
        robot: The robot, with its gains.
        rate: The control rate in [Hz].
        torque_fraction: The allowed fraction of the torque limit, or else of the peak torque.
        guard_ranges: Whether to keep joints from being pressed into the model's joint limits.
    """

    def __init__(
        self, robot: Robot, rate: float, torque_fraction: float = 1.0, guard_ranges: bool = False
    ) -> None:
        config, self._by_torque = robot.config.limits, robot.law == "torque"

        def each(key: str, default: float) -> Floats:
            value = default if (stated := getattr(config, key)) is None else stated
            return np.array(per_joint(value, len(robot.joints), f"limits.{key}"), dtype=float)

        self._low, self._high = each("low", -np.inf), each("high", np.inf)
        if (self._low > self._high).any():
            raise TrueupError("`limits.low` must not be above `limits.high`.")
        self._joint_ranges = robot.ranges() if guard_ranges else None
        self._speed = None if config.speed is None else each("speed", np.inf)
        self._step = None if config.slew is None else each("slew", np.inf) / rate
        self._derate, self._stiffness = config.derate, np.maximum(robot.stiffness(), 1e-9)
        self._bounded = config.low is not None or config.high is not None
        self.torque: Floats | None = None
        """The torque limits in [N m], of shape (joints,), or None if nothing needs them."""
        fades = self._by_torque and (self._bounded or guard_ranges)
        if config.torque or config.speed or config.derate or torque_fraction < 1 or fades:
            peak = np.minimum(each("torque", np.inf), robot.peak_torque())
            typical = joint_sizes(robot.model.compiled, robot.joints)[0]
            peak = np.where(np.isfinite(peak), peak, _DEFAULT_PEAK_FACTOR * typical)
            self.torque = np.clip(_MIN_ERROR * robot.stiffness(), torque_fraction * peak, peak)
            self._damping = robot.servo_damping()
        self._inactive = config == LimitsConfig() and torque_fraction == 1 and not guard_ranges

    def apply(
        self, commands: Floats, sent: Floats, readings: Readings, anywhere: bool = False
    ) -> Floats:
        """Limit one tick's commands. The torque limit is applied last.

        Args:
            commands: Targets in [rad] or torques in [N m], of shape (count, joints).
            sent: The previous commands, of the same shape.
            readings: The current readings.
            anywhere: Whether a joint may be outside its range, as at a start. It is then not pulled
                in.
        """
        if self._inactive:
            return commands
        q = readings.q
        if not (self._by_torque or anywhere):
            if self._joint_ranges is not None:
                low, high = self._joint_ranges
                commands = np.minimum(commands, high + _MAX_OVERSHOOT * np.maximum(high - q, 0))
                commands = np.maximum(commands, low - _MAX_OVERSHOOT * np.maximum(q - low, 0))
            if self._bounded:
                commands = clipped(commands, self._low, self._high)
        if self._step is not None:
            commands = clipped(commands, sent - self._step, sent + self._step)
        if self.torque is None:
            return commands
        dq = 0 * q if readings.dq is None else readings.dq
        lower, upper = self._torques(readings, dq)
        if self._by_torque:
            return clipped(commands, lower, upper)
        # The target may also make up for the servo's own damping, but is never forced to.
        drag = self._damping * dq * (1.0 if self._speed is None else self._speed_fade(np.abs(dq)))
        lower, upper = np.minimum(lower + drag, 0), np.maximum(upper + drag, 0)
        return clipped(commands, q + lower / self._stiffness, q + upper / self._stiffness)

    def nearest(self, pose: Floats) -> Floats:
        """Clip angles in [rad], of shape (..., joints), to `limits.low` and `limits.high`."""
        return clipped(pose, self._low, self._high)

    def _torques(self, readings: Readings, dq: Floats) -> tuple[Floats, Floats]:
        assert self.torque is not None
        backwards = forwards = self.torque
        if self._derate is not None and readings.temperature is not None:
            cool, hot = self._derate
            left = clipped((hot - readings.temperature) / max(hot - cool, 1e-9), 0.0, 1.0)
            backwards = forwards = self.torque * left
        if self._speed is not None:
            backwards, forwards = backwards * self._speed_fade(-dq), forwards * self._speed_fade(dq)
        if self._by_torque:
            low, high = (-np.inf, np.inf) if self._joint_ranges is None else self._joint_ranges
            low, high = np.maximum(low, self._low), np.minimum(high, self._high)
            backwards = backwards * clipped((readings.q - low) / _ANGLE_FADE, 0.0, 1.0)
            forwards = forwards * clipped((high - readings.q) / _ANGLE_FADE, 0.0, 1.0)
        return -backwards, forwards

    def _speed_fade(self, speed: Floats) -> Floats:
        """Return the fraction of the torque that is allowed at a speed in [rad/s]."""
        assert self._speed is not None
        return clipped((1 - speed / self._speed) / _SPEED_FADE, 0.0, 1.0)
