"""Estimates the jitter and the latency spikes of the link that carries the commands.

The latency that `row_latencies` reads for a row is smoothed and attenuated by the joints' inertia.
It is therefore calibrated by injecting known jitter and spikes into the simulated commands.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.estimators.estimates import interval_estimate, lognormal_estimate
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.uncertainty.intervals import Z95, FittedParameter

MIN_JITTER = 0.001
"""The smallest jitter that a twin is given, in [s]."""
_MIN_JITTER_FRACTION = 0.5
"""The fraction of the covariance between the halves of the joints that jitter must explain."""
_INJECTED = 0.004
"""The delay and the jitter that are injected, in [s]."""
_LAGS, _BOOTSTRAP_DRAWS, _MIN_ROWS = 6, 200, 200
_SPIKE_SIZES, _SPIKE_PERIOD = np.array([0.01, 0.02, 0.04, 0.08, 0.16]), 0.6
"""The sizes of the injected spikes and the time between them, in [s]."""
_PHASES = 6
"""The number of offsets at which spikes are injected to learn what fraction is detected."""
_SPIKE_SIGMAS, _SUSPECT_SIGMAS = 5.0, 3.0
_MIN_SPIKES = 5
_SPIKE_ROWS = 9
"""The number of rows that one spike disturbs."""


def row_latencies(
    predictor: OneStepPredictor, innovations: Floats, jacobian: Floats, scale: Floats
) -> tuple[Floats, Floats, Bools]:
    """Estimate how much later than modelled each row's commands acted.

    Each half of the joints gives its own estimate, so that their covariance excludes noise.

    Args:
        predictor: The predictor that gave the innovations.
        innovations: An array of shape (samples, channels).
        jacobian: The derivative of the innovations by the delay, of the same shape.
        scale: The typical size of each channel's innovations, of shape (channels,).

    Returns:
        The latencies in [s] and their weights, both of shape (2, rows - 1, windows), and a mask
        of the rows that have them, of shape (rows - 1, windows).
    """
    joints, scored = len(predictor.robot.joints), predictor.scored
    scale = scale[:joints]
    grids = np.zeros((2, *scored.shape, joints))
    grids[:, scored] = innovations[:, :joints] / scale, jacobian[:, :joints] / scale
    # Half of each innovation is carried into the next, and would blur one row's latency into it.
    residuals, slopes = grids[:, 1:] - grids[:, :-1] / 2
    halves = [slice(None, joints // 2), slice(joints // 2, None)]
    weights = np.array([np.square(slopes[..., half]).sum(axis=2) for half in halves])
    moments = np.array([(residuals * slopes)[..., half].sum(axis=2) for half in halves])
    return -moments / np.maximum(weights, 1e-300), weights, scored[1:] & scored[:-1]


def fit_latency_spread(
    predictor: OneStepPredictor, rng: np.random.Generator
) -> list[FittedParameter]:
    """Estimate the `link.*` parameters that the windows show. At least two joints must move."""
    series = _LatencySeries(predictor, rng)
    if series.rows.sum() < _MIN_ROWS:
        return []
    late, early = (series.spikes(sign * series.logged) for sign in (1, -1))
    # Impacts and model errors go both ways, but no message arrives early.
    if late.sum() < max(_MIN_SPIKES, 4 * early.sum()):
        return _fit_jitter(series, series.rows, rng)
    return _fit_jitter(series, series.undisturbed(), rng) + _fit_spikes(series, late, rng)


class _LatencySeries:
    """The latency of each row, as logged and under injected faults.

    Latencies are in [s] and have shape (2, rows, windows), as `row_latencies` returns them.
    """

    def __init__(self, predictor: OneStepPredictor, rng: np.random.Generator) -> None:
        def mistimed(window: ReplayData) -> ReplayData:
            speed = np.gradient(window.q, window.t, axis=0)
            return replace(
                window, q=window.q + speed * rng.normal(0, _INJECTED, (len(window.t), 1))
            )

        faults = [
            _delayed(lambda t: np.full(len(t), _INJECTED)),
            _delayed(lambda t: rng.normal(0, _INJECTED, len(t))),
            Candidate(transforms=(mistimed,)),
        ]
        self.predictor = predictor
        self._nominal, later, jittered, misread = predictor.innovations([Candidate(), *faults])
        self._jacobian = (later - self._nominal)[predictor.scored] / _INJECTED
        self._scale = channel_errors(predictor, self._nominal[predictor.scored])
        self.logged, weights, self.rows = self._read(self._nominal)
        weakest = weights.min(axis=0) * self.rows
        most = np.quantile(weakest[self.rows], 0.75) if self.rows.any() else 0.0
        self.weights = np.sqrt(np.minimum(weakest / max(most, 1e-30), 1))
        """From 0 to 1, of shape (rows, windows). A joint at rest says nothing of its latency."""
        self.rows &= self.weights > 0.3
        if self.rows.any():
            self.logged -= np.median(self.logged[:, self.rows], axis=1)[:, None, None]
        self.command_jitter, self.sensor_jitter = self.injected(jittered), self.injected(misread)

    def injected(self, innovations: Floats) -> Floats:
        """Return the latencies that would be read if the robot had a candidate's fault."""
        return self._read(self._nominal - innovations)[0]

    @cached_property
    def _sigma(self) -> float:
        return 1.48 * float(np.median(np.abs(self.logged * self.weights)[:, self.rows]))

    def undisturbed(self) -> Bools:
        """Mark the rows that are not near a possible spike."""
        suspect = self.logged.mean(axis=0) * self.weights > _SUSPECT_SIGMAS * self._sigma
        near = maximum_filter1d(suspect, _SPIKE_ROWS + 2, axis=0, origin=_SPIKE_ROWS // 2 - 1)
        return self.rows & ~near

    def spikes(self, latencies: Floats) -> Bools:
        """Mark the first row of each event in which both halves are far later than usual."""
        high = self.rows & (latencies.min(axis=0) * self.weights > _SPIKE_SIGMAS * self._sigma)
        recent = maximum_filter1d(
            high, _SPIKE_ROWS, axis=0, mode="constant", origin=_SPIKE_ROWS // 2
        )
        high[1:] &= ~recent[:-1]
        return high

    def peaks(self, latencies: Floats, spikes: Bools) -> Floats:
        """Return the largest latency of each spike."""
        mean = latencies.mean(axis=0) * self.rows
        return np.asarray(
            maximum_filter1d(mean, _SPIKE_ROWS, 0, origin=-(_SPIKE_ROWS // 2))[spikes]
        )

    def _read(self, innovations: Floats) -> tuple[Floats, Floats, Bools]:
        scored = innovations[self.predictor.scored]
        return row_latencies(self.predictor, scored, self._jacobian, self._scale)


def _delayed(extra: Callable[[Floats], Floats]) -> Candidate:
    """Delay each command. Messages keep their order, so a late one delays those behind it."""

    def transform(window: ReplayData) -> ReplayData:
        arrivals = np.maximum.accumulate(window.command_t + extra(window.command_t))
        return replace(window, command_t=arrivals)

    return Candidate(transforms=(transform,))


def _spiked(seconds: float, phase: float) -> Candidate:
    return _delayed(
        lambda t: np.where(np.diff((t + phase) // _SPIKE_PERIOD, prepend=np.inf) > 0, seconds, 0.0)
    )


def _fit_jitter(
    series: _LatencySeries, rows: Bools, rng: np.random.Generator
) -> list[FittedParameter]:
    """Split the halves' cross-covariance into command jitter, sensor jitter and slow errors."""
    from scipy.optimize import nnls  # SciPy is slow to import.

    def covariance(latencies: Floats) -> Floats:
        a, b = latencies * series.weights * rows
        ends = [len(a) - lag for lag in range(_LAGS)]
        return np.array([(a[:n] * b[-n:] + b[:n] * a[-n:]).sum(axis=0) for n in ends])

    level = covariance(np.full_like(series.logged, _INJECTED))
    smooth = level * (1 - np.square(np.arange(_LAGS) / (_LAGS - 1)))[:, None]
    jitters = covariance(series.command_jitter), covariance(series.sensor_jitter)
    sources = np.stack([*jitters, level, smooth], axis=1)
    logged, count = covariance(series.logged), rows.shape[1]
    draws = [np.ones(count), *rng.multinomial(count, np.full(count, 1 / count), _BOOTSTRAP_DRAWS)]
    scale = max(float(level[0].sum()), 1e-30)
    sizes = [nnls(sources @ n / scale, logged @ n / scale, maxiter=1000)[0][0] for n in draws]
    value = _INJECTED * np.sqrt(sizes[0])
    low, high = _INJECTED * np.sqrt(np.quantile(sizes, [0.025, 0.975]))
    if low < MIN_JITTER or sizes[0] * sources[0, 0].sum() < _MIN_JITTER_FRACTION * logged[0].sum():
        return []
    return [interval_estimate(series.predictor.robot, "link.jitter", value, low, high)]


def _fit_spikes(
    series: _LatencySeries, spikes: Bools, rng: np.random.Generator
) -> list[FittedParameter]:
    """Estimate the size and the probability of spikes by comparing them with injected ones."""
    predictor = series.predictor

    def inject(sizes: Sequence[float]) -> list[Floats]:
        candidates = [_spiked(size, rng.uniform(0, _SPIKE_PERIOD)) for size in sizes]
        return [series.injected(each) for each in predictor.innovations(candidates)]

    injected = inject(_SPIKE_SIZES.tolist())
    found = [series.spikes(each) for each in injected]
    seen = [at for at, each in enumerate(found) if each.sum() >= _MIN_SPIKES]
    if len(seen) < 2:
        return []
    heights = np.log([np.median(series.peaks(injected[at], found[at])) for at in seen])
    peaks = np.log(series.peaks(series.logged, spikes))
    middle, error = np.median(peaks), 1.25 * peaks.std() / np.sqrt(len(peaks))

    ends = middle + Z95 * error * np.array([0, -1, 1])
    sizes = np.exp(
        np.interp(ends, np.maximum.accumulate(heights), np.log(_SPIKE_SIZES[seen]))
    ).tolist()
    tick = np.median(np.concatenate([np.diff(window.command_t) for window in predictor.windows]))
    detected = max(np.mean([series.spikes(x).sum() for x in inject(sizes[:1] * _PHASES)]), 1.0)
    # A spike that closely follows another is not counted.
    open_fraction = max(1 - _SPIKE_ROWS * spikes.sum() / series.rows.sum(), 0.5)
    chance = spikes.sum() / (detected * open_fraction) * tick / _SPIKE_PERIOD
    sigma = np.sqrt(1 / spikes.sum() + 1 / (_PHASES * detected))
    return [
        lognormal_estimate(predictor.robot, "link.spike_chance", np.log(chance), sigma),
        interval_estimate(predictor.robot, "link.spike", *sizes),
    ]
