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
    """Arrays are (joints,). A motion is given as its offsets from `centre`, rad."""

    robot: Robot
    """Free if it stands; otherwise held, and without contacts, as `clearance` sees to those."""
    rate: float
    centre: Floats
    wanted: Floats
    """The amplitude that was asked for, rad; 0 for a joint that is to stay still."""
    low: Floats
    high: Floats
    speed: Floats
    """Of the joints, rad/s."""
    slew: Floats
    """Of the commands, rad/s; infinite unless robot.toml states it."""
    torque: Floats

    @property
    def standing(self) -> bool:
        return self.robot.floating

    @property
    def swing(self) -> Floats:
        """The greatest offsets, rad."""
        room = np.minimum(self.high - self.centre, self.centre - self.low)
        return np.minimum(self.wanted, AIM * np.maximum(room, 0))

    @property
    def pace(self) -> Floats:
        """The commands' top speed, rad/s. It protects a robot that is stiffer than its model."""
        return np.minimum(AIM * self.speed, self.slew)

    @cached_property
    def clearance(self) -> Clearance:
        return Clearance(self.robot, self.centre)

    def about(self, centre: Floats) -> "MotionLimits":
        return replace(self, centre=centre)


def make_bounds(
    robot: Robot, joints: Ints, amplitude: float, rate: float, standing: bool
) -> MotionLimits:
    """From the model's ranges, the servos' peak torque and robot.toml's `[limits]`."""
    if standing:
        require_feet(robot)

    torque = Limits(robot, rate, torque_fraction=1 - 1e-9).torque
    assert torque is not None
    low, high, speed = joint_limits(robot)
    wanted, centre = np.zeros(len(robot.joints)), np.clip(robot.home, low, high)
    wanted[joints] = amplitude
    bounds = MotionLimits(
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
        return bounds
    # A home near the end of a range is left, as far as nothing is then in the way.
    away = motions.room(centre, low, high, wanted)[0] - centre
    for share in (1.0, 0.5, 0.25):
        if not (moved := bounds.about(centre + share * away)).clearance.clashes:
            return moved
    return bounds


def require_feet(robot: Robot) -> None:
    if not robot.floating:
        raise TrueupError(f"--standing needs a free base, and that of {robot.name} is fixed.")
    if not len(Simulation(robot).feet):
        raise TrueupError(f"--standing needs feet, and no shape of {robot.name} meets the ground.")


def slewed(offsets: Floats, most: Floats) -> Floats:
    """Offsets (ticks, ..., joints) that change by at most `most` (joints,) a tick."""
    offsets = offsets.copy()
    for tick in range(1, len(offsets)):
        last = offsets[tick - 1]
        offsets[tick] = np.minimum(np.maximum(offsets[tick], last - most), last + most)
    return offsets
