"""What a change did to each metric, and how much of that each of its aspects did."""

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
    """Intervals are 95%."""

    before: Statistic
    after: Statistic
    difference: Statistic
    clear: bool
    """Whether the difference's interval leaves out 0."""


def effects(before: Metrics, after: Metrics) -> dict[str, MetricChange]:
    return {name: _effect(before[name], after[name]) for name in before if name in after}


def _effect(before: Statistic, after: Statistic) -> MetricChange:
    """Newcombe's interval, which holds for shares near 0 too. It takes the two as independent."""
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
    """Swap the aspects in one by one, each on top of those before it, so that the shares add up.

    `score` takes a robot and the aspect that was just swapped in.
    """
    seen = [name for name in changes if not aspects.simulates_alike({name: changes[name]})]
    if len(seen) < 2:
        return {}
    between = [
        score(aspects.mixed(*robots, seen[: at + 1]), name) for at, name in enumerate(seen[:-1])
    ]
    steps = pairwise([ends[0], *between, ends[1]])
    return {name: effects(*step) for name, step in zip(seen, steps, strict=True)}
