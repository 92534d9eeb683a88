"""The range to which a position actuator clamps its target, before it filters it."""

import numpy as np

from trueup.arrays import Ints
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch


class TargetRange(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return robot.law == "pd" and bool(np.isfinite([d.target_range for d in robot.drives]).any())

    def configure(self) -> None:
        ends = np.array([drive.target_range for drive in self.robot.drives]).T
        # Whole tables are several times faster than rows that must be broadcast.
        self._lowest, self._highest = np.repeat(ends[:, None], self.state.count, axis=1)

    def reset(self, ids: Ints, signals: Signals) -> None:
        self.command(signals)

    def command(self, signals: Signals) -> None:
        signals.command = np.minimum(np.maximum(signals.command, self._lowest), self._highest)
