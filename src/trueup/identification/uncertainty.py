"""How well the logs determine each fitted value."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.identification.solver import Estimate, Posterior, stacked_slopes
from trueup.identification.variables import coordinates, prior_covariance
from trueup.robot.robot import Robot

_Z95 = 1.96
_IDENTIFIED = 0.5
"""The data must narrow a prior to this share of its width."""


@dataclass(frozen=True, kw_only=True)
class FittedParameter:
    """One parameter of a twin."""

    name: str
    unit: str
    nominal: float
    """Its value in the original model."""
    value: float
    low: float
    """The lower end of a 95% interval, which assumes that the model lacks nothing important."""
    high: float
    identified: bool
    """Whether the logs determine it. If not, its value owes much to the prior."""
    at_bound: bool = False
    """Whether the fit would have moved it further than is believable."""
    pinned: bool = False
    """Whether it was set, and so not fitted."""


def assess(
    original: Robot, estimate: Estimate, residual: Floats, window: Ints
) -> list[FittedParameter]:
    """Intervals for an estimate's parameters.

    Each is the wider of two: the posterior's curvature, and the scatter between windows.

    Args:
        original: The robot before the fit.
        estimate: With the slopes of `residual`.
        residual: (samples, joints).
        window: The window of each sample.
    """
    variables = estimate.variables
    if not variables:
        return []
    posterior = Posterior(variables, residual)
    slopes = stacked_slopes(estimate, residual)
    jacobian = slopes.reshape(len(variables), -1)
    curvature = jacobian * posterior.weights(residual, power=3).ravel() @ jacobian.T
    covariance = np.linalg.inv(curvature + posterior.precision)
    pulls = (slopes * posterior.weights(residual) * residual).sum(axis=2)
    by_window = np.array([np.bincount(window, pull) for pull in pulls])
    by_window -= by_window.mean(axis=1, keepdims=True)
    scatter = covariance @ (by_window @ by_window.T + posterior.precision) @ covariance
    sigmas = np.sqrt(np.maximum(np.diag(covariance), np.diag(scatter)))
    priors = np.sqrt(np.diag(prior_covariance(variables)))
    point = coordinates(variables, estimate.values)
    return [
        FittedParameter(
            name=name,
            unit=original.parameters[name].unit,
            nominal=original[name],
            value=estimate.values[name],
            low=min(variable.value(at - _Z95 * sigma), estimate.values[name]),
            high=max(variable.value(at + _Z95 * sigma), estimate.values[name]),
            identified=bool(sigma < _IDENTIFIED * prior),
            at_bound=variable.is_held_back(at),
        )
        for variable, at, sigma, prior in zip(variables, point, sigmas, priors, strict=True)
        for name in variable.names
    ]
