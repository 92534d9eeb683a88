"""The Jacobian of the joint fit, with secants where a local derivative would mislead."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.identification.anomalies.overall_scale import corrected_along_scale
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.optim.jacobian import Column
from trueup.optim.loss import DIVERGED, RobustLoss
from trueup.optim.variables import PriorTerm, Variable


def differentiate(
    space: AnomalySpace, problem: ShootingProblem, values: Mapping[str, float], residual: Floats
) -> dict[Variable, Column]:
    """Differentiate the residuals by every variable, at values where they are `residual`."""
    smooth = space.active(values)
    # A step of a finite difference follows the prior, and must exceed the roughness.
    wide = [replace(v, prior=(PriorTerm(v.names, 8 * v.prior_std),)) for v in smooth]
    found = problem.jacobian(wide, values, residual)
    columns = {v: found[each] for v, each in zip(smooth, wide, strict=True)}
    columns = corrected_along_scale(space, problem, values, residual, columns)
    return columns | _secants(space, problem, values, residual)


def _secants(
    space: AnomalySpace, problem: ShootingProblem, values: Mapping[str, float], residual: Floats
) -> dict[Variable, Column]:
    """Give each absent effect the secant to the probe that fits best."""
    tried = [
        (variable, by, absent, absent | variable.values(variable.prior_mean + by))
        for variable, anomaly in space.probed.items()
        if variable.names[0] not in values
        for absent in [space.values.baseline(variable, values)]
        for by in anomaly.probes
    ]
    distinct = {frozenset(x.items()): x for *_, off, on in tried for x in (off, on)}
    found = dict(zip(distinct, problem.residuals([*distinct.values()]), strict=True))
    size = RobustLoss(residual, problem.kinds).size
    columns, sizes = dict[Variable, Column](), dict[Variable, float]()
    for variable, by, *ends in tried:
        off, on = (found[frozenset(each.items())] for each in ends)
        if size(on) < sizes.get(variable, np.inf):
            sizes[variable] = min(size(on), size(off))
            columns[variable] = dict(enumerate(np.where(on == DIVERGED, 0.0, on - off).T / by))
    return columns
