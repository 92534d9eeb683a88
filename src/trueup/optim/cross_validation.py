"""Cross-validation of a linearised problem, which compares models without simulating them."""

from collections.abc import Mapping

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.optim.jacobian import Column, Jacobian
from trueup.optim.least_squares import Solution
from trueup.optim.loss import RobustLoss
from trueup.optim.prior import Prior
from trueup.optim.quadratic import bounded_minimum
from trueup.optim.variables import Variable, bounds

_FOLDS = 4


class CrossValidation:
    """Refits any subset of some variables in closed form, and predicts each fold from the others.

    Args:
        columns: The derivatives by every variable that a model may have.
        residual: The residuals that set the weights, of shape (samples, channels).
        kinds: The kind of each channel, as in `RobustLoss`.
        block: A number for each sample, of shape (samples,). A block stays within one fold.
    """

    def __init__(
        self, columns: Mapping[Variable, Column], residual: Floats, kinds: Ints, block: Ints
    ) -> None:
        self._place = {variable.names: index for index, variable in enumerate(columns)}
        self._jacobian = Jacobian(list(columns.values()), residual.shape)
        self.loss = RobustLoss(residual, kinds)
        self._weights = self.loss.weights(residual)
        self._folds = block % _FOLDS == np.unique(block % _FOLDS)[:, None]
        self._curvatures = np.array(
            [self._jacobian.curvature(self._weights, rows) for rows in self._folds]
        )

    def refit(self, solution: Solution, residual: Floats) -> tuple[Solution, Floats]:
        """Refit on all samples, and return the new solution with its predicted residuals.

        `residual` belongs to `solution`, whose variables may have other priors than at first.
        """
        gradient = self._jacobian.gradient(self._weights * residual)
        (step,) = self._steps(solution, gradient[None], self._curvatures.sum(axis=0)[None])
        point = solution.point + step[self._indices(solution)]
        return solution.moved_to(point), residual + self._jacobian.apply(step)

    def held_out(self, solution: Solution, residual: Floats) -> Floats:
        """Predict the residuals of each fold after a refit on the others, (samples, channels)."""
        if len(self._folds) == 1:
            return self.refit(solution, residual)[1]
        gradients = np.array(
            [
                self._jacobian.gradient(rows[:, None] * self._weights * residual)
                for rows in self._folds
            ]
        )
        others = (each.sum(axis=0) - each for each in (gradients, self._curvatures))
        predicted = residual.copy()
        for rows, step in zip(self._folds, self._steps(solution, *others), strict=True):
            predicted[rows] += self._jacobian.apply(step)[rows]
        return predicted

    def _indices(self, solution: Solution) -> Ints:
        return np.array([self._place[v.names] for v in solution.variables], dtype=np.intp)

    def _steps(self, solution: Solution, gradients: Floats, curvatures: Floats) -> Floats:
        own, point = self._indices(solution), solution.point
        steps = np.zeros_like(gradients)
        gradients, curvatures = gradients[:, own], curvatures[:, own[:, None], own]
        prior = Prior(solution.variables).adapted(point, gradients.mean(0), curvatures.mean(0))
        low, high = bounds(solution.variables) - point
        for step, gradient, curvature in zip(steps, gradients, curvatures, strict=True):
            gradient = gradient + prior.precision @ (point - prior.mean)
            step[own] = bounded_minimum(curvature + prior.precision, gradient, low, high)
        return steps
