"""The delay of commands and of the torque switch, which need not be a whole number of steps."""

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals


class DelayLine:
    """Delays each element of an array by its own number of steps.

    A value that arrives part-way through a step is blended with the last, which gives that step
    the right mean.
    """

    def __init__(self, steps: Floats) -> None:
        whole = steps.astype(np.intp)
        self._fraction = steps - whole
        self._length = int(whole.max()) + 2
        # The ring is stored twice over, so that reading it needs no wrap-around.
        self._ring = np.zeros((2 * self._length, *steps.shape))
        self._newer = whole * steps.size + np.arange(steps.size).reshape(steps.shape)
        self._older = self._newer + steps.size
        self._head = 0

    def fill(self, ids: Ints, value: Floats) -> None:
        """Give the simulations `ids` a history in which `value` has always held."""
        self._ring[:, ids] = value[ids]

    def __call__(self, value: Floats) -> Floats:
        self._head = (self._head - 1) % self._length
        self._ring[self._head] = self._ring[self._head + self._length] = value
        history = self._ring[self._head :].ravel()
        newer = history.take(self._newer)
        return newer + self._fraction * (history.take(self._older) - newer)


class Delay(Effect):
    enabled_by = ("servo.*.delay",)

    def configure(self) -> None:
        self._line = DelayLine(self.servo.delay / self.state.timestep)
        self._switches: DelayLine | None = None

    def reset(self, ids: Ints, signals: Signals) -> None:
        self._line.fill(ids, signals.command)
        self._switches = None

    def command(self, signals: Signals) -> None:
        signals.command = self._line(signals.command)
        if self._switches is None and signals.powered is not None:
            self._switches = DelayLine(self.servo.delay / self.state.timestep)
            # Any steps so far had torque on. A first step says how it was before the reset too.
            stepped = self.batch.bind("time").reshape(-1, 1) > 0
            self._switches.fill(
                np.arange(self.state.count), np.where(stepped, 1.0, signals.powered)
            )
        if self._switches is not None:
            on = np.ones_like(signals.command) if signals.powered is None else signals.powered
            signals.powered = self._switches(on)
