"""Deciding when training ends. Only samples count, so a slow computer ends at the same place."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from trueup.tasks.metrics import PolicyScore

Stop = Literal["goal", "no progress", "samples", "iterations", "minutes", "interrupt"]
DEFAULT_SAMPLES = 12_000_000
_TOLERANCE, _LEAST_GAIN = 0.05, 0.02
"""The fractions of a score by which the goal may be missed, and by which progress counts."""
_RARELY = 0.01
"""The fraction of test episodes that may fail. Half of their robots are randomised."""
_TEST_GAP, _PATIENCE = 250_000, 1_500_000
_SHORT_PATIENCE = 500_000
"""The wait for progress once a repair has ended the failures, as little more is then to be won."""
_TEST_GROWTH, _PATIENCE_GROWTH = 0.15, 0.5
"""Both waits in samples are at least these fractions of the samples so far, as learning slows."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The limits of a run, as the arguments of `train` give them."""

    samples: float | None = None
    iterations: int | None = None
    minutes: float | None = None


def repair_goal(
    original: PolicyScore, present: PolicyScore, tested: Callable[[], PolicyScore]
) -> float | None:
    """Return the score at which a policy that no longer fails is repaired.

    Args:
        original: Its score in the model that suits it.
        present: Its score in the twin.
        tested: Gives its score in that model under the randomisation of training's tests, which
            costs every policy a little. It is the one to regain, unless failures have lowered it.

    Returns:
        None if nothing is known to be lost, so that training goes on while it makes progress.
    """
    if not original.beats(present) or (not present.failures and present.score >= _near(original)):
        return None
    usual = tested()
    return float(max(_near(usual if _rarely_fails(usual) else original), _least_better(present)))


def improves(new: PolicyScore, old: PolicyScore) -> bool:
    """Return whether a policy gains enough to replace another, which may be proven on a robot."""
    return new.beats(old) and bool(new.score >= _least_better(old))


def meets(score: PolicyScore, goal: float | None) -> bool:
    """Return whether a policy hardly ever fails, and reaches the score of `repair_goal`."""
    return goal is not None and _rarely_fails(score) and score.score >= goal


def _near(wanted: PolicyScore) -> float:
    return wanted.score - _TOLERANCE * abs(wanted.score)


def _least_better(old: PolicyScore) -> float:
    return old.score + _LEAST_GAIN * abs(old.score)


def _rarely_fails(score: PolicyScore) -> bool:
    return bool(score.failures <= _RARELY + 1e-9)


@dataclass(kw_only=True)
class StoppingRule:
    """Ends a run at its goal, at its budget, or once it no longer improves."""

    goal: float | None
    began_at: int
    progress_at: int
    """The samples at the last progress. It starts ahead to let a curriculum finish."""
    test_at: int
    """The samples at which the next test is due."""
    reached: Stop | None = None
    records: dict[str, float] = field(default_factory=dict)
    """The last test score and training return that counted as progress."""
    returns: list[float] = field(default_factory=list)
    """The mean return of each iteration since the last test."""
    rarely_fails: bool = False
    """Whether the policy hardly ever failed at the last progress."""

    @classmethod
    def starting(cls, samples: int, goal: float | None, ramp: int) -> "StoppingRule":
        """Begin at `samples`. Nothing is tested during the first `ramp` samples of a run."""
        begins = max(samples, ramp)
        return cls(goal=goal, began_at=samples, progress_at=begins, test_at=begins + _TEST_GAP)

    def add_test(self, samples: int, score: PolicyScore) -> None:
        """Take the result of a test that was made after this many samples."""
        seen = {"score": float(score.score)}
        if self.returns and (score.failures > 0.5 or score.score <= 0):
            # Until the tests go well enough to earn a score, only the return shows progress.
            seen["return"] = sum(self.returns) / len(self.returns)
        for name, value in seen.items():
            if value - _LEAST_GAIN * abs(value) > self.records.get(name, -inf):
                self.records[name], self.progress_at = value, max(samples, self.progress_at)
                self.rarely_fails = _rarely_fails(score)
        self.returns, self.test_at = [], samples + max(_TEST_GAP, round(_TEST_GROWTH * samples))
        if meets(score, self.goal):
            self.reached = "goal"
        elif samples - self.progress_at >= self._patience():
            self.reached = "no progress"

    def fractions(self, budget: Budget, samples: int, iterations: int) -> dict[Stop, float]:
        """Return how near the run is to each reason to end, which holds from 1 on."""
        if budget.iterations:
            return {"iterations": iterations / budget.iterations}
        near: dict[Stop, float] = {self.reached: 1.0} if self.reached else {}
        return near | {"samples": samples / (budget.samples or self.began_at + DEFAULT_SAMPLES)}

    def _patience(self) -> float:
        if self.goal is not None and self.rarely_fails:
            return _SHORT_PATIENCE
        return max(_PATIENCE, _PATIENCE_GROWTH * self.progress_at)
