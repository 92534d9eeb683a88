"""What a bystander would see: jitter, drift and falls."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.findings import Suspect, Symptom
from trueup.robot.sites import standing_up
from trueup.signals.compare import power_spectrum
from trueup.signals.rates import smooth
from trueup.signals.rotations import body_rates, rotate, up_in_body
from trueup.signals.sampling import runs
from trueup.sim.rollout import FALL_TILT

JITTER_HERTZ = 6.0
"""Gaits and reaches lie below this."""
_JITTER_SECONDS = 1.0
_BODY_SHAKE, _JOINT_SHAKE = 0.4, 0.5
"""Root mean square speeds above that frequency, rad/s."""
_JITTER_SHARE = 0.5
"""Of the power of the motion."""
_DRIFT_SECONDS = 4.0
_LEAN, _VEER = 0.1, 0.1
"""rad, and rad/s."""
_USUAL_SUSPECTS: dict[str, dict[str, tuple[str, ...]]] = {
    "jitter": {
        "servo bandwidth": ("timing.latency", "servo.gain", "servo.weak"),
        "backlash": ("servo.backlash",),
        "rough actions": ("action.rough",),
        "loop overruns": ("timing.jitter",),
    },
    "drift": {
        "IMU bias": ("imu.bias",),
        "mounting tilt": ("imu.tilt",),
        "centre of mass": ("body.com",),
    },
    "fall": {
        "observation scaling": ("observation.scale", "observation.layout"),
        "action scaling": ("action.scale",),
        "inertia": ("body.inertia",),
        "total mass": ("body.mass",),
    },
}


def tilt(recording: Trajectory) -> Floats | None:
    """From upright, rad, if the log is of a robot that can fall."""
    if recording.quaternion is None or not recording.free:
        return None
    return np.arccos((up_in_body(recording.quaternion) @ standing_up(recording.robot)).clip(-1, 1))


def fall_time(recording: Trajectory) -> float | None:
    """When an upright robot first goes over, or sinks to half its height."""
    if (angle := tilt(recording)) is None:
        return None
    down = angle > FALL_TILT
    if recording.position is not None and (height := np.median(recording.position[:50, 2])) > 0.05:
        down |= recording.position[:, 2] < height / 2
    lasting = (
        a for a, b in runs(down) if a > 0 and (b == len(down) or b - a > recording.rows_in(0.1))
    )
    return next((float(recording.t[start]) for start in lasting), None)


def find_symptoms(recording: Trajectory) -> list[Symptom]:
    fell = fall_time(recording)
    standing = recording if fell is None else recording.until(fell - 0.3)
    found = [_jitter(standing), _drift(standing)]
    if fell is not None:
        found.append(
            Symptom(
                code="fall",
                start=fell,
                stop=fell,
                value=fell,
                unit="s",
                evidence=f"It falls at {fell:.1f} s.",
            )
        )
    return [replace(symptom, log=recording.log.name) for symptom in found if symptom]


def visible_symptoms(recordings: Sequence[Trajectory]) -> list[str]:
    """The symptoms that at least one of the recordings could show."""
    with_tilt = [each for each in recordings if tilt(each) is not None]
    visible = {
        "jitter": any(map(_can_show_jitter, recordings)),
        "drift": any(each.t[-1] >= _DRIFT_SECONDS for each in with_tilt),
        "fall": bool(with_tilt),
    }
    return [code for code, is_visible in visible.items() if is_visible]


def _can_show_jitter(recording: Trajectory) -> bool:
    is_fine = recording.t[-1] >= _JITTER_SECONDS and recording.period <= 0.3 / JITTER_HERTZ
    return is_fine and recording.q is not None


def with_suspects(symptom: Symptom, case: CheckOutput) -> Symptom:
    usual = _USUAL_SUSPECTS[symptom.code].items()
    return replace(symptom, suspects=tuple(_suspect(*each, case) for each in usual))


def _suspect(name: str, codes: tuple[str, ...], case: CheckOutput) -> Suspect:
    if case.faults(*codes):
        return Suspect(name=name, codes=codes, status="confirmed")
    cleared = case.checked >= set(codes)
    return Suspect(name=name, codes=codes, status="ruled out" if cleared else "unchecked")


def quick_part(values: Floats, period: float, above: float = JITTER_HERTZ) -> Floats:
    """What lies above a frequency, Hz, along the first axis."""
    hertz = np.fft.rfftfreq(len(values), period)[:, None]
    passed = np.fft.rfft(values, axis=0) * hertz**8 / (hertz**8 + above**8)
    return np.fft.irfft(passed, len(values), axis=0)


def _jitter(recording: Trajectory) -> Symptom | None:
    if not _can_show_jitter(recording):
        return None
    # Faster rows add only an encoder's steps and a motor's whine, which nobody would call shaking.
    stride = recording.rows_in(0.015)
    t, period = recording.t[::stride], stride * recording.period
    speeds = {}
    if recording.quaternion is not None and recording.q is not None:
        speeds["The body"] = body_rates(t, recording.quaternion[::stride]), _BODY_SHAKE
    if recording.q is not None:
        speeds["Joints"] = (
            np.diff(recording.q[::stride], axis=0) / np.maximum(np.diff(t), period / 2)[:, None],
            _JOINT_SHAKE,
        )
    rows = round(_JITTER_SECONDS / period)
    above = JITTER_HERTZ
    if recording.free and recording.q is not None:
        hertz, density = power_spectrum(speeds["Joints"][0], period)
        # A body rocks at twice the frequency of its strides.
        above = max(above, 2.5 * hertz[density[hertz < 0.55 * above].sum(axis=1).argmax()])
    for part, (speed, least) in speeds.items():
        quick = quick_part(speed, period, above)
        power, whole = (smooth(np.square(x), rows) for x in (quick, speed))
        shaking = (power > least**2) & (power > _JITTER_SHARE * whole)
        stretches = [(a, b) for a, b in runs(shaking.max(axis=1)) if b - a > 1.1 * rows]
        if stretches:
            start, stop = max(stretches, key=lambda each: each[1] - each[0])
            channel = int((power * shaking)[start:stop].mean(axis=0).argmax())
            hertz, density = power_spectrum(quick[start:stop, [channel]], period)
            peak, size = hertz[density.argmax()], float(np.sqrt(power[start:stop, channel].mean()))
            who = recording.joints[channel] if part == "Joints" else part
            seconds = sum(b - a for a, b in stretches) * period
            return Symptom(
                code="jitter",
                start=float(t[stretches[0][0]]),
                stop=float(t[stretches[-1][1]]),
                value=size,
                unit="rad/s",
                evidence=(
                    f"{who} shakes at {peak:.0f} Hz, by {size:.2g} rad/s, for {seconds:.1f} s from"
                    f" {t[stretches[0][0]]:.1f} s."
                ),
            )
    return None


def _drift(recording: Trajectory) -> Symptom | None:
    t, quaternion = recording.t, recording.quaternion
    if quaternion is None or not recording.free or t[-1] < _DRIFT_SECONDS:
        return None
    rows = recording.rows_in(_DRIFT_SECONDS)
    lean = np.linalg.norm(
        smooth(up_in_body(quaternion) - standing_up(recording.robot), rows), axis=1
    )
    signs = [("It leans by {:.2f} rad", lean, _LEAN, "rad")]
    if recording.command is not None and recording.has_yaw:
        turning = rotate(quaternion[:-1], body_rates(t, quaternion))[:, 2]
        asked = recording.command[:-1, 2]
        # A policy that turns too little in both directions is sluggish, and does not drift.
        veer = np.abs(smooth(turning - asked, rows)) - 0.25 * smooth(np.abs(asked), rows)
        signs.append(("Its heading runs from the command by {:.2f} rad/s", veer, _VEER, "rad/s"))
    for words, size, least, unit in signs:
        if stretches := [(a, b) for a, b in runs(size > least) if b - a > rows / 2]:
            start, stop, most = t[stretches[0][0]], t[stretches[-1][1] - 1], float(size.max())
            evidence = f"{words.format(most)}, from {start:.1f} s."
            return Symptom(
                code="drift",
                start=float(start),
                stop=float(stop),
                value=most,
                unit=unit,
                evidence=evidence,
            )
    return None
