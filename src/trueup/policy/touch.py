"""Detecting contacts in the counts of touch pads, by robot.toml's `[calibration.touch]`."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.policy.filters import Memory
from trueup.policy.readings import Readings
from trueup.robot.robot import Robot


class ContactThreshold:
    """A threshold with hysteresis. Without a calibration, readings in [N] pass unchanged."""

    def __init__(self, robot: Robot) -> None:
        config = robot.config
        self._force, self._table = config.contact_force, config.calibration.touch
        if table := self._table:
            self._rest, self._on, self._off = map(np.array, (table.rest, table.on, table.off))
            self._enabled = ~np.isin(config.touch, table.ignored)

    def readings(self, memory: Memory, readings: Readings, first: Bools) -> Readings:
        """Add `contact`, and scale `touch` so that `on` becomes the policy's own threshold."""
        if self._table is None or (counts := readings.touch) is None:
            return readings
        previous = memory.get("contact", 0 * counts) * ~first[:, None]
        memory["contact"] = contact = (
            1.0 * self._enabled * (counts > np.where(previous, self._off, self._on))
        )
        force = self._enabled * self._force * (counts - self._rest) / (self._on - self._rest)
        # A NaN reading must stay NaN, so that the Controller stops the robot.
        return replace(readings, touch=force, contact=contact + 0 * counts)

    def contacts(self, counts: Floats) -> Bools:
        """Return the contacts that the policy senses in a log's counts, both (samples, parts)."""
        if self._table is None:
            return counts > self._force
        return np.asarray(latched(counts, self._on, self._off) & self._enabled)


def latched(counts: Floats, on: Floats, off: Floats) -> Bools:
    """Threshold counts, (samples, parts): true from above `on` until at or below `off`."""
    rows = np.arange(len(counts))[:, None]
    last_on, last_off = (
        np.maximum.accumulate(np.where(beyond, rows, -1), axis=0)
        for beyond in (counts > on, counts <= off)
    )
    return np.asarray(last_on > last_off)
