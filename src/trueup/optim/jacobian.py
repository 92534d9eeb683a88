"""Sparse Jacobians, and their computation by finite differences."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.optim.loss import DIVERGED
from trueup.optim.variables import Variable

Column = Mapping[int, Floats]
"""The derivatives by one variable, of shape (samples,), for each channel that it moves."""
Residuals = Callable[[Sequence[Mapping[str, float]]], Floats]
"""Maps candidate values to residuals of shape (candidates, samples, channels)."""


class Jacobian:
    """The derivatives of residuals of `shape` (samples, channels), stored channel by channel."""

    def __init__(self, columns: Sequence[Column], shape: tuple[int, ...]) -> None:
        self.size, self.shape, self._blocks = len(columns), shape, []
        for channel in range(shape[1]):
            moving = [index for index, column in enumerate(columns) if channel in column]
            block = np.array([columns[index][channel] for index in moving])
            self._blocks.append((np.array(moving, dtype=np.intp), block.reshape(-1, shape[0])))

    def apply(self, step: Floats) -> Floats:
        """Compute the change of the residuals, (samples, channels), for a step (variables,)."""
        return np.column_stack([step[moving] @ block for moving, block in self._blocks])

    def gradient(self, weighted: Floats) -> Floats:
        """Multiply by weighted residuals (..., samples, channels), which gives (..., variables)."""
        total = np.zeros((*weighted.shape[:-2], self.size))
        for channel, (moving, block) in enumerate(self._blocks):
            total[..., moving] += weighted[..., channel] @ block.T
        return total

    def curvature(self, weights: Floats, rows: Bools | slice = slice(None)) -> Floats:
        """Compute the Gauss-Newton Hessian of some rows, for weights (samples, channels)."""
        total = np.zeros((self.size, self.size))
        for (moving, block), own in zip(self._blocks, weights[rows].T, strict=True):
            scaled = block[:, rows] * np.sqrt(own)
            total[np.ix_(moving, moving)] += scaled @ scaled.T
        return total

    def dense(self) -> Floats:
        """Return all derivatives, of shape (variables, samples, channels)."""
        full = np.zeros((self.size, *self.shape))
        for channel, (moving, block) in enumerate(self._blocks):
            full[moving, :, channel] = block
        return full


def finite_differences(
    residuals: Residuals,
    values: Mapping[str, float],
    residual: Floats | None,
    steps: Mapping[Variable, float],
    reached: Callable[[Variable], Bools],
) -> dict[Variable, Column]:
    """Differentiate in one batch, in which variables that move different channels share a point.

    Args:
        residuals: The function to differentiate.
        values: Where to differentiate it.
        residual: Its value there, or None to compute that too.
        steps: The signed step of each variable's coordinate. It is reversed at a bound.
        reached: Gives the mask of the channels that a variable can move.
    """
    candidates: list[dict[str, float]] = []
    taken: list[Bools] = []
    placements = {}
    for variable, step in steps.items():
        at = variable.coordinate(values[variable.names[0]])
        if not variable.bounds[0] <= at + step <= variable.bounds[1]:
            step = -step
        channels = reached(variable)
        slot = next((i for i, used in enumerate(taken) if not np.any(used & channels)), len(taken))
        if slot == len(taken):
            candidates.append(dict(values))
            taken.append(np.zeros_like(channels))
        candidates[slot] |= variable.values(at + step)
        taken[slot] |= channels
        placements[variable] = (slot, np.flatnonzero(channels).tolist(), step)
    if not candidates:
        return {}
    moved = residuals(candidates if residual is not None else [*candidates, values])
    here = moved[-1] if residual is None else residual
    changes = np.where((moved == DIVERGED) | (here == DIVERGED), 0.0, moved - here)
    return {
        variable: {channel: changes[slot, :, channel] / step for channel in channels}
        for variable, (slot, channels, step) in placements.items()
    }
