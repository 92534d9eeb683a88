"""The joint prior of some variables, which is a sum of normal and Student's t terms."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from trueup.arrays import Floats
from trueup.optim.variables import Variable

_ITERATIONS = 30
_FIRST_WIDENING = 5.0
"""Heavy-tailed terms start this much wider, so that the data can choose which of them are large."""


class Prior:
    """A normal distribution over coordinates, which `adapted` fits to any heavy tails.

    Args:
        variables: The variables, with the terms of their priors.
        variances: The variance of each distinct term, if it is not the term's own.
    """

    def __init__(self, variables: Sequence[Variable], variances: Floats | None = None) -> None:
        terms = dict.fromkeys(term for variable in variables for term in variable.prior)
        place = {term: index for index, term in enumerate(terms)}
        self._variables = variables
        self.mean = np.array([variable.prior_mean for variable in variables])
        self._loadings = np.zeros((len(variables), len(terms)))
        for row, variable in enumerate(variables):
            self._loadings[row, [place[term] for term in variable.prior]] = 1.0
        self._own = np.array([term.std**2 for term in terms])
        self._variances = self._own if variances is None else variances
        self._tails = np.array([1 / (term.dof + 1) for term in terms])

    @cached_property
    def covariance(self) -> Floats:
        """Of shape (variables, variables)."""
        return np.asarray(self._loadings * self._variances @ self._loadings.T, dtype=float)

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), dtype=float)

    def cost(self, point: Floats) -> float:
        """Compute the negative log density of a point, up to a constant."""
        away = point - self.mean
        return float(away @ self.precision @ away) / 2

    def adapted(self, point: Floats, gradient: Floats, curvature: Floats) -> "Prior":
        """Return the normal prior that stands in for the heavy-tailed one, given the data.

        This is variational Bayes. A term that the data shows to be large is widened and the others
        are not, so one large error is preferred to many small ones.

        Args:
            point: Where the data's cost was linearised, of shape (variables,).
            gradient: That cost's gradient, of shape (variables,).
            curvature: Its Hessian, of shape (variables, variables).
        """
        if not self._tails.any():
            return self
        loadings = self._loadings
        information = loadings.T @ curvature @ loadings
        pull = loadings.T @ (curvature @ (point - self.mean) - gradient)
        variances = self._own * np.where(self._tails > 0, _FIRST_WIDENING**2, 1)
        for _ in range(_ITERATIONS):
            sizes = np.sqrt(np.outer(variances, variances))
            posterior = sizes * np.linalg.inv(sizes * information + np.eye(len(pull)))
            squares = np.square(posterior @ pull) + np.diag(posterior)
            variances = self._own + self._tails * (squares - self._own)
        return Prior(self._variables, variances)

    def heavy_tailed_cost(self, point: Floats) -> float:
        """Compute the negative log density of the likeliest terms that add up to a point."""
        variances, loadings = self._own, self._loadings
        for _ in range(_ITERATIONS):
            scaled = loadings * variances
            squares = np.square(np.linalg.solve(scaled @ loadings.T, point - self.mean) @ scaled)
            variances = self._own + self._tails * (squares - self._own)
        tails = np.maximum(self._tails, 1e-9)
        return float(np.sum(np.log1p(tails / (1 - tails) * squares / self._own) / tails) / 2)
