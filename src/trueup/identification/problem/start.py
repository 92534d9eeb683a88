"""Points for the solver to start from: a model's gains can be a hundred times too high."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.identification.problem.open_loop import OpenLoopProblem, typical_error
from trueup.identification.problem.solver import Cost, Solution, descend
from trueup.identification.problem.stages import LIMITS
from trueup.identification.problem.variables import Variable, coordinates, values_at
from trueup.robot.parameters.parameter import split_name

_DRAWS = 40
_SPREADS = (0.9, 0.45)
"""The width of each round's draws, relative to the priors'."""
_JOLT = 0.25


def search_widely(
    objective: OpenLoopProblem, estimate: Solution, rng: np.random.Generator
) -> Solution:
    """Draw from the priors, and let each type of servo keep the draw that suits its joints."""
    variables = estimate.variables
    if not variables:
        return estimate
    joints = objective.robot.joints
    owners = np.array([np.isin(joints, [split_name(n)[1] for n in v.names]) for v in variables])
    low, high = np.array([variable.bounds for variable in variables]).T
    spreads = np.array([variable.spread for variable in variables])
    point = coordinates(variables, estimate.values)
    for width in _SPREADS:
        draws = np.clip(point + width * spreads * rng.normal(size=(_DRAWS, len(point))), low, high)
        draws[0] = point
        candidates = [{**estimate.values, **values_at(variables, draw)} for draw in draws]
        errors = np.abs(objective.residuals(candidates)).mean(axis=1) @ owners.T
        # Staying put wins a near tie, as it does for a joint that never moves.
        errors[0] = 0.9 * errors[0] - 1e-5
        point = draws[errors.argmin(axis=0), np.arange(len(point))]
    return replace(estimate, values={**estimate.values, **values_at(variables, point)})


def regressed_start(estimate: Solution, regressed: Mapping[str, float]) -> Solution:
    """The estimate with a regression's values. Joints that are tied get their mean."""
    values = {**estimate.values, **regressed}
    for variable in estimate.variables:
        mean = np.mean([variable.coordinate(values[name]) for name in variable.names])
        values |= values_at([variable], np.clip([mean], *variable.bounds))
    return Solution(estimate.variables, values)


def seed_variables(
    objective: OpenLoopProblem, estimate: Solution, seeds: Mapping[Variable, Sequence[float]]
) -> Solution:
    """Move variables to the best of their seeds, which are tried side by side.

    A limit that the model did not have takes its seed as the centre of its prior.
    """
    seeds = {variable: values for variable, values in seeds.items() if values}
    if not seeds:
        return estimate
    candidates = [
        {**estimate.values, **{n: s for v, s in zip(seeds, row, strict=True) for n in v.names}}
        for row in zip(*seeds.values(), strict=True)
    ]
    values = candidates[int(np.argmin(typical_error(objective.residuals(candidates))))]
    variables = [
        replace(v, centre=v.coordinate(values[v.names[0]]))
        if v in seeds and v.names[0].endswith(LIMITS)
        else v
        for v in estimate.variables
    ]
    return replace(estimate, variables=tuple(variables), values=values)


def restart(
    objective: OpenLoopProblem, estimate: Solution, rounds: int, rng: np.random.Generator
) -> Solution:
    """Descend from a nearby point, and keep the better end: stick-slip makes many local minima."""
    variables = estimate.variables
    if not variables:
        return estimate
    low, high = np.array([variable.bounds for variable in variables]).T
    jolt = _JOLT * rng.normal(size=len(variables)) * [v.spread for v in variables]
    point = np.clip(coordinates(variables, estimate.values) + jolt, low, high)
    other = Solution(variables, {**estimate.values, **values_at(variables, point)})
    other = descend(objective, other, 2 * rounds, rng)
    old, new = objective.residuals([estimate.values, other.values])
    cost = Cost(variables, old).cost
    return other if cost(other.values, new) < cost(estimate.values, old) else estimate
