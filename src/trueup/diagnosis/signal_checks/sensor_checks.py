"""Checks of single channels for spikes, quantisation, saturation, sag, heat and limit cycles."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.advice import advise_filter
from trueup.diagnosis.check_output import CheckOutput, combined
from trueup.diagnosis.plots import excerpt, overview
from trueup.diagnosis.signal_checks.resolution import is_notable, least_fraction, resolved
from trueup.diagnosis.signal_checks.symptoms import JITTER_HERTZ
from trueup.errors import listing
from trueup.identification.problem.usable_segments import MIN_TEMPERATURE_RISE
from trueup.signals.rates import smooth
from trueup.signals.sampling import interpolate, runs, stale_rows
from trueup.sim.fault_injection import FaultInjection, changed_reading

_SPIKE_NOISES, _MIN_SPIKE = 10.0, 0.5
_HARMFUL_SPIKE, _HARMFUL_SPIKES = 10.0, 0.01
"""The size of a spike [rad/s], and the fraction of the rows that have one."""
_NOTABLE_STEP, _HARMFUL_STEP = 0.15, 0.5
"""Fractions of the speeds' standard deviation."""
_NOTABLE_PLATEAU, _HARMFUL_PLATEAU = 0.02, 0.1
_AT_PEAK, _NEAR_PEAK = 0.98, 0.78
"""Fractions of a joint's greatest effort."""
_RAMP_DELAYS = np.linspace(0, 0.1, 11)  # s
_NOTABLE_SAG, _MIN_WORK_RAD = 0.06, 0.1
_WARM_CELSIUS, _HOT_CELSIUS = 60.0, 80.0
_CYCLE_SECONDS, _MIN_CYCLE_RAD = 0.6, 0.004
_HARMFUL_CYCLE_RAD = 3 * _MIN_CYCLE_RAD


def check_sensors(trajectory: Trajectory) -> CheckOutput:
    """Run each of these checks for which the log has the channels."""
    q, dq, sent, outputs = trajectory.q, trajectory.dq, trajectory.sent, []
    if q is not None and dq is not None and len(trajectory.t) > 10:
        outputs += [_check_spikes(trajectory, q, dq), _check_quantisation(trajectory, dq)]
    outputs.append(_check_plateaus(trajectory))
    if trajectory.voltage is not None:
        outputs.append(_check_supply(trajectory, trajectory.voltage[:, 0]))
    if q is not None and sent is not None and trajectory.t[-1] > 2 * _CYCLE_SECONDS:
        outputs.append(_check_limit_cycle(trajectory, q, sent))
    if trajectory.temperature is not None:
        outputs.append(_check_heat(trajectory, trajectory.temperature))
    return combined(*outputs)


def _check_spikes(trajectory: Trajectory, q: Floats, dq: Floats) -> CheckOutput:
    """Report speeds that agree with neither the angles nor the speeds around them."""
    differences = np.diff(q, axis=0) / np.diff(trajectory.t)[:, None]
    around = np.stack([differences[:-1], differences[1:], dq[:-2], dq[2:]])
    excess = np.maximum(dq[1:-1] - around.max(axis=0), around.min(axis=0) - dq[1:-1])
    noise = 1.5 * np.median(np.abs(dq[1:-1] - around[:2].mean(axis=0)), axis=0)
    # An impact may reverse a joint between two rows, but then shows in the rows beside it.
    threshold = np.maximum(_SPIKE_NOISES * noise, _MIN_SPIKE) + 2 * np.ptp(around, axis=0)
    spikes, visible = excess > threshold, float(np.mean(excess + _HARMFUL_SPIKE > threshold))
    least = least_fraction(len(spikes), notable=0, visible=visible)
    output = resolved("sensor.spikes", least, _HARMFUL_SPIKES, "a longer or a calmer log")
    if not is_notable(spikes.sum(), len(spikes), notable=0):
        return output
    fraction, size = float(spikes.any(axis=1).mean()), float(np.median(excess[spikes]))
    row, joint = np.unravel_index((excess * spikes).argmax(), spikes.shape)
    lines = {
        f"speed of {trajectory.joints[joint]}": dq[1:, joint],
        "from the angles": differences[:, joint],
    }
    output.report(
        "sensor.spikes",
        f"In {fraction:.1%} of rows a joint's speed jumps by about {size:.2g} rad/s for one row, "
        "while its angle does not move to match.",
        excerpt(trajectory.t[1:], lines, "rad/s", trajectory.t[int(row)], 200 * trajectory.period),
        advice=advise_filter(
            "At the cost of one tick of delay, drop the spikes", kind="median", on="dq"
        ),
        fault=fraction > _HARMFUL_SPIKES,
        joints=trajectory.names(spikes.max(axis=0)),
        value=fraction,
        injection=FaultInjection(
            values={"encoder.spike_chance": spikes.mean(), "encoder.spike": size}
        ),
    )
    return output


def _check_quantisation(trajectory: Trajectory, dq: Floats) -> CheckOutput:
    # Spikes fall between the steps, and swell the usual size.
    steady = median_filter(dq, (3, 1), mode="nearest")
    spread = float(steady.std())
    gaps = [np.diff(np.unique(column)) for column in steady.T]
    steps = np.array([np.quantile(gap, 0.25) if len(gap) else 0.0 for gap in gaps])
    levels = np.array([len(gap) for gap in gaps])
    # Steps are told from the gaps of a sparse sample only if each level is met several times.
    most_levels, harmful = len(dq) / 4, max(_HARMFUL_STEP * spread, _MIN_SPIKE / 2)
    coarse = (steps > _NOTABLE_STEP * spread) & (levels < most_levels) & (levels > 1)
    least = (
        max(_NOTABLE_STEP * spread, np.ptp(steady) / most_levels) if levels.max() > 1 else np.inf
    )
    output = resolved("sensor.quantisation", least, harmful, "a longer log, with motion")
    if not coarse.any():
        return output
    step, joint = float(np.median(steps[coarse])), int(np.argmax(coarse * dq.std(axis=0)))
    around = trajectory.t[np.abs(dq[:, joint]).argmax()]
    output.report(
        "sensor.quantisation",
        f"Joint speeds come in steps of {step:.3g} rad/s, {step / spread:.0%} of their usual size.",
        excerpt(
            trajectory.t,
            {trajectory.joints[joint]: dq[:, joint]},
            "rad/s",
            around,
            100 * trajectory.period,
        ),
        advice=advise_filter("Or estimate the speeds", kind="kalman", speed_noise=step / 2),
        fault=step > harmful,
        joints=trajectory.names(coarse),
        value=step,
        injection=changed_reading("dq", lambda x: step * np.round(x / step)),
    )
    return output


def _follows_a_ramp(trajectory: Trajectory, joint: int, rows: Bools) -> bool:
    """Return whether the torque is steady because of a slew limit, which keeps the error so."""
    if (
        trajectory.sent is None
        or trajectory.q is None
        or trajectory.sent.shape != trajectory.q.shape
    ):
        return False
    # A row's torque answers an earlier target, which differs most where a ramp ends.
    times = trajectory.t[rows] - _RAMP_DELAYS[:, None]
    sent = trajectory.sent[:, joint]
    error = np.abs(np.interp(times, trajectory.t, sent) - trajectory.q[rows, joint])
    moving = np.mean(np.interp(times, trajectory.t, np.gradient(sent)) != 0, axis=1) > 0.9
    low, middle, high = np.quantile(error, [0.1, 0.5, 0.9], axis=1)
    return bool(np.any(moving & (high - low < 0.1 * middle)))


def _plateaus(effort: Floats) -> tuple[Floats, Floats, Bools]:
    """Find saturation, which puts many rows at the peak, where a free signal has few.

    Returns:
        Each joint's peak and its fraction of the rows there, of shape (joints,), and whether that
        is a plateau.
    """
    peaks = np.quantile(np.abs(effort), 0.995, axis=0)
    nearness = np.abs(effort) / np.maximum(peaks, 1e-12)
    at_peak, near = nearness > _AT_PEAK, nearness > _NEAR_PEAK
    fractions, below = at_peak.mean(axis=0), (near & ~at_peak).mean(axis=0)
    # A sine spends a third as long at its peak as just below it; a clipped one, far longer.
    flat = (fractions > _NOTABLE_PLATEAU) & (fractions > 0.8 * below)
    # A steady load that is taken up slowly also ends on a plateau, but reaches it only once.
    visits = [np.sum(np.diff(1 * a[a | ~b]) > 0) for a, b in zip(at_peak.T, near.T, strict=True)]
    return peaks, fractions, flat & ((np.array(visits) > 1) | (fractions > 5 * below))


def _least_plateau(effort: Floats, light: float) -> float:
    """Return the least fraction of rows at a limit that shows in every joint, by clipping them.

    It is infinite if clipping would leave a joint with no more than a `light` load.
    """
    fractions = np.arange(_NOTABLE_PLATEAU, 2 * _HARMFUL_PLATEAU, _NOTABLE_PLATEAU)
    limits = np.quantile(np.abs(effort), 1 - fractions, axis=0)
    if not effort.size or limits.min() <= light:
        return np.inf
    for fraction, limit in zip(fractions, limits, strict=True):
        if _plateaus(effort.clip(-limit, limit))[2].all():
            return float(fraction)
    return np.inf


def _check_plateaus(trajectory: Trajectory) -> CheckOutput:
    effort, unit = (
        (trajectory.torque, "N m") if trajectory.torque is not None else (trajectory.current, "A")
    )
    commanded = trajectory.robot is not None and trajectory.robot.law == "torque" and unit == "N m"
    if effort is None or commanded or len(effort) < 50:
        return CheckOutput()
    peaks, fractions, flat = _plateaus(effort)
    # The effort of a lightly loaded joint is mostly friction, which makes plateaus of its own.
    working, light = effort.std(axis=0) > 0.2 * peaks, 0.3 * peaks.max()
    flat, at_peak = flat & working & (peaks > light), np.abs(effort) > _AT_PEAK * peaks
    for joint in np.flatnonzero(flat).tolist():
        flat[joint] = not _follows_a_ramp(trajectory, joint, at_peak[:, joint])
    if not flat.any():
        least = _least_plateau(effort[:, working], light)
        needs = "tau0, ... with each joint under a large and varying load"
        return resolved("servo.saturation", least, _HARMFUL_PLATEAU, needs)
    output = CheckOutput()
    joint = int(np.argmax(flat * fractions))
    output.report(
        "servo.saturation",
        f"{trajectory.joints[joint]} is at a limit of {peaks[joint]:.3g} {unit} for"
        f" {fractions[joint]:.0%} of the time.",
        excerpt(
            trajectory.t,
            {trajectory.joints[joint]: effort[:, joint]},
            unit,
            trajectory.t[np.abs(effort[:, joint]).argmax()],
        ),
        fault=fractions[joint] > _HARMFUL_PLATEAU,
        joints=trajectory.names(flat),
        value=fractions[joint],
    )
    return output


def _check_supply(trajectory: Trajectory, volts: Floats) -> CheckOutput:
    output = CheckOutput(needs={"supply.sag": "vbat, while the joints move"})
    top, low = np.quantile(median_filter(volts, 3, mode="nearest"), [0.98, 0.01])
    # Only a load draws a supply down.
    if top > 0 and trajectory.q is not None and np.ptp(trajectory.q, axis=0).max() > _MIN_WORK_RAD:
        output.mark_checked("supply.sag", size=_NOTABLE_SAG * top)
    if top <= 0 or 1 - low / top < _NOTABLE_SAG:
        return output
    cause, robot = "", trajectory.robot
    if trajectory.current is not None and np.ptp(load := np.abs(trajectory.current).sum(axis=1)):
        cause = f", by {-np.polyfit(load, volts, 1)[0]:.2g} V for each ampere"
    dc = robot is not None and robot.law == "dc_motor"
    output.report(
        "supply.sag",
        f"The supply falls from {top:.3g} V to {low:.3g} V{cause}.",
        overview(trajectory.t, {"vbat": volts}, "V"),
        fault=1 - low / top > 2 * _NOTABLE_SAG,
        value=top - low,
        injection=FaultInjection(values={"supply.voltage": max(low, 0.1)}) if dc else None,
    )
    return output


def _check_heat(trajectory: Trajectory, heat: Floats) -> CheckOutput:
    """Report hot servos. Those that stay cool and hardly warm up cannot have faded."""
    output, peaks = CheckOutput(), median_filter(heat, (3, 1), mode="nearest").max(axis=0)
    if peaks.max() < _WARM_CELSIUS:
        # A driver without a thermometer logs zeros.
        if peaks.all() and (peaks - heat[0]).max() < MIN_TEMPERATURE_RISE:
            output.mark_checked("servo.thermal")
        return output
    joint = int(peaks.argmax())
    output.report(
        "servo.thermal",
        f"{trajectory.joints[joint]} reaches {peaks[joint]:.0f} °C, from {heat[0, joint]:.0f} °C at"
        " the start.",
        overview(trajectory.t, {trajectory.joints[joint]: heat[:, joint]}, "°C"),
        fault=peaks[joint] > _HOT_CELSIUS,
        joints=trajectory.names(peaks >= _WARM_CELSIUS),
    )
    return output


def _check_limit_cycle(trajectory: Trajectory, q: Floats, sent: Floats) -> CheckOutput:
    """Report a joint that keeps oscillating while its command pauses or turns round."""
    rows, trend = trajectory.rows_in(_CYCLE_SECONDS), trajectory.rows_in(0.2) | 1

    def ripple(values: Floats) -> Floats:
        fast = values - smooth(values, trend)
        return fast - smooth(fast, trend)

    def size(values: Floats) -> Floats:
        return np.sqrt(smooth(np.square(values), rows).clip(min=0))

    fresh = ~stale_rows(q)
    swings = smooth(
        ripple(interpolate(trajectory.t[fresh], q[fresh], trajectory.t)), trajectory.rows_in(0.01)
    )
    # A swing that any command of the robot explains, through the frame or the ground, is no cycle.
    excitation = maximum_filter1d(size(ripple(sent)).max(axis=1, keepdims=True), 2 * rows, axis=0)
    calm = excitation < _HARMFUL_CYCLE_RAD
    if trajectory.enabled is not None:
        calm = calm & (minimum_filter1d(trajectory.enabled, 2 * rows, axis=0) > 0.5)
    threshold, output = np.maximum(_MIN_CYCLE_RAD, 4 * excitation), CheckOutput()
    cycling = calm & (size(swings) > threshold)
    sensitive = (calm & (threshold < _HARMFUL_CYCLE_RAD)).all(axis=1)
    # A swing counts only with four rows to a cycle, and it is faster than a gait.
    if trajectory.period < 0.25 / JITTER_HERTZ and any(b - a > rows for a, b in runs(sensitive)):
        output.mark_checked("servo.limit_cycle")
    found = []
    for joint in np.flatnonzero(cycling.any(axis=0)):
        for start, stop in runs(cycling[:, joint]):
            part = swings[start:stop, joint]
            crossings = np.count_nonzero(np.diff(np.sign(part[np.abs(part) > part.std() / 2])))
            steady = np.vdot(part[1:], part[:-1]) > 0 and np.median(np.abs(part)) > part.std() / 2
            if stop - start > rows and crossings >= 6 and steady:
                found.append((stop - start, start, joint, crossings, part.std() * np.sqrt(2)))
    if not found:
        return output
    length, start, joint, crossings, amplitude = max(found)
    hertz = crossings / (2 * length * trajectory.period)
    names = trajectory.names(sorted({int(each[2]) for each in found}))
    lines = {trajectory.joints[joint]: q[:, joint], "its command": sent[:, joint]}
    output.report(
        "servo.limit_cycle",
        f"{listing(names, 4)} oscillates by {1000 * amplitude:.0f} mrad at {hertz:.2g} Hz where its"
        " command pauses or turns round.",
        excerpt(trajectory.t, lines, "rad", trajectory.t[start + length // 2], 3),
        joints=names,
        value=hertz,
        since=trajectory.t[min(each[1] for each in found)],
    )
    return output
