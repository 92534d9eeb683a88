"""What a gap costs the task: the policy runs with it planted, and without."""

from dataclasses import replace

import numpy as np

from trueup.diagnosis.gaps.result import Gap
from trueup.policy.contract import Contract
from trueup.signals.statistics import Z95
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.rollout import Episodes, Scenario, rollout
from trueup.tasks.exam import Exam

_EPISODES, _SECONDS = 48, 10.0
_LEAST_SCORE = 0.1


class Rehearsal:
    def __init__(self, contract: Contract, exam: Exam, seed: int) -> None:
        self._contract, self._exam, self._seed = contract, exam, seed
        self._commands = exam.commands(_SECONDS, _EPISODES, np.random.default_rng(seed))
        self.episodes = self._run(FaultInjection(), keep_log=True)
        """On the model as it is."""
        self._scores = 1 - exam.task_error(self.episodes).clip(max=1)

    @property
    def works(self) -> bool:
        return bool(self._scores.mean() > _LEAST_SCORE)

    def priced(self, gap: Gap) -> Gap:
        if not gap.open:
            return replace(gap, cost=0.0)
        scores = 1 - self._exam.task_error(self._run(gap.injection)).clip(max=1)
        losses = (self._scores - scores) / self._scores.mean()
        cost, half = float(losses.mean()), Z95 * float(losses.std(ddof=1) / np.sqrt(len(losses)))
        return replace(gap, cost=cost, cost_interval=(cost - half, min(cost + half, 1.0)))

    def _run(self, injection: FaultInjection, keep_log: bool = False) -> Episodes:
        script = Scenario(commands=self._commands, **vars(injection))
        return rollout([self._contract], script, self._seed, keep_log=keep_log, until_fall=True)
