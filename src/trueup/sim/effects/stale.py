"""A read of the bus that fails, so that the driver hands on the last joint readings again."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.policy.readings import Readings
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.values import Values


class StaleReads(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: Values) -> bool:
        return values.any("encoder.stale_chance")

    def reset(self, ids: Ints, signals: Signals) -> None:
        self._last: Floats | None = None

    def read(self, readings: Readings) -> Readings:
        joints = np.array([readings.q, readings.dq])
        if self._last is not None:
            stale = self.random.random(self.sim.count) < self.sim.values["encoder.stale_chance"]
            joints[:, stale] = self._last[:, stale]
        self._last = joints.copy()
        return replace(readings, q=joints[0], dq=joints[1])
