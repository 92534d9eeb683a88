"""Checks of the clock, of the control loop's period, and of readings that lag or repeat."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.consistency.speeds import MIN_ROWS, least_clock_error, loop_times
from trueup.dataset.trajectory import VECTORS, Trajectory, with_distinct_times
from trueup.diagnosis.check_output import CheckOutput, combined
from trueup.diagnosis.plots import excerpt, overview
from trueup.diagnosis.signal_checks.resolution import is_notable, least_fraction, resolved
from trueup.errors import TrueupError
from trueup.faults import FAULTS
from trueup.logs.phases import is_our_own
from trueup.signals.rates import SMOOTHING_SECONDS, RatePair
from trueup.signals.sampling import runs, stale_rows
from trueup.signals.statistics import Z95
from trueup.sim.fault_injection import FaultInjection

_STREAMS = {
    "q": "every angle",
    "quaternion": "the IMU's attitude",
    "gyro_body": "the gyro's reading",
}
_SLOWEST_PERIOD = 0.5
_TIME_UNITS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_RATE_TOLERANCE = 0.1
OVERRUN_PERIODS, PAUSE_PERIODS = 1.5, 25
_MIN_OVERRUN = 0.005
"""Shorter overruns [s] do not count, since no servo responds to a fast loop's missed tick."""
HARMFUL_OVERRUNS, _HARMFUL_STALE = 0.04, 0.1
_NOTABLE_LAG, _HARMFUL_LAG = FAULTS["timing.latency"].least_size, 0.025
_USE_A_CLOCK = FAULTS["timing.clock"].fix


def repair_clock(trajectory: Trajectory, rate: float | None) -> tuple[CheckOutput, Trajectory]:
    """Check the times, and return them increasing and in seconds. `rate` is the policy's [Hz]."""
    t, steps = trajectory.t, np.diff(trajectory.t)
    output = CheckOutput(needs={"timing.synthetic": f"{MIN_ROWS} rows with times of their own"})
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
        return output, trajectory.retimed(lambda clock: np.arange(len(clock)) / rate)
    if trajectory.period > _SLOWEST_PERIOD:
        fitting = [
            (u, x) for u, x in _TIME_UNITS.items() if trajectory.period * x <= _SLOWEST_PERIOD
        ]
        if not fitting:
            raise TrueupError(f"{trajectory.log.label}: rows are too far apart. {_USE_A_CLOCK}")
        unit, factor = fitting[0]
        evidence = f"Rows are {trajectory.period:.4g} apart, so t is taken to be in {unit}."
        output.report("timing.clock", evidence, plot, fault=False, value=1 / factor)
        rest, trajectory = repair_clock(trajectory.retimed(lambda clock: clock * factor), rate)
        return combined(output, rest), trajectory
    if stuck:
        evidence = f"{np.mean(steps == 0):.0%} of rows repeat a time, so they are spread evenly."
        output.report(
            "timing.clock", evidence, plot, fix="Log the time with more digits.", fault=False
        )
        return output, trajectory.retimed(
            lambda clock: np.linspace(clock[0], clock[-1], len(clock))
        )
    return combined(output, _check_synthetic(trajectory)), with_distinct_times(trajectory)


def _check_synthetic(trajectory: Trajectory) -> CheckOutput:
    """Note times that are too even to have come from a clock."""
    output, steps = CheckOutput(), np.diff(trajectory.t)
    if len(steps) < MIN_ROWS:
        return output
    output.mark_checked("timing.synthetic")
    if trajectory.is_even:
        output.report(
            "timing.synthetic",
            f"Every row is exactly {1000 * trajectory.period:.4g} ms after the last. No real loop "
            "is that steady: t was counted or rounded, and hides any overrun.",
            overview(trajectory.t[1:], {"time between rows": 1000 * steps.round(6)}, "ms"),
            fault=False,
            value=trajectory.period,
        )
    return output


def check_timing(
    trajectory: Trajectory, pairs: dict[str, RatePair], rate: float | None
) -> CheckOutput:
    """Check the policy's rate [Hz], lags between streams, overruns and repeated readings.

    `pairs` are the trajectory's `rate_pairs`.
    """
    ticks, output = loop_times(trajectory), CheckOutput()
    is_measured = not trajectory.is_even
    clock_error = least_clock_error(trajectory, pairs, rate)
    if is_our_own(trajectory.log):
        output.mark_checked("timing.clock")
    elif clock_error <= 2 * _RATE_TOLERANCE:
        output.mark_checked("timing.clock", size=1 + clock_error)
    else:
        output.needs["timing.clock"] = "two of dq0, ..., the gyro and a0, ..., which agree"
    if rate and trajectory.action is not None and (is_measured or pairs):
        output.update(_check_rate(ticks, rate, is_trusted=is_measured or bool(output.checked)))
    return combined(
        output,
        _check_lags(trajectory, pairs),
        _check_overruns(ticks, is_measured),
        _check_stale(trajectory, ticks),
    )


def _check_rate(ticks: Floats, rate: float, is_trusted: bool) -> CheckOutput:
    output, actual = CheckOutput(), 1 / float(np.median(np.diff(ticks)))
    if is_trusted and len(ticks) >= MIN_ROWS:
        output.mark_checked("timing.rate", size=_RATE_TOLERANCE * rate + abs(actual - rate))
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
    return output


def _check_lags(trajectory: Trajectory, pairs: dict[str, RatePair]) -> CheckOutput:
    output, sizes = CheckOutput(), []
    for name, pair in pairs.items():
        # A speed that is the difference of two rows lags by half a row.
        threshold = max(_NOTABLE_LAG, 0.6 * pair.period, Z95 * _lag_error(pair))
        sizes.append(threshold + abs(pair.lag))
        if abs(pair.lag) > threshold:
            angles = "the attitude" if name == "the gyro" else "the angles"
            order = f"{name} behind {angles}" if pair.lag > 0 else f"{angles} behind {name}"
            output.report(
                "timing.skew",
                f"The log has {order} by {1000 * abs(pair.lag):.0f} ms.",
                excerpt(pair.t, pair.lines(), "rad/s", pair.peak_time, 1.5),
                fault=abs(pair.lag) > _HARMFUL_LAG,
                value=pair.lag,
            )
    # A rate that lags very far is no longer like its angles, so each must have found its pair.
    logged = {
        "the joint speeds": trajectory.dq is not None,
        "the gyro": trajectory.gyro_body is not None and trajectory.free,
    }
    if not sizes or any(logged[name] for name in logged.keys() - pairs.keys()):
        return output
    needs = "a log with faster motion, and at least 20 rows a second"
    return combined(output, resolved("timing.skew", max(sizes), _HARMFUL_LAG, needs))


def _lag_error(pair: RatePair) -> float:
    """Return the standard error [s] of a lag, from the regression of the rates' difference."""
    implied, logged = pair.implied, pair.ratio * pair.logged
    slopes = [np.gradient(x, pair.period, axis=0) for x in (implied, logged)]
    residuals = implied - logged - pair.lag * np.mean(slopes, axis=0)
    # The two slopes have independent noise, so their product holds only the motion.
    power = max(float(np.mean(slopes[0] * slopes[1])), np.finfo(float).eps)
    samples = len(implied) * min(pair.period / SMOOTHING_SECONDS, 1)
    return float(np.sqrt(residuals.var(axis=0).mean() / (power * samples)))


def _check_overruns(ticks: Floats, is_measured: bool) -> CheckOutput:
    steps = np.diff(ticks)
    usual = float(np.median(steps))
    paused = steps >= PAUSE_PERIODS * usual
    late = (steps > max(OVERRUN_PERIODS * usual, usual + _MIN_OVERRUN)) & ~paused
    output = CheckOutput()
    if is_measured:
        size = least_fraction(len(steps))
        output = resolved("timing.jitter", size, HARMFUL_OVERRUNS, "a longer log")
    if is_notable(late.sum(), len(steps)) or paused.any():
        fraction = float(late.mean())
        lost = float((steps[late] - usual).sum() / steps[~paused].sum())
        output.report(
            "timing.jitter",
            f"{fraction:.1%} of ticks overrun the usual {1000 * usual:.3g} ms by half or more; the "
            f"longest takes {1000 * steps.max():.0f} ms.",
            overview(ticks[1:], {"length of a tick": 1000 * steps}, "ms"),
            fix="Move printing, logging and file access out of the control loop, and give it a"
            " core and a real-time priority (chrt -f 80).",
            fault=fraction > HARMFUL_OVERRUNS,
            value=fraction,
            injection=FaultInjection(values={"loop.overrun_chance": lost}),
        )
    return output


def _check_stale(trajectory: Trajectory, ticks: Floats) -> CheckOutput:
    """Check each stream apart, since each has a driver that may repeat its last reading."""
    # A log that is written faster than a sensor is read repeats it, and the robot is no worse.
    ages = dict.fromkeys(_STREAMS, _NOTABLE_LAG)
    if is_our_own(trajectory.log):
        ages["q"] = 0.0
    elif trajectory.action is not None or trajectory.target is not None:
        ages["q"] = float(np.clip(np.median(np.diff(ticks)) / 2, 0.9 * _MIN_OVERRUN, _NOTABLE_LAG))
    streams = {name: x for name in _STREAMS if (x := trajectory.signals.get(name)) is not None}
    if not streams:
        return CheckOutput()
    first = next(iter(streams))
    size = _least_stale(trajectory, streams[first], ages[first])
    output = resolved("timing.stale", size, _HARMFUL_STALE, "a longer log, with faster motion")
    found = {}
    for name, values in streams.items():
        stale, moving = _stale(trajectory.t, values, ages[name])
        if moving >= MIN_ROWS and is_notable(stale.sum(), moving):
            found[name] = stale, float(stale.sum() / moving)
    # The angles lead, unless only another stream is at fault.
    for name in sorted(found, key=lambda name: found[name][1] <= _HARMFUL_STALE)[:1]:
        stale, fraction = found[name]
        values = streams[name]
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
    return output


def _stale(t: Floats, values: Floats, age: float) -> tuple[Bools, int]:
    """Return the rows that repeat a reading older than `age` [s], and how many are in motion."""
    stale = stale_rows(values)
    moving = np.diff(values, axis=0).any(axis=1).sum() + stale.sum()
    return stale & (t - np.maximum.accumulate(np.where(stale, 0.0, t)) > age), int(moving)


def _least_stale(trajectory: Trajectory, values: Floats, age: float) -> float:
    """Return the least fraction of stale rows that would show, by repeating some on purpose.

    Repeats hide where the signal moves by no more than its own steps.
    """
    held, rows = int(age / trajectory.period) + 1, np.arange(len(values))
    since_read = rows % (2 * (held + 1))
    sources = rows - since_read * (since_read <= held)
    recognised = _stale(trajectory.t, values[sources], age)[0][since_read == held]
    in_motion = np.count_nonzero(np.diff(values, axis=0, prepend=values[:1]), axis=1) > 0
    if in_motion.sum() < MIN_ROWS or not (tried := in_motion[since_read == held]).any():
        return np.inf
    return least_fraction(int(in_motion.sum()), visible=float(recognised[tried].mean()))
