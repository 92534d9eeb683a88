"""The stretches of long logs that tell a fit most."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.excitation_check import motion_terms
from trueup.logs.log import Log, quantity_of
from trueup.signals.sampling import runs

LONGEST, KEPT_SECONDS, SECONDS = 600.0, 360.0, 10.0
"""Of logs that last longer than the first, s, the second is kept, in stretches of the third."""
_MOST_ROWS = 500
_FLOOR = 1e-3


def informative_segments(logs: Sequence[Log]) -> list[Log]:
    """The logs as they are if they are short; else stretches of them, each as a log.

    They are chosen one by one to grow the determinant of what the angles say of each joint's load,
    inertia and friction, so a rare kind of motion is preferred to more of a common one.
    """
    if sum(np.ptp(log.clock) for log in logs) <= LONGEST:
        return list(logs)
    edges = [_edges(log) for log in logs]
    moments = [_moments(log, own) for log, own in zip(logs, edges, strict=True)]
    if len({each.shape[1:] for each in moments}) > 1:
        return list(logs)
    chosen = _greedy(np.concatenate(moments), np.concatenate([np.diff(own) for own in edges]))
    masks = np.split(chosen, np.cumsum([len(each) for each in moments])[:-1])
    return [
        log if stop - start == len(mask) else _stretch(log, own[start], own[stop])
        for log, own, mask in zip(logs, edges, masks, strict=True)
        for start, stop in runs(mask)
    ]


def _edges(log: Log) -> Floats:
    t = log.clock
    return np.linspace(t[0], t[-1], max(round((t[-1] - t[0]) / SECONDS), 1) + 1)


def _moments(log: Log, edges: Floats) -> Floats:
    """(stretches, joints, 5, 5). One with a NaN or with few rows has none."""
    t = log.clock
    angles = [log.channels[name] for name in sorted(log.channels) if quantity_of(name) == "q"]
    moments = np.zeros((len(edges) - 1, len(angles), 5, 5))
    rows = np.searchsorted(t, edges)
    for index, (start, stop) in enumerate(pairwise(rows)):
        own = t[start : stop : (stop - start) // _MOST_ROWS or 1]
        if angles and len(own) > 20 and np.diff(own).max() < 0.5 < own[-1] - own[0]:
            q = np.column_stack([_near(each.t, each.values, own) for each in angles])
            if np.isfinite(q).all():
                terms = motion_terms(own, q)[0].swapaxes(0, 1)
                moments[index] = terms.swapaxes(1, 2) @ terms
    return moments


def _near(t: Floats, values: Floats, at: Floats) -> Floats:
    return values[np.searchsorted(t, at).clip(max=len(t) - 1)]


def _greedy(moments: Floats, seconds: Floats) -> np.ndarray:
    sizes = np.sqrt(np.einsum("sjaa->ja", moments) / len(moments)) + 1e-9
    moments = moments / sizes[..., None] / sizes[..., None, :]
    known, chosen = _FLOOR * np.eye(5) + 0 * moments[0], np.zeros(len(moments), bool)
    while seconds[chosen].sum() < KEPT_SECONDS and not chosen.all():
        gains = np.linalg.slogdet(known + moments)[1].sum(axis=1)
        chosen[best := np.where(chosen, -np.inf, gains).argmax()] = True
        known += moments[best]
    return chosen


def _stretch(log: Log, start: float, stop: float) -> Log:
    first = log.clock[0]
    name = f"{log.name}, {start - first:.0f} to {stop - first:.0f} s"
    # A row on the edge belongs to one stretch alone.
    return replace(log.between(start, np.nextafter(stop, start)), name=name, is_piece=True)
