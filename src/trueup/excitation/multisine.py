"""Segments of multisine, as offsets in [rad] of shape (ticks, segments, joints).

Each starts and ends at 0, so they can be joined in any order.
"""

import numpy as np
from scipy.ndimage import convolve1d

from trueup.arrays import Floats
from trueup.excitation import motions
from trueup.excitation.limits import MotionLimits, slewed

_TONES = 10
_SPARSENESS = 0.15
"""The Dirichlet concentration of a joint's power, which puts most on two or three tones."""
_DRIVE = (0.6, 3.0)
"""The peak of a raw segment over its limit. Clipping it fits more power within the limit."""
_ROUNDING = 0.03  # s, half the time over which corners are rounded


def draw_segments(limits: MotionLimits, ticks: int, count: int, rng: np.random.Generator) -> Floats:
    """Draw random sums of tones over the band of a chirp, each about its own pose."""
    shape, swing = (count, len(limits.centre)), np.maximum(limits.swing, 1e-9)
    frequencies = 2 * np.pi * np.geomspace(*motions.band(limits.rate), _TONES)
    frequencies = frequencies * rng.uniform(0.8, 1.0, (*shape, _TONES))
    sizes = np.minimum(swing[:, None], limits.pace[:, None] / frequencies)
    sizes *= np.sqrt(rng.dirichlet(np.full(_TONES, _SPARSENESS), shape))
    t = np.arange(ticks)[:, None, None, None] / limits.rate
    waves = (sizes * np.sin(frequencies * t + rng.uniform(0, 2 * np.pi, sizes.shape))).sum(axis=-1)
    waves *= np.exp(rng.uniform(np.log(_DRIVE[0]), np.log(_DRIVE[1]), shape))
    room = np.maximum(swing - np.abs(waves).max(axis=0), 0)
    return confined(limits, waves + room * rng.choice([-1, 0, 1], shape))


def confined(limits: MotionLimits, segments: Floats) -> Floats:
    """Clip segments to the amplitude and the speed, taper both ends to 0, and round corners."""
    max_step, reach = limits.pace / limits.rate, max(int(_ROUNDING * limits.rate), 1)
    ticks = np.arange(len(segments))
    from_an_end = np.maximum(np.minimum(ticks, ticks[::-1]) - reach, 0)[:, None, None]
    room = np.minimum(limits.swing, from_an_end * max_step)
    segments = slewed(segments.clip(-room, room), max_step).clip(-room, room)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    return np.asarray(convolve1d(segments, kernel / kernel.sum(), axis=0, mode="constant"))


def mutate(
    limits: MotionLimits, parents: Floats, count: int, sizes: Floats, rng: np.random.Generator
) -> Floats:
    """Mutate a few joints of `parents` by redrawing, crossing, negating or amplifying them."""
    ticks, choices, joints = parents.shape
    own, other = (parents[:, rng.integers(choices, size=count)] for _ in range(2))
    fresh = sizes * draw_segments(limits, ticks, count, rng)
    options = np.array([own, fresh, other, -own, confined(limits, 1.6 * own)])
    changed = rng.random((count, joints)) < 1 / np.sqrt(joints + 1)
    changed[np.arange(count), rng.choice(np.flatnonzero(limits.swing), count)] = True
    choice = changed * rng.integers(1, len(options), (count, joints))
    return np.take_along_axis(options, choice[None, None], axis=0)[0]
