"""Callbacks through which long jobs report their progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""A callback that takes the name of the current step and the fraction done, from 0 to 1."""


def silent(step: str, done: float) -> None:
    """Ignore a report of progress."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """Return a callback for a subtask that covers the fractions from `start` to `stop`."""
    return lambda step, done: progress(step, start + done * (stop - start))
