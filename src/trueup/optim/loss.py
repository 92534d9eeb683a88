"""The robust loss of every fit: a pseudo-Huber likelihood with unknown noise levels."""

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.signals.compare import effective_sample_size

DIVERGED = 10.0
"""The residual that a problem reports where its model has diverged."""
_SAMPLE_SIZE_RANGE = (20, 300)
"""Errors of the model recur whenever the motion does, so more data stops adding evidence."""
_NOISE_FLOOR = 1e-5


class RobustLoss:
    """The negative log-likelihood of residuals that are close to the given ones.

    It is `n/2 log(loss)` for each kind of channel, where `n` is an effective sample size. That is
    far below the number of samples, whose errors are correlated in time.

    Args:
        residual: Sets the Huber scales and the sample size, of shape (samples, channels).
        kinds: For each channel, a number from 0. Channels of one kind share a noise level.
    """

    def __init__(self, residual: Floats, kinds: Ints) -> None:
        self._kinds, self._counts = kinds, np.bincount(kinds)
        self.huber_scales = np.maximum(self._pooled(np.abs(residual)), _NOISE_FLOOR)
        """The mean absolute residual of each channel's kind, of shape (channels,)."""
        sample_size = effective_sample_size((residual / self.huber_scales).clip(-3, 3))
        self.sample_size = float(np.clip(sample_size, *_SAMPLE_SIZE_RANGE))

    def __call__(self, residual: Floats) -> float:
        return self.sample_size * float(np.log(self.size(residual)))

    def size(self, residual: Floats) -> float:
        """Compute the robust size of residuals, as a geometric mean over the kinds of channel."""
        return float(np.exp(np.log(self._sizes(self._softened(residual))).mean() / 2))

    def weights(self, residual: Floats, power: int = 1) -> Floats:
        """Compute each residual's IRLS weight or, at `power` 3, its weight in the curvature."""
        softened = self._softened(residual)
        return self.sample_size / (self._sizes(softened) * residual.size) / softened**power

    def _softened(self, residual: Floats) -> Floats:
        return np.sqrt(1 + np.square(residual / self.huber_scales))

    def _sizes(self, softened: Floats) -> Floats:
        """Compute the pseudo-Huber loss by channel, which is the mean square of small residuals."""
        return 2 * self.huber_scales**2 * (self._pooled(softened) - 1) + _NOISE_FLOOR**2

    def _pooled(self, values: Floats) -> Floats:
        return (np.bincount(self._kinds, values.mean(axis=0)) / self._counts)[self._kinds]
