"""The clock, the loop's rhythm, and readings that come late or twice."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.consistency.speeds import loop_times, rate_pairs
from trueup.dataset.trajectory import VECTORS, Trajectory, with_distinct_times
from trueup.diagnosis.check_output import CheckOutput, excerpt, overview
from trueup.errors import TrueupError
from trueup.logs.phases import is_our_own
from trueup.signals.rates import RatePair
from trueup.signals.sampling import runs, stale_rows
from trueup.sim.fault_injection import FaultInjection

_STREAMS = {
    "q": "every angle",
    "quaternion": "the IMU's attitude",
    "gyro_body": "the gyro's reading",
}
_SLOWEST_PERIOD = 0.5
_TIME_UNITS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_RATE_SLACK = 0.1
_OVERRUN, _PAUSE = 1.5, 25
"""In usual periods."""
_LEAST_OVERRUN = 0.005
"""s. A fast loop may miss a tick or two, and no servo will feel it."""
_NOTABLE_SHARE, _HARMFUL_OVERRUNS, _HARMFUL_STALE = 0.005, 0.04, 0.1
_NOTABLE_LAG, _HARMFUL_LAG = 0.012, 0.025
_LEAST_ROWS = 20
_USE_A_CLOCK = "Log a monotonic clock in seconds, such as time.monotonic(), at each tick."


def repair_clock(case: CheckOutput, recording: Trajectory, rate: float | None) -> Trajectory:
    """The recording on a clock in seconds that always advances."""
    t, steps = recording.t, np.diff(recording.t)
    plot = overview(np.arange(len(steps), dtype=float), {"step of t": steps}, "")
    plot = type(plot)(plot.x, plot.lines, "", "row")
    stuck, counts = np.mean(steps == 0) > 0.3, bool(np.all(steps == 1))
    if (stuck and not t[-1]) or counts or recording.log.metadata.get("clock") == "none":
        stated = recording.robot.config.log.rate if recording.robot else None
        if (rate := stated or rate) is None:
            raise TrueupError(
                f"{recording.log.label}: its t does not tell the time. {_USE_A_CLOCK} Or give a "
                "robot whose [policy] has the `rate`."
            )
        whose = "the stated" if stated else "the policy's"
        evidence = f"The log has no times, so rows are taken to come at {whose} {rate:g} Hz."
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
    return with_distinct_times(recording)


def check_timing(case: CheckOutput, recording: Trajectory, rate: float | None) -> None:
    """The policy's rate, lags between streams, overruns and repeated readings."""
    pairs, ticks = rate_pairs(recording), loop_times(recording)
    synthetic = _check_synthetic(case, recording)
    if pairs:
        case.cover("timing.clock", "timing.skew")
    if rate and recording.action is not None and (not synthetic or pairs):
        _check_rate(case, ticks, rate)
    _check_lags(case, pairs)
    _check_overruns(case, ticks, synthetic)
    _check_stale(case, recording, ticks)


def _check_synthetic(case: CheckOutput, recording: Trajectory) -> bool:
    steps = np.diff(recording.t)
    case.cover("timing.synthetic")
    if len(steps) < _LEAST_ROWS or not recording.is_even:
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


def _check_rate(case: CheckOutput, ticks: Floats, rate: float) -> None:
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
            flaws=FaultInjection(values={"loop.overrun_chance": 1 - actual / rate})
            if actual < rate
            else None,
        )


def _check_lags(case: CheckOutput, pairs: dict[str, RatePair]) -> None:
    for name, pair in pairs.items():
        if abs(pair.lag) > max(_NOTABLE_LAG, 0.6 * pair.period):
            angles = "the attitude" if name == "the gyro" else "the angles"
            order = f"{name} behind {angles}" if pair.lag > 0 else f"{angles} behind {name}"
            case.report(
                "timing.skew",
                f"The log has {order} by {1000 * abs(pair.lag):.0f} ms.",
                "Look for a filter or a queue on the later one. Shorten it, or train with it.",
                excerpt(pair.t, pair.lines(), "rad/s", pair.peak_time, 1.5),
                fault=abs(pair.lag) > _HARMFUL_LAG,
                value=pair.lag,
            )


def _check_overruns(case: CheckOutput, ticks: Floats, synthetic: bool) -> None:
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
            flaws=FaultInjection(values={"loop.overrun_chance": lost}),
        )


def _check_stale(case: CheckOutput, recording: Trajectory, ticks: Floats) -> None:
    """Each stream has its own driver, so each may repeat itself while the others go on."""
    # A log that is written faster than a sensor is read repeats it, and the robot is no worse.
    ages = dict.fromkeys(_STREAMS, _NOTABLE_LAG)
    if is_our_own(recording.log):
        ages["q"] = 0.0
    elif recording.action is not None or recording.target is not None:
        ages["q"] = float(
            np.clip(np.median(np.diff(ticks)) / 2, 0.9 * _LEAST_OVERRUN, _NOTABLE_LAG)
        )
    found = {name: each for name in _STREAMS if (each := _stale(recording, name, ages[name]))}
    if "q" in found or (found and recording.q is None):
        case.cover("timing.stale")
    notable = [name for name, (rows, x) in found.items() if x >= _NOTABLE_SHARE and rows.sum() >= 5]
    # The angles lead, unless only another stream is at fault.
    for name in sorted(notable, key=lambda name: found[name][1] <= _HARMFUL_STALE)[:1]:
        stale, share = found[name]
        values = getattr(recording, name)
        jumps = np.abs(np.diff(values, axis=0)) * stale[:-1, None]
        row, column = np.unravel_index(jumps.argmax(), jumps.shape)
        longest = max(recording.t[stop - 1] - recording.t[start - 1] for start, stop in runs(stale))
        of_joints = name == "q"
        label = recording.joints[column] if of_joints else VECTORS[name][column]
        seconds = max(40 * recording.period, 4 * longest)
        case.report(
            "timing.stale",
            f"{share:.1%} of rows repeat {_STREAMS[name]} of the row before, in mid-motion, for up "
            f"to {1000 * longest:.0f} ms.",
            "Wait for a new reading before each tick, and count the reads that fail. "
            + (
                "If the bus cannot keep up, raise its baud rate or read all servos in one message."
                if of_joints
                else "Look in the IMU's driver for a read that blocks, or a buffer that fills."
            ),
            excerpt(recording.t, {label: values[:, column]}, "", float(recording.t[row]), seconds),
            fault=share > _HARMFUL_STALE,
            value=share,
            flaws=FaultInjection(values={"encoder.stale_chance": share}) if name == "q" else None,
        )


def _stale(recording: Trajectory, name: str, age: float) -> tuple[Bools, float] | None:
    """The rows that repeat a reading of over `age` s before, and their share of those in motion."""
    if (values := getattr(recording, name)) is None:
        return None
    stale, t = stale_rows(values), recording.t
    moving = np.diff(values, axis=0).any(axis=1).sum() + stale.sum()
    stale &= t - np.maximum.accumulate(np.where(stale, 0.0, t)) > age
    return (stale, float(stale.sum() / moving)) if moving >= _LEAST_ROWS else None
