"""How far each parameter can go before a policy fails, alone and in the worst combination."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.evaluation.perturbations import Perturbation
from trueup.policy.contract import Contract
from trueup.progress import Progress
from trueup.signals.statistics import Statistic, proportion, threshold
from trueup.sim.rollout import Scenario
from trueup.sim.shared_rollout import run_episodes
from trueup.tasks.exam import Exam

SECONDS = 8.0
FAILING = 0.25
"""The share of failed episodes at which a policy counts as failing."""
_ROUGH_EPISODES, _FINE_EPISODES = 20, 44
_BASE_EPISODES = 64
_GENERATIONS, _POPULATION = 5, 96
_TOO_CLOSE = 0.8
"""A gap that uses more than this share of its margin needs action."""

Side = tuple[Perturbation, float]
"""A gap, and one end of its searched range."""
Verdict = Literal["fix the hardware", "retrain", "measure", "ignore"]


@dataclass(frozen=True, kw_only=True)
class Margin:
    """One parameter. Where it has a value for each joint, figures are their mean."""

    name: str
    unit: str
    value: float
    """The robot's."""
    measured: bool
    """Whether that value was fitted or set, or is only the model's."""
    trained: tuple[float, float] | None
    searched: tuple[float, float]
    fails_below: float | None
    """None if the policy bears all that was searched on this side."""
    fails_above: float | None
    interval_below: tuple[float, float] | None
    interval_above: tuple[float, float] | None
    verdict: Verdict
    reason: str


@dataclass(frozen=True, kw_only=True)
class WorstCase:
    """The most harmful combination that was found inside the ranges."""

    failure_rate: float
    """On fresh episodes."""
    interval: tuple[float, float] | None
    values: Mapping[str, float]
    ranges: Mapping[str, tuple[float, float]]
    culprits: tuple[str, ...]
    """The parameters that the search pushed furthest to one side, most first."""


class MarginSearch:
    """Runs episodes in which some gaps are turned away from a base that the policy can bear."""

    def __init__(
        self, contract: Contract, exam: Exam, gaps: Sequence[Perturbation], seed: int
    ) -> None:
        self._contract, self._exam, self.gaps = contract, exam, gaps
        self.rng = np.random.default_rng(seed)
        self.base = {gap: gap.values for gap in gaps}
        self._usual = 1.0
        modelled = {gap: gap.modelled for gap in gaps}
        self.as_is = self.at_base = self._settle()
        if any(np.any(gap.values != gap.modelled) for gap in gaps):
            actual, self.base = self.base, modelled
            self.at_base = self._settle()
            model_usual, self.base = self._usual, actual
            self.as_is = proportion(self.run({}, _BASE_EPISODES)[0])
            # A robot that already fails has no margins, so each gap is then tried on the model.
            if self.as_is.value >= FAILING:
                self.base, self._usual = modelled, model_usual
            else:
                self.at_base = self._settle()

    def level(self, gap: Perturbation) -> float:
        return gap.level(self.base[gap])

    def run(self, levels: Mapping[Perturbation, Floats], count: int) -> tuple[Bools, Floats]:
        """Which episodes fail, and how badly each does. A level of NaN leaves a gap at its base."""
        values: dict[str, Floats] = {}
        for gap in self.gaps:
            for name, value in zip(gap.names, self.base[gap], strict=True):
                values.setdefault(name, np.full(count, value))
            if gap in levels:
                for name, turned in gap.at(levels[gap], self.rng).items():
                    values[name] = np.where(np.isnan(turned), values[name], turned)
        script = Scenario(commands=self._exam.commands(SECONDS, count, self.rng), values=values)
        episodes = run_episodes(self._contract, script, int(self.rng.integers(2**31)))
        self._disobedience = self._exam.task_error(episodes)
        harm = np.minimum(self._disobedience, 2.0) + 2 * (1 - episodes.standing.mean(axis=0))
        return self._exam.failures(episodes, self._usual), harm

    def _settle(self) -> Statistic:
        self._usual = np.inf
        failed = self.run({}, _BASE_EPISODES)[0]
        self._usual = float(np.median(self._disobedience))
        return proportion(failed)


def find_margins(prober: MarginSearch, progress: Progress) -> list[Margin]:
    """Each side of each gap gets a rough ladder of episodes, then a fine one around its edge."""
    sides = [
        (gap, end)
        for gap in prober.gaps
        for end in gap.searched
        if abs(end - prober.level(gap)) > 1e-6 * np.ptp(gap.searched)
    ]
    shares = {side: np.linspace(0, 1, _ROUGH_EPISODES + 1)[1:] ** 1.5 for side in sides}
    progress("Rough margins", 0.05)
    failed = _climb(prober, shares)
    finer = {}
    for side in sides:
        if failed[side].any():
            rough = threshold(shares[side], failed[side], FAILING, prober.rng)
            centre = rough.value if rough else 1.0
            finer[side] = np.linspace(0.55 * centre, min(1.35 * centre + 0.03, 1), _FINE_EPISODES)
    progress("Fine margins", 0.35)
    edges: dict[tuple[Perturbation, bool], Statistic] = {}
    for (gap, end), more in _climb(prober, finer).items():
        sizes = np.append(shares[gap, end], finer[gap, end])
        edge = threshold(sizes, np.append(failed[gap, end], more), FAILING, prober.rng)
        if edge is not None and edge.interval is not None:
            start = prober.level(gap)
            value, *ends = (start + x * (end - start) for x in (edge.value, *edge.interval))
            edges[gap, end > start] = Statistic(value, (min(ends), max(ends)))
    return [_margin(gap, edges.get((gap, False)), edges.get((gap, True))) for gap in prober.gaps]


def find_worst_case(prober: MarginSearch, progress: Progress) -> WorstCase:
    """The cross-entropy method, over every gap's expected range."""
    gaps = [gap for gap in prober.gaps if gap.expected[1] > gap.expected[0]]
    low, high = np.reshape([gap.expected for gap in gaps], (-1, 2)).T

    def run(points: Floats) -> tuple[Bools, Floats]:
        return prober.run(
            dict(zip(gaps, (low + points * (high - low)).T, strict=True)), len(points)
        )

    centre, spread = np.full(len(gaps), 0.5), np.full(len(gaps), 0.45)
    for generation in range(_GENERATIONS if gaps else 0):
        progress("The worst combination", 0.75 + 0.22 * generation / _GENERATIONS)
        points = centre + spread * prober.rng.normal(size=(_POPULATION, len(gaps)))
        harm = run(points.clip(0, 1))[1]
        worst = points[np.argsort(harm)[-_POPULATION // 4 :]]
        centre, spread = worst.mean(axis=0), np.maximum(worst.std(axis=0), 0.2)
    point = centre.clip(0, 1)
    rate = proportion(run(np.tile(point, (_BASE_EPISODES, 1)))[0])
    pushed = [
        index for index in np.argsort(-np.abs(centre - 0.5)) if abs(centre[index] - 0.5) > 0.45
    ]
    names = [gap.pattern for gap in gaps]
    return WorstCase(
        failure_rate=rate.value,
        interval=rate.interval,
        values=dict(zip(names, (low + point * (high - low)).tolist(), strict=True)),
        ranges={gap.pattern: gap.expected for gap in gaps},
        culprits=tuple(names[index] for index in pushed[:5]),
    )


def _climb(prober: MarginSearch, ladders: Mapping[Side, Floats]) -> dict[Side, Bools]:
    """One episode at each share of the way from the base to an end. Which of them fail?"""
    failed: dict[Side, Bools] = {}
    # Backlash doubles a model's joints, so only its own episodes should pay for it.
    for costly in (False, True):
        batch = {
            side: x
            for side, x in ladders.items()
            if side[0].pattern.endswith(".backlash") == costly
        }
        starts = np.cumsum([0, *map(len, batch.values())])
        levels = {gap: np.full(starts[-1], np.nan) for gap, _ in batch}
        for ((gap, end), shares), start in zip(batch.items(), starts, strict=False):
            levels[gap][start : start + len(shares)] = prober.level(gap) + shares * (
                end - prober.level(gap)
            )
        if batch:
            outcomes = np.split(prober.run(levels, int(starts[-1]))[0], starts[1:-1])
            failed |= dict(zip(batch, outcomes, strict=True))
    return failed


def _margin(gap: Perturbation, below: Statistic | None, above: Statistic | None) -> Margin:
    value, modelled = gap.level(gap.values), gap.level(gap.modelled)

    def too_close(level: float) -> bool:
        edges = [edge.value for edge in (below, above) if edge and edge.value != modelled]
        return any((level - modelled) / (edge - modelled) > _TOO_CLOSE for edge in edges)

    untrained = gap.trained is not None and not gap.trained[0] <= value <= gap.trained[1]
    verdict: Verdict = "ignore"
    if gap.measured and too_close(value):
        verdict, reason = gap.remedy, "the robot is past, or close to, where the policy fails"
    elif gap.measured:
        reason = (
            "outside training, but the policy bears it" if untrained else "well inside the margin"
        )
    elif any(map(too_close, gap.expected)):
        verdict, reason = "measure", "not measured, and the policy fails near its likely range"
    else:
        reason = "not measured, but the policy bears its likely range"
    return Margin(
        name=gap.pattern,
        unit=gap.unit,
        value=value,
        measured=gap.measured,
        trained=gap.trained,
        searched=gap.searched,
        fails_below=below.value if below else None,
        fails_above=above.value if above else None,
        interval_below=below.interval if below else None,
        interval_above=above.interval if above else None,
        verdict=verdict,
        reason=reason,
    )
