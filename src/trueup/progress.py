"""How long jobs tell of their progress."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes what is being done, and the share of the work that is behind, 0 to 1."""


def silent(step: str, done: float) -> None:
    """A Progress that tells no one."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """The Progress of a job that is one part of another."""
    return lambda step, done: progress(step, start + done * (stop - start))
