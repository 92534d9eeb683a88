"""Dividing logs into training and held-out data, and the training data into windows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData

_HELD_FRACTION = 0.25
_MIN_ROWS = 4
_MIN_MOTION = 0.005
"""The least travel that counts as motion, in [rad]: three steps of a hobby servo's encoder."""


def travel(data: ReplayData) -> Floats:
    """Measure each joint's range of motion in [rad], or 0 where that could be noise alone."""
    low, high = np.quantile(data.q, [0.002, 0.998], axis=0, method="nearest")
    noise = np.median(np.abs(np.diff(data.q, 2, axis=0)), axis=0) if len(data.t) > 2 else 0.0
    return np.where(high - low > np.maximum(6 * noise, _MIN_MOTION), high - low, 0.0)


def hold_out(
    logs: Sequence[ReplayData], rng: np.random.Generator, min_seconds: float = 0.0
) -> tuple[list[ReplayData], list[ReplayData]]:
    """Split into training and held-out data: whole logs if there are enough, else part of each.

    Such a part lasts at least `min_seconds`.
    """
    moves = {data: travel(data) > 0 for data in logs}
    moving = [data for data in logs if moves[data].any()]
    movers = np.sum(list(moves.values()), axis=0)
    seconds = sum(data.duration for data in moving)
    held: list[ReplayData] = []
    for index in rng.permutation(len(moving)) if len(moving) >= 4 else []:
        if sum(data.duration for data in held) >= 0.8 * _HELD_FRACTION * seconds:
            break
        more = [*held, moving[index]]
        movers_left = movers - np.sum([moves[data] for data in more], axis=0)
        small = sum(data.duration for data in more) <= 1.4 * _HELD_FRACTION * seconds
        if small and np.array_equal(movers_left > 0, movers > 0):
            held = more
    if held:
        return [t for t in logs if t not in held], [t for t in logs if t in held]
    training = [data for data in logs if not moves[data].any()]
    for data in moving:
        (start, stop), rows = _held_rows(data), len(data.t)
        start = min(start, int(np.searchsorted(data.t, data.t[-1] - min_seconds)))
        stop = max(stop, int(np.searchsorted(data.t, data.t[start] + min_seconds)))
        first, last = data.t[[start, stop - 1]] - data.t[0]
        name = f"{data.name}, {first:.1f} to {last:.1f} s"
        held.append(replace(data.rows(start, stop), name=name))
        training += [data.rows(*span) for span in ((0, start), (stop, rows)) if span[0] < span[1]]
    return [data for data in training if len(data.t) >= _MIN_ROWS], held


def _held_rows(data: ReplayData) -> tuple[int, int]:
    """Choose rows from the middle of the motion, since a log's ends are extreme or still."""
    rows = len(data.t)
    moves = np.abs(np.diff(data.q[:: max(rows // 200, 1)], axis=0)).sum(axis=1)
    progress = np.cumsum(np.minimum(moves, np.quantile(moves, 0.8)) + 1e-3 * moves.mean())
    fractions = np.searchsorted(progress / progress[-1], [0.5, 0.5 + _HELD_FRACTION]) / len(moves)
    start = min(int(fractions[0] * rows), rows - _MIN_ROWS)
    return start, max(min(int(fractions[1] * rows), start + rows // 2), start + _MIN_ROWS)


def cut_windows(logs: Sequence[ReplayData], seconds: float, lead: float = 0.0) -> list[ReplayData]:
    """Cut logs into windows of about `seconds`, each starting on a fresh reading.

    Each window overlaps the last by `lead`, in [s], which counts towards its length.
    """
    windows = []
    for data in (part for whole in logs for part in whole.between_gaps()):
        span = max(data.duration - lead, 0.0)
        count = max(int(np.ceil(span / (seconds - lead) - 0.05)), 1)
        fresh = np.flatnonzero(data.fresh)
        starts = np.searchsorted(data.t[fresh], data.t[0] + np.arange(count) * span / count)
        edges = [*np.unique(fresh[starts[starts < len(fresh)]]).tolist(), len(data.t)]
        for start, stop in pairwise(edges):
            if lead and stop < len(data.t):
                stop = int(np.searchsorted(data.t, data.t[stop] + lead))
            # A gap in the log would make this window, and so every one in its batch, longer.
            stop = min(stop, int(np.searchsorted(data.t, data.t[start] + 1.1 * seconds)))
            if data.fresh[start:stop].sum() >= _MIN_ROWS and data.t[stop - 1] > data.t[start]:
                windows.append(data.rows(start, stop))
    return windows


def pick_windows(
    windows: Sequence[ReplayData], count: int, rng: np.random.Generator
) -> list[ReplayData]:
    """Sample up to `count` windows, spread evenly over the logs and favouring those with motion."""
    if count >= len(windows):
        return list(windows)
    motion = np.array([window.q.std(axis=0) for window in windows])
    # Each joint has equal weight, so one that moves in a single log is still seen.
    fractions = (np.sqrt(motion) / np.maximum(np.sqrt(motion).sum(axis=0), 1e-12)).mean(axis=1)
    chance = fractions + 0.15 / len(windows)
    for _ in range(20):
        chance = np.minimum(chance * count / chance.sum(), 1.0)
    marks = (rng.random() + np.arange(count)) * chance.sum() / count
    return [windows[index] for index in np.unique(np.searchsorted(np.cumsum(chance), marks))]
