"""A finished fit as a linear problem, so that it can be solved again on any part of its data."""

from collections.abc import Iterator

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.identification.problem.solver import Cost, Solution, stacked_jacobian
from trueup.identification.problem.variables import coordinates, prior_covariance

_SLOPE_ERROR = 0.04
"""Of a finite difference, relative to its size."""


class Linearised:
    """Everything is in the variables' coordinates.

    Args:
        estimate: With the slopes of `residual`, and at least one variable.
        residual: (samples, joints).
        window: The window of each sample.
    """

    def __init__(self, solution: Solution, residual: Floats, window_index: Ints) -> None:
        self.solution, self.residual, self.window_index = solution, residual, window_index
        self.variables = solution.variables
        self.point = coordinates(self.variables, solution.values)
        self.cost = Cost(self.variables, residual)
        self.priors = np.sqrt(np.diag(prior_covariance(self.variables)))
        self.jacobian = stacked_jacobian(solution, residual)
        """(variables, samples, joints)."""
        self.curvature = next(self.parts(np.zeros_like(window_index), power=3))[0]

    def parts(self, group: Ints, power: int) -> Iterator[tuple[Floats, Floats]]:
        """The Hessian and the gradient of each group of samples. For `power`, see `weights`."""
        weights = self.cost.weights(self.residual, power)
        pulls = self.cost.weights(self.residual) * self.residual
        for each in np.unique(group):
            rows = group == each
            jacobian = self.jacobian[:, rows].reshape(len(self.variables), -1)
            yield jacobian * weights[rows].ravel() @ jacobian.T, jacobian @ pulls[rows].ravel()

    def information(self) -> Floats:
        """The curvature, less what errors in the slopes add, which make equal effects differ."""
        size = np.sqrt(np.maximum(np.diag(self.curvature), 1e-30))
        strengths, directions = np.linalg.eigh(self.curvature / np.outer(size, size))
        directions = size[:, None] * directions
        return directions * np.maximum(strengths - _SLOPE_ERROR**2, 0) @ directions.T
