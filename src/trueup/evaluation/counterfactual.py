"""Counterfactuals: how a policy's episodes change when a fault is injected."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.policy.contract import Contract
from trueup.progress import Progress, silent
from trueup.signals.statistics import Statistic, mean
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.rollout import Episodes, Scenario, rollout
from trueup.tasks.task import Task

Measure = Callable[[Episodes, FaultInjection], Mapping[str, Floats]]
"""Maps a batch of episodes, and what was injected into it, to named values of shape (count,)."""


@dataclass(frozen=True, eq=False)
class PairedDifference:
    """One quantity in the same episodes without and with a variant, each of shape (count,)."""

    baseline: Floats
    variant: Floats

    def change(self, unit: float = 1.0) -> Statistic:
        """Return the mean of variant minus baseline, in multiples of `unit`, with its interval."""
        return mean((self.variant - self.baseline) / unit)


class Baseline:
    """A batch of episodes with which variants are compared. `counterfactual` has the arguments.

    Use this directly where the variants depend on the baseline's own `episodes`.
    """

    def __init__(
        self, contract: Contract, scenario: Scenario, measure: Measure, seed: int, until_fall: bool
    ) -> None:
        self._contract, self._scenario, self._measure = contract, scenario, measure
        self._seed, self._until_fall = seed, until_fall
        self.episodes, self.measured = self._run(FaultInjection())

    def compare(self, variant: FaultInjection) -> dict[str, PairedDifference]:
        """Run the same episodes with a variant injected, and pair each quantity with its own."""
        measured = self._run(variant)[1]
        return {name: PairedDifference(x, measured[name]) for name, x in self.measured.items()}

    def _run(self, variant: FaultInjection) -> tuple[Episodes, Mapping[str, Floats]]:
        injected = self._scenario | variant
        episodes = rollout(
            [self._contract],
            replace(self._scenario, **vars(injected)),
            self._seed,
            keep_log=True,
            until_fall=self._until_fall,
        )
        return episodes, self._measure(episodes, injected)


def counterfactual(
    contract: Contract,
    task: type[Task] | Scenario,
    variants: Sequence[FaultInjection],
    measure: Measure,
    *,
    count: int = 48,
    seconds: float = 10.0,
    seed: int = 0,
    until_fall: bool = False,
    progress: Progress = silent,
) -> list[dict[str, PairedDifference]]:
    """Run a policy without and with each variant, on the same commands, start poses and noise.

    Args:
        contract: The policy and its robot.
        task: The task whose scenario is run, or a scenario, whose own faults are in every run.
        variants: The faults or parameter values to inject, one at a time.
        measure: Computes the quantities that are compared.
        count: The number of episodes of a task's scenario.
        seconds: Their length [s].
        seed: The seed that all runs share.
        until_fall: Whether to save time by freezing a robot soon after it falls.
        progress: Called before each run.

    Returns:
        For each variant, the paired difference of each quantity.
    """
    if not isinstance(task, Scenario):
        task = task.scenario(contract, count, seconds, np.random.default_rng(seed))
    step = "Simulating with and without each fault"
    progress(step, 0.0)
    baseline, effects = Baseline(contract, task, measure, seed, until_fall), []
    for done, variant in enumerate(variants, 1):
        progress(step, done / (len(variants) + 1))
        effects.append(baseline.compare(variant))
    return effects
