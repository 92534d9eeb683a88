"""Resampling and inspecting signals. Times are in [s], and values have shape (rows, channels)."""

import numpy as np

from trueup.arrays import Bools, Floats


def interpolate(t: Floats, values: Floats, at: Floats) -> Floats:
    """Interpolate linearly at the times `at`, holding the end values. The shape is (len(at), k)."""
    return np.stack([np.interp(at, t, column) for column in values.T], axis=1)


def hold(t: Floats, values: Floats, at: Floats) -> Floats:
    """Return the latest row at each time in `at`, or the first row before the signal begins."""
    return values[np.maximum(np.searchsorted(t, at, side="right") - 1, 0)]


def held_means(t: Floats, values: Floats, edges: Floats) -> Floats:
    """Average a zero-order hold between successive `edges`.

    A command that changes part-way through a physics step then acts for just that part.

    Args:
        t: The times at which the signal changes, of shape (n,).
        values: The signal, of shape (n, k).
        edges: Increasing times, of shape (m + 1,).

    Returns:
        The means, of shape (m, k).
    """
    rows = np.maximum(np.searchsorted(t, edges, side="right") - 1, 0)
    span = slice(rows[0], rows[-1] + 1)
    t, values, rows = t[span], values[span], rows - rows[0]
    area = np.zeros_like(values)
    area[1:] = np.cumsum(values[:-1] * np.diff(t)[:, None], axis=0)
    integral = area[rows] + values[rows] * (edges - t[rows])[:, None]
    return np.diff(integral, axis=0) / np.diff(edges)[:, None]


def slope_at(t: Floats, values: Floats, row: int, reach: float = 0.02) -> Floats:
    """Differentiate each channel at a row, by fitting a parabola to `reach` seconds each side."""
    first = min(int(np.searchsorted(t, t[row] - reach)), max(row - 1, 0))
    last = max(int(np.searchsorted(t, t[row] + reach, side="right")), first + 3)
    offsets = (t[first:last] - t[row]) / reach
    basis = np.vander(offsets, min(3, max(len(offsets), 2)), increasing=True)
    return np.linalg.lstsq(basis, values[first:last], rcond=None)[0][1] / reach


def stale_rows(values: Floats) -> Bools:
    """Mark the rows that repeat the previous one although the signal is moving, of shape (rows,).

    A slow joint also repeats its reading, so a run of repeats counts only if the signal moves by
    several encoder steps on both sides of it. A long run must also end in a jump, by which the
    reading catches up with a motion that went on meanwhile.
    """
    short_run, moving_steps = 8, 2.5
    change = np.abs(np.diff(values, axis=0))
    resolution = np.where(change > 0, change, np.inf).min(axis=0, initial=np.inf)
    steps, sizes = (change / resolution).max(axis=1), change.max(axis=1)
    stale = np.zeros(len(values), dtype=bool)
    for start, stop in runs(steps == 0):
        if start == 0 or stop == len(steps) or min(steps[start - 1], steps[stop]) <= moving_steps:
            continue
        goes_on = stop + 1 < len(steps) and steps[stop + 1] > 0
        jumps = goes_on and sizes[stop] > 2 * max(sizes[start - 1], sizes[stop + 1])
        if stop - start <= short_run or jumps:
            stale[start + 1 : stop + 1] = True
    return stale


def runs(mask: Bools) -> list[tuple[int, int]]:
    """Return the (start, stop) index ranges over which a mask of shape (n,) is true."""
    edges = np.flatnonzero(np.diff(np.concatenate([[False], mask, [False]])))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def white_noise(values: Floats) -> Floats:
    """Estimate the standard deviation of each channel's white noise, of shape (channels,).

    It uses the lower quartile of the fourth differences, in which smooth motion leaves little.
    """
    return np.asarray(np.quantile(np.abs(np.diff(values, 4, axis=0)), 0.25, axis=0) / 2.666)
