"""Starting points for the solver. A model's gains can be a hundred times too high."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

import numpy as np

from trueup.arrays import Floats
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.optim.grid_search import grid_search
from trueup.optim.least_squares import Solution
from trueup.optim.loss import RobustLoss
from trueup.optim.variables import bounds, values_at
from trueup.robot.nominal import joint_sizes
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

_GRIDS = {
    "ground.friction": (-1.6, -1.0, -0.5),
    "servo.*.kp": (-5.5, -4.2, -3.0, -1.9, -1.0, 1.0),
    "servo.*.delay": (0.0, 0.7, 1.3, 1.8, 2.3, 2.8),
    "servo.*.armature": (0.0, 1.2, 2.4),
}
"""Changes of the coordinate, by quantity."""
_MIN_GAIN = 0.02
_SOFT_BANDWIDTH = 15.0
"""In [rad/s]."""
_DRAWS = 30
_WIDTHS = (0.9, 0.45)
"""The width of each round's draws, relative to the priors."""


def random_search(
    problem: OpenLoopProblem, solution: Solution, rng: np.random.Generator
) -> Solution:
    """Draw from the priors, and let each type of servo keep the draw that best fits its joints."""
    stds = np.array([variable.prior_std for variable in solution.variables])
    for width in _WIDTHS if solution.variables else ():
        draws = solution.point + width * stds * rng.normal(size=(_DRAWS, len(stds)))
        moved = map(solution.moved_to, draws.clip(*bounds(solution.variables)))
        solution = best_by_type(problem, [solution, *moved])
    return solution


def soft_start(robot: Robot, solution: Solution) -> Solution | None:
    """Give the fitted gains the values of a soft, well-damped servo. Without any, return None.

    A servo that is far too stiff only repeats its targets, and a long delay then stands for all of
    its lag. No gradient leads out of that minimum, whereas one does lead from a soft servo.
    """
    inertias = dict(
        zip(robot.joints, joint_sizes(robot.model.compiled, robot.joints)[1], strict=True)
    )
    rates = {"kp": _SOFT_BANDWIDTH**2, "kd": _SOFT_BANDWIDTH / 2, "damping": _SOFT_BANDWIDTH / 2}
    guesses = {
        name: rates[quantity] * inertias[joint]
        for variable in solution.variables
        for name in variable.names
        for _, joint, quantity in [split_name(name)]
        if quantity in rates
    }
    has_gain = any(name.endswith(".kp") for name in guesses)
    return started_at(solution, guesses) if has_gain else None


def best_by_type(problem: OpenLoopProblem, solutions: Sequence[Solution]) -> Solution:
    """Give each type of servo the values of the solution that best fits its joints."""
    first, points = solutions[0], np.array([solution.point for solution in solutions])
    errors = np.abs(problem.residuals([solution.values for solution in solutions])).mean(axis=1)
    joints = problem.robot.joints
    owners = [np.isin(joints, [split_name(n)[1] for n in v.names]) for v in first.variables]
    errors = errors @ np.transpose(owners)
    # The first wins a near tie, as it does for a joint that never moves.
    errors[0] = 0.9 * errors[0] - 1e-5
    return first.moved_to(points[errors.argmin(axis=0), np.arange(points.shape[1])])


def best_of_grids(problem: ReplayProblem, solution: Solution) -> Solution:
    """Try large changes of gain, delay, rotor inertia and grip, to which no gradient leads.

    Delay and inertia both make a joint lag, and each has a minimum in which it stands for the
    other. They are therefore tried in every combination.
    """

    def moves(*patterns: str) -> list[dict[str, float]]:
        chosen = [
            v for v in solution.variables if any(fnmatchcase(v.names[0], x) for x in patterns)
        ]
        means, limits = np.array([v.prior_mean for v in chosen]), bounds(chosen)
        return [values_at(chosen, np.clip(means + x, *limits)) for x in _GRIDS[patterns[0]]]

    lags = [x | y for x in moves("servo.*.delay") for y in moves("servo.*.armature")]
    loss = RobustLoss(problem.residuals([solution.values])[0], problem.kinds)

    def cost(candidates: Sequence[Mapping[str, float]]) -> Floats:
        return np.log([loss.size(residual) for residual in problem.residuals(candidates)])

    values = solution.values
    for tried in (
        moves("servo.*.kp", "servo.*.kt", "servo.*.strength"),
        lags,
        moves("ground.friction"),
    ):
        values = grid_search(cost, values, partial(_changed, tried), lambda _: _MIN_GAIN, rounds=1)
    return replace(solution, values=values)


def _changed(
    moves: Sequence[Mapping[str, float]], values: Mapping[str, float]
) -> list[Mapping[str, float]]:
    return [{**values, **move} for move in moves if move]


def started_at(solution: Solution, given: Mapping[str, float]) -> Solution:
    """Put some values into a solution. Tied joints get their mean."""
    values = {**solution.values, **given}
    for variable in solution.variables:
        mean = np.mean([variable.coordinate(values[name]) for name in variable.names])
        values |= values_at([variable], np.clip([mean], *variable.bounds))
    return Solution(solution.variables, values)
