"""Jacobians in which each variable moves only some of the channels."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from trueup.arrays import Bools, Floats

Column = Mapping[int, Floats]
"""The derivatives by one variable, of shape (samples,), for each channel that it moves."""
Key = TypeVar("Key")
_MAX_LEVERAGE = 2.25
"""Relative to the median sample's."""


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

    def gradient(self, weighted: Floats, rows: Bools | slice = slice(None)) -> Floats:
        """Multiply some rows by weighted residuals (samples, channels), giving (variables,)."""
        total = np.zeros(self.size)
        for (moving, block), own in zip(self._blocks, weighted[rows].T, strict=True):
            total[moving] += block[:, rows] @ own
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


def with_bounded_leverage(columns: Mapping[Key, Column]) -> dict[Key, Column]:
    """Shrink the samples of dense columns whose derivatives are far larger than is usual.

    Those samples follow an event, such as an impact, that a perturbation has moved by a whole step.
    They would dominate the curvature, and predict nothing. These are Mallows's weights.
    """
    if not columns:
        return {}
    sizes = np.abs([list(column.values()) for column in columns.values()])
    sizes /= sizes.mean(axis=(0, 2), keepdims=True) + 1e-300
    sizes /= sizes.mean(axis=(1, 2), keepdims=True) + 1e-300
    leverage = np.square(sizes).mean(axis=(0, 1)) + 1e-300
    weights = np.minimum(_MAX_LEVERAGE * np.median(leverage) / leverage, 1.0)
    return {
        key: {channel: weights * slope for channel, slope in column.items()}
        for key, column in columns.items()
    }
