"""The clock of a run, which is either the computer's monotonic clock or a simulated one."""

import time


class Clock:
    """The computer's monotonic clock, in [s]."""

    def now(self) -> float:
        return time.monotonic()

    def sleep_until(self, deadline: float) -> None:
        """Sleep until an absolute time, so that one late wake-up does not shift the next."""
        if (left := deadline - time.monotonic()) > 0:
            time.sleep(left)


class SimulatedClock(Clock):
    """A clock that advances only in `sleep_until`, which returns at once."""

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def sleep_until(self, deadline: float) -> None:
        self._now = max(self._now, deadline)
