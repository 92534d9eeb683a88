"""Bounded Levenberg-Marquardt on the surprises of a guided replay, with heavy-tailed priors.

Angles show only ratios: a heavier trunk moves as lighter legs on weaker servos do. A model is
usually nearly right and now and then far off in one part, so the priors favour one large change
over many.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import lsq_linear

from trueup.arrays import Bools, Floats
from trueup.identification.floating_base.knobs import Knob, turned, turned_values
from trueup.identification.floating_base.parts import PriorGroup
from trueup.identification.inverse_dynamics.scale import scale_factors
from trueup.identification.problem.one_step import DIVERGED, OneStepPredictor
from trueup.robot.mass import total_mass
from trueup.signals.compare import effective_sample_size

_FLATTENING = 1.0
"""Student's prior goes on pulling at a part that is plainly off, and so would shrink the whole
robot to make a payload smaller. Its logarithm is flattened from about here."""
_FLOOR = 3e-4
"""No sensor is taken to be better than this, rad."""
_UNREPEATED = 0.25
"""The share of the surprises' independent numbers that counts: a body couples its joints."""
_SCALES = 5e-4
"""The error of a weighed mass, as a share of it."""
_FACTORS = (0.75, 0.87, 0.95, 1.05, 1.15, 1.35)
_REACHES = (1.0, 0.35, 2.0)
_ROUGHNESS = 1e-3
"""The share by which the error varies by chance, as impacts move from one step to the next."""
_SETTLED = 0.003
_WIDEST_PROBE, _INSISTED = 3.0, 3.0


class Loss:
    """Minus the log likelihood of surprises (samples, channels) that are much like these."""

    def __init__(self, innovations: Floats) -> None:
        self.knees = np.maximum(np.abs(innovations).mean(axis=0), _FLOOR)
        numbers = _UNREPEATED * effective_sample_size((innovations / self.knees).clip(-3, 3))
        self.numbers = float(np.clip(numbers, 20, innovations.size))

    def __call__(self, innovations: Floats) -> float:
        return float(self.numbers * np.log(self._sizes(innovations)).mean() / 2)

    def weights(self, innovations: Floats, power: int = 1) -> Floats:
        """Of each square, in a quadratic above the loss; at `power` 3, in its curvature."""
        robust = np.hypot(1, innovations / self.knees) ** -power
        return robust * self.numbers / (self._sizes(innovations) * innovations.size)

    def _sizes(self, innovations: Floats) -> Floats:
        softened = np.hypot(1, innovations / self.knees).mean(axis=0)
        return 2 * self.knees**2 * (softened - 1) + _FLOOR**2


class Descent:
    """A search in progress. Whenever it is interrupted, `settings` are the best so far.

    Args:
        replay: With the robot at the priors' centres.
        parts: What may change.
        start: Settings; 0 for the knobs that it lacks.
        mass: The robot's weighed total, kg.
        coarse: The same windows at a longer timestep, which is good enough for slopes.
    """

    def __init__(
        self,
        replay: OneStepPredictor,
        parts: Sequence[PriorGroup],
        start: Mapping[Knob, float],
        mass: float | None,
        coarse: OneStepPredictor | None = None,
    ) -> None:
        self.replay, self._coarse = replay, coarse or replay
        self.knobs = knobs = [knob for part in parts for knob in part.knobs]
        self._part = np.repeat(np.arange(len(parts)), [len(part.knobs) for part in parts])
        self._tails = np.array([part.tails for part in parts])
        self._optional = np.array([part.optional for part in parts])[self._part]
        self._usual, self._probes = np.transpose([(knob.usual, knob.probe) for knob in knobs])
        self._low, self._high = np.transpose([knob.bounds for knob in knobs])
        self._scales = np.array([knob.how == "scale" for knob in knobs])
        self._weighing, self._excess = np.zeros(len(knobs)), 0.0
        if mass is not None:
            self._weighing = np.array([added_mass(knob) for knob in knobs]) / (_SCALES * mass)
            self._excess = (mass - total_mass(replay.robot)) / (_SCALES * mass)
        self.settings = np.array([start.get(knob, 0.0) for knob in knobs])
        self._surprises = self._replayed([self.settings])[0]
        self._loss = Loss(self._surprises)
        self._slopes: list[Floats] = []
        """The last two measured, each (knobs, samples x channels)."""

    @property
    def by_knob(self) -> dict[Knob, float]:
        return dict(zip(self.knobs, self.settings.tolist(), strict=True))

    def leap(self) -> None:
        """Take the best rung of any knob's ladder, and again, since no slope leads that far."""
        places = np.arange(len(self.knobs))
        for _ in range(3):
            self._loss = Loss(self._surprises)
            rungs = [(at, x) for at, knob in enumerate(self.knobs) for x in knob.ladder]
            trials = [np.where(places == at, x, self.settings) for at, x in rungs]
            if not trials or self._take_best(trials) < 30 * _SETTLED:
                return

    def round(self) -> bool:
        """Measure the slopes and step along them. Returns whether that gained anything much."""
        self._loss = Loss(self._surprises)
        self._differentiate()
        gains: list[float] = []
        while len(gains) < 3 and min(gains, default=1) > _SETTLED:
            step = self._foretold_best(self._low, self._high) - self.settings
            gains.append(self._take_best([self._moved(reach * step) for reach in _REACHES]))
        if not self._weighing.any():
            # The priors have a minimum for each part that could be at fault, and slopes are too
            # rough to lead from one to the next. They all lie on one line, which is known.
            gains.append(self._take_best([self.settings, *map(self._scaled, _FACTORS)]))
        return sum(gains) > _SETTLED

    def drop_needless(self) -> Bools:
        """Put the optional knobs on which the logs do not insist at 0. Returns which those are."""
        sigmas = np.sqrt(np.diag(self.covariance()))
        needless = self._optional & (np.abs(self.settings) < _INSISTED * sigmas)
        low, high = (np.where(needless, 0.0, bound) for bound in (self._low, self._high))
        plain = np.where(needless, 0.0, self.settings)
        trials = [self._foretold_best(low, high), plain]
        self._take_best(trials, must=True)
        return needless

    def spreads(self) -> Floats:
        """Of normal priors that stand in for the heavy-tailed ones, around these settings."""
        return np.maximum(2 * self._usual, np.sqrt(self._variances(self.settings)))

    def covariance(self) -> Floats:
        """Of the settings; in each direction the wider of curvature and scatter between windows."""
        older, newer = self._slopes[0], self._slopes[-1]
        spreads = self.spreads()
        # Two measurements share the true slopes and not the roughness, which would pass for them.
        curvature = older * self._loss.weights(self._surprises, 3).ravel() @ newer.T
        sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2 * np.outer(spreads, spreads))
        sizes = np.maximum(sizes, 0)
        weighted = self._loss.weights(self._surprises) * self._surprises
        pulls = ((older + newer).reshape(-1, *weighted.shape) * weighted).sum(axis=2) / 2
        window = np.nonzero(self.replay.scored.T)[0]
        by_window = axes.T * spreads @ np.array([np.bincount(window, pull) for pull in pulls])
        scatter = by_window.var(axis=1) * by_window.shape[1]
        variances = (np.maximum(sizes, scatter) + 1) / (sizes + 1) ** 2
        precision = axes / np.minimum(variances, 1) @ axes.T / np.outer(spreads, spreads)
        return np.linalg.inv(precision + np.outer(self._weighing, self._weighing))

    def _scaled(self, factor: float) -> Floats:
        """With all masses and torques times a factor, which no angle shows.

        Of the knobs that move one value, the first is the shared one, and takes the change.
        """
        robot, settings = self.replay.robot, self.settings.copy()
        now = turned_values(robot.__getitem__, self.knobs, self.settings)
        left = scale_factors(robot, set(), factor)
        for at, knob in enumerate(self.knobs):
            if knob.sizes and left.keys() >= knob.sizes.keys():
                pairs = [
                    (left.pop(n), float(now.get(n, robot[n])) / x) for n, x in knob.sizes.items()
                ]
                steps = [np.log(f) if self._scales[at] else (f - 1) * x for f, x in pairs]
                settings[at] += np.mean(np.array(steps, dtype=float))
        return settings

    def _moved(self, steps: Floats) -> Floats:
        """Valleys are straight in the values themselves, and curved in their logarithms."""
        straight = np.log1p(np.maximum(steps, -0.5)) + np.minimum(steps + 0.5, 0)
        return (self.settings + np.where(self._scales, straight, steps)).clip(self._low, self._high)

    def _replayed(self, trials: Sequence[Floats], coarse: bool = False) -> Floats:
        """(trials, samples, channels), window after window."""
        replay = self._coarse if coarse else self.replay
        found = replay.innovations([turned(replay, self.knobs, each) for each in trials])
        return found.swapaxes(1, 2)[:, self.replay.scored.T]

    def _squares(self, settings: Floats) -> Floats:
        return np.bincount(self._part, np.square(settings / self._usual)).astype(float)

    def _surprisals(self, settings: Floats) -> Floats:
        return np.log1p(self._squares(settings) / self._tails)

    def _variances(self, settings: Floats) -> Floats:
        """Of the normal prior that touches the heavy-tailed one here."""
        widening = (self._tails + self._squares(settings)) / (self._tails + np.bincount(self._part))
        widening *= 1 + self._surprisals(settings) / _FLATTENING
        return self._usual**2 * widening[self._part]

    def _cost(self, settings: Floats, innovations: Floats) -> float:
        flattened = _FLATTENING * np.log1p(self._surprisals(settings) / _FLATTENING)
        prior = (self._tails + np.bincount(self._part)) @ flattened
        misweighed = self._weighing @ settings - self._excess
        return self._loss(innovations) + float(prior + misweighed**2) / 2

    def _take_best(self, trials: Sequence[Floats], must: bool = False) -> float:
        """Returns the gain as a share of the error. The first trial wins a near tie."""
        trials = [trial.clip(self._low, self._high) for trial in trials]
        found = self._replayed(trials)
        costs = np.array([self._cost(*pair) for pair in zip(trials, found, strict=True)])
        gains = (self._cost(self.settings, self._surprises) - costs) / self._loss.numbers
        favoured = gains + _ROUGHNESS * (np.arange(len(trials)) == 0)
        best = int(favoured.argmax())
        if must or favoured[best] > 0:
            self.settings, self._surprises = trials[best], found[best]
        return max(float(gains[best]), 0.0)

    def _differentiate(self) -> None:
        """After the first time, along the cost's own axes, and furthest where it is flattest.

        Between knobs that look alike, the difference of two rough slopes is mostly roughness.
        """
        count, slopes = len(self.knobs), np.zeros((len(self.knobs), self._surprises.size))
        basis = np.diag(self._probes)
        if self._slopes:
            slopes, widths = self._slopes[-1], _WIDEST_PROBE * self._probes
            relative = slopes * widths[:, None] / np.tile(self._loss.knees, len(self._surprises))
            sizes, axes = np.linalg.eigh(relative @ relative.T / relative.shape[1])
            basis = (axes / np.sqrt(np.maximum(sizes, 1))).T * widths
        ahead, behind = self._moved(basis), self._moved(-basis)
        room = [np.linalg.norm((x - self.settings) / self._probes, axis=1) for x in (ahead, behind)]
        # Sides alternate, so that no bias builds up.
        turn = (-1.0) ** (np.arange(count) + len(self._slopes))
        points = np.where((room[0] * (1 + 1e-6 * turn) > room[1])[:, None], ahead, behind)
        found = self._replayed([self.settings, *points], coarse=True).reshape(count + 1, -1)
        moves = np.where(self._scales, np.expm1(points - self.settings), points - self.settings)
        unforeseen = found[1:] - found[0] - moves @ slopes
        unforeseen[(found[1:] == DIVERGED) | (found[0] == DIVERGED)] = 0.0
        inverse = np.linalg.inv(basis)
        slopes = slopes + inverse @ np.linalg.pinv(moves @ inverse, rcond=0.1) @ unforeseen
        self._slopes = [*self._slopes[-1:], slopes]

    def _foretold_best(self, low: Floats, high: Floats) -> Floats:
        """The best settings if the slopes held. Heavy tails give several minima, so two starts."""
        slopes, here = self._slopes[-1], self.settings

        def linearised_residuals(settings: Floats) -> Floats:
            return self._surprises + ((settings - here) @ slopes).reshape(self._surprises.shape)

        ends = []
        for variances in (self._variances(here), self._variances(here) + (5 * self._usual) ** 2):
            settings = here
            for _ in range(4):
                innovations = linearised_residuals(settings)
                weighted = slopes * self._loss.weights(innovations).ravel()
                curvature = weighted @ slopes.T
                pull = curvature @ settings - weighted @ innovations.ravel()
                curvature += np.outer(self._weighing, self._weighing)
                pull += self._weighing * self._excess
                for _ in range(6):
                    settings = _least(curvature + np.diag(1 / variances), pull, low, high)
                    variances = self._variances(settings)
            ends.append(settings)
        return min(ends, key=lambda settings: self._cost(settings, linearised_residuals(settings)))


def added_mass(knob: Knob) -> float:
    """kg for each unit of its setting."""
    return sum(float(size) for name, size in knob.sizes.items() if name.endswith(".mass"))


def _least(hessian: Floats, pull: Floats, low: Floats, high: Floats) -> Floats:
    """The x within bounds that makes x H x / 2 - pull x least. Those without room are at 0."""
    free, x = low < high, np.zeros(len(pull))
    size = np.sqrt(np.diag(hessian))[free]
    root = np.linalg.cholesky(hessian[np.ix_(free, free)] / np.outer(size, size))
    target = np.linalg.solve(root, pull[free] / size)
    x[free] = lsq_linear(root.T, target, (low[free] * size, high[free] * size), "bvls").x / size
    return x
