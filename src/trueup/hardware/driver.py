"""The Driver: all that trueup needs of a device."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.robot.config.robot_config import per_joint
from trueup.robot.robot import Robot

if TYPE_CHECKING:
    from trueup.hardware.virtual.robot import VirtualRobot

_DAMPING_RATE = 20.0
"""1/s."""


class Driver(ABC):
    """A connection to servos, to sensors, or to both. Making one touches no device.

    Joint arrays are (joints,), in the order of `robot.joints` and in SI units, but with the
    device's own signs and zeros: calibration is not a driver's job. No method may wait for long.

    Args:
        robot: With the gains to set, and `[safety]`.
        settings: robot.toml's `[driver.NAME]`. `--driver NAME:TEXT` puts TEXT in as `port`.
    """

    moves = False
    """Whether it can command servos. One that cannot needs only `open`, `read` and `close`."""
    command_timeout: float | None = None
    """The time without a command after which the servos go limp and report nothing, s."""

    def __init__(self, robot: Robot, settings: Mapping[str, Any]) -> None:
        self.robot = robot

    @abstractmethod
    def open(self) -> None:
        """Connect, and check that the right devices answer. It changes nothing in them."""

    @abstractmethod
    def read(self) -> Mapping[str, ArrayLike]:
        """What is new since the last read. A reading that is late or corrupt is left out.

        Keys of the joints: `q`, `dq`, `torque`, `current` and `temperature`. Of the IMU:
        `quaternion` (wxyz), `gyro` and `acc`. Others: `velocity`, `position`, `touch`, `voltage`,
        and `stop`, which ends the run unless it is 0. A listener adds the `target` and the
        `command` that it overhears. A camera's or a further IMU's are `NAME.velocity` and so on.
        A hand adds `followers`, the angles of joints without a motor, and a tracker adds
        `OBJECT.position`.
        """

    @abstractmethod
    def close(self) -> None:
        """Disconnect, leaving the servos as they are. It never raises, even if `open` failed."""

    def enable(self, commands: Floats) -> None:
        """Set the gains and these first commands, arm any watchdog, and only then turn on."""
        raise NotImplementedError

    def write(self, commands: Floats) -> None:
        """Send target angles, rad; under the torque law, N m."""
        raise NotImplementedError

    def damp(self) -> None:
        """Have every servo that can be reached resist motion, and seek no position."""
        raise NotImplementedError

    def release(self) -> None:
        """Turn torque off."""
        raise NotImplementedError

    def emulate(self, machine: VirtualRobot) -> AbstractContextManager[Driver]:
        """A driver like this one, not yet open, whose device is emulated from `machine`."""
        raise TrueupError(f"{type(self).__name__} has no emulated device.")


def damping_gains(robot: Robot) -> Floats:
    """In N m s/rad: `safety.damping`, or the servos' kd, or one to suit the load."""
    if (stated := robot.config.safety.damping) is not None:
        return np.array(per_joint(stated, len(robot.joints), "safety.damping"), dtype=float)
    own = robot.servo_values("kd") if robot.law == "pd" else 0.0
    return np.where(own > 0, own, _DAMPING_RATE * robot.inertias())
