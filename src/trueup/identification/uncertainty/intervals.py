"""Turns the covariance of a fit into an interval for each parameter."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.optim.covariance import covariance
from trueup.optim.least_squares import Solution
from trueup.optim.linearised import Linearised
from trueup.robot.robot import Robot
from trueup.signals.statistics import Z95 as Z95

IDENTIFIED = 0.5
"""A parameter is identified if the data narrows its prior to this fraction of its width."""


@dataclass(frozen=True, kw_only=True)
class FittedParameter:
    """One parameter of a twin, with its 95% interval."""

    name: str
    unit: str
    nominal: float
    """Its value in the original model."""
    value: float
    low: float
    """The lower end of the interval."""
    high: float
    identified: bool
    """Whether the logs determine it. If not, its value depends much on the prior."""
    at_bound: bool = False
    """Whether the fit stopped at a bound of its plausible range."""
    pinned: bool = False
    """Whether it was set, and so not fitted."""


def linearised(problem: ReplayProblem, solution: Solution) -> Linearised:
    """Linearise a problem at a solution that has its Jacobian."""
    residual = problem.residuals([solution.values])[0]
    return Linearised(solution, residual, problem.kinds, problem.window_index)


def fitted_parameters(
    original: Robot, problem: ReplayProblem, solution: Solution
) -> list[FittedParameter]:
    """Compute a solution's intervals from sampling error alone, which suits comparing refits."""
    if not solution.variables:
        return []
    fit = linearised(problem, solution)
    return intervals(original, solution, covariance(fit), fit.prior_stds)


def intervals(
    original: Robot, solution: Solution, cov: Floats, prior_stds: Floats
) -> list[FittedParameter]:
    """Turn the covariance of the coordinates into an interval for each of a robot's parameters."""
    values, sigmas = solution.values, np.sqrt(np.diag(cov))
    return [
        FittedParameter(
            name=name,
            unit=original.parameters[name].unit,
            nominal=original[name],
            value=values[name],
            low=min(variable.values(at - Z95 * sigma)[name], values[name]),
            high=max(variable.values(at + Z95 * sigma)[name], values[name]),
            identified=bool(sigma < IDENTIFIED * prior),
            at_bound=variable.is_at_bound(at),
        )
        for variable, at, sigma, prior in zip(
            solution.variables, solution.point, sigmas, prior_stds, strict=True
        )
        for name in variable.names
        if name in original.parameters
    ]
