"""A finished fit, linearised so that it can be solved again on any part of its data."""

from collections.abc import Iterator

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.identification.problem.solver import Cost, Solution, stacked_jacobian
from trueup.identification.problem.variables import coordinates, prior_covariance

_JACOBIAN_ERROR = 0.04
"""The relative error of a finite difference."""


class Linearised:
    """The least-squares problem near a solution, in the coordinates of its variables.

    Args:
        solution: A solution with at least one variable, and the Jacobian of `residual`.
        residual: The residuals in [rad], of shape (samples, joints).
        window_index: The window of each sample, of shape (samples,).
    """

    def __init__(self, solution: Solution, residual: Floats, window_index: Ints) -> None:
        self.solution, self.residual, self.window_index = solution, residual, window_index
        self.variables = solution.variables
        self.point = coordinates(self.variables, solution.values)
        self.cost = Cost(self.variables, residual)
        self.priors = np.sqrt(np.diag(prior_covariance(self.variables)))
        self.jacobian = stacked_jacobian(solution, residual)
        """Of shape (variables, samples, joints)."""
        self.curvature = next(self.normal_equations(np.zeros_like(window_index), power=3))[0]

    def normal_equations(self, group: Ints, power: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield the Hessian and the gradient of each group of samples.

        `group` has shape (samples,), and `power` is as in `Cost.weights`.
        """
        weights = self.cost.weights(self.residual, power)
        weighted = self.cost.weights(self.residual) * self.residual
        for each in np.unique(group):
            rows = group == each
            jacobian = self.jacobian[:, rows].reshape(len(self.variables), -1)
            yield jacobian * weights[rows].ravel() @ jacobian.T, jacobian @ weighted[rows].ravel()

    def information(self) -> Floats:
        """Return the information matrix, less the part that errors in the Jacobian add.

        Those errors would make parameters with the same effect look distinguishable.
        """
        size = np.sqrt(np.maximum(np.diag(self.curvature), 1e-30))
        strengths, directions = np.linalg.eigh(self.curvature / np.outer(size, size))
        directions = size[:, None] * directions
        return directions * np.maximum(strengths - _JACOBIAN_ERROR**2, 0) @ directions.T
