"""What the problems of fixed and floating bases have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.dataset.replay_data import ReplayData
from trueup.optim.jacobian import Column
from trueup.optim.variables import Variable
from trueup.robot.robot import Robot

_REMEMBERED = 3
"""The largest batch whose results are remembered."""


class ReplayProblem(ABC):
    """The differences between simulated and measured signals in a fixed set of windows.

    The first channels are the joint angles, in [rad].
    """

    robot: Robot
    windows: Sequence[ReplayData]
    timestep: float
    window_index: Ints
    """The window of each sample, of shape (samples,)."""
    kinds: Ints
    """A number for each channel, which is equal where they share a unit and a noise level."""

    def residuals(self, candidates: Sequence[Mapping[str, float]]) -> Floats:
        """Compute predicted minus measured signals, of shape (candidates, samples, channels).

        The steps of a search each begin where the last ended, so a few results are remembered.
        """
        if len(candidates) > _REMEMBERED:
            return self._simulate(candidates)
        keys, known = [frozenset(values.items()) for values in candidates], self._recent
        if new := {key: x for key, x in zip(keys, candidates, strict=True) if key not in known}:
            known |= zip(new, self._simulate(list(new.values())), strict=True)
        found = np.array([known[key] for key in keys])
        for key in list(known)[: -3 * _REMEMBERED]:
            del known[key]
        return found

    @cached_property
    def _recent(self) -> dict[frozenset[tuple[str, float]], Floats]:
        return {}

    @abstractmethod
    def _simulate(self, candidates: Sequence[Mapping[str, float]]) -> Floats: ...

    @abstractmethod
    def jacobian(
        self, variables: Sequence[Variable], values: Mapping[str, float], residual: Floats
    ) -> dict[Variable, Column]:
        """Differentiate by the coordinates at `values`, where the residuals are `residual`."""

    @abstractmethod
    def coarse_on(self, windows: Sequence[ReplayData]) -> "ReplayProblem":
        """Build the same problem on other windows, at the timestep of its derivatives."""

    def parameters(self, values: Mapping[str, float]) -> dict[str, float]:
        """Convert a candidate to values of the robot's parameters."""
        return dict(values)

    def error(self, values: Mapping[str, float]) -> float:
        """Compute the `typical_error` of the joint angles at one set of values, in [rad]."""
        return float(typical_error(self.residuals([values])[0][:, self.kinds == 0]))


def typical_error(residuals: Floats) -> Floats:
    """Compute the geometric mean of MAE and RMSE, which balances small and large errors.

    Args:
        residuals: An array of shape (..., samples, channels).

    Returns:
        The errors in the residuals' unit, of shape (...).
    """
    mae = np.abs(residuals).mean(axis=(-2, -1))
    return np.sqrt(mae * np.sqrt(np.square(residuals).mean(axis=(-2, -1))))
