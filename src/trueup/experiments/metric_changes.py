"""Differences between metrics, and their attribution to the aspects that changed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trueup.experiments import aspects
from trueup.experiments.iteration import Change, Metrics
from trueup.robot.robot import Robot
from trueup.signals.statistics import Statistic


@dataclass(frozen=True, kw_only=True)
class MetricChange:
    """A metric before and after a change, and their difference, with 95% intervals."""

    before: Statistic
    after: Statistic
    difference: Statistic
    clear: bool
    """Whether the difference's interval excludes 0."""


def metric_changes(before: Metrics, after: Metrics) -> dict[str, MetricChange]:
    """Compare each metric that both sides have."""
    return {name: _metric_change(before[name], after[name]) for name in before if name in after}


def _metric_change(before: Statistic, after: Statistic) -> MetricChange:
    """Use Newcombe's interval for independent samples, which also holds for rates near 0."""
    value, interval = after.value - before.value, None
    if before.interval and after.interval:
        (low, high), (new_low, new_high) = before.interval, after.interval
        interval = (
            value - float(np.hypot(after.value - new_low, high - before.value)),
            value + float(np.hypot(new_high - after.value, before.value - low)),
        )
    clear = interval is not None and not interval[0] <= 0 <= interval[1]
    return MetricChange(
        before=before, after=after, difference=Statistic(value, interval), clear=clear
    )


def attribute_change(
    robots: tuple[Robot, Robot],
    ends: tuple[Metrics, Metrics],
    changes: Mapping[str, tuple[Change, ...]],
    score: Callable[[Robot, str], Metrics],
) -> dict[str, dict[str, MetricChange]]:
    """Attribute a change to its aspects by swapping them in cumulatively, so the parts add up.

    Args:
        robots: The robots before and after.
        ends: Their metrics.
        changes: What differs between them, by aspect.
        score: Returns the metrics of a robot, given also the aspect that was just swapped in.

    Returns:
        The metric changes by aspect. It is empty unless at least two aspects affect simulation.
    """
    seen = [name for name in changes if not aspects.simulates_alike({name: changes[name]})]
    if len(seen) < 2:
        return {}
    between = [
        score(aspects.mixed(*robots, seen[: at + 1]), name) for at, name in enumerate(seen[:-1])
    ]
    steps = pairwise([ends[0], *between, ends[1]])
    return {name: metric_changes(*step) for name, step in zip(seen, steps, strict=True)}
