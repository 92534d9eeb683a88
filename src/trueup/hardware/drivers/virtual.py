"""`virtual`: a VirtualRobot behind the Driver interface, with no bytes in between."""

from trueup.arrays import Floats
from trueup.hardware.driver import Driver, damping_gains
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.policy.calibration import Sample
from trueup.robot.robot import Robot


class Virtual(Driver):
    moves = True

    def __init__(self, robot: Robot, machine: VirtualRobot) -> None:
        self.robot, self._machine = robot, machine
        self._gains = machine.servos.kp.copy(), machine.servos.kd.copy()

    def open(self) -> None:
        pass

    def read(self) -> Sample:
        return self._machine.sample()

    def close(self) -> None:
        pass

    def enable(self, commands: Floats) -> None:
        self.write(commands)
        self._machine.command(kp=self._gains[0], kd=self._gains[1], powered=1.0)

    def write(self, commands: Floats) -> None:
        if self.robot.law == "torque":
            self._machine.command(torque=commands)
        else:
            self._machine.command(target=commands)

    def damp(self) -> None:
        self._machine.command(kp=0.0, kd=damping_gains(self.robot), torque=0.0)

    def release(self) -> None:
        self._machine.command(powered=0.0)
