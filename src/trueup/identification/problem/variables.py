"""The variables of a fixed-base fit, in coordinates in which their priors are normal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

_UNIT_STD = 0.2
"""The standard deviation of a coordinate between servos of one type, which is about 20%."""
_TYPE_QUANTITIES = ("kp", "kd", "max_torque", "kt", "armature", "damping", "friction")


@dataclass(frozen=True)
class Variable:
    """An optimisation variable: parameters that share one value.

    Its coordinate is `asinh(value / scale)`, which is linear near zero and logarithmic beyond.
    """

    names: tuple[str, ...]
    group: tuple[str, ...]
    """The same parameter of all parts of one type, including `names`. Their priors are correlated.
    """
    scale: float
    prior_mean: float
    """The mean of the coordinate's prior."""
    prior_std: float
    reach: float
    """How many prior standard deviations the search may move away from the mean."""
    physical: tuple[float, float]
    """The lowest and the highest value that the parameter allows, in its own unit."""

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest coordinate that the search may reach."""
        low, high = map(self.coordinate, self.physical)
        span = self.reach * self.prior_std
        return max(low, self.prior_mean - span), min(high, self.prior_mean + span)

    @property
    def difference_step(self) -> float:
        """The step of a finite difference, which is wide enough to span stick-slip roughness."""
        return min(0.04, self.prior_std / 4)

    def coordinate(self, value: float) -> float:
        return float(np.arcsinh(value / self.scale))

    def value(self, coordinate: float) -> float:
        low, high = self.physical
        return min(max(self.scale * float(np.sinh(coordinate)), low), high)

    def is_at_bound(self, coordinate: float) -> bool:
        """Return whether a coordinate is at a bound. An effect at zero is merely absent."""
        low, high = self.bounds
        near = self.difference_step / 10
        return bool(coordinate > high - near or (coordinate < low + near and low != 0))

    def untied(self) -> list["Variable"]:
        """Split the variable into one for each parameter."""
        return [replace(self, names=(name,)) for name in self.names]


def make_variables(
    robot: Robot, names: Iterable[str], reach: float, *, tied: bool = True
) -> list[Variable]:
    """Make variables for some parameters, with priors centred on the robot's values.

    With `tied`, servos of one type share a variable, and so do bodies of equal mass.
    """
    groups: dict[object, list[str]] = {}
    for name in names:
        groups.setdefault(_type_key(robot, name) if tied else name, []).append(name)
    variables = []
    for group in map(tuple, groups.values()):
        first = robot.parameters[group[0]]
        scale = float(np.mean([robot.parameters[name].scale for name in group]))
        centre = float(np.arcsinh(first.value / scale))
        physical = (first.low, first.high)
        variables.append(Variable(group, group, scale, centre, first.spread, reach, physical))
    return variables


def coordinates(variables: Sequence[Variable], values: Mapping[str, float]) -> Floats:
    """Convert parameter values to a point of shape (variables,)."""
    return np.array([variable.coordinate(values[variable.names[0]]) for variable in variables])


def values_at(variables: Sequence[Variable], point: Floats) -> dict[str, float]:
    """Convert a point of shape (variables,) to parameter values."""
    values: dict[str, float] = {}
    for variable, coordinate in zip(variables, point, strict=True):
        values |= dict.fromkeys(variable.names, variable.value(coordinate))
    return values


def prior_covariance(variables: Sequence[Variable]) -> Floats:
    """Compute the prior covariance of the coordinates, of shape (variables, variables).

    Parts of one type share a draw from the prior, and each adds a small independent one.
    """
    stds = np.array([variable.prior_std for variable in variables])
    related = np.array([[a.group == b.group for b in variables] for a in variables], dtype=float)
    untied = np.array([variable.names != variable.group for variable in variables])
    own = untied * np.minimum(_UNIT_STD, stds / 2)
    return related * np.outer(stds, stds) + np.diag(own**2)


def _type_key(robot: Robot, name: str) -> object:
    family, owner, quantity = split_name(name)
    marks = [f"servo.{owner}.{mark}" for mark in _TYPE_QUANTITIES] if family == "servo" else []
    known = [robot[mark] for mark in marks if mark in robot.parameters]
    return (family, quantity, robot.parameters[name].unit, robot[name], *known)
