"""Statistics with 95 % confidence intervals. Each input array has one value per episode."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import stdtrit

from trueup.arrays import Bools, Floats

Z95 = 1.96
_RESAMPLES = 300


@dataclass(frozen=True)
class Statistic:
    """An estimate and its confidence interval."""

    value: float
    interval: tuple[float, float] | None = None
    """The interval is None if there are too few episodes to compute it."""


def proportion(outcomes: ArrayLike) -> Statistic:
    """Return the fraction of true outcomes, with Wilson's interval."""
    hits = np.asarray(outcomes, dtype=float)
    value, shrinkage = float(hits.mean()), Z95**2 / len(hits)
    centre = (value + shrinkage / 2) / (1 + shrinkage)
    half = float(np.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4)) / (1 + shrinkage)
    return Statistic(
        value, (max(min(centre - half, value), 0.0), min(max(centre + half, value), 1.0))
    )


def mean(values: Floats) -> Statistic:
    """Return the mean of values (count,), with the normal approximation to its interval."""
    value = float(np.mean(values))
    if len(values) < 2:
        return Statistic(value)
    half = Z95 * float(np.std(values, ddof=1) / np.sqrt(len(values)))
    return Statistic(value, (value - half, value + half))


def median(values: Floats) -> Statistic:
    """Return the median, with a distribution-free interval between two order statistics."""
    ordered, count = np.sort(values), len(values)
    outside = int((count - Z95 * np.sqrt(count) + 1) / 2)
    ends = (float(ordered[outside - 1]), float(ordered[-outside])) if outside > 0 else None
    return Statistic(float(np.median(values)), ends)


def ratio(totals: ArrayLike, weights: ArrayLike) -> Statistic | None:
    """Return the sum of `totals` over that of `weights`, both non-negative, or None for 0 / 0."""
    tops, bottoms = np.asarray(totals, dtype=float), np.asarray(weights, dtype=float)
    tops, bottoms = tops[bottoms > 0], bottoms[bottoms > 0]
    if not len(tops):
        return None
    value = float(tops.sum() / bottoms.sum())
    if len(tops) < 3:
        return Statistic(value, None)
    error = np.std(tops - value * bottoms, ddof=1) / (bottoms.mean() * np.sqrt(len(tops)))
    half = float(stdtrit(len(tops) - 1, 0.975) * error)
    return Statistic(value, (max(value - half, 0.0), value + half))


def threshold(
    sizes: Floats, failed: Bools, level: float, rng: np.random.Generator
) -> Statistic | None:
    """Estimate the size at which the chance of failure reaches `level`, or None if it never does.

    That chance is only assumed to rise with size. The interval comes from the bootstrap.
    """
    value = _crossing(sizes, failed, level)
    if value == np.inf:
        return None
    draws = rng.integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    again = np.minimum([_crossing(sizes[draw], failed[draw], level) for draw in draws], sizes.max())
    low, high = np.quantile(again, [0.025, 0.975])
    return Statistic(value, (min(float(low), value), max(float(high), value)))


def _crossing(sizes: Floats, failed: Bools, level: float) -> float:
    distinct, which, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    fit = isotonic_regression(np.bincount(which, failed) / counts, weights=counts)
    above = np.flatnonzero(fit.x >= level)
    if not len(above):
        return np.inf
    return float(distinct[max(above[0] - 1, 0)] + distinct[above[0]]) / 2
