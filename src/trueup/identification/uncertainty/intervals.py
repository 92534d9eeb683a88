"""How well the logs determine each fitted value."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from trueup.arrays import Floats, Ints
from trueup.identification.problem.linearised import Linearised
from trueup.identification.problem.solver import Solution
from trueup.robot.robot import Robot
from trueup.signals.statistics import Z95 as Z95

IDENTIFIED = 0.5
"""The data must narrow a prior to this share of its width."""
_HIDDEN = 1.8
"""What the values absorb of a lacking effect, over what it leaves in the residuals.

Set on seeds 1000 to 1059 of benchmarks/small_problems.py, which the benchmark does not use.
"""
_LEAST_GROUPS = 4
_NEIGHBOURS, _ASKED, _SEARCHED = 8, 500, 4000


@dataclass(frozen=True, kw_only=True)
class FittedParameter:
    """One parameter of a twin."""

    name: str
    unit: str
    nominal: float
    """Its value in the original model."""
    value: float
    low: float
    """The lower end of a 95% interval."""
    high: float
    identified: bool
    """Whether the logs determine it. If not, its value owes much to the prior."""
    at_bound: bool = False
    """Whether the fit would have moved it further than is believable."""
    pinned: bool = False
    """Whether it was set, and so not fitted."""


def fitted_parameters(
    original: Robot, solution: Solution, residual: Floats, window_index: Ints
) -> list[FittedParameter]:
    """Intervals for an estimate's parameters.

    Args:
        original: The robot before the fit.
        estimate: With the slopes of `residual`.
        residual: (samples, joints).
        window: The window of each sample.
    """
    if not solution.variables:
        return []
    fit = Linearised(solution, residual, window_index)
    return intervals(original, fit, covariance(fit, None))


def intervals(original: Robot, fit: Linearised, spread: Floats) -> list[FittedParameter]:
    """`spread` is the covariance of the coordinates."""
    values, sigmas = fit.solution.values, np.sqrt(np.diag(spread))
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
    """Of the coordinates: what chance does to them, plus what a lacking effect may.

    Chance is the widest of the cost's curvature, and of resampling windows and whole logs.
    """
    information, precision = fit.information(), fit.cost.precision
    curved = np.linalg.inv(information + precision)
    groupings = [group for group in (fit.window_index, run) if group is not None]
    estimates = [curved] + [
        _resampled(fit, group) for group in groupings if len(np.unique(group)) >= _LEAST_GROUPS
    ]
    chance = _with_variances(np.sum(estimates, axis=0), np.max(list(map(np.diag, estimates)), 0))
    # Unlike noise, a lacking effect does not average out: its pull is that of a few samples.
    bias = _HIDDEN**2 * systematic_fraction(fit) / len(fit.variables)
    doubted = np.linalg.inv(information / (1 + fit.cost.numbers * bias) + precision)
    total = chance + doubted - curved
    return _with_variances(total, np.minimum(np.diag(total), fit.priors**2))


def systematic_fraction(fit: Linearised) -> float:
    """The share of the squared residuals that comes back wherever the robot moves alike, 0 to 1.

    Samples of a joint are alike if their slopes are, since those follow its speed, acceleration
    and load. Only other windows are compared, with which a sample shares no noise.
    """
    residual = fit.residual.clip(-3 * fit.cost.huber_scale, 3 * fit.cost.huber_scale)
    sizes = np.sqrt(np.square(fit.jacobian).mean(axis=(1, 2))) + 1e-30
    asked, searched = (slice(None, None, len(residual) // n + 1) for n in (_ASKED, _SEARCHED))
    together = fit.window_index[asked, None] == fit.window_index[searched]
    count = min(_NEIGHBOURS, int((~together).sum(axis=1).min()))
    if count == 0:
        return 1.0  # One window cannot show that its errors are chance.
    repeated = 0.0
    for errors, jacobian in zip(residual.T, fit.jacobian.T, strict=True):
        ours, others = jacobian[asked] / sizes, jacobian[searched] / sizes
        distances = np.square(others).sum(axis=1) - 2 * ours @ others.T
        distances[together] = np.inf
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        repeated += errors[asked] @ errors[searched][nearest].mean(axis=1)
    return float(np.clip(repeated / (np.square(residual[asked]).sum() + 1e-30), 0, 1))


def _resampled(fit: Linearised, group: Ints) -> Floats:
    """The scatter of the fit if whole groups were drawn anew, widened if there are few.

    In a linear problem the bootstrap has this closed form.
    """
    gradients = np.array([gradient for _, gradient in fit.parts(group, power=1)])
    count, hessian = len(gradients), fit.curvature + fit.cost.precision
    moves = np.linalg.solve(hessian, (gradients - gradients.mean(axis=0)).T)
    return (stdtrit(count - 1, 0.975) / Z95) ** 2 * count / (count - 1) * moves @ moves.T


def _with_variances(matrix: Floats, variances: Floats) -> Floats:
    factors = np.sqrt(variances / np.diag(matrix))
    return matrix * np.outer(factors, factors)
