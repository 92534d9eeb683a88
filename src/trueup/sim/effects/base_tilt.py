"""A fixed base that is not level, modelled by turning gravity instead of the base."""

from dataclasses import replace

from trueup.policy.readings import Readings
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, inverse, rotate, tilt_quaternion
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch


class BaseTilt(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return not robot.floating and bool(
            values["base.tilt_x"].any() or values["base.tilt_y"].any()
        )

    def configure(self) -> None:
        values = self.values
        self._tilt = tilt = tilt_quaternion(values["base.tilt_x"], values["base.tilt_y"])
        self.batch.expand("opt.gravity")[:] = rotate(inverse(tilt), self.model.opt.gravity)

    def read(self, readings: Readings) -> Readings:
        if readings.quaternion is None:
            return readings
        return replace(readings, quaternion=compose(self._tilt, readings.quaternion))
