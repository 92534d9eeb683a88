"""A solved problem, linearised so that it can be solved again on any part of its data."""

from collections.abc import Iterator

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.optim.least_squares import Solution
from trueup.optim.loss import RobustLoss
from trueup.optim.prior import Prior

_JACOBIAN_ERROR = 0.04
"""The relative error of a finite difference."""


class Linearised:
    """The least-squares problem near a solution, in the coordinates of its variables.

    Args:
        solution: A solution with at least one variable, and the Jacobian of `residual`.
        residual: Its residuals, of shape (samples, channels).
        kinds: The kind of each channel, as in `RobustLoss`.
        block: A number for each sample, (samples,). Different blocks share no noise.
    """

    def __init__(self, solution: Solution, residual: Floats, kinds: Ints, block: Ints) -> None:
        self.solution, self.residual, self.kinds, self.block = solution, residual, kinds, block
        self.variables, self.point = solution.variables, solution.point
        self.loss, self.jacobian = RobustLoss(residual, kinds), solution.stacked(residual.shape)
        self.weights = self.loss.weights(residual)
        self.curvature = self.jacobian.curvature(self.loss.weights(residual, power=3))
        """The Hessian of the loss, of shape (variables, variables)."""
        gradient = self.jacobian.gradient(self.weights * residual)
        self.prior = Prior(self.variables).adapted(
            self.point, gradient, self.jacobian.curvature(self.weights)
        )
        self.prior_stds = np.sqrt(np.diag(self.prior.covariance))

    def normal_equations(self, group: Ints, power: int = 1) -> Iterator[tuple[Floats, Floats]]:
        """Yield the Hessian and the gradient of each group of samples.

        `group` has shape (samples,), and `power` is as in `RobustLoss.weights`.
        """
        weights, weighted = self.loss.weights(self.residual, power), self.weights * self.residual
        for each in np.unique(group):
            rows = group == each
            yield self.jacobian.curvature(weights, rows), self.jacobian.gradient(weighted, rows)

    def information(self) -> Floats:
        """Return the curvature, less the part that errors in the Jacobian add.

        Those errors would make variables with the same effect look distinguishable.
        """
        size = np.sqrt(np.maximum(np.diag(self.curvature), 1e-30))
        strengths, directions = np.linalg.eigh(self.curvature / np.outer(size, size))
        directions = size[:, None] * directions
        return directions * np.maximum(strengths - _JACOBIAN_ERROR**2, 0) @ directions.T
