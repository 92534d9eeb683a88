"""Finds the thresholds of touch pads from a log in which the hand moves empty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.ndimage import median_filter

from trueup.arrays import Bools, Floats
from trueup.dataset.selection import holds_objects
from trueup.errors import TrueupError, listing
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.sim.clearance import ContactDistances, logged_contact_distances
from trueup.sim.hand_log import logged_touch

State = Literal["ok", "stuck", "dead"]
_MIN_SECONDS = 5.0
_QUANTILE, _MARGIN = 0.995, 2.0
"""`on` lies this many standard deviations above that quantile of the readings at rest."""
_BLOCKS, _MIN_ROWS = 30, 40
_MAX_WARM_UP = 2 / 3
"""The largest fraction of a log that is dropped as warm-up."""
_FROZEN = 0.995
"""The fraction of rows in which a broken pad gives the same value."""
_FAR_ABOVE = 200
"""In counts."""


@dataclass(frozen=True, eq=False)
class TouchLog:
    """The readings of the touch pads in one log."""

    log: Log
    t: Floats
    """The time since the log's start, in [s]."""
    counts: Floats
    """The raw readings, of shape (rows, parts)."""
    near: ContactDistances | None
    """The pads' distances from other parts, or None if those are unknown."""
    empty: bool


def read_touch(log: Log, robot: Robot | None) -> TouchLog | None:
    """Read a log's touch pads, or return None if it has none."""
    if (found := logged_touch(log, robot.config.touch if robot else None)) is None:
        return None
    (t, counts), empty = found, not (robot and (robot.floating or holds_objects(robot, log)))
    near = logged_contact_distances(robot, log, t) if robot else None
    return TouchLog(log, t - t[0], counts, near, empty)


@dataclass(frozen=True, kw_only=True)
class PadBaseline:
    """What one pad reads without contact in one log, in its own counts."""

    level: float
    """The baseline at the log's end."""
    drift: float
    """The change of the baseline from the log's start to its end."""
    noise: float
    warm_up: float
    """The time until the remaining drift is below the noise, in [s]."""
    excess: Floats
    """Each reading minus the baseline at its time, of shape (rows,)."""
    t: Floats


def fit_baseline(t: Floats, counts: Floats) -> PadBaseline | None:
    """Fit a settling exponential to block medians, which occasional contacts do not move."""
    if len(t) < _MIN_ROWS or np.ptp(t) < _MIN_SECONDS / 2:
        return None
    blocks = np.array_split(np.arange(len(t)), min(_BLOCKS, len(t) // 8))
    times, levels = (np.array([np.median(x[rows]) for rows in blocks]) for x in (t, counts))
    fits = []
    # A decay that is over before the first block could be of any size.
    for tau in np.maximum(t[-1] * np.geomspace(0.02, 3, 24), times[0] - t[0]):
        basis = np.column_stack([np.ones_like(times), np.exp(-(times - t[0]) / tau)])
        (final, amplitude), *_ = np.linalg.lstsq(basis, levels, rcond=None)
        fits.append((np.square(basis @ [final, amplitude] - levels).sum(), tau, final, amplitude))
    _, tau, final, amplitude = min(fits)
    curve = final + amplitude * np.exp(-(t - t[0]) / tau)
    excess = counts - curve
    # Contacts only add, so the lower half shows the noise alone.
    noise = max(float(-np.quantile(excess - np.median(excess), 0.16)), _step(counts) / 2)
    drift = float(curve[-1] - curve[0])
    drifts = abs(drift) > 2 * noise
    return PadBaseline(
        level=float(curve[-1] if drifts else np.median(counts)),
        drift=drift,
        noise=noise,
        warm_up=float(t[0] + tau * np.log(abs(amplitude) / noise)) if drifts else 0.0,
        excess=excess,
        t=t,
    )


def pad_states(logs: Sequence[TouchLog]) -> list[State]:
    """Classify each pad. One with a constant value is stuck if that is high, or may be dead.

    Many pads read exactly 0 when unpressed, so a pad is dead only if it was pressed or the others
    are noisy.
    """
    counts = np.vstack([each.counts for each in logs])
    level, step = np.median(counts, axis=0), _step(counts)
    # A stray reading lasts one row, and the briefest real contact longer.
    steadied = median_filter(counts, (3, 1), mode="mirror")
    flat = np.abs(steadied - level).max(axis=0) <= 2 * step
    frozen = flat & ((counts == level).mean(axis=0) >= _FROZEN)
    noisy = (np.diff(counts, axis=0) != 0).mean(axis=0) > 0.3
    presses = sum(each.near.pressed.sum(axis=0) for each in logs if each.near)
    low = np.quantile(counts[:, ~flat], 0.1, axis=0) if (~flat).any() else level.min(keepdims=True)
    # A quiet pad may rest well above the others. One that also flickers must be far above them.
    height = np.where(frozen, 4 * step, np.maximum(low.max(), _FAR_ABOVE * step))
    high = flat & (level > low.max() + 2 * np.ptp(low) + height)
    dead = frozen & ((presses >= _MIN_ROWS) | (noisy.mean() > 0.5))
    return ["stuck" if a else "dead" if b else "ok" for a, b in zip(high, dead, strict=True)]


@dataclass(frozen=True, kw_only=True)
class Pad:
    """The calibration of one pad, in its own counts."""

    name: str
    state: State
    rest: float
    noise: float
    drift: float
    """The change of the baseline during the warm-up."""
    on: float
    off: float


@dataclass(frozen=True, kw_only=True)
class TouchEstimate:
    """The calibration of every pad."""

    pads: tuple[Pad, ...]
    warm_up: float
    """The time that was dropped from the start of each log, in [s]."""
    notes: tuple[str, ...]


def estimate_touch(logs: Sequence[Log], robot: Robot | None) -> TouchEstimate:
    """Calibrate the pads. Logs with objects in the hand only help to tell which are dead."""
    read = _read_all(logs, robot and robot.on_stand())
    empty, states = [each for each in read if each.empty], pad_states(read)
    names = robot.config.touch if robot else [f"touch{at}" for at in range(len(states))]
    rests = [[_baseline(each, at) for each in empty] for at in range(len(names))]
    live = [own for own, state in zip(rests, states, strict=True) if state == "ok"]
    needed = max((rest.warm_up for own in live for rest in own if rest), default=0.0)
    dropped = min(needed, _MAX_WARM_UP * min(float(each.t[-1]) for each in empty))
    pads, least = [], _step(np.vstack([each.counts for each in read]))
    for name, state, own in zip(names, states, rests, strict=True):
        if not (found := [rest for rest in own if rest]):
            raise TrueupError(
                f"By the model, {name} is always near another part in these logs, so its rest is "
                "unknown. Add a log in which the hand opens: `trueup record --motion chirp`."
            )
        pads.append(_pad(name, state, found, dropped, least))
    return TouchEstimate(
        pads=tuple(pads), warm_up=dropped, notes=tuple(_notes(pads, needed, dropped, empty))
    )


def clear_rows(each: TouchLog) -> Bools:
    """Mark where nothing can touch a pad, (rows, parts). Without a model, use `empty`."""
    return each.near.clear if each.near else np.full(each.counts.shape, each.empty)


def _read_all(logs: Sequence[Log], robot: Robot | None) -> list[TouchLog]:
    if robot and not robot.config.touch:
        raise TrueupError(f"{robot.name}'s robot.toml lists no parts under `touch`.")
    read: list[TouchLog] = []
    for log in logs:
        if (each := read_touch(log, robot)) is None:
            raise TrueupError(f"{log.label}: has no touch0, ..., only {listing(log.channels)}.")
        if each.t[-1] < _MIN_SECONDS or len(each.t) < _MIN_ROWS:
            raise TrueupError(
                f"{log.label}: is too short. It needs {_MIN_SECONDS:g} s and {_MIN_ROWS} rows."
            )
        if read and each.counts.shape[1] != read[0].counts.shape[1]:
            raise TrueupError(f"{log.label}: has other touch columns than {logs[0].label}.")
        read.append(each)
    if not any(each.empty for each in read):
        raise TrueupError(
            "In every log the hand holds objects. Record one with it empty: "
            "`trueup record --motion policy --seconds 60`."
        )
    return read


def _baseline(each: TouchLog, part: int) -> PadBaseline | None:
    rows = clear_rows(each)[:, part]
    return fit_baseline(each.t[rows], each.counts[rows, part])


def _pad(
    name: str, state: State, rests: Sequence[PadBaseline], dropped: float, least: float
) -> Pad:
    warm = [replace(rest, excess=rest.excess[rest.t >= min(dropped, rest.t[-1])]) for rest in rests]
    level, noise = max(rest.level for rest in warm), max(rest.noise for rest in warm)
    top = np.quantile(np.concatenate([rest.excess for rest in warm]), _QUANTILE)
    height = max(float(top), 0.0) + max(_MARGIN * noise, least)
    drift = max((rest.drift for rest in rests), key=abs)
    return Pad(
        name=name,
        state=state,
        rest=level,
        noise=noise,
        drift=drift,
        on=level + height,
        off=level + height / 2,
    )


def _notes(pads: Sequence[Pad], needed: float, dropped: float, empty: list[TouchLog]) -> list[str]:
    notes = []
    if needed > dropped:
        notes.append(
            f"The pads still drift when the log ends. Record for {2 * needed:.0f} s or more."
        )
    elif dropped:
        notes.append(f"The thresholds are for warm pads: wait {dropped:.0f} s after power-on.")
    if any(each.near is None for each in empty):
        notes.append(
            "Without a robot and its angles, fingers that touch each other count as noise, and "
            "raise the thresholds."
        )
    if dead := [pad.name for pad in pads if pad.state == "dead"]:
        notes.append(
            f"Press {listing(dead)}. If a reading moves, calibrate again with that log too."
        )
    return notes


def _step(counts: Floats) -> float:
    """Return the resolution: one count for whole numbers, and otherwise almost zero."""
    whole = counts.any() and np.array_equal(counts, counts.round())
    return 1.0 if whole else 1e-5 * max(float(np.abs(counts).max()), 10.0)
