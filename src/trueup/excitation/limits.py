"""The limits that a designed motion keeps to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError
from trueup.excitation import motions
from trueup.excitation.clearance import Clearance
from trueup.excitation.motions import AIM
from trueup.policy.limits import Limits
from trueup.robot.robot import Robot
from trueup.sim.motion_check import joint_limits, stated_limit
from trueup.sim.simulation import Simulation


@dataclass(frozen=True, eq=False, kw_only=True)
class MotionLimits:
    """The limits of a motion, which is given as offsets from `centre`.

    Arrays have shape (joints,), in [rad], [rad/s] and [N m].
    """

    robot: Robot
    """It floats if it stands. Otherwise it is fixed, and `clearance` replaces its contacts."""
    rate: float
    centre: Floats
    wanted: Floats
    """The requested amplitude, which is 0 for a joint that must stay still."""
    low: Floats
    high: Floats
    speed: Floats
    """The greatest speed of the joints."""
    slew: Floats
    """The greatest speed of the commands, which is infinite unless robot.toml states it."""
    torque: Floats

    @property
    def standing(self) -> bool:
        return self.robot.floating

    @property
    def swing(self) -> Floats:
        """The greatest offsets."""
        room = np.minimum(self.high - self.centre, self.centre - self.low)
        return np.minimum(self.wanted, AIM * np.maximum(room, 0))

    @property
    def pace(self) -> Floats:
        """The commands' top speed, which protects a robot that is stiffer than its model."""
        return np.minimum(AIM * self.speed, self.slew)

    @cached_property
    def clearance(self) -> Clearance:
        return Clearance(self.robot, self.centre)

    def about(self, centre: Floats) -> "MotionLimits":
        return replace(self, centre=centre)


def make_limits(
    robot: Robot, joints: Ints, amplitude: float, rate: float, standing: bool
) -> MotionLimits:
    """Build the limits from the model's ranges, the servos' peak torque and `[limits]`."""
    if standing:
        require_feet(robot)

    torque = Limits(robot, rate, torque_fraction=1 - 1e-9).torque
    assert torque is not None
    low, high, speed = joint_limits(robot)
    wanted, centre = np.zeros(len(robot.joints)), np.clip(robot.home, low, high)
    wanted[joints] = amplitude
    limits = MotionLimits(
        robot=robot if standing else robot.on_stand().without_contacts(),
        rate=rate,
        centre=centre,
        wanted=wanted,
        low=low,
        high=high,
        speed=speed,
        slew=stated_limit(robot, "slew", np.inf),
        torque=torque,
    )
    if standing:
        return limits
    # Move the centre away from the end of a range, as far as no shapes come too close.
    away = motions.room(centre, low, high, wanted)[0] - centre
    for scale in (1.0, 0.5, 0.25):
        if not (moved := limits.about(centre + scale * away)).clearance.clashes:
            return moved
    return limits


def require_feet(robot: Robot) -> None:
    if not robot.floating:
        raise TrueupError(f"--standing needs a free base, and that of {robot.name} is fixed.")
    if not len(Simulation(robot).feet):
        raise TrueupError(f"--standing needs feet, and no shape of {robot.name} meets the ground.")


def slewed(offsets: Floats, max_step: Floats) -> Floats:
    """Limit the change of offsets (ticks, ..., joints) to `max_step` (joints,) in each tick."""
    offsets = offsets.copy()
    for tick in range(1, len(offsets)):
        last = offsets[tick - 1]
        offsets[tick] = np.minimum(np.maximum(offsets[tick], last - max_step), last + max_step)
    return offsets
