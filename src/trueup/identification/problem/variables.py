"""What the search moves: groups of parameters, in coordinates where their priors are normal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

_DEVIATION = 0.2
"""How much servos of one type differ, as a standard deviation of the coordinate: about 20%."""
_TYPE_MARKS = ("kp", "kd", "max_torque", "kt", "armature", "damping", "friction")


@dataclass(frozen=True)
class Variable:
    """Parameters that take one value. Its coordinate is `asinh(value / scale)`."""

    names: tuple[str, ...]
    group: tuple[str, ...]
    """The parameters of like parts, these included. Their priors move together."""
    scale: float
    prior_mean: float
    """The prior's mean, as a coordinate."""
    prior_std: float
    reach: float
    """How many spreads from the centre the search may go."""
    physical: tuple[float, float]
    """The parameter's own bounds, as values."""

    @property
    def bounds(self) -> tuple[float, float]:
        """As coordinates."""
        low, high = map(self.coordinate, self.physical)
        span = self.reach * self.prior_std
        return max(low, self.prior_mean - span), min(high, self.prior_mean + span)

    @property
    def difference_step(self) -> float:
        """The step of a finite difference: wide enough to stride over stick-slip's roughness."""
        return min(0.04, self.prior_std / 4)

    def coordinate(self, value: float) -> float:
        return float(np.arcsinh(value / self.scale))

    def value(self, coordinate: float) -> float:
        low, high = self.physical
        return min(max(self.scale * float(np.sinh(coordinate)), low), high)

    def is_at_bound(self, coordinate: float) -> bool:
        """Whether this is at a bound. An effect at 0 is merely absent."""
        low, high = self.bounds
        near = self.difference_step / 10
        return bool(coordinate > high - near or (coordinate < low + near and low != 0))

    def untied(self) -> list["Variable"]:
        return [replace(self, names=(name,)) for name in self.names]


def make_variables(
    robot: Robot, names: Iterable[str], reach: float, *, tied: bool = True
) -> list[Variable]:
    """Variables for some parameters, with priors at the robot's values.

    With `tied`, servos of one type share a variable, and so do bodies of one mass.
    """
    groups: dict[object, list[str]] = {}
    for name in names:
        groups.setdefault(_likeness(robot, name) if tied else name, []).append(name)
    variables = []
    for group in map(tuple, groups.values()):
        first = robot.parameters[group[0]]
        scale = float(np.mean([robot.parameters[name].scale for name in group]))
        centre = float(np.arcsinh(first.value / scale))
        physical = (first.low, first.high)
        variables.append(Variable(group, group, scale, centre, first.spread, reach, physical))
    return variables


def coordinates(variables: Sequence[Variable], values: Mapping[str, float]) -> Floats:
    return np.array([variable.coordinate(values[variable.names[0]]) for variable in variables])


def values_at(variables: Sequence[Variable], point: Floats) -> dict[str, float]:
    values: dict[str, float] = {}
    for variable, coordinate in zip(variables, point, strict=True):
        values |= dict.fromkeys(variable.names, variable.value(coordinate))
    return values


def prior_covariance(variables: Sequence[Variable]) -> Floats:
    """Like parts share a draw from the prior, and each adds a small one of its own."""
    spreads = np.array([variable.prior_std for variable in variables])
    related = np.array([[a.group == b.group for b in variables] for a in variables], dtype=float)
    untied = np.array([variable.names != variable.group for variable in variables])
    own = untied * np.minimum(_DEVIATION, spreads / 2)
    return related * np.outer(spreads, spreads) + np.diag(own**2)


def _likeness(robot: Robot, name: str) -> object:
    family, owner, quantity = split_name(name)
    marks = [f"servo.{owner}.{mark}" for mark in _TYPE_MARKS] if family == "servo" else []
    known = [robot[mark] for mark in marks if mark in robot.parameters]
    return (family, quantity, robot.parameters[name].unit, robot[name], *known)
