"""From the counts of touch pads to contacts, by robot.toml's `[calibration.touch]`."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.policy.filters import Memory
from trueup.policy.readings import Readings
from trueup.robot.robot import Robot


class ContactThreshold:
    """Without a calibration, readings are taken to be in N and pass unchanged."""

    def __init__(self, robot: Robot) -> None:
        config = robot.config
        self._force, self._table = config.contact_force, config.calibration.touch
        if table := self._table:
            self._rest, self._on, self._off = map(np.array, (table.rest, table.on, table.off))
            self._heeded = ~np.isin(config.touch, table.ignored)

    def readings(self, memory: Memory, readings: Readings, first: Bools) -> Readings:
        """With `contact`, and with `touch` scaled so that `on` is the policy's own threshold."""
        if self._table is None or (counts := readings.touch) is None:
            return readings
        was = memory.get("contact", 0 * counts) * ~first[:, None]
        memory["contact"] = contact = (
            1.0 * self._heeded * (counts > np.where(was, self._off, self._on))
        )
        force = self._heeded * self._force * (counts - self._rest) / (self._on - self._rest)
        # A reading that is no number must still reach the policy's guards as one.
        return replace(readings, touch=force, contact=contact + 0 * counts)

    def contacts(self, counts: Floats) -> Bools:
        """What the policy feels over a whole log, (rows, parts)."""
        if self._table is None:
            return counts > self._force
        return np.asarray(latched(counts, self._on, self._off) & self._heeded)


def latched(counts: Floats, on: Floats, off: Floats) -> Bools:
    """True from a reading above `on` until one at `off` or below, (rows, parts)."""
    rows = np.arange(len(counts))[:, None]
    last_on, last_off = (
        np.maximum.accumulate(np.where(beyond, rows, -1), axis=0)
        for beyond in (counts > on, counts <= off)
    )
    return np.asarray(last_on > last_off)
