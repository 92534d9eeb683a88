"""Optimisation variables, in coordinates in which their priors are symmetric."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot, inf

import numpy as np

from trueup.arrays import Floats


@dataclass(frozen=True)
class PriorTerm:
    """A random term of a coordinate's prior. Variables that have equal terms share its draw."""

    key: Hashable
    std: float
    dof: float = inf
    """The degrees of freedom of its Student's t distribution. It is normal if they are infinite."""


@dataclass(frozen=True, kw_only=True)
class Variable:
    """An optimisation variable: one or more named values that move together.

    Its coordinate is `asinh(value / scale)` of the first value, which is linear near zero and
    logarithmic beyond. The coordinates of the other values move by the same amount.
    """

    names: tuple[str, ...]
    scales: tuple[float, ...]
    means: tuple[float, ...]
    """The prior mean of each value's coordinate. The first is the greatest."""
    physical: tuple[float, float]
    """The lowest and the highest possible value."""
    prior: tuple[PriorTerm, ...]
    """The terms that add up to the coordinate's distance from its mean."""
    reach: float
    """How far the coordinate may move from its mean."""

    def __hash__(self) -> int:
        return hash(self.names)

    @property
    def scale(self) -> float:
        return self.scales[0]

    @property
    def prior_mean(self) -> float:
        return self.means[0]

    @cached_property
    def prior_std(self) -> float:
        return hypot(*(term.std for term in self.prior))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest coordinate that a search may reach."""
        low, high = map(self.coordinate, self.physical)
        return max(low, self.prior_mean - self.reach), min(high, self.prior_mean + self.reach)

    def coordinate(self, value: float) -> float:
        """Convert the first value to the coordinate."""
        return float(np.arcsinh(value / self.scale))

    def value(self, coordinate: float) -> float:
        """Convert a coordinate to the first value."""
        return self.values(coordinate)[self.names[0]]

    def values(self, coordinate: float) -> dict[str, float]:
        """Convert a coordinate to all values, by name."""
        low, high = self.physical
        return {
            name: min(max(scale * float(np.sinh(coordinate + (mean - self.means[0]))), low), high)
            for name, scale, mean in zip(self.names, self.scales, self.means, strict=True)
        }

    def is_at_bound(self, coordinate: float) -> bool:
        """Return whether a coordinate is at a bound. An effect at zero is merely absent."""
        low, high = self.bounds
        near = min(self.reach / 100, 0.004)
        return bool(coordinate > high - near or (coordinate < low + near and low != 0))


def coordinates(variables: Sequence[Variable], values: Mapping[str, float]) -> Floats:
    """Convert values to a point of shape (variables,)."""
    return np.array([variable.coordinate(values[variable.names[0]]) for variable in variables])


def values_at(variables: Sequence[Variable], point: Floats) -> dict[str, float]:
    """Convert a point of shape (variables,) to values by name."""
    values: dict[str, float] = {}
    for variable, coordinate in zip(variables, point, strict=True):
        values |= variable.values(coordinate)
    return values


def bounds(variables: Sequence[Variable]) -> Floats:
    """Return the lowest and the highest coordinates, of shape (2, variables)."""
    return np.array([variable.bounds for variable in variables]).reshape(-1, 2).T
