"""An encoder whose zero is not the model's. The servo's loop sees the same reading as the log."""

from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals


class EncoderOffset(Effect):
    enabled_by = ("servo.*.offset",)

    def sense(self, signals: Signals) -> None:
        signals.angle = signals.angle + self.servo.offset
