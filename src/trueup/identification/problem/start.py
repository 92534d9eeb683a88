"""Starting points for the solver. A model's gains can be a hundred times too high."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.identification.problem.open_loop import OpenLoopProblem, typical_error
from trueup.identification.problem.solver import Cost, Solution, levenberg_marquardt
from trueup.identification.problem.stages import LIMITS
from trueup.identification.problem.variables import Variable, coordinates, values_at
from trueup.robot.parameters.parameter import split_name

_DRAWS = 40
_WIDTHS = (0.9, 0.45)
"""The width of each round's draws, relative to the priors."""
_RESTART_STD = 0.25


def random_search(
    problem: OpenLoopProblem, solution: Solution, rng: np.random.Generator
) -> Solution:
    """Draw from the priors, and let each type of servo keep the draw that best fits its joints."""
    variables = solution.variables
    if not variables:
        return solution
    joints = problem.robot.joints
    owners = np.array([np.isin(joints, [split_name(n)[1] for n in v.names]) for v in variables])
    low, high = np.array([variable.bounds for variable in variables]).T
    stds = np.array([variable.prior_std for variable in variables])
    point = coordinates(variables, solution.values)
    for width in _WIDTHS:
        draws = np.clip(point + width * stds * rng.normal(size=(_DRAWS, len(point))), low, high)
        draws[0] = point
        candidates = [{**solution.values, **values_at(variables, draw)} for draw in draws]
        errors = np.abs(problem.residuals(candidates)).mean(axis=1) @ owners.T
        # Staying put wins a near tie, as it does for a joint that never moves.
        errors[0] = 0.9 * errors[0] - 1e-5
        point = draws[errors.argmin(axis=0), np.arange(len(point))]
    return replace(solution, values={**solution.values, **values_at(variables, point)})


def regressed_start(solution: Solution, regressed: Mapping[str, float]) -> Solution:
    """Put a regression's values into a solution. Tied joints get their mean."""
    values = {**solution.values, **regressed}
    for variable in solution.variables:
        mean = np.mean([variable.coordinate(values[name]) for name in variable.names])
        values |= values_at([variable], np.clip([mean], *variable.bounds))
    return Solution(solution.variables, values)


def best_start(
    problem: OpenLoopProblem, solution: Solution, starts: Mapping[Variable, Sequence[float]]
) -> Solution:
    """Move variables to the best of their start values, of which the n-th are tried together.

    A limit that the model did not have takes its start value as the mean of its prior.
    """
    starts = {variable: values for variable, values in starts.items() if values}
    if not starts:
        return solution
    candidates = [
        {**solution.values, **{n: s for v, s in zip(starts, row, strict=True) for n in v.names}}
        for row in zip(*starts.values(), strict=True)
    ]
    values = candidates[int(np.argmin(typical_error(problem.residuals(candidates))))]
    variables = [
        replace(v, prior_mean=v.coordinate(values[v.names[0]]))
        if v in starts and v.names[0].endswith(LIMITS)
        else v
        for v in solution.variables
    ]
    return replace(solution, variables=tuple(variables), values=values)


def restart(
    problem: OpenLoopProblem, solution: Solution, rounds: int, rng: np.random.Generator
) -> Solution:
    """Solve again from a perturbed point, and keep the better of the two local minima."""
    variables = solution.variables
    if not variables:
        return solution
    low, high = np.array([variable.bounds for variable in variables]).T
    perturbation = _RESTART_STD * rng.normal(size=len(variables)) * [v.prior_std for v in variables]
    point = np.clip(coordinates(variables, solution.values) + perturbation, low, high)
    other = Solution(variables, {**solution.values, **values_at(variables, point)})
    other = levenberg_marquardt(problem, other, 2 * rounds, rng)
    old, new = problem.residuals([solution.values, other.values])
    cost = Cost(variables, old).cost
    return other if cost(other.values, new) < cost(solution.values, old) else solution
