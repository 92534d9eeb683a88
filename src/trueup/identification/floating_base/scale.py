"""Settles the factor that all masses and torques share, which no angle shows."""

import numpy as np

from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.identification.inverse_dynamics.scale import scale_factors
from trueup.optim.least_squares import Solution
from trueup.optim.loss import RobustLoss
from trueup.optim.prior import Prior
from trueup.optim.variables import bounds

_LOG_FACTORS = np.linspace(-0.4, 0.4, 33)
_ROUGHNESS = 0.01
"""The relative change of the loss that impacts cause as they move from one step to the next."""


def likeliest_scale(problem: ShootingProblem, solution: Solution) -> Solution:
    """Scale all masses and torques by their posterior mean factor, if the residuals allow it.

    No angle changes with that factor. The pull of the priors, and of any measured torques, is lost
    in the roughness of the derivatives, so a solver stays wherever it first met this line.
    """
    stated = {name for window in problem.windows for name in window.conditions}
    factors = scale_factors(problem.robot, stated, np.e)
    powers = np.log([factors.get(variable.names[0], 1.0) for variable in solution.variables])
    prior, sizes = Prior(solution.variables), np.sinh(solution.point)
    points = np.arcsinh(sizes * np.exp(np.outer(_LOG_FACTORS, powers)))
    costs = np.array([prior.heavy_tailed_cost(point) for point in points])
    before = problem.residuals([solution.values])[0]
    loss = RobustLoss(before, problem.kinds)
    if "torque" in problem.signals and powers.any():
        torques = problem.kinds == problem.signals.index("torque")
        predicted = np.zeros_like(before)
        predicted[:, torques] = before[:, torques] + problem.measured("torque")
        costs += [loss(before + np.expm1(factor) * predicted) for factor in _LOG_FACTORS]
    log_factor = np.average(_LOG_FACTORS, weights=np.exp(costs.min() - costs))
    if abs(log_factor) < _ROUGHNESS:
        return solution
    point = np.arcsinh(sizes * np.exp(log_factor * powers)).clip(*bounds(solution.variables))
    scaled = solution.moved_to(point)
    after = problem.residuals([scaled.values])[0]
    return scaled if loss.size(after) < (1 + _ROUGHNESS) * loss.size(before) else solution
