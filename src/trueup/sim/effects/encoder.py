"""An encoder whose zero is not the model's. The servo's loop sees the same reading as the log."""

from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch


class EncoderOffset(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return values.any_servo("offset")

    def sense(self, signals: Signals) -> None:
        signals.angle = signals.angle + self.servo.offset
