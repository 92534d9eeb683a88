"""The jitter and the hold-ups of a link, as values of its parameters.

A row's latency, as `row_latencies` reads it, is blurred by the joints' inertia, and shrunk with
it. So known jitter and hold-ups are planted in the replay's commands, and read in the same way.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.diagnosis.model_based.residual_analysis import row_latencies
from trueup.identification.estimators.estimates import between, from_logarithm
from trueup.identification.floating_base.contest import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.uncertainty.intervals import Z95, FittedParameter

_PROBE = 0.004
"""The delay and the jitter that are planted, s."""
_LAGS, _DRAWS, _LEAST_ROWS = 6, 200, 200
_LEAST_JITTER, _LEAST_SHARE = 0.001, 0.5
"""s; and of what the two halves of the joints have in common."""
_HOLD_UPS = np.array([0.01, 0.02, 0.04, 0.08, 0.16])
_HOLD_UP_EVERY, _PHASES = 0.6, 6
"""s; and at how many offsets they are planted to learn what share of them is seen."""
_OUTLYING, _SUSPECT = 5.0, 3.0
"""In standard deviations."""
_LEAST_EVENTS, _WAKE = 5, 9
"""A count; and the rows that one hold-up disturbs."""


def measure_link(replay: OneStepPredictor, rng: np.random.Generator) -> list[FittedParameter]:
    """Those of `link.*` that the replayed windows show. It takes two joints that move."""
    reader = _Reader(replay, rng)
    if reader.rows.sum() < _LEAST_ROWS:
        return []
    late, early = (reader.events(sign * reader.logged) for sign in (1, -1))
    # Knocks and flaws of the model go both ways, but no message comes early.
    if late.sum() < max(_LEAST_EVENTS, 4 * early.sum()):
        return _jitter(reader, reader.rows, rng)
    return _jitter(reader, reader.undisturbed(), rng) + _hold_ups(reader, late, rng)


class _Reader:
    """Latencies are (2, rows, windows), s."""

    def __init__(self, replay: OneStepPredictor, rng: np.random.Generator) -> None:
        def misread(piece: ReplayData) -> ReplayData:
            speed = np.gradient(piece.q, piece.t, axis=0)
            return replace(piece, q=piece.q + speed * rng.normal(0, _PROBE, (len(piece.t), 1)))

        plants = [
            _delayed(lambda t: np.full(len(t), _PROBE)),
            _delayed(lambda t: rng.normal(0, _PROBE, len(t))),
            Candidate(rereads=(misread,)),
        ]
        self.replay = replay
        self.plain, later, jittered, shaky = replay.innovations([Candidate(), *plants])
        self._slope = (later - self.plain)[replay.scored] / _PROBE
        self._scale = channel_errors(replay, self.plain[replay.scored])
        _, weights, self.rows = self._read(self.plain)
        weakest = weights.min(axis=0) * self.rows
        most = np.quantile(weakest[self.rows], 0.75) if self.rows.any() else 0.0
        self.trust = np.sqrt(np.minimum(weakest / max(most, 1e-30), 1))
        """0 to 1, (rows, windows): a joint that stands still says nothing of its latency."""
        self.rows &= self.trust > 0.3
        self.logged = self._read(self.plain)[0]
        if self.rows.any():
            self.logged -= np.median(self.logged[:, self.rows], axis=1)[:, None, None]
        self.jittered, self.shaky = self.planted(jittered), self.planted(shaky)

    def planted(self, innovations: Floats) -> Floats:
        """What would be read if the robot, and not its model, had had a candidate's flaw."""
        return self._read(self.plain - innovations)[0]

    @cached_property
    def _usual(self) -> float:
        return 1.48 * float(np.median(np.abs(self.logged * self.trust)[:, self.rows]))

    def undisturbed(self) -> Bools:
        """The rows that are not near anything that may be a hold-up."""
        suspect = self.logged.mean(axis=0) * self.trust > _SUSPECT * self._usual
        return self.rows & ~maximum_filter1d(suspect, _WAKE + 2, axis=0, origin=_WAKE // 2 - 1)

    def events(self, latencies: Floats) -> Bools:
        """The rows at which both halves first lie far above what is usual."""
        high = self.rows & (latencies.min(axis=0) * self.trust > _OUTLYING * self._usual)
        recent = maximum_filter1d(high, _WAKE, axis=0, mode="constant", origin=_WAKE // 2)
        high[1:] &= ~recent[:-1]
        return high

    def peaks(self, latencies: Floats, events: Bools) -> Floats:
        ahead = maximum_filter1d(latencies.mean(axis=0) * self.rows, _WAKE, 0, origin=-(_WAKE // 2))
        return np.asarray(ahead[events])

    def _read(self, innovations: Floats) -> tuple[Floats, Floats, Bools]:
        return row_latencies(self.replay, innovations[self.replay.scored], self._slope, self._scale)


def _delayed(extra: Callable[[Floats], Floats]) -> Candidate:
    """Messages keep their order, so one that is late holds up those behind it."""

    def reread(piece: ReplayData) -> ReplayData:
        arrivals = np.maximum.accumulate(piece.command_t + extra(piece.command_t))
        return replace(piece, command_t=arrivals)

    return Candidate(rereads=(reread,))


def _held_up(seconds: float, phase: float) -> Candidate:
    return _delayed(
        lambda t: np.where(np.diff((t + phase) // _HOLD_UP_EVERY, prepend=np.inf) > 0, seconds, 0.0)
    )


def _jitter(reader: _Reader, rows: Bools, rng: np.random.Generator) -> list[FittedParameter]:
    """What the halves share, lag by lag, is split into jitter, shaky timestamps and slow errors."""
    from scipy.optimize import nnls  # SciPy is slow to import.

    def shared(latencies: Floats) -> Floats:
        a, b = latencies * reader.trust * rows
        ends = [len(a) - lag for lag in range(_LAGS)]
        return np.array([(a[:n] * b[-n:] + b[:n] * a[-n:]).sum(axis=0) for n in ends])

    level = shared(np.full_like(reader.logged, _PROBE))
    smooth = level * (1 - np.square(np.arange(_LAGS) / (_LAGS - 1)))[:, None]
    sources = np.stack([shared(reader.jittered), shared(reader.shaky), level, smooth], axis=1)
    logged, count = shared(reader.logged), rows.shape[1]
    draws = [np.ones(count), *rng.multinomial(count, np.full(count, 1 / count), _DRAWS)]
    scale = max(float(level[0].sum()), 1e-30)
    sizes = [nnls(sources @ n / scale, logged @ n / scale, maxiter=1000)[0][0] for n in draws]
    value, (low, high) = (
        _PROBE * np.sqrt(sizes[0]),
        _PROBE * np.sqrt(np.quantile(sizes, [0.025, 0.975])),
    )
    if low < _LEAST_JITTER or sizes[0] * sources[0, 0].sum() < _LEAST_SHARE * logged[0].sum():
        return []
    return [between(reader.replay.robot, "link.jitter", value, low, high)]


def _hold_ups(reader: _Reader, events: Bools, rng: np.random.Generator) -> list[FittedParameter]:
    replay = reader.replay

    def plant(sizes: Sequence[float]) -> list[Floats]:
        candidates = [_held_up(size, rng.uniform(0, _HOLD_UP_EVERY)) for size in sizes]
        return [reader.planted(each) for each in replay.innovations(candidates)]

    planted = plant(_HOLD_UPS.tolist())
    found = [reader.events(each) for each in planted]
    seen = [at for at, each in enumerate(found) if each.sum() >= _LEAST_EVENTS]
    if len(seen) < 2:
        return []
    heights = np.log([np.median(reader.peaks(planted[at], found[at])) for at in seen])
    peaks = np.log(reader.peaks(reader.logged, events))
    middle, error = np.median(peaks), 1.25 * peaks.std() / np.sqrt(len(peaks))

    ends = middle + Z95 * error * np.array([0, -1, 1])
    sizes = np.exp(
        np.interp(ends, np.maximum.accumulate(heights), np.log(_HOLD_UPS[seen]))
    ).tolist()
    tick = np.median(np.concatenate([np.diff(piece.command_t) for piece in replay.pieces]))
    caught = max(np.mean([reader.events(each).sum() for each in plant(sizes[:1] * _PHASES)]), 1.0)
    # One that falls in the wake of another is not counted.
    open_share = max(1 - _WAKE * events.sum() / reader.rows.sum(), 0.5)
    chance = events.sum() / (caught * open_share) * tick / _HOLD_UP_EVERY
    sigma = np.sqrt(1 / events.sum() + 1 / (_PHASES * caught))
    return [
        from_logarithm(replay.robot, "link.spike_chance", np.log(chance), sigma),
        between(replay.robot, "link.spike", *sizes),
    ]
