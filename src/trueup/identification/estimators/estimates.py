"""The result of a direct estimator, and helpers that give a value its interval."""

from dataclasses import dataclass

import numpy as np

from trueup.identification.problem.stages import EffectGain
from trueup.identification.uncertainty.intervals import Z95, FittedParameter
from trueup.robot.robot import Robot


@dataclass(frozen=True, kw_only=True)
class DirectEstimates:
    """The parameters, effects and warnings that one estimator adds to a fit."""

    parameters: tuple[FittedParameter, ...] = ()
    effects: tuple[EffectGain, ...] = ()
    warnings: tuple[str, ...] = ()


def interval_estimate(
    robot: Robot, name: str, value: float, low: float, high: float
) -> FittedParameter:
    """Make a fitted parameter from a value and its 95% interval, clipped to the valid range."""
    parameter = robot.parameters[name]
    value, low, high = np.clip([value, low, high], parameter.low, parameter.high).tolist()
    return FittedParameter(
        name=name,
        unit=parameter.unit,
        nominal=parameter.value,
        value=value,
        low=min(low, value),
        high=max(high, value),
        identified=True,
    )


def normal_estimate(robot: Robot, name: str, value: float, sigma: float) -> FittedParameter:
    """Make a fitted parameter from a value and its standard error."""
    return interval_estimate(robot, name, value, value - Z95 * sigma, value + Z95 * sigma)


def lognormal_estimate(robot: Robot, name: str, value: float, sigma: float) -> FittedParameter:
    """Make a fitted parameter from the logarithm of its value and the standard error of that."""
    return interval_estimate(
        robot, name, *np.exp(value + Z95 * sigma * np.array([0, -1, 1])).tolist()
    )
