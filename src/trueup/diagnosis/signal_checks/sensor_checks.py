"""Checks of single channels for spikes, quantisation, saturation, sag, heat and limit cycles."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.advice import advise_filter
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import excerpt, overview
from trueup.errors import listing
from trueup.identification.problem.usable_segments import MIN_TEMPERATURE_RISE
from trueup.signals.rates import smooth
from trueup.signals.sampling import interpolate, runs, stale_rows
from trueup.sim.fault_injection import FaultInjection, changed_reading

_SPIKE_NOISES, _MIN_SPIKE = 10.0, 0.5
_MIN_SPIKES, _HARMFUL_SPIKES = 4, 0.01
"""The first is a count of spikes, and the second a fraction of the rows."""
_NOTABLE_STEP, _HARMFUL_STEP = 0.15, 0.5
"""Fractions of the speeds' standard deviation."""
_NOTABLE_PLATEAU, _HARMFUL_PLATEAU = 0.02, 0.1
_NOTABLE_SAG, _HARMFUL_SAG = 0.06, 0.12
_WARM_CELSIUS, _HOT_CELSIUS = 60.0, 80.0
_CYCLE_SECONDS, _MIN_CYCLE_RAD = 0.6, 0.004


def check_sensors(output: CheckOutput, trajectory: Trajectory) -> None:
    """Run each of these checks for which the log has the channels."""
    if trajectory.q is not None and trajectory.dq is not None and len(trajectory.t) > 10:
        _check_spikes(output, trajectory, trajectory.q, trajectory.dq)
        _check_quantisation(output, trajectory, trajectory.dq)
    _check_plateaus(output, trajectory)
    if trajectory.voltage is not None:
        _check_supply(output, trajectory, trajectory.voltage[:, 0])
    if (
        trajectory.q is not None
        and trajectory.sent is not None
        and trajectory.t[-1] > 2 * _CYCLE_SECONDS
    ):
        _check_limit_cycle(output, trajectory, trajectory.q, trajectory.sent)


def _check_spikes(output: CheckOutput, trajectory: Trajectory, q: Floats, dq: Floats) -> None:
    """Report speeds that agree with neither the angles nor the speeds around them."""
    output.mark_checked("sensor.spikes")
    differences = np.diff(q, axis=0) / np.diff(trajectory.t)[:, None]
    around = np.stack([differences[:-1], differences[1:], dq[:-2], dq[2:]])
    excess = np.maximum(dq[1:-1] - around.max(axis=0), around.min(axis=0) - dq[1:-1])
    noise = 1.5 * np.median(np.abs(dq[1:-1] - around[:2].mean(axis=0)), axis=0)
    # An impact may reverse a joint between two rows, but then shows in the rows beside it.
    spikes = excess > np.maximum(_SPIKE_NOISES * noise, _MIN_SPIKE) + 2 * np.ptp(around, axis=0)
    if spikes.sum() < _MIN_SPIKES:
        return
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


def _check_quantisation(output: CheckOutput, trajectory: Trajectory, dq: Floats) -> None:
    output.mark_checked("sensor.quantisation")
    # Spikes fall between the steps, and swell the usual size.
    steady = median_filter(dq, (3, 1), mode="nearest")
    spread = float(steady.std())
    gaps = [np.diff(np.unique(column)) for column in steady.T]
    steps = np.array([np.quantile(gap, 0.25) if len(gap) else 0.0 for gap in gaps])
    levels = np.array([len(gap) for gap in gaps])
    coarse = (steps > _NOTABLE_STEP * spread) & (levels < len(dq) / 4) & (levels > 1)
    if not coarse.any():
        return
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
        fault=step > max(_HARMFUL_STEP * spread, _MIN_SPIKE / 2),
        joints=trajectory.names(coarse),
        value=step,
        injection=changed_reading("dq", lambda x: step * np.round(x / step)),
    )


def _follows_a_ramp(trajectory: Trajectory, joint: int, rows: Bools) -> bool:
    """Return whether the torque is steady because of a slew limit, which keeps the error so."""
    if (
        trajectory.sent is None
        or trajectory.q is None
        or trajectory.sent.shape != trajectory.q.shape
    ):
        return False
    sent = trajectory.sent[:, joint]
    error = np.abs(sent - trajectory.q[:, joint])[rows]
    moving = np.mean(np.gradient(sent)[rows] != 0) > 0.9
    return bool(moving and np.ptp(np.quantile(error, [0.1, 0.9])) < 0.1 * np.median(error))


def _check_plateaus(output: CheckOutput, trajectory: Trajectory) -> None:
    """Report saturation, which puts many rows at the peak, where a free signal has few."""
    effort, unit = (
        (trajectory.torque, "N m") if trajectory.torque is not None else (trajectory.current, "A")
    )
    commanded = trajectory.robot is not None and trajectory.robot.law == "torque" and unit == "N m"
    if effort is None or commanded or len(effort) < 50:
        return
    output.mark_checked("servo.saturation")
    peaks = np.quantile(np.abs(effort), 0.995, axis=0)
    nearness = np.abs(effort) / np.maximum(peaks, 1e-12)
    fractions = (nearness > 0.98).mean(axis=0)
    below = ((nearness > 0.78) & (nearness <= 0.98)).mean(axis=0)
    active = (effort.std(axis=0) > 0.2 * peaks) & (peaks > 0.3 * peaks.max())
    # A sine spends a third as long at its peak as just below it; a clipped one, far longer.
    flat = active & (fractions > _NOTABLE_PLATEAU) & (fractions > 0.8 * below)
    # A steady load that is taken up slowly also ends on a plateau, but reaches it only once.
    visits = [np.sum(np.diff(1 * (x[(x > 0.98) | (x < 0.78)] > 0.9)) > 0) for x in nearness.T]
    flat &= (np.array(visits) > 1) | (fractions > 5 * below)
    for joint in np.flatnonzero(flat).tolist():
        flat[joint] = not _follows_a_ramp(trajectory, joint, nearness[:, joint] > 0.98)
    if not flat.any():
        return
    joint = int(np.argmax(flat * fractions))
    output.report(
        "servo.saturation",
        f"{trajectory.joints[joint]} is at a limit of {peaks[joint]:.3g} {unit} for"
        f" {fractions[joint]:.0%} of the time.",
        excerpt(
            trajectory.t,
            {trajectory.joints[joint]: effort[:, joint]},
            unit,
            trajectory.t[nearness[:, joint].argmax()],
        ),
        fault=fractions[joint] > _HARMFUL_PLATEAU,
        joints=trajectory.names(flat),
        value=fractions[joint],
    )


def _check_supply(output: CheckOutput, trajectory: Trajectory, volts: Floats) -> None:
    output.mark_checked("supply.sag")
    steady = median_filter(volts, 3, mode="nearest")
    top, low = np.quantile(steady, [0.98, 0.01])
    if top <= 0 or 1 - low / top < _NOTABLE_SAG:
        return
    cause, robot = "", trajectory.robot
    if trajectory.current is not None and np.ptp(load := np.abs(trajectory.current).sum(axis=1)):
        cause = f", by {-np.polyfit(load, volts, 1)[0]:.2g} V for each ampere"
    dc = robot is not None and robot.law == "dc_motor"
    output.report(
        "supply.sag",
        f"The supply falls from {top:.3g} V to {low:.3g} V{cause}.",
        overview(trajectory.t, {"vbat": volts}, "V"),
        fault=1 - low / top > _HARMFUL_SAG,
        value=top - low,
        injection=FaultInjection(values={"supply.voltage": max(low, 0.1)}) if dc else None,
    )


def check_heat(output: CheckOutput, trajectory: Trajectory) -> None:
    """Report hot servos, unless the replay has already measured the torque that they lose."""
    heat = trajectory.temperature
    if heat is None or output.faults("servo.thermal"):
        return
    peaks = median_filter(heat, (3, 1), mode="nearest").max(axis=0)
    if peaks.max() < _WARM_CELSIUS:
        if (peaks - heat[0]).max() < MIN_TEMPERATURE_RISE:
            output.mark_checked("servo.thermal")
        return
    joint = int(peaks.argmax())
    output.report(
        "servo.thermal",
        f"{trajectory.joints[joint]} reaches {peaks[joint]:.0f} °C, from {heat[0, joint]:.0f} °C at"
        " the start.",
        overview(trajectory.t, {trajectory.joints[joint]: heat[:, joint]}, "°C"),
        fault=peaks[joint] > _HOT_CELSIUS,
        joints=trajectory.names(peaks >= _WARM_CELSIUS),
    )


def _check_limit_cycle(
    output: CheckOutput, trajectory: Trajectory, q: Floats, sent: Floats
) -> None:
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
    calm = excitation < 3 * _MIN_CYCLE_RAD
    if trajectory.enabled is not None:
        calm = calm & (minimum_filter1d(trajectory.enabled, 2 * rows, axis=0) > 0.5)
    if calm.any():
        output.mark_checked("servo.limit_cycle")
    cycling = calm & (size(swings) > np.maximum(_MIN_CYCLE_RAD, 4 * excitation))
    found = []
    for joint in np.flatnonzero(cycling.any(axis=0)):
        for start, stop in runs(cycling[:, joint]):
            part = swings[start:stop, joint]
            crossings = np.count_nonzero(np.diff(np.sign(part[np.abs(part) > part.std() / 2])))
            steady = np.vdot(part[1:], part[:-1]) > 0 and np.median(np.abs(part)) > part.std() / 2
            if stop - start > rows and crossings >= 6 and steady:
                found.append((stop - start, start, joint, crossings, part.std() * np.sqrt(2)))
    if not found:
        return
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
