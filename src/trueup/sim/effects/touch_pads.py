"""Force-sensitive resistors, which report counts that only loosely follow the force on them."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Ints
from trueup.policy.readings import Readings
from trueup.robot.parameters import catalog
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch


class TouchPads(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        perfect = {
            f"touch.{part}.{quantity}": kind.default
            for part in robot.config.touch
            for quantity, kind in catalog.TOUCH.items()
        }
        return bool(values.other_than(perfect))

    def configure(self) -> None:
        values, parts = self.values, self.robot.config.touch
        self._pad = {
            quantity: np.stack([values[f"touch.{part}.{quantity}"] for part in parts], axis=1)
            for quantity in catalog.TOUCH
        }
        self._time = self.batch.bind("time")
        self._stuck = np.zeros_like(self._pad["gain"])

    def reset(self, ids: Ints, signals: Signals) -> None:
        on, off = self._pad["stuck_on"][ids], self._pad["stuck_off"][ids]
        draw = self.random.random(on.shape)
        self._stuck[ids] = np.where(draw < on, 1.0, np.where(draw >= 1 - off, -1.0, 0.0))

    def take_over(self, other: Effect) -> None:
        assert isinstance(other, TouchPads)
        self._stuck[:], self._time[:] = other._stuck, other._time

    def read(self, readings: Readings) -> Readings:
        pad, force = self._pad, readings.touch
        assert force is not None
        phantom = pad["false_force"] * (self.random.random(force.shape) < pad["false_chance"])
        warm_up = -np.expm1(-self._time.reshape(-1, 1) / pad["warm_up"])
        reading = (
            pad["offset"]
            + pad["drift"] * warm_up
            + pad["gain"] * (force + phantom)
            + pad["noise"] * self.random.standard_normal(force.shape)
        )
        shorted = pad["offset"] + pad["gain"] * catalog.FULL_TOUCH
        return replace(
            readings, touch=np.select([self._stuck > 0, self._stuck < 0], [shorted, 0.0], reading)
        )
