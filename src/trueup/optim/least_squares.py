"""Bounded Levenberg-Marquardt on a robust loss and a prior."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.optim.jacobian import Column, Jacobian
from trueup.optim.loss import RobustLoss
from trueup.optim.prior import Prior
from trueup.optim.quadratic import bounded_minimum
from trueup.optim.variables import Variable, bounds, coordinates, values_at

_LONGEST_STEP = 1.5
_DAMPING_RANGE, _DAMPING_RATIO = (1e-5, 3.0), 30.0
_STRETCH_RANGE = (2.5, 6.0)
"""Noise in a Jacobian looks like curvature and shortens each step, so a longer one is tried too."""
_SETTLED = 0.003
"""A search has settled once a step lowers the loss by less than this fraction."""


class Problem(Protocol):
    """Residuals that depend on named values."""

    @property
    def kinds(self) -> Ints:
        """The kind of each channel, as in `RobustLoss`."""

    def residuals(self, candidates: Sequence[Mapping[str, float]]) -> Floats:
        """Compute the residuals of each candidate, of shape (candidates, samples, channels)."""

    def jacobian(
        self, variables: Sequence[Variable], values: Mapping[str, float], residual: Floats
    ) -> dict[Variable, Column]:
        """Differentiate by the coordinates at `values`, where the residuals are `residual`."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The variables of a fit, and their current values."""

    variables: tuple[Variable, ...] = ()
    values: Mapping[str, float] = field(default_factory=dict)
    """The values of all variables, and any constants that the fit has set."""
    jacobian: Mapping[Variable, Column] = field(default_factory=dict)
    """The latest derivatives of the residuals, perhaps from a nearby point."""

    def extended(self, variables: Sequence[Variable]) -> "Solution":
        """Add variables. Those that have no value yet start at the means of their priors."""
        means = values_at(variables, np.array([variable.prior_mean for variable in variables]))
        return Solution((*self.variables, *variables), means | dict(self.values), self.jacobian)

    def without(self, names: Collection[str]) -> "Solution":
        """Remove some values and their variables."""
        variables = tuple(v for v in self.variables if v.names[0] not in names)
        values = {name: value for name, value in self.values.items() if name not in names}
        return Solution(variables, values, self.jacobian)

    def without_jacobian(self) -> "Solution":
        return replace(self, jacobian={})

    def moved_to(self, point: Floats) -> "Solution":
        """Set the variables to a point of shape (variables,)."""
        return replace(self, values={**self.values, **values_at(self.variables, point)})

    @property
    def point(self) -> Floats:
        return coordinates(self.variables, self.values)

    def stacked(self, shape: tuple[int, ...]) -> Jacobian:
        """Assemble the Jacobian of residuals of this shape, with zeros where it is unknown."""
        return Jacobian([self.jacobian.get(variable, {}) for variable in self.variables], shape)


def least_squares(
    problem: Problem,
    solution: Solution,
    rounds: int,
    *,
    attempts: int = 3,
    tries: int = 3,
    on_step: Callable[[Solution], None] = lambda _: None,
) -> Solution:
    """Minimise the loss plus the prior's cost.

    Args:
        problem: The residuals.
        solution: The start. The first round computes only the derivatives that it lacks.
        rounds: The most Jacobians to compute.
        attempts: The most steps to take with each Jacobian.
        tries: How many of the usual, a longer and a shorter step to try at once, from 1 to 3.
        on_step: Receives each improvement.
    """
    if not solution.variables:
        return solution
    residual = problem.residuals([solution.values])[0]
    damping, stretch, idle_rounds = 0.003, _STRETCH_RANGE[0], 0
    for round_ in range(rounds):
        wanted = [v for v in solution.variables if round_ or v not in solution.jacobian]
        columns = problem.jacobian(wanted, solution.values, residual) if wanted else {}
        solution = replace(solution, jacobian={**solution.jacobian, **columns})
        jacobian, loss = solution.stacked(residual.shape), RobustLoss(residual, problem.kinds)
        settled, total, slopes = _SETTLED * loss.sample_size / 2, 0.0, np.cosh(solution.point)
        for attempt in range(attempts):
            point, weights = solution.point, loss.weights(residual)
            # Residuals are more nearly linear in the values than in their coordinates.
            factors = np.cosh(point) / slopes
            gradient = factors * jacobian.gradient(weights * residual)
            curvature = np.outer(factors, factors) * jacobian.curvature(weights)
            if attempt == 0:
                prior = Prior(solution.variables).adapted(point, gradient, curvature)
            gradient = gradient + prior.precision @ (point - prior.mean)
            hessian = curvature + prior.precision
            options = [(damping, 1.0), (damping / 10, stretch), (damping * _DAMPING_RATIO, 1.0)]
            tried = [_step(solution, hessian, gradient, *each) for each in options[:tries]]
            found = problem.residuals([each.values for each in tried])
            costs = [loss(r) + prior.cost(x.point) for r, x in zip(found, tried, strict=True)]
            best = int(np.argmin(costs))
            if (gain := loss(residual) + prior.cost(point) - costs[best]) > 0:
                solution, residual, total = tried[best], found[best], total + gain
                damping = max(options[best][0] / 2, _DAMPING_RANGE[0])
                stretch = min(1.5 * stretch, _STRETCH_RANGE[1]) if best == 1 else _STRETCH_RANGE[0]
                on_step(solution)
            elif attempt == 0:
                damping = min(options[:tries][-1][0] * 10, _DAMPING_RANGE[1])
                if tries == 1:
                    continue
            if gain < 5 * settled:
                break
        is_fresh = len(wanted) == len(solution.variables)
        idle_rounds = idle_rounds + is_fresh * (1 + (total > 0)) if total < settled else 0
        if idle_rounds >= 2:
            break
    return solution


def _step(
    solution: Solution, hessian: Floats, gradient: Floats, damping: float, stretch: float
) -> Solution:
    """Take a damped step, which is straight in the values, as the cost's valleys are."""
    point = solution.point
    here, slopes = np.sinh(point), np.cosh(point)
    ends = np.clip(bounds(solution.variables), point - _LONGEST_STEP, point + _LONGEST_STEP)
    low, high = (np.sinh(ends) - here) / slopes
    damped = hessian + damping * np.diag(np.diag(hessian))
    step = bounded_minimum(damped, stretch * gradient, np.minimum(low, 0), np.maximum(high, 0))
    return solution.moved_to(np.arcsinh(here + slopes * step))
