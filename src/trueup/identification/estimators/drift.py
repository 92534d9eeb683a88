"""Whether a series of estimates changes by more than they scatter, and where it ends."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from trueup.arrays import Floats

Shape = Literal["steady", "step", "gradual"]
MIN_ESTIMATES = 4
_SHORTEST = 2
"""One odd estimate is an accident, such as a knock."""


@dataclass(frozen=True, eq=False)
class Trend:
    shape: Shape
    level: Floats
    """The value at each estimate, with the scatter taken out."""
    sigma: float
    """The standard error of the last."""
    since: int
    """The first estimate after the first change; 0 if it is steady or gradual."""


def find_trend(values: Floats, sigmas: Floats, least: float, false_alarms: float) -> Trend:
    """A constant, steps or a line: the simplest, unless another fits significantly better.

    Args:
        values: Estimates in order of time, (n,).
        sigmas: Their standard errors. Where neighbours differ by more, that counts.
        least: The least change that matters.
        false_alarms: The chance allowed of calling a steady series anything else.
    """
    count = len(values)
    weights = 1 / (sigmas**2 + _scatter(values) ** 2 + 1e-18)
    if count >= MIN_ESTIMATES:
        weights = _without_accidents(values, weights)
    best = _steps(values, weights, [0, count])
    if count < MIN_ESTIMATES:
        return best
    price = float(stdtrit(count - 1, false_alarms / (2 * count))) ** 2
    edges = _partition(values - best.level, weights, price)
    rivals = [(_line(values, weights), 1), (_steps(values, weights, edges), len(edges) - 2)]
    rivals = [(best, 0), *(each for each in rivals if np.ptp(each[0].level) >= least)]
    return min(rivals, key=lambda x: weights @ (values - x[0].level) ** 2 + price * x[1])[0]


def _scatter(values: Floats) -> float:
    """From neighbours' differences, which neither a trend nor a few steps widen."""
    if len(values) < 3:
        return float(np.ptp(values))
    changes = np.abs(np.diff(values) - np.median(np.diff(values)))
    typical = changes[changes <= 6 * np.median(changes)]
    return float(np.sqrt(np.mean(typical**2) / 2))


def _without_accidents(values: Floats, weights: Floats) -> Floats:
    """An estimate far from the median of itself and its neighbours counts as being that vague."""
    padded = np.pad(values, 1, mode="reflect")
    off = values - np.median([padded[:-2], values, padded[2:]], axis=0)
    return np.where(weights * off**2 > 16, 1 / np.maximum(off**2, 1e-30), weights)


def _partition(values: Floats, weights: Floats, price: float) -> list[int]:
    """The edges of the constant pieces that cost least, at `price` a piece."""
    total, moment = (np.append(0, np.cumsum(x)) for x in (weights, weights * values))
    cost, previous = np.full(len(total), np.inf), np.zeros(len(total), dtype=int)
    cost[0] = 0.0
    for stop in range(_SHORTEST, len(total)):
        starts = slice(stop - _SHORTEST + 1)
        weight = np.maximum(total[stop] - total[starts], 1e-30)
        options = cost[starts] + price - (moment[stop] - moment[starts]) ** 2 / weight
        cost[stop], previous[stop] = options.min(), options.argmin()
    edges = [len(values)]
    while edges[0]:
        edges.insert(0, int(previous[edges[0]]))
    return edges


def _steps(values: Floats, weights: Floats, edges: list[int]) -> Trend:
    means = [np.average(values[a:b], weights=weights[a:b]) for a, b in pairwise(edges)]
    level, sigma = np.repeat(means, np.diff(edges)), float(weights[edges[-2] :].sum() ** -0.5)
    return Trend("step", level, sigma, edges[1]) if means[1:] else Trend("steady", level, sigma, 0)


def _line(values: Floats, weights: Floats) -> Trend:
    order = np.arange(len(values)) - np.average(np.arange(len(values)), weights=weights)
    leverage = weights @ order**2
    slope = (weights * order) @ values / leverage
    level = np.average(values, weights=weights) + slope * order
    return Trend("gradual", level, float(np.sqrt(1 / weights.sum() + order[-1] ** 2 / leverage)), 0)
