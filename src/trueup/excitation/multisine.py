"""Pieces of multisine, (ticks, pieces, joints). Each starts and ends at 0, so any can follow."""

import numpy as np
from scipy.ndimage import convolve1d

from trueup.arrays import Floats
from trueup.excitation import motions
from trueup.excitation.limits import MotionLimits, slewed

_TONES = 10
_SPARSENESS = 0.15
"""Of the Dirichlet draw that shares a joint's power out: most of it falls on two or three tones."""
_DRIVE = (0.6, 3.0)
"""The peak of a raw piece, in limits. Clipping it then puts more power within the same limits."""
_ROUNDING = 0.03
"""Half the time over which corners are rounded, s."""


def draw_pieces(bounds: MotionLimits, ticks: int, count: int, rng: np.random.Generator) -> Floats:
    """Random sums of tones over the band of a chirp, each about a pose of its own."""
    shape, swing = (count, len(bounds.centre)), np.maximum(bounds.swing, 1e-9)
    turning = 2 * np.pi * np.geomspace(*motions.band(bounds.rate), _TONES)
    turning = turning * rng.uniform(0.8, 1.0, (*shape, _TONES))
    sizes = np.minimum(swing[:, None], bounds.pace[:, None] / turning)
    sizes *= np.sqrt(rng.dirichlet(np.full(_TONES, _SPARSENESS), shape))
    t = np.arange(ticks)[:, None, None, None] / bounds.rate
    waves = (sizes * np.sin(turning * t + rng.uniform(0, 2 * np.pi, sizes.shape))).sum(axis=-1)
    waves *= np.exp(rng.uniform(np.log(_DRIVE[0]), np.log(_DRIVE[1]), shape))
    room = np.maximum(swing - np.abs(waves).max(axis=0), 0)
    return confined(bounds, waves + room * rng.choice([-1, 0, 1], shape))


def confined(bounds: MotionLimits, pieces: Floats) -> Floats:
    """Clipped to the amplitude and the pace, brought to 0 at both ends, and rounded."""
    most, reach = bounds.pace / bounds.rate, max(int(_ROUNDING * bounds.rate), 1)
    ticks = np.arange(len(pieces))
    from_an_end = np.maximum(np.minimum(ticks, ticks[::-1]) - reach, 0)[:, None, None]
    room = np.minimum(bounds.swing, from_an_end * most)
    pieces = slewed(pieces.clip(-room, room), most).clip(-room, room)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    return np.asarray(convolve1d(pieces, kernel / kernel.sum(), axis=0, mode="constant"))


def vary(
    bounds: MotionLimits, parents: Floats, count: int, sizes: Floats, rng: np.random.Generator
) -> Floats:
    """Pieces like `parents`, but for a few joints: those are new, borrowed, turned or grown."""
    ticks, choices, joints = parents.shape
    own, other = (parents[:, rng.integers(choices, size=count)] for _ in range(2))
    fresh = sizes * draw_pieces(bounds, ticks, count, rng)
    ways = np.array([own, fresh, other, -own, confined(bounds, 1.6 * own)])
    changed = rng.random((count, joints)) < 1 / np.sqrt(joints + 1)
    changed[np.arange(count), rng.choice(np.flatnonzero(bounds.swing), count)] = True
    way = changed * rng.integers(1, len(ways), (count, joints))
    return np.take_along_axis(ways, way[None, None], axis=0)[0]
