"""Failed reads of the bus, after which the driver returns the last joint readings again."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Ints
from trueup.policy.readings import Readings
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals


class StaleReads(Effect):
    enabled_by = ("encoder.stale_chance",)

    def configure(self) -> None:
        self._last = np.zeros((2, *self.servo.delay.shape))
        self._has_read = np.zeros(self.state.count, dtype=bool)

    def reset(self, ids: Ints, signals: Signals) -> None:
        self._has_read[ids] = False

    def read(self, readings: Readings) -> Readings:
        joints = np.array([readings.q, readings.dq])
        failed = self.random.random(self.state.count) < self.state.values["encoder.stale_chance"]
        joints[:, failed & self._has_read] = self._last[:, failed & self._has_read]
        self._last, self._has_read[:] = joints.copy(), True
        return replace(readings, q=joints[0], dq=joints[1])
