"""Bounded Levenberg-Marquardt on one-step innovations, with heavy-tailed priors.

Angles show only ratios: a heavier trunk moves as lighter legs on weaker servos do. A model is
usually nearly right and occasionally far off in one part, so the priors favour one large change
over many small ones.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import lsq_linear

from trueup.arrays import Bools, Floats
from trueup.identification.floating_base.deviations import (
    Deviation,
    apply_deviations,
    deviated_values,
)
from trueup.identification.floating_base.priors import PriorGroup
from trueup.identification.inverse_dynamics.scale import scale_factors
from trueup.identification.problem.one_step import DIVERGED, OneStepPredictor
from trueup.robot.mass import total_mass
from trueup.signals.compare import effective_sample_size

_FLATTENING = 1.0
"""The log prior is flattened from about here. Otherwise it would keep pulling at a part that is
clearly off, and shrink the whole robot to make a payload smaller."""
_FLOOR = 3e-4
"""No sensor is assumed to be more precise than this, in [rad]."""
_INDEPENDENT_FRACTION = 0.25
"""The fraction of the effective sample size that counts, since a body couples its joints."""
_WEIGHING_ERROR = 5e-4
"""The relative error of a weighed mass."""
_FACTORS = (0.75, 0.87, 0.95, 1.05, 1.15, 1.35)
_REACHES = (1.0, 0.35, 2.0)
_ROUGHNESS = 1e-3
"""The relative noise of the error, as impacts move from one step to the next."""
_SETTLED = 0.003
_MAX_STEP_FACTOR, _MIN_SIGMAS = 3.0, 3.0


class Loss:
    """The negative log-likelihood of innovations (samples, channels) close to the given ones."""

    def __init__(self, innovations: Floats) -> None:
        self.huber_scales = np.maximum(np.abs(innovations).mean(axis=0), _FLOOR)
        sample_size = _INDEPENDENT_FRACTION * effective_sample_size(
            (innovations / self.huber_scales).clip(-3, 3)
        )
        self.sample_size = float(np.clip(sample_size, 20, innovations.size))

    def __call__(self, innovations: Floats) -> float:
        return float(self.sample_size * np.log(self._sizes(innovations)).mean() / 2)

    def weights(self, innovations: Floats, power: int = 1) -> Floats:
        """Compute each innovation's IRLS weight or, at `power` 3, its weight in the curvature."""
        robust = np.hypot(1, innovations / self.huber_scales) ** -power
        return robust * self.sample_size / (self._sizes(innovations) * innovations.size)

    def _sizes(self, innovations: Floats) -> Floats:
        softened = np.hypot(1, innovations / self.huber_scales).mean(axis=0)
        return 2 * self.huber_scales**2 * (softened - 1) + _FLOOR**2


class Descent:
    """The solver's state. Whenever it is interrupted, `x` is the best point so far.

    Args:
        predictor: A predictor whose robot is at the means of the priors.
        groups: The variables and their priors.
        start: The initial values. Deviations that it lacks start at zero.
        mass: The robot's weighed mass, in [kg].
        coarse: The same windows at a longer timestep, which is accurate enough for the Jacobian.
    """

    def __init__(
        self,
        predictor: OneStepPredictor,
        groups: Sequence[PriorGroup],
        start: Mapping[Deviation, float],
        mass: float | None,
        coarse: OneStepPredictor | None = None,
    ) -> None:
        self.predictor, self._coarse = predictor, coarse or predictor
        self.deviations = deviations = [d for group in groups for d in group.deviations]
        self._group = np.repeat(np.arange(len(groups)), [len(group.deviations) for group in groups])
        self._dof = np.array([group.dof for group in groups])
        self._optional = np.array([group.optional for group in groups])[self._group]
        self._prior_std, self._difference_steps = np.transpose(
            [(d.prior_std, d.difference_step) for d in deviations]
        )
        self._low, self._high = np.transpose([d.bounds for d in deviations])
        self._scales = np.array([d.mode == "scale" for d in deviations])
        self._weighing, self._excess = np.zeros(len(deviations)), 0.0
        if mass is not None:
            self._weighing = np.array([added_mass(d) for d in deviations]) / (
                _WEIGHING_ERROR * mass
            )
            self._excess = (mass - total_mass(predictor.robot)) / (_WEIGHING_ERROR * mass)
        self.x = np.array([start.get(d, 0.0) for d in deviations])
        self._innovations = self._simulate([self.x])[0]
        self._loss = Loss(self._innovations)
        self._jacobians: list[Floats] = []
        """The last two Jacobians, each of shape (deviations, samples x channels)."""

    @property
    def by_deviation(self) -> dict[Deviation, float]:
        return dict(zip(self.deviations, self.x.tolist(), strict=True))

    def grid_search(self) -> None:
        """Initialise by coordinate-wise grid search, as gradients miss large errors."""
        places = np.arange(len(self.deviations))
        for _ in range(3):
            self._loss = Loss(self._innovations)
            grid = [(at, v) for at, d in enumerate(self.deviations) for v in d.start_grid]
            points = [np.where(places == at, v, self.x) for at, v in grid]
            if not points or self._take_best(points) < 30 * _SETTLED:
                return

    def iterate(self) -> bool:
        """Update the Jacobian, take steps, and return whether the cost fell noticeably."""
        self._loss = Loss(self._innovations)
        self._differentiate()
        gains: list[float] = []
        while len(gains) < 3 and min(gains, default=1) > _SETTLED:
            step = self._linearised_minimum(self._low, self._high) - self.x
            gains.append(self._take_best([self._moved(reach * step) for reach in _REACHES]))
        if not self._weighing.any():
            # The priors have a minimum for each group that could be wrong, and gradients are too
            # rough to lead from one to the next. They all lie on one line, which is known.
            gains.append(self._take_best([self.x, *map(self._scaled, _FACTORS)]))
        return sum(gains) > _SETTLED

    def drop_insignificant(self) -> Bools:
        """Reset the optional deviations that are not significant, and return their mask."""
        sigmas = np.sqrt(np.diag(self.covariance()))
        insignificant = self._optional & (np.abs(self.x) < _MIN_SIGMAS * sigmas)
        low, high = (np.where(insignificant, 0.0, bound) for bound in (self._low, self._high))
        plain = np.where(insignificant, 0.0, self.x)
        points = [self._linearised_minimum(low, high), plain]
        self._take_best(points, must=True)
        return insignificant

    def prior_stds(self) -> Floats:
        """Return the widths of normal priors that approximate the heavy-tailed ones at `x`."""
        return np.maximum(2 * self._prior_std, np.sqrt(self._variances(self.x)))

    def covariance(self) -> Floats:
        """Estimate the covariance of `x` from the curvature, or the scatter between windows."""
        older, newer = self._jacobians[0], self._jacobians[-1]
        prior_stds = self.prior_stds()
        # Two measurements share the true Jacobian and not its noise, which would add curvature.
        curvature = older * self._loss.weights(self._innovations, 3).ravel() @ newer.T
        sizes, axes = np.linalg.eigh(
            (curvature + curvature.T) / 2 * np.outer(prior_stds, prior_stds)
        )
        sizes = np.maximum(sizes, 0)
        weighted = self._loss.weights(self._innovations) * self._innovations
        gradients = ((older + newer).reshape(-1, *weighted.shape) * weighted).sum(axis=2) / 2
        window = np.nonzero(self.predictor.scored.T)[0]
        by_window = (
            axes.T
            * prior_stds
            @ np.array([np.bincount(window, gradient) for gradient in gradients])
        )
        scatter = by_window.var(axis=1) * by_window.shape[1]
        variances = (np.maximum(sizes, scatter) + 1) / (sizes + 1) ** 2
        precision = axes / np.minimum(variances, 1) @ axes.T / np.outer(prior_stds, prior_stds)
        return np.linalg.inv(precision + np.outer(self._weighing, self._weighing))

    def _scaled(self, factor: float) -> Floats:
        """Multiply all masses and torques by a factor, which changes no angle.

        Of the deviations that move one value, the first is the shared one, and takes the change.
        """
        robot, x = self.predictor.robot, self.x.copy()
        now = deviated_values(robot.__getitem__, self.deviations, self.x)
        left = scale_factors(robot, set(), factor)
        for at, deviation in enumerate(self.deviations):
            if deviation.sizes and left.keys() >= deviation.sizes.keys():
                pairs = [
                    (left.pop(n), float(now.get(n, robot[n])) / v)
                    for n, v in deviation.sizes.items()
                ]
                steps = [np.log(f) if self._scales[at] else (f - 1) * v for f, v in pairs]
                x[at] += np.mean(np.array(steps, dtype=float))
        return x

    def _moved(self, steps: Floats) -> Floats:
        """Step linearly in the values, in which valleys are straight, and not in their logs."""
        straight = np.log1p(np.maximum(steps, -0.5)) + np.minimum(steps + 0.5, 0)
        return (self.x + np.where(self._scales, straight, steps)).clip(self._low, self._high)

    def _simulate(self, points: Sequence[Floats], coarse: bool = False) -> Floats:
        """Return innovations of shape (points, samples, channels), ordered by window."""
        predictor = self._coarse if coarse else self.predictor
        found = predictor.innovations(
            [apply_deviations(predictor, self.deviations, each) for each in points]
        )
        return found.swapaxes(1, 2)[:, self.predictor.scored.T]

    def _squares(self, x: Floats) -> Floats:
        return np.bincount(self._group, np.square(x / self._prior_std)).astype(float)

    def _surprisals(self, x: Floats) -> Floats:
        return np.log1p(self._squares(x) / self._dof)

    def _variances(self, x: Floats) -> Floats:
        """Return the variances of the normal prior that is tangent to the heavy-tailed one."""
        widening = (self._dof + self._squares(x)) / (self._dof + np.bincount(self._group))
        widening *= 1 + self._surprisals(x) / _FLATTENING
        return self._prior_std**2 * widening[self._group]

    def _cost(self, x: Floats, innovations: Floats) -> float:
        flattened = _FLATTENING * np.log1p(self._surprisals(x) / _FLATTENING)
        prior = (self._dof + np.bincount(self._group)) @ flattened
        mass_error = self._weighing @ x - self._excess
        return self._loss(innovations) + float(prior + mass_error**2) / 2

    def _take_best(self, points: Sequence[Floats], must: bool = False) -> float:
        """Move to the best point and return the relative gain. The first wins a near tie."""
        points = [point.clip(self._low, self._high) for point in points]
        found = self._simulate(points)
        costs = np.array([self._cost(*pair) for pair in zip(points, found, strict=True)])
        gains = (self._cost(self.x, self._innovations) - costs) / self._loss.sample_size
        favoured = gains + _ROUGHNESS * (np.arange(len(points)) == 0)
        best = int(favoured.argmax())
        if must or favoured[best] > 0:
            self.x, self._innovations = points[best], found[best]
        return max(float(gains[best]), 0.0)

    def _differentiate(self) -> None:
        """Update the Jacobian, along the cost's principal axes once those are known.

        Between similar deviations, the difference of two noisy derivatives is mostly noise.
        """
        count, jacobian = (
            len(self.deviations),
            np.zeros((len(self.deviations), self._innovations.size)),
        )
        basis = np.diag(self._difference_steps)
        if self._jacobians:
            jacobian, widths = self._jacobians[-1], _MAX_STEP_FACTOR * self._difference_steps
            relative = (
                jacobian
                * widths[:, None]
                / np.tile(self._loss.huber_scales, len(self._innovations))
            )
            sizes, axes = np.linalg.eigh(relative @ relative.T / relative.shape[1])
            basis = (axes / np.sqrt(np.maximum(sizes, 1))).T * widths
        ahead, behind = self._moved(basis), self._moved(-basis)
        room = [
            np.linalg.norm((v - self.x) / self._difference_steps, axis=1) for v in (ahead, behind)
        ]
        # Sides alternate, so that no bias builds up.
        turn = (-1.0) ** (np.arange(count) + len(self._jacobians))
        points = np.where((room[0] * (1 + 1e-6 * turn) > room[1])[:, None], ahead, behind)
        found = self._simulate([self.x, *points], coarse=True).reshape(count + 1, -1)
        moves = np.where(self._scales, np.expm1(points - self.x), points - self.x)
        unpredicted = found[1:] - found[0] - moves @ jacobian
        unpredicted[(found[1:] == DIVERGED) | (found[0] == DIVERGED)] = 0.0
        inverse = np.linalg.inv(basis)
        jacobian = jacobian + inverse @ np.linalg.pinv(moves @ inverse, rcond=0.1) @ unpredicted
        self._jacobians = [*self._jacobians[-1:], jacobian]

    def _linearised_minimum(self, low: Floats, high: Floats) -> Floats:
        """Minimise the linearised cost, from two starts as heavy tails give several minima."""
        jacobian, here = self._jacobians[-1], self.x

        def linearised_residuals(x: Floats) -> Floats:
            return self._innovations + ((x - here) @ jacobian).reshape(self._innovations.shape)

        ends = []
        for variances in (
            self._variances(here),
            self._variances(here) + (5 * self._prior_std) ** 2,
        ):
            x = here
            for _ in range(4):
                innovations = linearised_residuals(x)
                weighted = jacobian * self._loss.weights(innovations).ravel()
                curvature = weighted @ jacobian.T
                rhs = curvature @ x - weighted @ innovations.ravel()
                curvature += np.outer(self._weighing, self._weighing)
                rhs += self._weighing * self._excess
                for _ in range(6):
                    x = _solve_bounded(curvature + np.diag(1 / variances), rhs, low, high)
                    variances = self._variances(x)
            ends.append(x)
        return min(ends, key=lambda x: self._cost(x, linearised_residuals(x)))


def added_mass(deviation: Deviation) -> float:
    """Return the mass that one unit of a deviation adds, in [kg]."""
    return sum(float(size) for name, size in deviation.sizes.items() if name.endswith(".mass"))


def _solve_bounded(hessian: Floats, rhs: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise `v @ hessian @ v / 2 - rhs @ v` within bounds. Entries without room are zero."""
    free, v = low < high, np.zeros(len(rhs))
    size = np.sqrt(np.diag(hessian))[free]
    root = np.linalg.cholesky(hessian[np.ix_(free, free)] / np.outer(size, size))
    target = np.linalg.solve(root, rhs[free] / size)
    v[free] = lsq_linear(root.T, target, (low[free] * size, high[free] * size), "bvls").x / size
    return v
