"""Moves along the one factor on all masses and torques, which angles hardly show.

That line is curved in the coordinates, so neither a step nor a linear model can follow it far.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.optim.jacobian import Column
from trueup.optim.least_squares import Solution
from trueup.optim.variables import Variable, values_at

_SECANT, _NUDGE = 0.15, 1e-6
_NEARBY = np.exp(np.linspace(-0.3, 0.3, 121))


def corrected_along_scale(
    space: AnomalySpace,
    problem: ShootingProblem,
    values: Mapping[str, float],
    residual: Floats,
    columns: Mapping[Variable, Column],
) -> dict[Variable, Column]:
    """Correct the derivatives by a central difference along the scale.

    The errors of many derivatives add up to seem as if the angles showed it. A payload would then
    be mixed up with soft servos.
    """
    solution = Solution(tuple(columns), values, columns)
    ends = [space.values.scaled(values, np.exp(way * _SECANT)) for way in (1, -1)]
    step = np.subtract(*(replace(solution, values=end).point for end in ends)) / 2
    if not step.any():
        return dict(columns)
    missed = np.subtract(*problem.residuals(ends)) / 2
    missed -= solution.stacked(residual.shape).apply(step)
    shares = step / np.square([variable.prior_std for variable in columns])
    return {
        variable: {at: slope + share * missed[:, at] for at, slope in column.items()}
        for (variable, column), share in zip(columns.items(), shares / (shares @ step), strict=True)
    }


def scaled_nearest(
    space: AnomalySpace, values: Mapping[str, float], point: Floats
) -> dict[str, float]:
    """Scale values so that most are as at a point, of shape (variables,)."""
    options = [space.values.scaled(values, factor) for factor in _NEARBY]
    points = np.array([_point(space, each) for each in options])
    stds = [variable.prior_std for variable in space.variables]
    return options[int((np.abs(points - point) / stds).sum(axis=1).argmin())]


def scaled_columns(
    space: AnomalySpace,
    values: Mapping[str, float],
    columns: Mapping[Variable, Column],
    factor: float,
) -> dict[Variable, Column]:
    """Carry the derivatives at some values over to those values scaled by a factor."""
    here, nudged = (
        _point(space, space.values.scaled(values_at(space.variables, x), factor))
        for x in _point(space, values) + np.array([[0.0], [_NUDGE]])
    )
    return {
        variable: {at: slope / stretch for at, slope in columns[variable].items()}
        for variable, stretch in zip(space.variables, (nudged - here) / _NUDGE, strict=True)
    }


def _point(space: AnomalySpace, values: Mapping[str, float]) -> Floats:
    return Solution((), values).extended(space.variables).point
