"""Letting causes compete to explain the surprises of a guided replay.

Every knob may move a little, as it does between healthy robots. A cause frees its own knobs to move
far, at a fixed price. Slopes say which causes are promising, and only replay decides between them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.identification.floating_base.knobs import Knob, turned
from trueup.identification.problem.likelihood import (
    COMPLEXITY_PENALTY,
    irls_weights,
    negative_log_likelihood,
)
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.progress import Progress, silent

_FREED = 80.0
"""A freed knob's prior is this many times as wide."""
_FINALISTS, _MOST_CAUSES = 4, 4
_REFINEMENTS, _POLISHES, _REFRESHED = 3, 6, 6
_LONGEST_PROBE = 3.0
"""Along a valley, in a knob's own probes."""
_CLOSE = 0.5
"""A cause that trails by less than this share of what the winner gains is tried again."""
_NARROW = 0.15
"""A lead of less than this share of what a cause gains does not tell it from the next."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cause:
    code: str
    knobs: tuple[Knob, ...]
    least: float
    """The length of its settings below which it is no fault."""
    joints: tuple[str, ...] = ()
    standing: bool = False
    """Whether its knobs are always free, because even a healthy robot's are not known."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Settings for every knob, the causes that are freed, and the surprises that remain."""

    settings: Floats
    causes: tuple[Cause, ...]
    innovations: Floats
    """(samples, channels)."""
    cost: float


class Contest:
    def __init__(
        self,
        replay: OneStepPredictor,
        causes: Sequence[Cause],
        others: Sequence[Knob],
        base: Candidate,
    ) -> None:
        self.replay, self.causes, self.base = replay, causes, base
        self.knobs = list(dict.fromkeys([*(k for cause in causes for k in cause.knobs), *others]))
        self._place = {knob: index for index, knob in enumerate(self.knobs)}
        self._usual = np.array([knob.usual for knob in self.knobs])
        self._low, self._high = np.transpose([knob.bounds for knob in self.knobs])
        # Some knobs cost time or change the model, and matter little until they are a fault.
        self._dormant = np.array(
            [k.is_play or k.how == "limit" or bool(k.reread) for k in self.knobs]
        )
        self._plays = np.array([knob.is_play for knob in self.knobs])
        self._play_handicap = 0.0
        """What the joints that make backlash add to the misfit even when they have no play."""
        self.rivals: dict[Cause, Cause] = {}
        """For each cause that won narrowly, the one that came second."""
        self._slopes = np.zeros((len(self.knobs), replay.scored.sum(), replay.channels))

    def indices(self, causes: Iterable[Cause]) -> list[int]:
        return [self._place[knob] for cause in causes for knob in cause.knobs]

    def candidate(self, settings: Floats) -> Candidate:
        return self.base | turned(self.replay, self.knobs, settings)

    def run(self, start: dict[Knob, float], progress: Progress = silent) -> Hypothesis:
        """Add the cause that explains most, and again, until none is worth its price."""
        settings = np.array([start.get(knob, 0.0) for knob in self.knobs])
        freed = tuple(c for c in self.causes if c.standing or settings[self.indices([c])].any())
        (best,) = self.judge([(settings, freed)])
        runners_up: dict[Cause, Cause] = {}
        for round_ in range(_MOST_CAUSES):
            progress("Letting causes compete", round_ / _MOST_CAUSES)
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
                    self.rivals[winner.causes[-1]] = losers[0].causes[-1]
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

    def is_large(self, account: Hypothesis, cause: Cause) -> bool:
        return bool(np.linalg.norm(account.settings[self.indices([cause])]) > cause.least)

    def without(self, account: Hypothesis, cause: Cause) -> Floats:
        """The account's settings with one cause's knobs at rest."""
        settings = account.settings.copy()
        settings[self.indices([cause])] = [knob.rest for knob in cause.knobs]
        return settings

    def slope(self, knob: Knob) -> Floats:
        """Of the surprises, (samples, channels), as last measured."""
        return self._slopes[self._place[knob]]

    def visibility(self, account: Hypothesis, cause: Cause) -> float:
        """What it would cost to ignore a fault of twice the least size."""
        slope = max((self.slope(knob) for knob in cause.knobs), key=lambda x: np.abs(x).sum())
        return negative_log_likelihood(
            self.replay, account.innovations + 2 * cause.least * slope
        ) - negative_log_likelihood(self.replay, account.innovations)

    def judge(self, trials: Sequence[tuple[Floats, tuple[Cause, ...]]]) -> list[Hypothesis]:
        found = self._surprises([settings for settings, _ in trials])
        return [
            Hypothesis(settings, causes, innovations, self._cost(settings, causes, innovations))
            for (settings, causes), innovations in zip(trials, found, strict=True)
        ]

    def _surprises(self, settings: Sequence[Floats]) -> Floats:
        return self.replay.innovations(list(map(self.candidate, settings)))[:, self.replay.scored]

    def _spreads(self, causes: Sequence[Cause]) -> Floats:
        spreads = self._usual.copy()
        spreads[self.indices(causes)] *= _FREED
        return spreads

    def _cost(self, settings: Floats, causes: Sequence[Cause], innovations: Floats) -> float:
        prior = np.sum(np.square(settings / self._spreads(causes))) / 2
        handicap = self._play_handicap * settings[self._plays].any()
        return (
            negative_log_likelihood(self.replay, innovations)
            - handicap
            + float(prior)
            + COMPLEXITY_PENALTY * len(causes)
        )

    def _differentiate(self, account: Hypothesis) -> None:
        settings = account.settings
        steps, plays = self._probes(settings), self._plays
        idle = settings + np.array([knob.rest for knob in self.knobs]) * (np.cumsum(plays) == 1)
        *moved, with_idle_play = self._surprises([*(settings + np.diag(steps)), idle])
        if not settings[plays].any():
            errors = (
                negative_log_likelihood(self.replay, x)
                for x in (with_idle_play, account.innovations)
            )
            self._play_handicap = next(errors) - next(errors)
        before = np.where(plays[:, None, None], with_idle_play, account.innovations)
        self._slopes = (np.array(moved) - before) / steps[:, None, None]

    def _refresh(self, account: Hypothesis, heading: Floats) -> None:
        """Measure again the slopes of the few knobs that have moved furthest.

        Impacts make slopes rough, and between knobs that look alike the difference of two is mostly
        roughness, which passes for a wall across the valley. So these knobs are probed together,
        along the cost's own axes, and furthest where it is flattest.
        """
        settings = account.settings
        if not (far := self._furthest(settings)):
            return
        probes, slopes = np.abs(self._probes(settings))[far], self._slopes[far]
        scaled = slopes.reshape(len(far), -1) * probes[:, None]
        weights = irls_weights(self.replay, account.innovations).ravel()
        sizes, axes = np.linalg.eigh(scaled * weights @ scaled.T)
        lengths = np.sqrt(sizes[-1] / np.maximum(sizes, 1e-30)).clip(1, _LONGEST_PROBE)
        sides = np.where(heading[far] / probes @ axes < 0, -1, 1)
        points = np.tile(settings, (len(far), 1))
        points[:, far] += (axes * lengths * sides).T * probes
        points = points.clip(self._low, self._high)
        steps = (points - settings)[:, far]
        unforeseen = (
            self._surprises(list(points)) - account.innovations - np.tensordot(steps, slopes, 1)
        )
        inverse = np.linalg.pinv(steps / probes, rcond=0.05) / probes[:, None]
        self._slopes[far] += np.tensordot(inverse, unforeseen, 1)

    def _furthest(self, settings: Floats) -> list[int]:
        moves = np.where(self._plays, 0.0, np.abs(settings) / self._usual)
        return [at for at in np.argsort(-moves)[:_REFRESHED].tolist() if moves[at]]

    def _probes(self, settings: Floats) -> Floats:
        steps = np.array([knob.probe for knob in self.knobs])
        return np.where(settings + steps > self._high, -steps, steps)

    def _solve(
        self, account: Hypothesis, causes: Sequence[Cause], rounds: int
    ) -> tuple[Floats, float]:
        """The best settings if the slopes held, and the cost that they foretell."""
        free = ~self._dormant
        free[self.indices(causes)] = True
        settings = np.where(free, account.settings, 0.0)
        slopes = self._slopes.reshape(len(self.knobs), -1)
        spreads = self._spreads(causes)

        def linearised_residuals(settings: Floats) -> Floats:
            change = (settings - account.settings) @ slopes
            return account.innovations + change.reshape(account.innovations.shape)

        for _ in range(rounds):
            innovations = linearised_residuals(settings)
            weighted = slopes * irls_weights(self.replay, innovations).ravel()
            hessian = weighted @ slopes.T + np.diag(spreads**-2)
            gradient = weighted @ innovations.ravel() + settings / spreads**2
            settings = self._step(settings, hessian, gradient, free)
        # The slopes of backlash already leave its handicap out.
        begun = settings[self._plays].any() and not account.settings[self._plays].any()
        cost = self._cost(settings, causes, linearised_residuals(settings))
        return settings, cost + self._play_handicap * begun

    def _step(self, settings: Floats, hessian: Floats, gradient: Floats, free: Bools) -> Floats:
        free = (
            free
            & ~((settings <= self._low) & (gradient > 0))
            & ~((settings >= self._high) & (gradient < 0))
        )
        moved = settings.copy()
        moved[free] -= np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        return moved.clip(self._low, self._high)

    def _promising(self, account: Hypothesis) -> list[Cause]:
        slopes = self._slopes.reshape(len(self.knobs), -1)
        weighted = slopes * irls_weights(self.replay, account.innovations).ravel()
        curvature, pull = weighted @ slopes.T, weighted @ account.innovations.ravel()
        gains = {}
        for cause in (cause for cause in self.causes if cause not in account.causes):
            causes = (*account.causes, cause)
            free, spreads = ~self._dormant, self._spreads(causes)
            free[self.indices(causes)] = True
            hessian = curvature + np.diag(spreads**-2)
            settings = self._step(
                account.settings, hessian, pull + account.settings / spreads**2, free
            )
            step = settings - account.settings
            gains[cause] = (
                pull @ step
                + step @ curvature @ step / 2
                + np.sum(np.square(settings / spreads)) / 2
            )
        ranked = sorted(gains, key=gains.__getitem__)[: 3 * _FINALISTS]
        solved = {cause: self._solve(account, (*account.causes, cause), 3) for cause in ranked}
        large = [c for c in ranked if np.linalg.norm(solved[c][0][self.indices([c])]) > c.least / 2]
        return sorted(large, key=lambda cause: solved[cause][1])[:_FINALISTS]

    def _refine(self, start: Hypothesis, line_ups: Sequence[tuple[Cause, ...]]) -> list[Hypothesis]:
        """The best account for each set of causes."""
        best = [
            replace(start, causes=c, cost=self._cost(start.settings, c, start.innovations))
            for c in line_ups
        ]
        for round_ in range(_REFINEMENTS):
            # Slopes that were taken far from the answer point to it, but mostly fall short.
            reaches = (0.5, 1.0, 1.8) if round_ == 0 else (0.7, 1.6)
            trials = []
            for account in best:
                step = self._solve(account, account.causes, 2)[0] - account.settings
                freed = np.isin(np.arange(len(step)), self.indices(account.causes))
                for reach in reaches:
                    settings = account.settings + step * np.where(freed, reach, min(reach, 1))
                    trials.append((settings.clip(self._low, self._high), account.causes))
            judged = self.judge(trials)
            best = [
                min(old, *judged[len(reaches) * at :][: len(reaches)], key=lambda each: each.cost)
                for at, old in enumerate(best)
            ]
        return best

    def _polish(self, account: Hypothesis) -> Hypothesis:
        """Follow a valley to its end: a heavier body and softer servos look much alike."""
        best, idle = account, 0
        for _ in range(_POLISHES):
            self._refresh(account, self._solve(account, account.causes, 2)[0] - account.settings)
            step = self._solve(account, account.causes, 12)[0] - account.settings
            # The other knobs' steps are mostly roughness, which a longer reach would multiply.
            far = np.isin(np.arange(len(step)), self._furthest(account.settings))
            trials = [account.settings + np.where(far, x, 1) * step for x in (1, 2, 4)]
            judged = self.judge([(x.clip(self._low, self._high), account.causes) for x in trials])
            # The cost is rough too, and a point that won by luck beats better ones nearby.
            account = min(judged, key=lambda each: each.cost)
            idle = idle + 1 if account.cost > best.cost - 0.3 else 0
            best = min(best, account, key=lambda each: each.cost)
            if idle == 2:
                break
        return best

    def _rematch(self, account: Hypothesis, cause: Cause, second: Cause) -> Hypothesis:
        """The first round goes to the cause whose slopes hold furthest, which may be a mimic."""
        causes = tuple(second if each is cause else each for each in account.causes)
        cost = self._cost(account.settings, causes, account.innovations)
        other = self._polish(replace(account, causes=causes, cost=cost))
        if other.cost > account.cost + COMPLEXITY_PENALTY or not self.is_large(other, second):
            return account
        self.rivals |= {cause: second, second: cause}
        if other.cost < account.cost - COMPLEXITY_PENALTY:
            del self.rivals[second]
        return min(account, other, key=lambda each: each.cost)

    def _prune(self, account: Hypothesis) -> Hypothesis:
        """Drop the causes that have shrunk, or that others have made needless."""
        optional = [cause for cause in account.causes if not cause.standing]
        if not optional:
            return account
        rest = [tuple(each for each in account.causes if each is not cause) for cause in optional]
        trials = [(self._solve(account, causes, 2)[0], causes) for causes in rest]
        trials += [
            (self.without(account, c), causes) for c, causes in zip(optional, rest, strict=True)
        ]
        judged = self.judge(trials)
        for at, cause in enumerate(optional):
            simpler = min(judged[at :: len(optional)], key=lambda each: each.cost)
            if simpler.cost < account.cost or not self.is_large(account, cause):
                return self._prune(self.judge([(self._awake(simpler), simpler.causes)])[0])
        return account

    def _awake(self, account: Hypothesis) -> Floats:
        kept = ~self._dormant
        kept[self.indices(account.causes)] = True
        return np.where(kept, account.settings, 0.0)
