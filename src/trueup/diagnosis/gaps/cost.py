"""The cost of a gap, which is the fraction of the task's score that is lost by injecting it."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.diagnosis.gaps.result import Gap
from trueup.evaluation.counterfactual import Baseline
from trueup.policy.contract import Contract
from trueup.sim.rollout import Episodes
from trueup.tasks.task import Task

_EPISODES, _SECONDS = 48, 10.0
_MIN_SCORE = 0.1


class GapCosts:
    """Compares the policy on the model with the policy under each gap."""

    def __init__(self, contract: Contract, task: type[Task], seed: int) -> None:
        def measure(episodes: Episodes, _: object) -> dict[str, Floats]:
            return {"score": 1 - task.task_error(contract, episodes).clip(max=1)}

        scenario = task.scenario(contract, _EPISODES, _SECONDS, np.random.default_rng(seed))
        self._baseline = Baseline(contract, scenario, measure, seed, until_fall=True)
        self._score = float(self._baseline.measured["score"].mean())
        self.episodes = self._baseline.episodes
        """The episodes on the model as it is."""
        self.works = self._score > _MIN_SCORE
        """Whether the policy does enough of its task on the model for a cost to mean anything."""

    def with_cost(self, gap: Gap) -> Gap:
        """Return the gap with its cost and that cost's 95% interval."""
        if not gap.open:
            return replace(gap, cost=0.0)
        change = self._baseline.compare(gap.injection)["score"].change(unit=self._score)
        assert change.interval is not None
        cost, high, low = (0.0 - each for each in (change.value, *change.interval))
        return replace(gap, cost=cost, cost_interval=(low, min(high, 1.0)))
