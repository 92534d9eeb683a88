"""Detects steps and gradual drift in a series of estimates."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from trueup.arrays import Floats

Shape = Literal["steady", "step", "gradual"]
MIN_ESTIMATES = 4
_MIN_RUN = 2
"""A single odd estimate is an outlier, such as a knock, and not a step."""


@dataclass(frozen=True, eq=False)
class Trend:
    """The model that best describes a series of estimates."""

    shape: Shape
    level: Floats
    """The fitted value at each estimate, of shape (n,)."""
    sigma: float
    """The standard error of the last level."""
    since: int
    """The index of the first estimate after the first step, or 0 if there is no step."""


def find_trend(values: Floats, sigmas: Floats, min_change: float, false_alarms: float) -> Trend:
    """Fit a constant, steps and a line. The constant wins unless another is significant.

    Args:
        values: The estimates in order of time, of shape (n,).
        sigmas: Their standard errors, to which the scatter between neighbours is added.
        min_change: The smallest change that matters.
        false_alarms: The allowed probability of reporting a change in a steady series.
    """
    count = len(values)
    weights = 1 / (sigmas**2 + _scatter(values) ** 2 + 1e-18)
    if count >= MIN_ESTIMATES:
        weights = _downweight_outliers(values, weights)
    best = _steps(values, weights, [0, count])
    if count < MIN_ESTIMATES:
        return best
    penalty = float(stdtrit(count - 1, false_alarms / (2 * count))) ** 2
    edges = _partition(values - best.level, weights, penalty)
    candidates = [(_line(values, weights), 1), (_steps(values, weights, edges), len(edges) - 2)]
    candidates = [(best, 0), *(each for each in candidates if np.ptp(each[0].level) >= min_change)]
    return min(candidates, key=lambda x: weights @ (values - x[0].level) ** 2 + penalty * x[1])[0]


def _scatter(values: Floats) -> float:
    """Estimate the noise from neighbours' differences, so that trends and steps do not count."""
    if len(values) < 3:
        return float(np.ptp(values))
    changes = np.abs(np.diff(values) - np.median(np.diff(values)))
    typical = changes[changes <= 6 * np.median(changes)]
    return float(np.sqrt(np.mean(typical**2) / 2))


def _downweight_outliers(values: Floats, weights: Floats) -> Floats:
    """Weight an estimate that is far from its local median by that distance instead."""
    padded = np.pad(values, 1, mode="reflect")
    off = values - np.median([padded[:-2], values, padded[2:]], axis=0)
    return np.where(weights * off**2 > 16, 1 / np.maximum(off**2, 1e-30), weights)


def _partition(values: Floats, weights: Floats, penalty: float) -> list[int]:
    """Find the edges of the best piecewise-constant fit, with a `penalty` for each piece."""
    total, moment = (np.append(0, np.cumsum(x)) for x in (weights, weights * values))
    cost, previous = np.full(len(total), np.inf), np.zeros(len(total), dtype=int)
    cost[0] = 0.0
    for stop in range(_MIN_RUN, len(total)):
        starts = slice(stop - _MIN_RUN + 1)
        weight = np.maximum(total[stop] - total[starts], 1e-30)
        options = cost[starts] + penalty - (moment[stop] - moment[starts]) ** 2 / weight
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
