"""Choosing the segments of long logs that are most informative for a fit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.excitation_check import motion_terms
from trueup.logs.log import Log, quantity_of
from trueup.signals.sampling import runs

_MAX_SECONDS, KEPT_SECONDS, _SEGMENT_SECONDS = 600.0, 360.0, 10.0
"""Logs that last over the first time in all are cut to the second, in segments of the third [s]."""
_MAX_ROWS = 500
_RIDGE = 1e-3


def informative_segments(logs: Sequence[Log]) -> list[Log]:
    """Return short logs as they are, and otherwise their best segments, each as a log.

    The choice is greedy and D-optimal for each joint's load, inertia and friction, so a rare kind
    of motion is preferred to more of a common one.
    """
    if sum(np.ptp(log.clock) for log in logs) <= _MAX_SECONDS:
        return list(logs)
    edges = [_edges(log) for log in logs]
    moments = [_moments(log, own) for log, own in zip(logs, edges, strict=True)]
    if len({each.shape[1:] for each in moments}) > 1:
        return list(logs)
    chosen = _greedy(np.concatenate(moments), np.concatenate([np.diff(own) for own in edges]))
    masks = np.split(chosen, np.cumsum([len(each) for each in moments])[:-1])
    return [
        log if stop - start == len(mask) else _segment(log, own[start], own[stop])
        for log, own, mask in zip(logs, edges, masks, strict=True)
        for start, stop in runs(mask)
    ]


def _edges(log: Log) -> Floats:
    t = log.clock
    return np.linspace(t[0], t[-1], max(round((t[-1] - t[0]) / _SEGMENT_SECONDS), 1) + 1)


def _moments(log: Log, edges: Floats) -> Floats:
    """Compute information matrices (segments, joints, 5, 5), zero for a NaN or too few rows."""
    t = log.clock
    angles = [log.channels[name] for name in sorted(log.channels) if quantity_of(name) == "q"]
    moments = np.zeros((len(edges) - 1, len(angles), 5, 5))
    rows = np.searchsorted(t, edges)
    for index, (start, stop) in enumerate(pairwise(rows)):
        own = t[start : stop : (stop - start) // _MAX_ROWS or 1]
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
    information, chosen = (_RIDGE * np.eye(5) + 0 * moments[0], np.zeros(len(moments), bool))
    while seconds[chosen].sum() < KEPT_SECONDS and not chosen.all():
        gains = np.linalg.slogdet(information + moments)[1].sum(axis=1)
        chosen[best := np.where(chosen, -np.inf, gains).argmax()] = True
        information += moments[best]
    return chosen


def _segment(log: Log, start: float, stop: float) -> Log:
    first = log.clock[0]
    name = f"{log.name}, {start - first:.0f} to {stop - first:.0f} s"
    # A row on the edge belongs to one segment alone.
    return replace(log.between(start, np.nextafter(stop, start)), name=name, is_piece=True)
