"""Bounded Levenberg-Marquardt on a robust loss, with normal priors.

The cost is `n/2 log(loss) + prior`, the negative log posterior for an unknown noise level and an
effective sample size `n`. That is far below the number of samples, because model errors are
correlated in time. Counting every sample would drown the priors.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import lsq_linear

from trueup.arrays import Bools, Floats
from trueup.identification.problem.open_loop import DIVERGED_RESIDUAL, OpenLoopProblem
from trueup.identification.problem.variables import (
    Variable,
    coordinates,
    prior_covariance,
    values_at,
)
from trueup.robot.robot import Robot
from trueup.signals.compare import effective_sample_size

_SAMPLE_SIZE_RANGE = (20, 300)
_NOISE_FLOOR = 1e-5
"""In [rad]."""
_LONGEST_STEP = 1.0
_DAMPINGS = np.array([0.03, 1.0, 30.0])
_SETTLED = 0.003
"""The Jacobian is not reused after a step that lowers the loss by less than this fraction."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The variables of a fit, and their current values."""

    variables: tuple[Variable, ...]
    values: Mapping[str, float]
    """The values of all variables' parameters, and of any switches that the fit has set."""
    jacobian: Mapping[Variable, Floats] = field(default_factory=dict)
    """The latest derivatives of the residuals, (samples, joints), perhaps from a nearby point."""

    def extended(self, robot: Robot, variables: Sequence[Variable]) -> "Solution":
        """Add variables, which start at the robot's values."""
        values = {name: robot[name] for variable in variables for name in variable.names}
        return Solution((*self.variables, *variables), {**self.values, **values}, self.jacobian)

    def without(self, names: Collection[str]) -> "Solution":
        """Remove the variables of some parameters, which return to the robot's values."""
        variables = tuple(v for v in self.variables if v.names[0] not in names)
        values = {name: value for name, value in self.values.items() if name not in names}
        return Solution(variables, values, self.jacobian)

    def without_jacobian(self) -> "Solution":
        return replace(self, jacobian={})


class Cost:
    """The cost near a solution, whose `residual` (samples, joints) sets the Huber scale."""

    def __init__(self, variables: Sequence[Variable], residual: Floats) -> None:
        self.variables = variables
        self.centre = np.array([variable.prior_mean for variable in variables])
        self.precision = np.linalg.inv(prior_covariance(variables))
        self.huber_scale = max(float(np.abs(residual).mean()), _NOISE_FLOOR)
        sample_size = effective_sample_size(
            residual.clip(-3 * self.huber_scale, 3 * self.huber_scale)
        )
        self.sample_size = float(np.clip(sample_size, *_SAMPLE_SIZE_RANGE))

    def loss(self, residual: Floats) -> float:
        """Compute the pseudo-Huber loss in [rad²], which is the mean square of small residuals."""
        softened = np.sqrt(1 + np.square(residual / self.huber_scale)).mean()
        return float(2 * self.huber_scale**2 * (softened - 1) + _NOISE_FLOOR**2)

    def cost(self, values: Mapping[str, float], residual: Floats) -> float:
        away = coordinates(self.variables, values) - self.centre
        return (
            float(self.sample_size * np.log(self.loss(residual)) + away @ self.precision @ away) / 2
        )

    def weights(self, residual: Floats, power: int = 1) -> Floats:
        """Compute each residual's IRLS weight or, at `power` 3, its weight in the curvature."""
        robust = np.sqrt(1 + np.square(residual / self.huber_scale)) ** -power
        return robust * self.sample_size / (self.loss(residual) * residual.size)

    def quadratic(self, solution: Solution, residual: Floats) -> tuple[Floats, Floats]:
        """Compute the gradient and the Gauss-Newton Hessian, including the prior's."""
        jacobian = stacked_jacobian(solution, residual).reshape(len(self.variables), -1)
        weighted = jacobian * self.weights(residual).ravel()
        away = coordinates(self.variables, solution.values) - self.centre
        gradient = np.einsum("vs,s->v", weighted, residual.ravel()) + self.precision @ away
        return gradient, weighted @ jacobian.T + self.precision


def stacked_jacobian(solution: Solution, residual: Floats) -> Floats:
    """Return the Jacobian with shape (variables, samples, joints), and zeros where unknown."""
    flat = np.zeros_like(residual)
    return np.array([solution.jacobian.get(variable, flat) for variable in solution.variables])


def levenberg_marquardt(
    problem: OpenLoopProblem,
    solution: Solution,
    rounds: int,
    rng: np.random.Generator,
    attempts: int = 3,
    on_step: Callable[[Solution], None] = lambda _: None,
) -> Solution:
    """Minimise the cost from a starting solution, and call `on_step` with each improvement.

    Each Jacobian serves for up to `attempts` steps. The first round computes only the columns that
    the solution lacks, and each further round computes them all.
    """
    residual = problem.residuals([solution.values])[0]
    damping, idle_rounds = 0.01, 0
    for round_ in range(rounds if solution.variables else 0):
        wanted = [v for v in solution.variables if round_ or v not in solution.jacobian]
        jacobian = differentiate(problem, solution.values, residual, wanted, rng)
        solution = replace(solution, jacobian={**solution.jacobian, **jacobian})
        objective = Cost(solution.variables, residual)
        start = cost = objective.cost(solution.values, residual)
        settled = _SETTLED * objective.sample_size / 2
        for attempt in range(attempts):
            dampings = damping * _DAMPINGS
            free = [solution.variables] * len(dampings)
            if attempt == 0 and 0 < len(wanted) < len(solution.variables):
                # In case the older derivatives mislead, one step moves the new variables alone.
                dampings, free = np.append(dampings, damping), [*free, tuple(wanted)]
            candidates = _steps(objective, solution, residual, dampings, free)
            residuals = problem.residuals(candidates)
            costs = [objective.cost(*pair) for pair in zip(candidates, residuals, strict=True)]
            best = int(np.argmin(costs))
            gain = cost - costs[best]
            if gain > 0:
                solution = replace(solution, values=candidates[best])
                residual, cost, damping = residuals[best], costs[best], max(dampings[best], 1e-4)
                on_step(solution)
            elif attempt == 0:
                damping = min(dampings.max() * 3, 3.0)
            if gain < 5 * settled:
                break
        all_fresh = len(wanted) == len(solution.variables)
        idle_rounds = idle_rounds + all_fresh if start - cost < settled else 0
        if idle_rounds == 2:
            break
    return solution


def differentiate(
    problem: OpenLoopProblem,
    values: Mapping[str, float],
    residual: Floats,
    variables: Sequence[Variable],
    rng: np.random.Generator,
) -> dict[Variable, Floats]:
    """Compute the Jacobian by finite differences, with shape (samples, joints) per variable.

    Their side is random, which keeps a bias from building up over the rounds. Where replay is cheap
    they are central and of a random width, so that local roughness cannot trap the search.
    """
    steps = np.array([variable.difference_step * rng.choice([-1, 1]) for variable in variables])
    if not problem.cheap:
        return _differences(problem, values, residual, variables, steps)
    steps *= rng.choice([0.5, 1.0, 2.5])
    ahead, behind = (_differences(problem, values, residual, variables, s) for s in (steps, -steps))
    return {variable: (ahead[variable] + behind[variable]) / 2 for variable in variables}


def _differences(
    problem: OpenLoopProblem,
    values: Mapping[str, float],
    residual: Floats,
    variables: Sequence[Variable],
    steps: Floats,
) -> dict[Variable, Floats]:
    """Simulate one batch, in which variables that move different joints share a simulation."""
    candidates: list[dict[str, float]] = []
    taken: list[Bools] = []
    placements = {}
    for variable, at, step in zip(variables, coordinates(variables, values), steps, strict=True):
        if not variable.bounds[0] <= at + step <= variable.bounds[1]:
            step = -step
        joints = problem.reached_joints(variable, values)
        slot = next((i for i, used in enumerate(taken) if not np.any(used & joints)), len(taken))
        if slot == len(taken):
            candidates.append(dict(values))
            taken.append(np.zeros_like(joints))
        candidates[slot] |= dict.fromkeys(variable.names, variable.value(at + step))
        taken[slot] |= joints
        placements[variable] = (slot, joints / step)
    if not candidates:
        return {}
    moved = problem.residuals(candidates)
    changes = np.where(
        (moved == DIVERGED_RESIDUAL) | (residual == DIVERGED_RESIDUAL), 0.0, moved - residual
    )
    return {variable: changes[slot] * factor for variable, (slot, factor) in placements.items()}


def _steps(
    objective: Cost,
    solution: Solution,
    residual: Floats,
    dampings: Floats,
    free: Sequence[Collection[Variable]],
) -> list[dict[str, float]]:
    variables = solution.variables
    point = coordinates(variables, solution.values)
    low, high = np.array([variable.bounds for variable in variables]).T - point
    low, high = np.clip(low, -_LONGEST_STEP, 0), np.clip(high, 1e-12, _LONGEST_STEP)
    gradient, hessian = objective.quadratic(solution, residual)
    size = np.sqrt(np.diag(hessian))
    candidates = []
    for damping, movable in zip(dampings, free, strict=True):
        diagonal = [damping if variable in movable else 1e6 for variable in variables]
        root = np.linalg.cholesky(hessian / np.outer(size, size) + np.diag(diagonal))
        target = -np.linalg.solve(root, gradient / size)
        step = lsq_linear(root.T, target, (low * size, high * size), method="bvls").x / size
        candidates.append({**solution.values, **values_at(variables, point + step)})
    return candidates
