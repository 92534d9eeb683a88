"""Dividing logs: into training and held-out data, and the training data into windows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData

_HELD_OUT = 0.25
_CHECKED = 1 / 3
_LEAST_ROWS = 4
_LEAST_MOTION = 0.005
"""rad; about three steps of a hobby servo's encoder."""


def travel(trial: ReplayData) -> Floats:
    """How far each joint ranges, rad; 0 where that could be noise alone."""
    low, high = np.quantile(trial.q, [0.002, 0.998], axis=0, method="nearest")
    noise = np.median(np.abs(np.diff(trial.q, 2, axis=0)), axis=0) if len(trial.t) > 2 else 0.0
    return np.where(high - low > np.maximum(6 * noise, _LEAST_MOTION), high - low, 0.0)


def hold_out(
    trials: Sequence[ReplayData], rng: np.random.Generator
) -> tuple[list[ReplayData], list[ReplayData]]:
    """Training and held-out trials: whole logs if there are enough, else a stretch of each."""
    moves = {trial: travel(trial) > 0 for trial in trials}
    moving = [trial for trial in trials if moves[trial].any()]
    movers = np.sum(list(moves.values()), axis=0)
    seconds = sum(trial.duration for trial in moving)
    held: list[ReplayData] = []
    for index in rng.permutation(len(moving)) if len(moving) >= 4 else []:
        if sum(trial.duration for trial in held) >= 0.8 * _HELD_OUT * seconds:
            break
        more = [*held, moving[index]]
        movers_left = movers - np.sum([moves[trial] for trial in more], axis=0)
        small = sum(trial.duration for trial in more) <= 1.4 * _HELD_OUT * seconds
        if small and np.array_equal(movers_left > 0, movers > 0):
            held = more
    if held:
        return [t for t in trials if t not in held], [t for t in trials if t in held]
    training = [trial for trial in trials if not moves[trial].any()]
    for trial in moving:
        start, stop = _held_rows(trial)
        first, last = trial.t[[start, stop - 1]] - trial.t[0]
        name = f"{trial.name}, {first:.1f} to {last:.1f} s"
        held.append(replace(trial.rows(start, stop), name=name))
        training += [trial.rows(0, start), trial.rows(stop, len(trial.t))]
    return [trial for trial in training if len(trial.t) >= _LEAST_ROWS], held


def _held_rows(trial: ReplayData) -> tuple[int, int]:
    """A stretch from the middle of the motion: a log's ends are extreme, or else still."""
    rows = len(trial.t)
    moves = np.abs(np.diff(trial.q[:: max(rows // 200, 1)], axis=0)).sum(axis=1)
    progress = np.cumsum(np.minimum(moves, np.quantile(moves, 0.8)) + 1e-3 * moves.mean())
    shares = np.searchsorted(progress / progress[-1], [0.5, 0.5 + _HELD_OUT]) / len(moves)
    start = min(int(shares[0] * rows), rows - _LEAST_ROWS)
    return start, max(min(int(shares[1] * rows), start + rows // 2), start + _LEAST_ROWS)


def cut_windows(trials: Sequence[ReplayData], seconds: float) -> list[ReplayData]:
    """Cut trials into windows of about `seconds`, each starting on a fresh reading."""
    windows = []
    for trial in (part for whole in trials for part in whole.between_gaps()):
        count = max(int(np.ceil(trial.duration / seconds - 0.05)), 1)
        fresh = np.flatnonzero(trial.fresh)
        starts = np.searchsorted(
            trial.t[fresh], trial.t[0] + np.arange(count) * trial.duration / count
        )
        edges = [*np.unique(fresh[starts[starts < len(fresh)]]).tolist(), len(trial.t)]
        for start, stop in pairwise(edges):
            # A gap in the log would make this window, and so every one in its batch, longer.
            stop = min(stop, int(np.searchsorted(trial.t, trial.t[start] + 1.1 * seconds)))
            if trial.fresh[start:stop].sum() >= _LEAST_ROWS and trial.t[stop - 1] > trial.t[start]:
                windows.append(trial.rows(start, stop))
    return windows


def pick_windows(
    windows: Sequence[ReplayData], count: int, rng: np.random.Generator
) -> list[ReplayData]:
    """Up to `count` windows, spread evenly over the logs, and favouring those with motion."""
    if count >= len(windows):
        return list(windows)
    motion = np.array([window.q.std(axis=0) for window in windows])
    # Each joint has an equal say, so one that moves in a single log is still seen.
    shares = (np.sqrt(motion) / np.maximum(np.sqrt(motion).sum(axis=0), 1e-12)).mean(axis=1)
    chance = shares + 0.15 / len(windows)
    for _ in range(20):
        chance = np.minimum(chance * count / chance.sum(), 1.0)
    marks = (rng.random() + np.arange(count)) * chance.sum() / count
    return [windows[index] for index in np.unique(np.searchsorted(np.cumsum(chance), marks))]


def split_windows(
    windows: Sequence[ReplayData], count: int, rng: np.random.Generator
) -> tuple[list[ReplayData], list[ReplayData]]:
    """At most `count` windows to fit on, and others to check each effect on."""
    if len(windows) == 1:
        return list(windows), list(windows)
    fitted = pick_windows(windows, max(min(count, int(len(windows) * (1 - _CHECKED))), 1), rng)
    chosen = set(fitted)
    return fitted, pick_windows([w for w in windows if w not in chosen], 3 * count, rng)
