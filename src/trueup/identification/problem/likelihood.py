"""The likelihood of the innovations of a one-step predictor, which is used to compare models.

Innovations have shape (samples, channels) here. Each channel has its own scale.
"""

import numpy as np

from trueup.arrays import Floats
from trueup.identification.problem.one_step import OneStepPredictor

COMPLEXITY_PENALTY = 5.0
"""The gain in log-likelihood that an additional effect must exceed to be accepted."""
_SAMPLES_PER_SECOND, _SAMPLE_SIZE_RANGE = 1.0, (2.0, 10.0)
"""The effective sample size of one channel grows at this rate, within this range."""
_MANY_CHANNELS = 8
_ANGLE_FLOOR, _GYRO_FLOOR = 3e-4, 1e-2


def negative_log_likelihood(predictor: OneStepPredictor, innovations: Floats) -> float:
    """Compute the negative log-likelihood of the innovations, up to a constant."""
    return float(channel_sample_sizes(predictor) @ np.log(channel_errors(predictor, innovations)))


def channel_errors(predictor: OneStepPredictor, innovations: Floats) -> Floats:
    """Compute each channel's mean absolute innovation, in [rad] or [rad/s], of shape (channels,).

    Squares would be dominated by the large innovations at impacts.
    """
    floors = np.full(predictor.channels, _ANGLE_FLOOR)
    floors[predictor.channels - 3 * predictor.has_gyro :] = _GYRO_FLOOR
    return np.hypot(innovations, floors).mean(axis=0)


def channel_sample_sizes(predictor: OneStepPredictor) -> Floats:
    """Return the effective sample size of each channel, of shape (channels,)."""
    each = np.clip(_SAMPLES_PER_SECOND * predictor.seconds, *_SAMPLE_SIZE_RANGE)
    # Many channels repeat one another, as a body couples its legs. Few do not.
    sizes = np.full(predictor.channels, each * max(_MANY_CHANNELS / predictor.channels, 1))
    # The gyro carries much the same information as the attitude.
    sizes[predictor.channels - 6 * predictor.has_gyro :] /= 2
    return sizes
