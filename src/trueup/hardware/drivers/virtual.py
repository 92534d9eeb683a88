"""The driver `virtual`, which calls a VirtualRobot directly."""

from trueup.arrays import Floats
from trueup.hardware.driver import Driver, damping_gains
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.policy.calibration import Sample
from trueup.robot.robot import Robot


class Virtual(Driver):
    moves = True

    def __init__(self, robot: Robot, virtual: VirtualRobot) -> None:
        self.robot, self._virtual = robot, virtual
        self._gains = virtual.servos.kp.copy(), virtual.servos.kd.copy()

    def open(self) -> None:
        pass

    def read(self) -> Sample:
        return self._virtual.sample()

    def close(self) -> None:
        pass

    def enable(self, commands: Floats) -> None:
        self.write(commands)
        self._virtual.command(kp=self._gains[0], kd=self._gains[1], powered=1.0)

    def write(self, commands: Floats) -> None:
        if self.robot.law == "torque":
            self._virtual.command(torque=commands)
        else:
            self._virtual.command(target=commands)

    def damp(self) -> None:
        self._virtual.command(kp=0.0, kd=damping_gains(self.robot), torque=0.0)

    def release(self) -> None:
        self._virtual.command(powered=0.0)
