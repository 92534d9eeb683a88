"""Separating the part of a walker's motion that repeats with each stride."""

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter

from trueup.arrays import Floats
from trueup.evaluation.gait_comparison import stride_frequency

GAIT_SECONDS = 4.0
"""A window that holds several strides of any gait."""
_PROMINENCE = 2.5
"""How many times as large as its neighbours a gait's harmonic may be."""


def stride_harmonics(values: Floats, swing: Floats, period: float, above: float) -> Floats:
    """Return the part of some signals that consists of harmonics of the stride.

    The stride is found anew in overlapping windows, so the cadence may vary and the robot may stop.
    A footfall spreads over neighbouring harmonics. One that stands far above the two on either side
    is an oscillation that happens to share its frequency, and is left out.

    Args:
        values: The signals, of shape (rows, channels).
        swing: The joint speeds below the frequency `above`, of shape (rows, joints).
        period: The time between rows [s].
        above: The frequency below which all that repeats is the gait [Hz].

    Returns:
        An array of the shape of `values`, which is zero where nothing repeats.
    """
    rows = min(round(GAIT_SECONDS / period), len(values))
    taper = np.hanning(rows + 2)[1:-1, None]
    locked, weight = np.zeros_like(values), np.zeros((len(values), 1))
    count = int(np.ceil(2 * (len(values) - rows) / rows)) + 1
    for start in np.linspace(0, len(values) - rows, count).astype(int):
        part = slice(start, start + rows)
        weight[part] += taper
        hertz = stride_frequency(swing[part], period)
        if hertz is None or hertz >= above:
            continue
        orders = np.arange(1, int(0.5 / (hertz * period)) + 1)
        phase, amplitude = _demodulate(swing[part], hertz * period)
        angles = np.outer(phase, orders)
        basis = amplitude[:, None] * np.hstack([np.cos(angles), np.sin(angles)])
        weighted = (basis * np.sqrt(taper)).T
        # The ridge is for the harmonics at the Nyquist frequency, whose sine is not sampled.
        ridge = 1e-3 * rows * np.eye(len(weighted))
        fitted = np.linalg.solve(weighted @ basis + ridge, weighted @ values[part])
        sizes = np.hypot(*np.split(fitted, 2))
        neighbours = maximum_filter(sizes, footprint=[[1], [1], [0], [1], [1]], mode="constant")
        is_gait = (sizes < _PROMINENCE * neighbours) | (orders * hertz < above)[:, None]
        locked[part] += taper * (basis @ (fitted * np.tile(is_gait, (2, 1))))
    return locked / weight


def _demodulate(swing: Floats, cycles_per_row: float) -> tuple[Floats, Floats]:
    """Return the stride's phase [rad] and relative amplitude, each of shape (rows,)."""
    steady = 2 * np.pi * cycles_per_row * np.arange(len(swing))
    shifted = (swing - swing.mean(axis=0)) * np.exp(-1j * steady)[:, None]
    # A Hann window of two strides has a zero at each of the other harmonics.
    window = np.hanning(2 * round(1 / cycles_per_row) + 1)
    stride = convolve1d(shifted @ shifted.mean(axis=0).conj(), window, mode="constant")
    stride /= convolve1d(np.ones(len(swing)), window, mode="constant")
    return steady + np.angle(stride), np.abs(stride) / np.abs(stride).max()
