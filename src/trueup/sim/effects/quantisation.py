"""An encoder that reports angles in whole counts, and speeds in whole counts a control tick."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.policy.readings import Readings
from trueup.sim.effects.effect import Effect


class Quantisation(Effect):
    enabled_by = ("encoder.resolution",)

    def read(self, readings: Readings) -> Readings:
        count, speed = self.state.values["encoder.resolution"][:, None], readings.dq
        if speed is not None and self.state.tick > 0:
            speed = _rounded(speed, count / self.state.tick)
        return replace(readings, q=_rounded(readings.q, count), dq=speed)


def _rounded(value: Floats, step: Floats) -> Floats:
    coarse = step > 1e-12
    return np.where(coarse, step * np.round(value / np.where(coarse, step, 1.0)), value)
