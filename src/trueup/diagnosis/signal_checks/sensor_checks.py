"""What single channels give away: spikes, coarse steps, plateaus, sag, heat and hunting."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, excerpt, overview
from trueup.diagnosis.remedies import DERATE, filter_entry
from trueup.errors import listing
from trueup.identification.problem.usable_segments import MIN_TEMPERATURE_RISE
from trueup.signals.rates import smooth
from trueup.signals.sampling import interpolate, runs, stale_rows
from trueup.sim.fault_injection import FaultInjection, changed_reading

_SPIKE_NOISES, _LEAST_SPIKE = 10.0, 0.5
_LEAST_SPIKES, _HARMFUL_SPIKES = 4, 0.01
"""A count, and a share of rows."""
_NOTABLE_STEP, _HARMFUL_STEP = 0.15, 0.5
"""Of the speeds' standard deviation."""
_NOTABLE_PLATEAU, _HARMFUL_PLATEAU = 0.02, 0.1
_NOTABLE_SAG, _HARMFUL_SAG = 0.06, 0.12
_WARM, _HOT = 60.0, 80.0
"""°C."""
_HUNT_SECONDS, _LEAST_HUNT = 0.6, 0.004


def check_sensors(case: CheckOutput, recording: Trajectory) -> None:
    if recording.q is not None and recording.dq is not None and len(recording.t) > 10:
        _check_spikes(case, recording, recording.q, recording.dq)
        _check_quantisation(case, recording, recording.dq)
    _check_plateaus(case, recording)
    if recording.voltage is not None:
        _check_supply(case, recording, recording.voltage[:, 0])
    if (
        recording.q is not None
        and recording.sent is not None
        and recording.t[-1] > 2 * _HUNT_SECONDS
    ):
        _check_hunting(case, recording, recording.q, recording.sent)


def _check_spikes(case: CheckOutput, recording: Trajectory, q: Floats, dq: Floats) -> None:
    """A spike is a speed that neither the angles around it nor the speeds beside it bear out."""
    case.cover("sensor.spikes")
    slopes = np.diff(q, axis=0) / np.diff(recording.t)[:, None]
    around = np.stack([slopes[:-1], slopes[1:], dq[:-2], dq[2:]])
    excess = np.maximum(dq[1:-1] - around.max(axis=0), around.min(axis=0) - dq[1:-1])
    noise = 1.5 * np.median(np.abs(dq[1:-1] - around[:2].mean(axis=0)), axis=0)
    # An impact may reverse a joint between two rows, but then shows in the rows beside it.
    spikes = excess > np.maximum(_SPIKE_NOISES * noise, _LEAST_SPIKE) + 2 * np.ptp(around, axis=0)
    if spikes.sum() < _LEAST_SPIKES:
        return
    share, size = float(spikes.any(axis=1).mean()), float(np.median(excess[spikes]))
    row, joint = np.unravel_index((excess * spikes).argmax(), spikes.shape)
    lines = {
        f"speed of {recording.joints[joint]}": dq[1:, joint],
        "from the angles": slopes[:, joint],
    }
    case.report(
        "sensor.spikes",
        f"In {share:.1%} of rows a joint's speed jumps by about {size:.2g} rad/s for one row, "
        "while its angle does not move to match.",
        "Check the bus for corrupt frames. At the cost of one tick of delay, drop the spikes"
        f" {filter_entry('median', 'dq')}.",
        excerpt(recording.t[1:], lines, "rad/s", recording.t[int(row)], 200 * recording.period),
        fault=share > _HARMFUL_SPIKES,
        joints=recording.names(spikes.max(axis=0)),
        value=share,
        flaws=FaultInjection(values={"encoder.spike_chance": spikes.mean(), "encoder.spike": size}),
    )


def _check_quantisation(case: CheckOutput, recording: Trajectory, dq: Floats) -> None:
    case.cover("sensor.quantisation")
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
    around = recording.t[np.abs(dq[:, joint]).argmax()]
    case.report(
        "sensor.quantisation",
        f"Joint speeds come in steps of {step:.3g} rad/s, {step / spread:.0%} of their usual size.",
        f"Train with those steps, or estimate the speeds {filter_entry('kalman')}, and"
        f" speed_noise = {step / 2:.2g}.",
        excerpt(
            recording.t,
            {recording.joints[joint]: dq[:, joint]},
            "rad/s",
            around,
            100 * recording.period,
        ),
        fault=step > max(_HARMFUL_STEP * spread, _LEAST_SPIKE / 2),
        joints=recording.names(coarse),
        value=step,
        flaws=changed_reading("dq", lambda x: step * np.round(x / step)),
    )


def _follows_a_ramp(recording: Trajectory, joint: int, rows: Bools) -> bool:
    """Under a slew limit the torque is steady too. But then so is the error, which else grows."""
    if recording.sent is None or recording.q is None or recording.sent.shape != recording.q.shape:
        return False
    sent = recording.sent[:, joint]
    error = np.abs(sent - recording.q[:, joint])[rows]
    moving = np.mean(np.gradient(sent)[rows] != 0) > 0.9
    return bool(moving and np.ptp(np.quantile(error, [0.1, 0.9])) < 0.1 * np.median(error))


def _check_plateaus(case: CheckOutput, recording: Trajectory) -> None:
    """A limit shows as many rows at the very peak, where a free signal has few."""
    effort, unit = (
        (recording.torque, "N m") if recording.torque is not None else (recording.current, "A")
    )
    commanded = recording.robot is not None and recording.robot.law == "torque" and unit == "N m"
    if effort is None or commanded or len(effort) < 50:
        return
    case.cover("servo.saturation")
    peaks = np.quantile(np.abs(effort), 0.995, axis=0)
    nearness = np.abs(effort) / np.maximum(peaks, 1e-12)
    shares, below = (
        (nearness > 0.98).mean(axis=0),
        ((nearness > 0.78) & (nearness <= 0.98)).mean(axis=0),
    )
    lively = (effort.std(axis=0) > 0.2 * peaks) & (peaks > 0.3 * peaks.max())
    # A sine spends a third as long at its peak as just below it; a clipped one, far longer.
    flat = lively & (shares > _NOTABLE_PLATEAU) & (shares > 0.8 * below)
    # A steady load that is taken up slowly also ends on a plateau, but reaches it only once.
    visits = [np.sum(np.diff(1 * (x[(x > 0.98) | (x < 0.78)] > 0.9)) > 0) for x in nearness.T]
    flat &= (np.array(visits) > 1) | (shares > 5 * below)
    for joint in np.flatnonzero(flat).tolist():
        flat[joint] = not _follows_a_ramp(recording, joint, nearness[:, joint] > 0.98)
    if not flat.any():
        return
    joint = int(np.argmax(flat * shares))
    case.report(
        "servo.saturation",
        f"{recording.joints[joint]} is at a limit of {peaks[joint]:.3g} {unit} for"
        f" {shares[joint]:.0%} of the time.",
        "Raise the driver's limit if the motor allows it, or train with that limit.",
        excerpt(
            recording.t,
            {recording.joints[joint]: effort[:, joint]},
            unit,
            recording.t[nearness[:, joint].argmax()],
        ),
        fault=shares[joint] > _HARMFUL_PLATEAU,
        joints=recording.names(flat),
        value=shares[joint],
    )


def _check_supply(case: CheckOutput, recording: Trajectory, volts: Floats) -> None:
    case.cover("supply.sag")
    steady = median_filter(volts, 3, mode="nearest")
    top, low = np.quantile(steady, [0.98, 0.01])
    if top <= 0 or 1 - low / top < _NOTABLE_SAG:
        return
    cause, robot = "", recording.robot
    if recording.current is not None and np.ptp(load := np.abs(recording.current).sum(axis=1)):
        cause = f", by {-np.polyfit(load, volts, 1)[0]:.2g} V for each ampere"
    dc = robot is not None and robot.law == "dc_motor"
    case.report(
        "supply.sag",
        f"The supply falls from {top:.3g} V to {low:.3g} V{cause}.",
        "Charge or replace the battery, and shorten or thicken its leads.",
        overview(recording.t, {"vbat": volts}, "V"),
        fault=1 - low / top > _HARMFUL_SAG,
        value=top - low,
        flaws=FaultInjection(values={"supply.voltage": max(low, 0.1)}) if dc else None,
    )


def check_heat(case: CheckOutput, recording: Trajectory) -> None:
    """For when replay has not measured what the heat costs."""
    heat = recording.temperature
    if heat is None or case.faults("servo.thermal"):
        return
    peaks = median_filter(heat, (3, 1), mode="nearest").max(axis=0)
    if peaks.max() < _WARM:
        if (peaks - heat[0]).max() < MIN_TEMPERATURE_RISE:
            case.cover("servo.thermal")
        return
    joint = int(peaks.argmax())
    case.report(
        "servo.thermal",
        f"{recording.joints[joint]} reaches {peaks[joint]:.0f} °C, from {heat[0, joint]:.0f} °C at"
        " the start.",
        f"Let the motors cool, and lower the torque that the pose or the gait holds. {DERATE}",
        overview(recording.t, {recording.joints[joint]: heat[:, joint]}, "°C"),
        fault=peaks[joint] > _HOT,
        joints=recording.names(peaks >= _WARM),
    )


def _check_hunting(case: CheckOutput, recording: Trajectory, q: Floats, sent: Floats) -> None:
    """A joint that keeps swinging where its command does not, as it pauses or turns round."""
    rows, trend = recording.rows_in(_HUNT_SECONDS), recording.rows_in(0.2) | 1

    def ripple(values: Floats) -> Floats:
        quick = values - smooth(values, trend)
        return quick - smooth(quick, trend)

    def size(values: Floats) -> Floats:
        return np.sqrt(smooth(np.square(values), rows).clip(min=0))

    fresh = ~stale_rows(q)
    swings = smooth(
        ripple(interpolate(recording.t[fresh], q[fresh], recording.t)), recording.rows_in(0.01)
    )
    # A swing that any command of the robot explains, through the frame or the ground, is no cycle.
    stirred = maximum_filter1d(size(ripple(sent)).max(axis=1, keepdims=True), 2 * rows, axis=0)
    calm = stirred < 3 * _LEAST_HUNT
    if recording.enabled is not None:
        calm = calm & (minimum_filter1d(recording.enabled, 2 * rows, axis=0) > 0.5)
    if calm.any():
        case.cover("servo.limit_cycle")
    hunting = calm & (size(swings) > np.maximum(_LEAST_HUNT, 4 * stirred))
    found = []
    for joint in np.flatnonzero(hunting.any(axis=0)):
        for start, stop in runs(hunting[:, joint]):
            part = swings[start:stop, joint]
            crossings = np.count_nonzero(np.diff(np.sign(part[np.abs(part) > part.std() / 2])))
            steady = np.vdot(part[1:], part[:-1]) > 0 and np.median(np.abs(part)) > part.std() / 2
            if stop - start > rows and crossings >= 6 and steady:
                found.append((stop - start, start, joint, crossings, part.std() * np.sqrt(2)))
    if not found:
        return
    length, start, joint, crossings, amplitude = max(found)
    hertz = crossings / (2 * length * recording.period)
    names = recording.names(sorted({int(each[2]) for each in found}))
    lines = {recording.joints[joint]: q[:, joint], "its command": sent[:, joint]}
    case.report(
        "servo.limit_cycle",
        f"{listing(names, 4)} swings by {1000 * amplitude:.0f} mrad at {hertz:.2g} Hz where its"
        " command pauses or turns round.",
        "Lower its P gain or raise its D gain, turn off any I term, and take up play in the gears.",
        excerpt(recording.t, lines, "rad", recording.t[start + length // 2], 3),
        joints=names,
        value=hertz,
        since=recording.t[min(each[1] for each in found)],
    )
