"""Comparing two recordings of one signal, in time and in frequency."""

import numpy as np

from trueup.arrays import Floats

SEGMENT_SECONDS = 4.0


def shifted_error(measured: Floats, predicted: Floats, period: float, shifts: Floats) -> Floats:
    """Sum the squared differences between `measured` and `predicted`, moved earlier by each shift.

    Args:
        measured: Evenly sampled signals, of shape (samples, channels).
        predicted: Signals of the same shape.
        period: The sample period in [s].
        shifts: The shifts to try in [s], of shape (shifts,).

    Returns:
        Errors of shape (shifts, channels). Means are removed, so that an offset is not a lag.
    """
    margin = int(np.abs(shifts).max() / period) + 1
    count = len(measured) - 2 * margin
    errors = np.zeros((len(shifts), measured.shape[1]))
    if count < 2:
        return errors
    wholes, parts = np.divmod(shifts / period, 1.0)
    # Between two whole shifts, the error is a parabola.
    for whole in np.unique(wholes):
        early = predicted[margin + int(whole) :][: count + 1]
        gap, slope = (
            x - x.mean(axis=0)
            for x in (early[:-1] - measured[margin:][:count], np.diff(early, axis=0))
        )
        a, b, c = (
            np.einsum("nk,nk->k", *pair) for pair in ((slope, slope), (gap, slope), (gap, gap))
        )
        part = parts[wholes == whole, None]
        errors[wholes == whole] = (a * part + 2 * b) * part + c
    return errors


def best_shift(shifts: Floats, errors: Floats) -> float:
    """Interpolate the shift of least error among evenly spaced `shifts`, or return 0 on a tie."""
    best = int(np.argmin(errors))
    if np.ptp(errors) <= 1e-9 * errors.max() + 1e-20:
        return 0.0
    if best in (0, len(shifts) - 1):
        return float(shifts[best])
    before, at, after = errors[best - 1 : best + 2]
    step = shifts[1] - shifts[0]
    return float(shifts[best] + step * (before - after) / (2 * (before - 2 * at + after)))


def power_spectrum(values: Floats, period: float) -> tuple[Floats, Floats]:
    """Estimate the power spectral density of signals (samples, channels) by Welch's method.

    Returns:
        Frequencies in [Hz] of shape (bins,), and densities in [unit²/Hz] of shape (bins, channels).
        The frequencies depend only on `period`, in [s], so several spectra can be added.
    """
    length = max(round(SEGMENT_SECONDS / period), 8)
    used = min(length, len(values))
    taper = np.hanning(used + 2)[1:-1, None]
    starts = range(0, len(values) - used + 1, max(used // 2, 1))
    power = np.zeros((length // 2 + 1, values.shape[1]))
    for start in starts:
        segment = values[start : start + used]
        power += np.abs(np.fft.rfft((segment - segment.mean(0)) * taper, length, axis=0)) ** 2
    density = 2 * period * power / (len(starts) * np.sum(taper**2))
    if length % 2 == 0:
        density[-1] /= 2  # The Nyquist bin has no mirror image to fold in.
    return np.asarray(np.fft.rfftfreq(length, period)[1:], dtype=float), density[1:]


def spectral_distance(measured_power: Floats, predicted_power: Floats) -> float:
    """Return the relative distance of two amplitude spectra: 0 if equal, and 1 if one is zero."""
    size = max(measured_power.sum(), predicted_power.sum())
    gap = np.sum((np.sqrt(measured_power) - np.sqrt(predicted_power)) ** 2)
    return float(np.sqrt(gap / size)) if size > 1e-24 else 0.0


def effective_sample_size(values: Floats) -> float:
    """Estimate the independent values in signals of shape (n, k). White noise has n times k."""
    power = np.abs(np.fft.rfft(values, axis=0)) ** 2
    # A bin holds two numbers, and its scatter doubles the mean of its square.
    return float(4 * power.sum() ** 2 / max(np.square(power).sum(), 1e-300))
