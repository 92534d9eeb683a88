"""The firmware's motion profile: the target that the loop tracks trails the commanded one."""

import numpy as np

from trueup.arrays import Ints
from trueup.sim.actuator_models import profile_speed
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals


class TargetProfile(Effect):
    enabled_by = (
        "servo.*.max_speed",
        "servo.*.max_acceleration",
        "servo.*.smoothing",
        "servo.*.feedforward",
    )

    def configure(self) -> None:
        self._target = np.zeros_like(self.servo.max_speed)
        self._speed = np.zeros_like(self._target)
        self._limited = self.values.any_servo("max_speed", "max_acceleration")

    def reset(self, ids: Ints, signals: Signals) -> None:
        self._target[ids] = signals.command[ids]
        self._speed[ids] = 0.0

    def command(self, signals: Signals) -> None:
        step = self.state.timestep
        distance = signals.command - self._target
        self._speed = profile_speed(self.servo, distance, self._speed, step, self._limited)
        self._target = self._target + self._speed * step
        signals.command, signals.command_speed = self._target, self._speed
