"""Estimating the offset and drift between two clocks, from shared motion or arrival times."""

from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats

_BANDS, _SHARPEST_BAND = (0.7, 2.0, 6.0), 0.3
"""The widths of smoothing to try, in periods of the slower stream."""
_FINEST_PERIOD = 0.005
_BAND_RATIO = 4.0
_SEARCHED_SECONDS, _WINDOW_SECONDS, _MAX_WINDOWS = 90.0, (6.0, 45.0), 24
_MIN_SECONDS = 2.0
_MAX_DRIFT = 1e-3
_CANDIDATES = 8
_FLOOR = 0.02
"""A floor on the unexplained variance, so that one exact match does not outweigh all others."""
_MIN_EVIDENCE, _MIN_LEAD = 40.0, 1.25
"""How far the best offset must lead the next, in log-likelihood and as a ratio."""


@dataclass(frozen=True)
class ClockMap:
    """The map `t + offset + drift * (t - origin)` from one clock to another, with times in [s]."""

    offset: float = 0.0
    drift: float = 0.0
    origin: float = 0.0
    uncertainty: float = 0.0
    """The error of the offset in [s] that would double the unexplained variance."""

    def __call__(self, t: Floats) -> Floats:
        return t + (self.offset + self.drift * (t - self.origin))

    def inverse(self) -> "ClockMap":
        drift = -self.drift / (1 + self.drift)
        return ClockMap(-self.offset, drift, self.origin + self.offset, self.uncertainty)

    @property
    def description(self) -> str:
        """The offset and the drift, as text for a message."""
        size = f"{1e3 * self.offset:+.1f} ms" if abs(self.offset) < 10 else f"{self.offset:+.4f} s"
        return size + f" and {1e6 * self.drift:+.0f} ppm" * (abs(self.drift) >= 5e-7)


def lower_envelope(sent: Floats, received: Floats) -> ClockMap:
    """Map the sender's clock to the receiver's, so that the quickest messages take no time.

    Both arguments are times in [s], of shape (messages,).
    """
    lags = received - sent
    parts = np.array_split(np.arange(len(lags)), max(min(len(lags) // 50, 32), 1))
    quickest = [part[lags[part].argmin()] for part in parts]
    return _line(sent[quickest], lags[quickest], float(sent[0]))


def estimate_clock(t: Floats, values: Floats, own_t: Floats, own: Floats) -> ClockMap | None:
    """Map the second stream's clock to the first's, or return None if no offset stands out.

    A linear combination of one stream's columns must follow one of the other's, with no filter
    between them, as two angular velocities do. Axes, signs and scales need not be known.

    Args:
        t: The first stream's times in [s], of shape (n,).
        values: Its signals, of shape (n, k).
        own_t: The second stream's times in [s], of shape (m,).
        own: Its signals, of shape (m, l).
    """
    if min(len(t), len(own_t)) < 50 or min(np.ptp(t), np.ptp(own_t)) < _MIN_SECONDS:
        return None
    period = max(*(float(np.median(np.diff(x))) for x in (t, own_t)), _FINEST_PERIOD)
    if max(np.ptp(t) / len(t), np.ptp(own_t) / len(own_t)) > 20 * period:
        return None  # Mostly gaps.
    if np.ptp(own_t) > 1.5 * np.ptp(t):
        found = estimate_clock(own_t, own, t, values)
        return found and found.inverse()

    def within(band: float) -> ClockMap | None:
        step = band * period / 2
        if not (lags := _lags(_banded(t, values, step), _banded(own_t, own, step), step)):
            return None
        rows, shifts, widths = np.transpose(lags) * step
        line, uncertainty = _line(rows, shifts, 0.0), float(np.median(widths))
        return ClockMap(line.offset + t[0] - own_t[0], line.drift, own_t[0], uncertainty)

    found = next(filter(None, map(within, _BANDS)), None)
    # Where the two are only loosely tied, as a walker's legs and trunk are, impacts time them best.
    is_loose = found is not None and found.uncertainty > period
    if found and is_loose and (sharp := within(_SHARPEST_BAND)):
        agrees = abs(sharp.offset - found.offset) < found.uncertainty
        return replace(sharp, uncertainty=found.uncertainty) if agrees else found
    return found


def _banded(t: Floats, values: Floats, step: float) -> Floats:
    """Resample signals on an even grid from their first time, band-pass them and whiten them."""
    from scipy.integrate import cumulative_trapezoid
    from scipy.ndimage import gaussian_filter1d

    t, values = t - t[0], np.nan_to_num(values, posinf=0, neginf=0).clip(-1e12, 1e12)
    # Means over each step, since a faster stream's noise would alias.
    area = cumulative_trapezoid(values - values.mean(axis=0), t, axis=0, initial=0)
    edges = (np.arange(int(t[-1] / step) + 2) - 0.5) * step
    even = np.diff([np.interp(edges, t, column) for column in area.T]).T
    band = gaussian_filter1d(even, 2, axis=0) - gaussian_filter1d(even, 2 * _BAND_RATIO, axis=0)
    # A few knocks or dropouts must not outweigh the rest.
    limit = 4 * band.std(axis=0)
    return _whitened(band.clip(-limit, limit))


def _whitened(x: Floats) -> Floats:
    x = x - x.mean(axis=0)
    x = x / np.maximum(x.std(axis=0), 1e-12)
    powers, axes = np.linalg.eigh(x.T @ x / len(x))
    kept = powers > 1e-4
    return x @ (axes[:, kept] / np.sqrt(powers[kept]))


def _evidence(first: Floats, second: Floats, start: int, stop: int, lag: int) -> float:
    """Return the log-likelihood ratio per sample that `second` recurs `lag` rows on in `first`."""
    start, stop = max(start, -lag), min(stop, len(first) - lag)
    if stop - start < 8 * (first.shape[1] + second.shape[1]) + 16:
        return 0.0
    a, b = _whitened(first[start + lag : stop + lag]), _whitened(second[start:stop])
    if not a.size or not b.size:
        return 0.0
    correlations = np.linalg.svd(a.T @ b / len(a), compute_uv=False)
    return float(-0.5 * np.log(1 + _FLOOR - correlations.clip(max=1) ** 2).clip(max=0).sum())


def _lags(first: Floats, second: Floats, step: float) -> list[tuple[float, ...]]:
    """Return each window's middle row in `second`, its lag in `first`, and the lag's error."""
    if not first.size or not second.size:
        return []
    length = min(int(_SEARCHED_SECONDS / step), len(second))
    energy = np.cumsum(np.minimum(np.square(second).sum(axis=1), second.shape[1]))
    start = int(np.argmax(energy[length - 1 :] - energy[: len(energy) - length + 1]))
    if (lag := _distinct_lag(first, second, start, start + length)) is None:
        return []
    low, high = max(0, -lag), min(len(second), len(first) - lag)
    size = int(np.clip((high - low) * step / 8, *_WINDOW_SECONDS) / step)
    count = int(np.clip((high - low) // size, 1, _MAX_WINDOWS))
    size = min(size, high - low) if count > 1 else high - low
    middle, found = start + length / 2, list[tuple[float, ...]]()
    starts = np.linspace(low, high - size, count).astype(int).tolist()
    for begin in sorted(starts, key=lambda begin: abs(begin + size / 2 - middle)):
        row = begin + size / 2
        known_row, known, *_ = min([*found, (middle, lag)], key=lambda pair: abs(pair[0] - row))
        reach = 3 + int(_MAX_DRIFT * abs(row - known_row))
        if (own := _peak(first, second, begin, begin + size, round(known), reach)) is not None:
            found.append((row, *own))
    return found


def _scores(first: Floats, part: Floats) -> Floats:
    """Score how well `part` matches `first` at each offset, starting from 1 - len(part)."""
    from scipy.fft import irfft, next_fast_len, rfft

    count = len(first) + len(part) - 1
    size = next_fast_len(count, real=True)
    spectra, total = rfft(first, size, axis=0), np.zeros(count)
    for column in rfft(part[::-1], size, axis=0).T:
        total += np.square(irfft(spectra * column[:, None], size, axis=0)[:count]).sum(axis=1)
    power = np.cumsum(np.pad(np.square(first).sum(axis=1), (len(part), len(part) - 1)))
    return total / (power[len(part) :] - power[: -len(part)] + 0.05 * len(part))


def _distinct_lag(first: Floats, second: Floats, start: int, stop: int) -> int | None:
    from scipy.signal import find_peaks

    scores = _scores(first, _whitened(second[start:stop]))
    peaks = find_peaks(scores, distance=3 * _BAND_RATIO)[0]
    lags = peaks[np.argsort(-scores[peaks])[:_CANDIDATES]] - (stop - 1)
    evidence = []
    for lag in lags.tolist():
        # Neighbouring rows are alike, so only one in several counts.
        rows = (min(stop, len(first) - lag) - max(start, -lag)) / (2 * _BAND_RATIO)
        each = max(_evidence(first, second, start, stop, lag + x) for x in (-1, 0, 1))
        evidence.append(rows * each - first.shape[1] * second.shape[1] / 2)
    if len(evidence) < 2:
        return None
    runner_up, best = np.sort(evidence)[-2:]
    stands_out = best > max(runner_up, 0) + _MIN_EVIDENCE and best > _MIN_LEAD * runner_up
    return int(lags[np.argmax(evidence)]) if stands_out else None


def _peak(
    first: Floats, second: Floats, start: int, stop: int, near: int, reach: int
) -> tuple[float, float] | None:
    """Find the best lag within `reach` of `near`, to a fraction of a row, and its peak's width."""
    start, stop = max(start, reach + 2 - near), min(stop, len(first) - near - reach - 2)
    if stop - start < 16:
        return None
    if reach > 4:
        part = _whitened(second[start:stop])
        around = _whitened(first[start + near - reach : stop + near + reach])
        if not part.size or not around.size:
            return None
        near += int(_scores(around, part)[len(part) - 1 :][: 2 * reach + 1].argmax()) - reach
    lags = np.arange(near - 3, near + 4)
    evidence = np.array([_evidence(first, second, start, stop, lag) for lag in lags.tolist()])
    best = int(evidence.argmax())
    chance = first.shape[1] * second.shape[1] * 2 * _BAND_RATIO / (stop - start)
    if best in (0, len(lags) - 1) or evidence[best] < chance:
        return None
    # What is left unexplained is a parabola in the lag, and its logarithm is not.
    exponent = 2 / min(first.shape[1], second.shape[1])
    before, at, after = np.exp(-exponent * evidence[best - 1 : best + 2])
    curvature = max(before - 2 * at + after, 1e-12)
    # Less the floor that `_evidence` puts under it.
    width = np.sqrt(2 * max(at - _FLOOR, 0) / curvature)
    return float(lags[best] + 0.5 * (before - after) / curvature), float(width)


def _line(t: Floats, offsets: Floats, origin: float) -> ClockMap:
    """Fit an offset and a drift, robustly. The drift is zero unless it is significant."""
    x = t - origin
    level = ClockMap(float(np.median(offsets)), 0.0, origin)
    if len(x) < 4 or not np.ptp(x):
        return level
    from scipy.stats import siegelslopes

    slope, intercept = siegelslopes(offsets, x)
    residuals = np.abs(offsets - intercept - slope * x)
    near = residuals <= 5 * np.median(residuals) + 1e-7
    x, offsets = x[near], offsets[near]
    if len(x) < 4 or not np.ptp(x):
        return level
    slope, intercept = np.polyfit(x, offsets, 1)
    noise = np.sqrt(np.sum(np.square(offsets - intercept - slope * x)) / (len(x) - 2))
    if abs(slope) < 2 * noise / (x.std() * np.sqrt(len(x))) or slope < -0.9:
        return level
    return ClockMap(float(intercept), float(slope), origin)
