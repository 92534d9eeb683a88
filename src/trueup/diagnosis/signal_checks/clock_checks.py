"""Checks of the clock, of the control loop's period, and of readings that lag or repeat."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.consistency.speeds import MIN_ROWS, loop_times, rate_pairs
from trueup.dataset.trajectory import VECTORS, Trajectory, with_distinct_times
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import excerpt, overview
from trueup.errors import TrueupError
from trueup.faults import FAULTS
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
_RATE_TOLERANCE = 0.1
_OVERRUN_PERIODS, _PAUSE_PERIODS = 1.5, 25
_MIN_OVERRUN = 0.005
"""Shorter overruns [s] do not count, since no servo responds to a fast loop's missed tick."""
_NOTABLE_FRACTION, _HARMFUL_OVERRUNS, _HARMFUL_STALE = 0.005, 0.04, 0.1
_NOTABLE_LAG, _HARMFUL_LAG = 0.012, 0.025
_USE_A_CLOCK = FAULTS["timing.clock"].fix


def repair_clock(output: CheckOutput, trajectory: Trajectory, rate: float | None) -> Trajectory:
    """Return the trajectory on an increasing clock in seconds. `rate` is the policy's [Hz]."""
    t, steps = trajectory.t, np.diff(trajectory.t)
    plot = overview(np.arange(len(steps), dtype=float), {"step of t": steps}, "", "row")
    stuck, counts = np.mean(steps == 0) > 0.3, bool(np.all(steps == 1))
    if (stuck and not t[-1]) or counts or trajectory.log.metadata.get("clock") == "none":
        stated = trajectory.robot.config.log.rate if trajectory.robot else None
        if (rate := stated or rate) is None:
            raise TrueupError(
                f"{trajectory.log.label}: its t does not tell the time. {_USE_A_CLOCK} Or give a "
                "robot whose [policy] has the `rate`."
            )
        whose = "the stated" if stated else "the policy's"
        evidence = f"The log has no times, so rows are taken to come at {whose} {rate:g} Hz."
        output.report("timing.clock", evidence, plot, fault=False)
        return trajectory.retimed(lambda clock: np.arange(len(clock)) / rate)
    if trajectory.period > _SLOWEST_PERIOD:
        fitting = [
            (u, x) for u, x in _TIME_UNITS.items() if trajectory.period * x <= _SLOWEST_PERIOD
        ]
        if not fitting:
            raise TrueupError(f"{trajectory.log.label}: rows are too far apart. {_USE_A_CLOCK}")
        unit, factor = fitting[0]
        evidence = f"Rows are {trajectory.period:.4g} apart, so t is taken to be in {unit}."
        output.report("timing.clock", evidence, plot, fault=False, value=1 / factor)
        return repair_clock(output, trajectory.retimed(lambda clock: clock * factor), rate)
    if stuck:
        evidence = f"{np.mean(steps == 0):.0%} of rows repeat a time, so they are spread evenly."
        output.report(
            "timing.clock", evidence, plot, fix="Log the time with more digits.", fault=False
        )
        return trajectory.retimed(lambda clock: np.linspace(clock[0], clock[-1], len(clock)))
    return with_distinct_times(trajectory)


def check_timing(output: CheckOutput, trajectory: Trajectory, rate: float | None) -> None:
    """Check the policy's rate [Hz], lags between streams, overruns and repeated readings."""
    pairs, ticks = rate_pairs(trajectory), loop_times(trajectory)
    synthetic = _check_synthetic(output, trajectory)
    if pairs:
        output.mark_checked("timing.clock", "timing.skew")
    if rate and trajectory.action is not None and (not synthetic or pairs):
        _check_rate(output, ticks, rate)
    _check_lags(output, pairs)
    _check_overruns(output, ticks, synthetic)
    _check_stale(output, trajectory, ticks)


def _check_synthetic(output: CheckOutput, trajectory: Trajectory) -> bool:
    """Return whether the times are too even to have come from a clock, and note it."""
    steps = np.diff(trajectory.t)
    output.mark_checked("timing.synthetic")
    if len(steps) < MIN_ROWS or not trajectory.is_even:
        return False
    if not output.has("timing.clock"):
        output.report(
            "timing.synthetic",
            f"Every row is exactly {1000 * trajectory.period:.4g} ms after the last. No real loop "
            "is that steady: t was counted or rounded, and hides any overrun.",
            overview(trajectory.t[1:], {"time between rows": 1000 * steps.round(6)}, "ms"),
            fault=False,
            value=trajectory.period,
        )
    return True


def _check_rate(output: CheckOutput, ticks: Floats, rate: float) -> None:
    output.mark_checked("timing.rate")
    actual = 1 / float(np.median(np.diff(ticks)))
    if abs(actual / rate - 1) > _RATE_TOLERANCE:
        output.report(
            "timing.rate",
            f"Actions come at {actual:.3g} Hz, but the policy was trained at {rate:g} Hz.",
            overview(
                ticks[1:], {"rate": 1 / np.diff(ticks), "trained": 0 * ticks[1:] + rate}, "Hz"
            ),
            fix=f"Run the policy every {1000 / rate:.3g} ms, and log each of its ticks.",
            value=actual,
            injection=FaultInjection(values={"loop.overrun_chance": 1 - actual / rate})
            if actual < rate
            else None,
        )


def _check_lags(output: CheckOutput, pairs: dict[str, RatePair]) -> None:
    for name, pair in pairs.items():
        if abs(pair.lag) > max(_NOTABLE_LAG, 0.6 * pair.period):
            angles = "the attitude" if name == "the gyro" else "the angles"
            order = f"{name} behind {angles}" if pair.lag > 0 else f"{angles} behind {name}"
            output.report(
                "timing.skew",
                f"The log has {order} by {1000 * abs(pair.lag):.0f} ms.",
                excerpt(pair.t, pair.lines(), "rad/s", pair.peak_time, 1.5),
                fault=abs(pair.lag) > _HARMFUL_LAG,
                value=pair.lag,
            )


def _check_overruns(output: CheckOutput, ticks: Floats, synthetic: bool) -> None:
    steps = np.diff(ticks)
    usual = float(np.median(steps))
    late = (steps > max(_OVERRUN_PERIODS * usual, usual + _MIN_OVERRUN)) & (
        steps < _PAUSE_PERIODS * usual
    )
    paused = steps >= _PAUSE_PERIODS * usual
    if not synthetic and len(steps) >= MIN_ROWS:
        output.mark_checked("timing.jitter")
    if late.sum() < 3 and not paused.any():
        return
    fraction = float(late.mean())
    if fraction > _NOTABLE_FRACTION or paused.any():
        lost = float((steps[late] - usual).sum() / steps[~paused].sum())
        output.report(
            "timing.jitter",
            f"{fraction:.1%} of ticks overrun the usual {1000 * usual:.3g} ms by half or more; the "
            f"longest takes {1000 * steps.max():.0f} ms.",
            overview(ticks[1:], {"length of a tick": 1000 * steps}, "ms"),
            fix="Move printing, logging and file access out of the control loop, and give it a"
            " core and a real-time priority (chrt -f 80).",
            fault=fraction > _HARMFUL_OVERRUNS,
            value=fraction,
            injection=FaultInjection(values={"loop.overrun_chance": lost}),
        )


def _check_stale(output: CheckOutput, trajectory: Trajectory, ticks: Floats) -> None:
    """Check each stream apart, since each has a driver that may repeat its last reading."""
    # A log that is written faster than a sensor is read repeats it, and the robot is no worse.
    ages = dict.fromkeys(_STREAMS, _NOTABLE_LAG)
    if is_our_own(trajectory.log):
        ages["q"] = 0.0
    elif trajectory.action is not None or trajectory.target is not None:
        ages["q"] = float(np.clip(np.median(np.diff(ticks)) / 2, 0.9 * _MIN_OVERRUN, _NOTABLE_LAG))
    found = {name: each for name in _STREAMS if (each := _stale(trajectory, name, ages[name]))}
    if "q" in found or (found and trajectory.q is None):
        output.mark_checked("timing.stale")
    notable = [
        name for name, (rows, x) in found.items() if x >= _NOTABLE_FRACTION and rows.sum() >= 5
    ]
    # The angles lead, unless only another stream is at fault.
    for name in sorted(notable, key=lambda name: found[name][1] <= _HARMFUL_STALE)[:1]:
        stale, fraction = found[name]
        values = getattr(trajectory, name)
        jumps = np.abs(np.diff(values, axis=0)) * stale[:-1, None]
        row, column = np.unravel_index(jumps.argmax(), jumps.shape)
        longest = max(
            trajectory.t[stop - 1] - trajectory.t[start - 1] for start, stop in runs(stale)
        )
        of_joints = name == "q"
        label = trajectory.joints[column] if of_joints else VECTORS[name][column]
        seconds = max(40 * trajectory.period, 4 * longest)
        output.report(
            "timing.stale",
            f"{fraction:.1%} of rows repeat {_STREAMS[name]} of the row before, in mid-motion, for"
            f" up to {1000 * longest:.0f} ms.",
            excerpt(
                trajectory.t, {label: values[:, column]}, "", float(trajectory.t[row]), seconds
            ),
            extra_fix="If the bus cannot keep up, raise its baud rate or read all servos in one"
            " message."
            if of_joints
            else "Look in the IMU's driver for a read that blocks, or a buffer that fills.",
            fault=fraction > _HARMFUL_STALE,
            value=fraction,
            injection=FaultInjection(values={"encoder.stale_chance": fraction})
            if name == "q"
            else None,
        )


def _stale(trajectory: Trajectory, name: str, age: float) -> tuple[Bools, float] | None:
    """Return the rows that repeat a reading older than `age` [s], and their fraction in motion."""
    if (values := getattr(trajectory, name)) is None:
        return None
    stale, t = stale_rows(values), trajectory.t
    moving = np.diff(values, axis=0).any(axis=1).sum() + stale.sum()
    stale &= t - np.maximum.accumulate(np.where(stale, 0.0, t)) > age
    return (stale, float(stale.sum() / moving)) if moving >= MIN_ROWS else None
