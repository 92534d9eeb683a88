"""The check that every open-loop motion must pass before torque is turned on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.policy.conditioning import Conditioning
from trueup.policy.limits import Limits
from trueup.robot.config.robot_config import per_joint
from trueup.robot.robot import Robot
from trueup.sim.rollout import decimation
from trueup.sim.simulation import Simulation

DEFAULT_SPEED = 4.0  # rad/s, if robot.toml states no `limits.speed`
SPEED_WINDOW = 0.5
"""Speeds are averaged over this time in [s], so that a small step has a finite speed."""
_TWO_TURNS = 4 * np.pi
_TOLERANCE = 0.02
"""The tolerance as a fraction of a range. A joint logged at its stop reads a little past it."""
_MAX_IMPACT_SPEED = 1.0  # rad/s, the greatest speed at which a joint may reach its stop
_SETTLING = 0.5  # s


class MotionTooFastError(TrueupError):
    """A motion is within range, but is too fast or swings a joint into its stop."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Motion:
    """An open-loop motion. Arrays have shape (ticks, joints)."""

    name: str  # The kind of motion, or a file's path.
    rate: float  # Hz
    commands: Floats
    """Target angles in [rad], or torques in [N m] under the torque law."""
    angles: Floats | None = None
    """Angles [rad] that a robot reached. They are checked instead, as soft servos aim further."""
    trusted: bool = False
    """Whether `run` would send the same, so that it is clipped to the limits and not refused."""


class JointLimits(NamedTuple):
    """The limits from the model and `[limits]`. Each has shape (joints,), and may be infinite."""

    low: Floats
    high: Floats  # rad, as the encoders read
    speed: Floats  # rad/s


def stated_limit(robot: Robot, key: str, default: float) -> Floats:
    """Return a key of `[limits]` for each joint, of shape (joints,)."""
    value = getattr(robot.config.limits, key)
    each = per_joint(default if value is None else value, len(robot.joints), f"limits.{key}")
    return np.array(each, dtype=float)


def joint_limits(robot: Robot) -> JointLimits:
    low, high = robot.ranges() + robot.servo_values("offset")
    low = np.maximum(low, stated_limit(robot, "low", -np.inf))
    high = np.minimum(high, stated_limit(robot, "high", np.inf))
    if (low > high).any():
        joint = robot.joints[np.argmax(low > high)]
        raise TrueupError(f"`[limits]` leaves {joint} no angle within the model's range.")
    return JointLimits(low, high, stated_limit(robot, "speed", DEFAULT_SPEED))


def check_motion(robot: Robot, motion: Motion) -> tuple[Floats, Floats]:
    """Refuse a motion that leaves the joints' ranges, is too fast, or knocks into a stop.

    Returns:
        The commands to send, and the angles that they give in simulation on a stand, rad.
    """
    limits, commands, rate = joint_limits(robot), motion.commands, motion.rate
    if motion.trusted:
        return commands, _simulate(robot, commands, rate)
    if robot.law == "torque":
        _check_torques(robot, motion)
        _check_speeds(robot, motion, angles := _simulate(robot, commands, rate), limits)
        return commands, angles
    wanted = commands if motion.angles is None else motion.angles
    _check_ranges(robot, motion, wanted, limits)
    _check_speeds(robot, motion, wanted, limits)
    if motion.angles is not None:
        return commands, _simulate(robot, commands, rate)
    commands = commands.clip(limits.low, limits.high)
    _check_stops(robot, motion, angles := _simulate(robot, commands, rate))
    return commands, angles


def _check_ranges(robot: Robot, motion: Motion, angles: Floats, limits: JointLimits) -> None:
    low = np.where(np.isfinite(limits.low), limits.low, np.minimum(limits.high, 0) - _TWO_TURNS)
    high = np.where(np.isfinite(limits.high), limits.high, np.maximum(low, 0) + _TWO_TURNS)
    tolerance = _TOLERANCE * np.minimum(high - low, np.pi)
    if (beyond := np.maximum(low - angles, angles - high) - tolerance).max() > 1e-6:
        tick, at = np.unravel_index(beyond.argmax(), beyond.shape)
        raise TrueupError(
            f"{motion.name}: takes {robot.joints[at]} to {angles[tick, at]:.3g} at "
            f"{tick / motion.rate:.3g} s, outside its range of {low[at]:.3g} to {high[at]:.3g}. "
            "Angles must be in rad, from the model's zero, and within the model's range and "
            "`[limits]`. Nothing has moved."
        )


def _check_speeds(robot: Robot, motion: Motion, angles: Floats, limits: JointLimits) -> None:
    rows = int(np.ceil(SPEED_WINDOW * motion.rate))
    paths = np.cumsum(np.abs(np.diff(angles, axis=0)), axis=0)
    speeds = (paths - np.pad(paths, ((rows, 0), (0, 0)))[:-rows]) * motion.rate / rows
    if (ratios := speeds / limits.speed).max() > 1 + 1e-6:
        tick, at = np.unravel_index(ratios.argmax(), ratios.shape)
        raise MotionTooFastError(
            f"{motion.name}: turns {robot.joints[at]} at {speeds[tick, at]:.3g} rad/s by "
            f"{tick / motion.rate:.3g} s, and the limit is {limits.speed[at]:g}. Angles must be in "
            "rad, and t in s. If it is meant to be so fast, set `speed` under [limits] in "
            "robot.toml. Nothing has moved."
        )


def _check_torques(robot: Robot, motion: Motion) -> None:
    limit = np.minimum(robot.peak_torque(), stated_limit(robot, "torque", np.inf))
    torques = np.abs(motion.commands).max(axis=0)
    if (ratios := torques / limit).max() > 1 + _TOLERANCE:
        at = ratios.argmax()
        raise TrueupError(
            f"{motion.name}: asks {torques[at]:.3g} of {robot.joints[at]}, whose limit is "
            f"{limit[at]:.3g}. Torques must be in N m, and within that. Nothing has moved."
        )


def _check_stops(robot: Robot, motion: Motion, angles: Floats) -> None:
    low, high = robot.ranges() + robot.servo_values("offset")
    speeds = np.diff(angles, axis=0) * motion.rate
    impacts = np.maximum(speeds * (angles[1:] >= high), -speeds * (angles[1:] <= low))
    if impacts.max() > _MAX_IMPACT_SPEED:
        tick, at = np.unravel_index(impacts.argmax(), impacts.shape)
        raise MotionTooFastError(
            f"{motion.name}: in simulation, {robot.joints[at]} hits its stop at "
            f"{impacts[tick, at]:.3g} rad/s, after {tick / motion.rate:.3g} s. Make the motion "
            "smaller, or design one with `trueup excite`. Nothing has moved."
        )


def _simulate(robot: Robot, commands: Floats, rate: float) -> Floats:
    """Simulate the angles in [rad], under the filters and limits that the loop will apply."""
    held, by_torque = robot.on_stand().without_contacts(), robot.law == "torque"
    steps, conditioning = decimation(held, 1 / rate), guarded_conditioning(robot, rate)
    sim = Simulation(held, timestep=1 / rate / steps)
    sim.reset(None if by_torque else commands[0])
    settling = 0 if by_torque else round(_SETTLING * rate)
    memory, angles = {"target": commands[:1] * (not by_torque)}, np.empty_like(commands)
    for tick in range(-settling, len(commands)):
        first, row = np.array([tick == -settling]), max(tick, 0)
        readings = conditioning.readings(memory, sim.read(), first)
        sim.step(conditioning.commands(memory, commands[[row]], readings, first), steps)
        angles[row] = sim.q[0]
    if sim.diverged[0]:
        raise TrueupError(
            f"The simulation of {robot.name} becomes unstable under this motion, so it cannot be "
            "checked, and nothing has moved. Check the servos' gains, and the model's timestep."
        )
    return angles


def guarded_conditioning(robot: Robot, rate: float) -> Conditioning:
    """Return robot.toml's filters and limits, which also keep joints off their stops."""
    conditioning = Conditioning(robot, rate)
    conditioning.limits = Limits(robot, rate, guard_ranges=True)
    return conditioning
