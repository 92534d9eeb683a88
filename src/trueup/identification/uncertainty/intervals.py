"""Confidence intervals that allow for both sampling error and model error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from trueup.arrays import Floats, Ints
from trueup.identification.problem.linearised import Linearised
from trueup.identification.problem.solver import Solution
from trueup.robot.robot import Robot
from trueup.signals.statistics import Z95 as Z95

IDENTIFIED = 0.5
"""A parameter is identified if the data narrows its prior to this fraction of its width."""
_BIAS_FACTOR = 1.8
"""The part of an unmodelled effect that the parameters absorb, over the part in the residuals.

It was set on seeds 1000 to 1059 of benchmarks/small_problems.py, which the benchmark does not use.
"""
_MIN_GROUPS = 4
_NEIGHBOURS, _QUERIES, _REFERENCES = 8, 500, 4000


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


def fitted_parameters(
    original: Robot, solution: Solution, residual: Floats, window_index: Ints
) -> list[FittedParameter]:
    """Compute the intervals of a solution. The other arguments are those of `Linearised`."""
    if not solution.variables:
        return []
    fit = Linearised(solution, residual, window_index)
    return intervals(original, fit, covariance(fit, None))


def intervals(original: Robot, fit: Linearised, cov: Floats) -> list[FittedParameter]:
    """Turn the covariance of the coordinates into an interval for each parameter."""
    values, sigmas = fit.solution.values, np.sqrt(np.diag(cov))
    return [
        FittedParameter(
            name=name,
            unit=original.parameters[name].unit,
            nominal=original[name],
            value=values[name],
            low=min(variable.value(at - Z95 * sigma), values[name]),
            high=max(variable.value(at + Z95 * sigma), values[name]),
            identified=bool(sigma < IDENTIFIED * prior),
            at_bound=variable.is_at_bound(at),
        )
        for variable, at, sigma, prior in zip(
            fit.variables, fit.point, sigmas, fit.priors, strict=True
        )
        for name in variable.names
    ]


def covariance(fit: Linearised, run: Ints | None) -> Floats:
    """Estimate the covariance of the coordinates, from sampling error and from model error.

    The sampling error is the largest of the Laplace approximation and of bootstraps over windows
    and over logs. `run` gives the log of each sample, with shape (samples,).
    """
    information, precision = fit.information(), fit.cost.precision
    laplace = np.linalg.inv(information + precision)
    groupings = [group for group in (fit.window_index, run) if group is not None]
    estimates = [laplace] + [
        _bootstrap(fit, group) for group in groupings if len(np.unique(group)) >= _MIN_GROUPS
    ]
    sampling = _with_variances(np.sum(estimates, axis=0), np.max(list(map(np.diag, estimates)), 0))
    # Unlike noise, an unmodelled effect does not average out. It acts like a few samples.
    bias = _BIAS_FACTOR**2 * systematic_fraction(fit) / len(fit.variables)
    inflated = np.linalg.inv(information / (1 + fit.cost.sample_size * bias) + precision)
    total = sampling + inflated - laplace
    return _with_variances(total, np.minimum(np.diag(total), fit.priors**2))


def systematic_fraction(fit: Linearised) -> float:
    """Estimate the fraction of the squared residuals that recurs wherever the motion is alike.

    Samples of a joint are alike if their Jacobians are, since those follow its speed, acceleration
    and load. Only samples of different windows are compared, as they share no noise.
    """
    residual = fit.residual.clip(-3 * fit.cost.huber_scale, 3 * fit.cost.huber_scale)
    sizes = np.sqrt(np.square(fit.jacobian).mean(axis=(1, 2))) + 1e-30
    queries, references = (
        slice(None, None, len(residual) // n + 1) for n in (_QUERIES, _REFERENCES)
    )
    together = fit.window_index[queries, None] == fit.window_index[references]
    count = min(_NEIGHBOURS, int((~together).sum(axis=1).min()))
    if count == 0:
        return 1.0  # One window cannot show that its errors are random.
    repeated = 0.0
    for errors, jacobian in zip(residual.T, fit.jacobian.T, strict=True):
        ours, others = jacobian[queries] / sizes, jacobian[references] / sizes
        distances = np.square(others).sum(axis=1) - 2 * ours @ others.T
        distances[together] = np.inf
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        repeated += errors[queries] @ errors[references][nearest].mean(axis=1)
    return float(np.clip(repeated / (np.square(residual[queries]).sum() + 1e-30), 0, 1))


def _bootstrap(fit: Linearised, group: Ints) -> Floats:
    """Compute the covariance of a bootstrap over whole groups, widened if there are few.

    In a linear problem the bootstrap has this closed form.
    """
    gradients = np.array([gradient for _, gradient in fit.normal_equations(group, power=1)])
    count, hessian = len(gradients), fit.curvature + fit.cost.precision
    moves = np.linalg.solve(hessian, (gradients - gradients.mean(axis=0)).T)
    return (stdtrit(count - 1, 0.975) / Z95) ** 2 * count / (count - 1) * moves @ moves.T


def _with_variances(matrix: Floats, variances: Floats) -> Floats:
    factors = np.sqrt(variances / np.diag(matrix))
    return matrix * np.outer(factors, factors)
