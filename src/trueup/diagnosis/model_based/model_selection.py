"""Greedy selection of the causes that best explain the innovations of a one-step predictor.

Every deviation may move a little, as it does between healthy robots. A cause widens the priors of
its own deviations, at a fixed penalty. The Jacobian shortlists causes, and simulation decides.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.diagnosis.model_based.deviations import Deviation, apply_deviations
from trueup.identification.problem.likelihood import (
    COMPLEXITY_PENALTY,
    irls_weights,
    negative_log_likelihood,
)
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.progress import Progress, silent

_FREED = 80.0
"""A cause widens the priors of its deviations by this factor."""
_FINALISTS, _MAX_CAUSES = 4, 4
_REFINEMENTS, _POLISHES, _REFRESHED = 3, 6, 6
_MAX_STEP_FACTOR = 3.0
"""The longest finite difference along a valley, in a deviation's own steps."""
_CLOSE = 0.5
"""A cause that trails by less than this fraction of the winner's gain is tried again."""
_NARROW = 0.15
"""A lead of less than this fraction of a cause's gain does not tell it from the next."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cause:
    """A possible fault, with the deviations that model it."""

    code: str
    deviations: tuple[Deviation, ...]
    least: float
    """The norm of its deviations below which it is no fault."""
    joints: tuple[str, ...] = ()
    standing: bool = False
    """Whether its deviations are always free, because even a healthy robot's are unknown."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A value for every deviation, the causes that are freed, and the remaining innovations."""

    x: Floats
    causes: tuple[Cause, ...]
    innovations: Floats
    """Of shape (samples, channels)."""
    cost: float


class ModelSelection:
    """Selects among `causes`. The deviations in `others` only ever move a little."""

    def __init__(
        self,
        predictor: OneStepPredictor,
        causes: Sequence[Cause],
        others: Sequence[Deviation],
        base: Candidate,
    ) -> None:
        self.predictor, self.causes, self.base = predictor, causes, base
        self.deviations = list(
            dict.fromkeys([*(k for cause in causes for k in cause.deviations), *others])
        )
        self._place = {d: index for index, d in enumerate(self.deviations)}
        self._prior_std = np.array([d.prior_std for d in self.deviations])
        self._low, self._high = np.transpose([d.bounds for d in self.deviations])
        # Some deviations cost time or change the model, and matter little until they are a fault.
        self._dormant = np.array(
            [k.is_backlash or k.mode == "limit" or bool(k.transform) for k in self.deviations]
        )
        self._backlash = np.array([d.is_backlash for d in self.deviations])
        self._backlash_offset = 0.0
        """The cost that the extra joints for backlash add even when the backlash is zero."""
        self.confounded_with: dict[Cause, Cause] = {}
        """For each cause that won narrowly, the one that came second."""
        self._jacobian = np.zeros(
            (len(self.deviations), predictor.scored.sum(), predictor.channels)
        )

    def indices(self, causes: Iterable[Cause]) -> list[int]:
        return [self._place[d] for cause in causes for d in cause.deviations]

    def candidate(self, x: Floats) -> Candidate:
        return self.base | apply_deviations(self.predictor, self.deviations, x)

    def run(self, start: dict[Deviation, float], progress: Progress = silent) -> Hypothesis:
        """Add the cause that explains most, until none gains more than the penalty."""
        x = np.array([start.get(d, 0.0) for d in self.deviations])
        freed = tuple(c for c in self.causes if c.standing or x[self.indices([c])].any())
        (best,) = self.judge([(x, freed)])
        runners_up: dict[Cause, Cause] = {}
        for round_ in range(_MAX_CAUSES):
            progress("Comparing causes", round_ / _MAX_CAUSES)
            self._differentiate(best)
            rivals = [(*best.causes, cause) for cause in self._promising(best)]
            staying, *others = self._refine(best, [best.causes, *rivals])
            others = [each for each in others if self.is_large(each, each.causes[-1])]
            winner, *losers = sorted([staying, *others], key=lambda each: each.cost)
            if winner is not staying and losers[0] is not staying:
                lead = (losers[0].cost - winner.cost) / (staying.cost - winner.cost)
                if lead < _CLOSE:
                    runners_up[winner.causes[-1]] = losers[0].causes[-1]
                if lead < _NARROW:
                    self.confounded_with[winner.causes[-1]] = losers[0].causes[-1]
            settled = winner is staying and staying.cost > best.cost - 8 * COMPLEXITY_PENALTY
            best = self._prune(winner)
            if settled:
                break
        if all(cause.standing for cause in best.causes):
            return best
        best = self._polish(best)
        for cause, second in runners_up.items():
            if cause in best.causes and second not in best.causes:
                best = self._rematch(best, cause, second)
        return best

    def is_large(self, hypothesis: Hypothesis, cause: Cause) -> bool:
        return bool(np.linalg.norm(hypothesis.x[self.indices([cause])]) > cause.least)

    def without(self, hypothesis: Hypothesis, cause: Cause) -> Floats:
        """Return the hypothesis's `x` with one cause's deviations at rest."""
        x = hypothesis.x.copy()
        x[self.indices([cause])] = [d.rest for d in cause.deviations]
        return x

    def jacobian(self, deviation: Deviation) -> Floats:
        """Return the latest derivative of the innovations, of shape (samples, channels)."""
        return self._jacobian[self._place[deviation]]

    def visibility(self, hypothesis: Hypothesis, cause: Cause) -> float:
        """Compute the cost of ignoring a fault of twice the smallest size that counts."""
        slope = max((self.jacobian(d) for d in cause.deviations), key=lambda v: np.abs(v).sum())
        return negative_log_likelihood(
            self.predictor, hypothesis.innovations + 2 * cause.least * slope
        ) - negative_log_likelihood(self.predictor, hypothesis.innovations)

    def judge(self, points: Sequence[tuple[Floats, tuple[Cause, ...]]]) -> list[Hypothesis]:
        found = self._innovations([x for x, _ in points])
        return [
            Hypothesis(x, causes, innovations, self._cost(x, causes, innovations))
            for (x, causes), innovations in zip(points, found, strict=True)
        ]

    def _innovations(self, x: Sequence[Floats]) -> Floats:
        return self.predictor.innovations(list(map(self.candidate, x)))[:, self.predictor.scored]

    def _spreads(self, causes: Sequence[Cause]) -> Floats:
        spreads = self._prior_std.copy()
        spreads[self.indices(causes)] *= _FREED
        return spreads

    def _cost(self, x: Floats, causes: Sequence[Cause], innovations: Floats) -> float:
        prior = np.sum(np.square(x / self._spreads(causes))) / 2
        offset = self._backlash_offset * x[self._backlash].any()
        return (
            negative_log_likelihood(self.predictor, innovations)
            - offset
            + float(prior)
            + COMPLEXITY_PENALTY * len(causes)
        )

    def _differentiate(self, hypothesis: Hypothesis) -> None:
        x = hypothesis.x
        steps, backlash = self._difference_steps(x), self._backlash
        idle = x + np.array([d.rest for d in self.deviations]) * (np.cumsum(backlash) == 1)
        *moved, with_idle_backlash = self._innovations([*(x + np.diag(steps)), idle])
        if not x[backlash].any():
            errors = (
                negative_log_likelihood(self.predictor, v)
                for v in (with_idle_backlash, hypothesis.innovations)
            )
            self._backlash_offset = next(errors) - next(errors)
        before = np.where(backlash[:, None, None], with_idle_backlash, hypothesis.innovations)
        self._jacobian = (np.array(moved) - before) / steps[:, None, None]

    def _refresh(self, hypothesis: Hypothesis, heading: Floats) -> None:
        """Update the Jacobian for the few deviations that have moved furthest.

        Impacts make derivatives noisy, and between similar deviations that noise looks like
        curvature. They are therefore perturbed together, along the cost's principal axes.
        """
        x = hypothesis.x
        if not (far := self._furthest(x)):
            return
        difference_steps, jacobian = np.abs(self._difference_steps(x))[far], self._jacobian[far]
        scaled = jacobian.reshape(len(far), -1) * difference_steps[:, None]
        weights = irls_weights(self.predictor, hypothesis.innovations).ravel()
        sizes, axes = np.linalg.eigh(scaled * weights @ scaled.T)
        lengths = np.sqrt(sizes[-1] / np.maximum(sizes, 1e-30)).clip(1, _MAX_STEP_FACTOR)
        sides = np.where(heading[far] / difference_steps @ axes < 0, -1, 1)
        points = np.tile(x, (len(far), 1))
        points[:, far] += (axes * lengths * sides).T * difference_steps
        points = points.clip(self._low, self._high)
        steps = (points - x)[:, far]
        unpredicted = (
            self._innovations(list(points))
            - hypothesis.innovations
            - np.tensordot(steps, jacobian, 1)
        )
        inverse = np.linalg.pinv(steps / difference_steps, rcond=0.05) / difference_steps[:, None]
        self._jacobian[far] += np.tensordot(inverse, unpredicted, 1)

    def _furthest(self, x: Floats) -> list[int]:
        moves = np.where(self._backlash, 0.0, np.abs(x) / self._prior_std)
        return [at for at in np.argsort(-moves)[:_REFRESHED].tolist() if moves[at]]

    def _difference_steps(self, x: Floats) -> Floats:
        steps = np.array([d.difference_step for d in self.deviations])
        return np.where(x + steps > self._high, -steps, steps)

    def _solve(
        self, hypothesis: Hypothesis, causes: Sequence[Cause], rounds: int
    ) -> tuple[Floats, float]:
        """Return the minimum of the linearised cost, and the cost that is predicted there."""
        free = ~self._dormant
        free[self.indices(causes)] = True
        x = np.where(free, hypothesis.x, 0.0)
        jacobian = self._jacobian.reshape(len(self.deviations), -1)
        spreads = self._spreads(causes)

        def linearised_residuals(x: Floats) -> Floats:
            change = (x - hypothesis.x) @ jacobian
            return hypothesis.innovations + change.reshape(hypothesis.innovations.shape)

        for _ in range(rounds):
            innovations = linearised_residuals(x)
            weighted = jacobian * irls_weights(self.predictor, innovations).ravel()
            hessian = weighted @ jacobian.T + np.diag(spreads**-2)
            gradient = weighted @ innovations.ravel() + x / spreads**2
            x = self._step(x, hessian, gradient, free)
        # The Jacobian of backlash already excludes that offset.
        begun = x[self._backlash].any() and not hypothesis.x[self._backlash].any()
        cost = self._cost(x, causes, linearised_residuals(x))
        return x, cost + self._backlash_offset * begun

    def _step(self, x: Floats, hessian: Floats, gradient: Floats, free: Bools) -> Floats:
        free = free & ~((x <= self._low) & (gradient > 0)) & ~((x >= self._high) & (gradient < 0))
        moved = x.copy()
        moved[free] -= np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        return moved.clip(self._low, self._high)

    def _promising(self, hypothesis: Hypothesis) -> list[Cause]:
        jacobian = self._jacobian.reshape(len(self.deviations), -1)
        weighted = jacobian * irls_weights(self.predictor, hypothesis.innovations).ravel()
        curvature, gradient = weighted @ jacobian.T, weighted @ hypothesis.innovations.ravel()
        gains = {}
        for cause in (cause for cause in self.causes if cause not in hypothesis.causes):
            causes = (*hypothesis.causes, cause)
            free, spreads = ~self._dormant, self._spreads(causes)
            free[self.indices(causes)] = True
            hessian = curvature + np.diag(spreads**-2)
            x = self._step(hypothesis.x, hessian, gradient + hypothesis.x / spreads**2, free)
            step = x - hypothesis.x
            gains[cause] = (
                gradient @ step + step @ curvature @ step / 2 + np.sum(np.square(x / spreads)) / 2
            )
        ranked = sorted(gains, key=gains.__getitem__)[: 3 * _FINALISTS]
        solved = {
            cause: self._solve(hypothesis, (*hypothesis.causes, cause), 3) for cause in ranked
        }
        large = [c for c in ranked if np.linalg.norm(solved[c][0][self.indices([c])]) > c.least / 2]
        return sorted(large, key=lambda cause: solved[cause][1])[:_FINALISTS]

    def _refine(
        self, start: Hypothesis, cause_sets: Sequence[tuple[Cause, ...]]
    ) -> list[Hypothesis]:
        """Find the best hypothesis for each set of causes."""
        best = [
            replace(start, causes=c, cost=self._cost(start.x, c, start.innovations))
            for c in cause_sets
        ]
        for round_ in range(_REFINEMENTS):
            # A Jacobian from far away points towards the answer, but mostly falls short.
            reaches = (0.5, 1.0, 1.8) if round_ == 0 else (0.7, 1.6)
            points = []
            for hypothesis in best:
                step = self._solve(hypothesis, hypothesis.causes, 2)[0] - hypothesis.x
                freed = np.isin(np.arange(len(step)), self.indices(hypothesis.causes))
                for reach in reaches:
                    x = hypothesis.x + step * np.where(freed, reach, min(reach, 1))
                    points.append((x.clip(self._low, self._high), hypothesis.causes))
            judged = self.judge(points)
            best = [
                min(old, *judged[len(reaches) * at :][: len(reaches)], key=lambda each: each.cost)
                for at, old in enumerate(best)
            ]
        return best

    def _polish(self, hypothesis: Hypothesis) -> Hypothesis:
        """Follow a valley to its end: a heavier body and softer servos look much alike."""
        best, idle = hypothesis, 0
        for _ in range(_POLISHES):
            self._refresh(
                hypothesis, self._solve(hypothesis, hypothesis.causes, 2)[0] - hypothesis.x
            )
            step = self._solve(hypothesis, hypothesis.causes, 12)[0] - hypothesis.x
            # The other variables' steps are mostly roughness, which a longer reach would multiply.
            far = np.isin(np.arange(len(step)), self._furthest(hypothesis.x))
            points = [hypothesis.x + np.where(far, v, 1) * step for v in (1, 2, 4)]
            judged = self.judge(
                [(v.clip(self._low, self._high), hypothesis.causes) for v in points]
            )
            # The cost is rough too, and a point that won by luck beats better ones nearby.
            hypothesis = min(judged, key=lambda each: each.cost)
            idle = idle + 1 if hypothesis.cost > best.cost - 0.3 else 0
            best = min(best, hypothesis, key=lambda each: each.cost)
            if idle == 2:
                break
        return best

    def _rematch(self, hypothesis: Hypothesis, cause: Cause, second: Cause) -> Hypothesis:
        """Try the runner-up in place of a cause, which may have won by being more linear."""
        causes = tuple(second if each is cause else each for each in hypothesis.causes)
        cost = self._cost(hypothesis.x, causes, hypothesis.innovations)
        other = self._polish(replace(hypothesis, causes=causes, cost=cost))
        if other.cost > hypothesis.cost + COMPLEXITY_PENALTY or not self.is_large(other, second):
            return hypothesis
        self.confounded_with |= {cause: second, second: cause}
        if other.cost < hypothesis.cost - COMPLEXITY_PENALTY:
            del self.confounded_with[second]
        return min(hypothesis, other, key=lambda each: each.cost)

    def _prune(self, hypothesis: Hypothesis) -> Hypothesis:
        """Drop the causes that have shrunk, or that others have made needless."""
        optional = [cause for cause in hypothesis.causes if not cause.standing]
        if not optional:
            return hypothesis
        rest = [
            tuple(each for each in hypothesis.causes if each is not cause) for cause in optional
        ]
        points = [(self._solve(hypothesis, causes, 2)[0], causes) for causes in rest]
        points += [
            (self.without(hypothesis, c), causes) for c, causes in zip(optional, rest, strict=True)
        ]
        judged = self.judge(points)
        for at, cause in enumerate(optional):
            simpler = min(judged[at :: len(optional)], key=lambda each: each.cost)
            if simpler.cost < hypothesis.cost or not self.is_large(hypothesis, cause):
                return self._prune(self.judge([(self._awake(simpler), simpler.causes)])[0])
        return hypothesis

    def _awake(self, hypothesis: Hypothesis) -> Floats:
        kept = ~self._dormant
        kept[self.indices(hypothesis.causes)] = True
        return np.where(kept, hypothesis.x, 0.0)
