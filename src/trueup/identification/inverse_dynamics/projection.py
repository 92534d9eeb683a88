"""Finds physically consistent parameters that match the base parameters and the model."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from trueup.arrays import Floats
from trueup.identification.inverse_dynamics.least_squares import BaseFit
from trueup.identification.inverse_dynamics.regressor import Regressor
from trueup.identification.problem.variables import make_variables
from trueup.identification.uncertainty.intervals import IDENTIFIED, Z95, FittedParameter
from trueup.optim.prior import Prior
from trueup.robot.nominal import joint_sizes
from trueup.sim.parameter_batch import ParameterBatch

_COMMON_MASS_STD = 0.5
"""The prior's width for a factor that all masses share. Models are often wrong in that way."""
_OFFSET_STD = 0.1
"""The prior's width for a torque offset, as a fraction of the joint's typical torque."""
_REACH = 12.0
_DIFFERENCE_STEP = 1e-6


@dataclass(frozen=True, eq=False)
class PhysicalParameters:
    """The robot's own parameters, as the base parameters imply them."""

    parameters: tuple[FittedParameter, ...]
    offsets: Floats
    """The offset of each joint's logged torque in [N m], of shape (joints,)."""


def project(regressor: Regressor, base: BaseFit, held: Collection[str] = ()) -> PhysicalParameters:
    """Find the most probable values, given the base parameters and priors from the model.

    Parameters that are pinned or `held` stay as they are.
    """
    robot = regressor.robot
    names = [name for name in regressor.parameters if name not in robot.pinned and name not in held]
    variables = make_variables(robot, names, _REACH, tied=False)
    free, joints = len(variables), len(robot.joints)
    masses = np.array([name.endswith(".mass") for name in names], dtype=float)
    covariance = np.eye(free + joints)
    covariance[:free, :free] = Prior(variables).covariance if variables else 0.0
    covariance[:free, :free] += _COMMON_MASS_STD**2 * np.outer(masses, masses)
    prior = np.linalg.inv(np.linalg.cholesky(covariance))
    centre = np.array([*(variable.prior_mean for variable in variables), *[0.0] * joints])
    low, high = np.array([*(v.bounds for v in variables), *[(-np.inf, np.inf)] * joints]).T
    scales = np.array([variable.scale for variable in variables])
    lowest, highest = np.array([v.physical for v in variables]).reshape(-1, 2).T
    offset_sizes = _OFFSET_STD * joint_sizes(robot.model.compiled, robot.joints)[0]

    def values_of(points: Floats) -> Floats:
        return np.clip(scales * np.sinh(points[..., :free]), lowest, highest)

    def residuals(points: Floats) -> Floats:
        values = ParameterBatch(robot, len(points), {})
        for name, column in zip(names, values_of(points).T, strict=True):
            values[name][:] = column
        offsets = points[:, free:] * offset_sizes
        standard = np.hstack([regressor.standard(values, len(points)), offsets])
        whitened = (standard @ base.combinations.T - base.values) @ base.root.T
        return np.hstack([whitened, (points - centre) @ prior.T])

    def jacobian(point: Floats) -> Floats:
        steps = np.where(point + _DIFFERENCE_STEP < high, _DIFFERENCE_STEP, -_DIFFERENCE_STEP)
        moved = residuals(np.vstack([point, point + np.diag(steps)]))
        return (moved[1:] - moved[0]).T / steps

    priors = np.sqrt(np.diag(covariance))
    # The solver barely leaves a bound that it starts on, as friction does at 0.
    start = np.clip(centre, low + 0.05 * priors, high - 0.05 * priors)
    found = least_squares(
        lambda point: residuals(point[None])[0],
        start,
        jacobian,
        bounds=(low, high),
        x_scale=priors,
        ftol=1e-4,
        max_nfev=100,
    )
    sigmas = np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    ends = [values_of(found.x + side * Z95 * sigmas).tolist() for side in (-1, 0, 1)]
    parameters = tuple(
        FittedParameter(
            name=name,
            unit=robot.parameters[name].unit,
            nominal=robot[name],
            value=ends[1][at],
            low=ends[0][at],
            high=ends[2][at],
            identified=bool(sigmas[at] < IDENTIFIED * variables[at].prior_std),
            at_bound=variables[at].is_at_bound(found.x[at]),
        )
        for at, name in enumerate(names)
    )
    return PhysicalParameters(parameters, found.x[free:] * offset_sizes)
