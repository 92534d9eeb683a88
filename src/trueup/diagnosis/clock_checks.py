"""The clock, the loop's rhythm, and readings that come late or twice."""

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.recording import Recording
from trueup.diagnosis.case import Case, excerpt, overview
from trueup.errors import TrueupError
from trueup.logs.phases import is_our_own
from trueup.signals.rates import RatePair, pair_rates
from trueup.signals.rotations import body_rates
from trueup.signals.sampling import stale_rows
from trueup.sim.flaws import Flaws

_SLOWEST_PERIOD = 0.5
_TIME_UNITS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_SKEW = 0.04
_RATE_SLACK = 0.1
_OVERRUN, _PAUSE = 1.5, 25
"""In usual periods."""
_LEAST_OVERRUN = 0.005
"""s. A fast loop may miss a tick or two, and no servo will feel it."""
_NOTABLE_SHARE, _HARMFUL_OVERRUNS, _HARMFUL_STALE = 0.005, 0.04, 0.1
_NOTABLE_LAG, _HARMFUL_LAG = 0.012, 0.025
_LEAST_ROWS = 20
_USE_A_CLOCK = "Log a monotonic clock in seconds, such as time.monotonic(), at each tick."


def repair_clock(case: Case, recording: Recording, rate: float | None) -> Recording:
    """The recording on a clock in seconds that always advances."""
    t, steps = recording.t, np.diff(recording.t)
    plot = overview(np.arange(len(steps), dtype=float), {"step of t": steps}, "")
    plot = type(plot)(plot.x, plot.lines, "", "row")
    stuck, counts = np.mean(steps == 0) > 0.3, bool(np.all(steps == 1))
    if (stuck and not t[-1]) or counts or recording.log.metadata.get("clock") == "none":
        if rate is None:
            raise TrueupError(
                f"{recording.log.label}: its t does not tell the time. {_USE_A_CLOCK} Or give a "
                "robot whose [policy] has the `rate`."
            )
        evidence = f"The log has no times, so rows are taken to come at the policy's {rate:g} Hz."
        case.report("timing.clock", evidence, _USE_A_CLOCK, plot, fault=False)
        return recording.retimed(lambda clock: np.arange(len(clock)) / rate)
    if recording.period > _SLOWEST_PERIOD:
        fitting = [
            (u, x) for u, x in _TIME_UNITS.items() if recording.period * x <= _SLOWEST_PERIOD
        ]
        if not fitting:
            raise TrueupError(f"{recording.log.label}: rows are too far apart. {_USE_A_CLOCK}")
        unit, factor = fitting[0]
        evidence = f"Rows are {recording.period:.4g} apart, so t is taken to be in {unit}."
        case.report("timing.clock", evidence, _USE_A_CLOCK, plot, fault=False, value=1 / factor)
        return repair_clock(case, recording.retimed(lambda clock: clock * factor), rate)
    if stuck:
        evidence = f"{np.mean(steps == 0):.0%} of rows repeat a time, so they are spread evenly."
        case.report("timing.clock", evidence, "Log the time with more digits.", plot, fault=False)
        return recording.retimed(lambda clock: np.linspace(clock[0], clock[-1], len(clock)))
    if np.any(steps == 0):
        nudge = 1e-3 * recording.period
        return recording.retimed(lambda x: x + nudge * (np.arange(len(x)) - np.searchsorted(x, x)))
    return recording


def check_clock(case: Case, recording: Recording, rate: float | None) -> Recording:
    """The recording with the clock's speed corrected, if two witnesses agree that it is off."""
    pairs = _rate_pairs(recording)
    ticks = _loop_times(recording)
    loop_period = float(np.median(np.diff(ticks)))
    synthetic = _check_synthetic(case, recording)
    speeds = {name: pair.ratio for name, pair in pairs.items()}
    if rate and recording.action is not None:
        speeds["the policy's rate"] = 1 / (rate * loop_period)
    if pairs:
        case.cover("timing.clock", "timing.skew")
    factor = 1.0 if is_our_own(recording.log) else _check_speed(case, pairs, speeds)
    if rate and recording.action is not None and (not synthetic or pairs):
        _check_rate(case, factor * ticks, rate)
    _check_lags(case, pairs)
    _check_overruns(case, factor * ticks, synthetic)
    _check_stale(case, recording)
    return recording if factor == 1 else recording.retimed(lambda clock: clock * factor)


def _rate_pairs(recording: Recording) -> dict[str, RatePair]:
    """Logged speeds beside those that the angles imply, where the two move alike."""
    t, pairs = recording.t, {}
    if len(t) < _LEAST_ROWS:
        return {}
    if recording.q is not None and recording.dq is not None:
        slopes = np.diff(recording.q, axis=0) / np.diff(t)[:, None]
        pairs["the joint speeds"] = pair_rates(t, slopes, recording.dq)
    if recording.quaternion is not None and recording.gyro_body is not None:
        pairs["the gyro"] = pair_rates(t, body_rates(t, recording.quaternion), recording.gyro_body)
    return {name: pair for name, pair in pairs.items() if pair.alike}


def _loop_times(recording: Recording) -> Floats:
    """When the policy ran, if its commands tell; or else when rows were written."""
    if is_our_own(recording.log):
        return recording.t  # A row is a tick, although a motion may hold its targets for many.
    if recording.action is not None:
        changed = np.diff(recording.action, axis=0).any(axis=1)
        if changed.sum() >= _LEAST_ROWS:
            return recording.t[1:][changed]
    elif recording.target is not None and recording.target_shares_clock:
        return recording.t[~stale_rows(recording.target)]
    return recording.t


def _check_synthetic(case: Case, recording: Recording) -> bool:
    steps = np.diff(recording.t)
    # Times that were stored in single precision are uneven by that alone.
    rounding = 2.5e-7 * abs(recording.t[-1] + recording.start) * (abs(recording.start) < 1e4)
    even = np.abs(steps - recording.period) <= max(1e-4 * recording.period, rounding)
    case.cover("timing.synthetic")
    if len(steps) < _LEAST_ROWS or not even.all():
        return False
    if not any(lead.finding.code == "timing.clock" for lead in case.leads):
        case.report(
            "timing.synthetic",
            f"Every row is exactly {1000 * recording.period:.4g} ms after the last. No real loop "
            "is that steady: t was counted or rounded, and hides any overrun.",
            _USE_A_CLOCK,
            overview(recording.t[1:], {"time between rows": 1000 * steps.round(6)}, "ms"),
            fault=False,
            value=recording.period,
        )
    return True


def _check_speed(case: Case, pairs: dict[str, RatePair], speeds: dict[str, float]) -> float:
    """True seconds in one logged second."""
    off = {name: x for name, x in speeds.items() if _SKEW < abs(np.log(x)) < np.log(6)}
    if len(off) < 2:
        return 1.0
    logs = np.log(list(off.values()))
    if np.ptp(logs) > max(_SKEW, np.abs(logs).min() / 3):
        return 1.0
    factor = float(np.exp(np.median(logs)))
    pair = pairs[next(iter(off))]
    case.report(
        "timing.clock",
        f"By {' and '.join(off)}, each logged second lasted {factor:.2f} s.",
        f"{_USE_A_CLOCK} Any speed or filter that uses this clock is off by that factor.",
        excerpt(pair.t, pair.lines(), "rad/s", pair.liveliest, 2),
        value=factor,
    )
    return factor


def _check_rate(case: Case, ticks: Floats, rate: float) -> None:
    case.cover("timing.rate")
    actual = 1 / float(np.median(np.diff(ticks)))
    if abs(actual / rate - 1) > _RATE_SLACK:
        case.report(
            "timing.rate",
            f"Actions come at {actual:.3g} Hz, but the policy was trained at {rate:g} Hz.",
            f"Run the policy every {1000 / rate:.3g} ms, and log each of its ticks.",
            overview(
                ticks[1:], {"rate": 1 / np.diff(ticks), "trained": 0 * ticks[1:] + rate}, "Hz"
            ),
            value=actual,
            flaws=Flaws(values={"loop.overrun_chance": 1 - actual / rate})
            if actual < rate
            else None,
        )


def _check_lags(case: Case, pairs: dict[str, RatePair]) -> None:
    for name, pair in pairs.items():
        if abs(pair.lag) > max(_NOTABLE_LAG, 0.6 * pair.period):
            angles = "the attitude" if name == "the gyro" else "the angles"
            order = f"{name} behind {angles}" if pair.lag > 0 else f"{angles} behind {name}"
            case.report(
                "timing.skew",
                f"The log has {order} by {1000 * abs(pair.lag):.0f} ms.",
                "Look for a filter or a queue on the later one. Shorten it, or train with it.",
                excerpt(pair.t, pair.lines(), "rad/s", pair.liveliest, 1.5),
                fault=abs(pair.lag) > _HARMFUL_LAG,
                value=pair.lag,
            )


def _check_overruns(case: Case, ticks: Floats, synthetic: bool) -> None:
    steps = np.diff(ticks)
    usual = float(np.median(steps))
    late = (steps > max(_OVERRUN * usual, usual + _LEAST_OVERRUN)) & (steps < _PAUSE * usual)
    paused = steps >= _PAUSE * usual
    if not synthetic and len(steps) >= _LEAST_ROWS:
        case.cover("timing.jitter")
    if late.sum() < 3 and not paused.any():
        return
    share = float(late.mean())
    if share > _NOTABLE_SHARE or paused.any():
        lost = float((steps[late] - usual).sum() / steps[~paused].sum())
        case.report(
            "timing.jitter",
            f"{share:.1%} of ticks overrun the usual {1000 * usual:.3g} ms by half or more; the "
            f"longest takes {1000 * steps.max():.0f} ms.",
            "Move printing, logging and file access out of the control loop, and give it a core "
            "and a real-time priority (chrt -f 80).",
            overview(ticks[1:], {"length of a tick": 1000 * steps}, "ms"),
            fault=share > _HARMFUL_OVERRUNS,
            value=share,
            flaws=Flaws(values={"loop.overrun_chance": lost}),
        )


def _check_stale(case: Case, recording: Recording) -> None:
    if recording.q is None or len(recording.t) < _LEAST_ROWS:
        return
    stale = stale_rows(recording.q)
    moving = np.diff(recording.q, axis=0).any(axis=1).sum() + stale.sum()
    if moving >= _LEAST_ROWS:
        case.cover("timing.stale")
    share = float(stale.sum() / max(moving, 1))
    if stale.sum() < 5 or share < _NOTABLE_SHARE:
        return
    jumps = np.abs(np.diff(recording.q, axis=0)) * stale[:-1, None]
    row, joint = np.unravel_index(jumps.argmax(), jumps.shape)
    lines = {recording.joints[joint]: recording.q[:, joint]}
    case.report(
        "timing.stale",
        f"{share:.1%} of rows repeat every angle of the row before, in mid-motion.",
        "Wait for a new reading before each tick, and count the reads that fail. If the bus "
        "cannot keep up, raise its baud rate or read all servos in one message.",
        excerpt(recording.t, lines, "rad", recording.t[row], 40 * recording.period),
        fault=share > _HARMFUL_STALE,
        value=share,
        flaws=Flaws(values={"encoder.stale_chance": share}),
    )
