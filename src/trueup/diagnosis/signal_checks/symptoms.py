"""Detecting the symptoms that an onlooker would see: jitter, drift and falls."""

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
"""Gaits and reaching motions lie below this frequency."""
_JITTER_SECONDS = 1.0
_BODY_SHAKE, _JOINT_SHAKE = 0.4, 0.5
"""The RMS speeds [rad/s] above that frequency from which the body or a joint shakes."""
_JITTER_FRACTION = 0.5
"""The least fraction of the motion's power that the shaking must have."""
_DRIFT_SECONDS = 4.0
_LEAN, _VEER = 0.1, 0.1
"""The lean [rad] and the error of the yaw rate [rad/s] from which a robot drifts."""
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


def tilt(trajectory: Trajectory) -> Floats | None:
    """Return the angle from upright [rad], of shape (samples,), if the robot can fall."""
    if trajectory.quaternion is None or not trajectory.free:
        return None
    return np.arccos(
        (up_in_body(trajectory.quaternion) @ standing_up(trajectory.robot)).clip(-1, 1)
    )


def fall_time(trajectory: Trajectory) -> float | None:
    """Return when [s] an upright robot first tips over or sinks to half its height."""
    if (angle := tilt(trajectory)) is None:
        return None
    down = angle > FALL_TILT
    if (
        trajectory.position is not None
        and (height := np.median(trajectory.position[:50, 2])) > 0.05
    ):
        down |= trajectory.position[:, 2] < height / 2
    lasting = (
        a for a, b in runs(down) if a > 0 and (b == len(down) or b - a > trajectory.rows_in(0.1))
    )
    return next((float(trajectory.t[start]) for start in lasting), None)


def find_symptoms(trajectory: Trajectory) -> list[Symptom]:
    """Return the jitter, the drift and the fall that a trajectory shows."""
    fell = fall_time(trajectory)
    standing = trajectory if fell is None else trajectory.until(fell - 0.3)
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
    return [replace(symptom, log=trajectory.log.name) for symptom in found if symptom]


def visible_symptoms(trajectories: Sequence[Trajectory]) -> list[str]:
    """Return the symptoms that at least one of the trajectories could show."""
    with_tilt = [each for each in trajectories if tilt(each) is not None]
    visible = {
        "jitter": any(map(_can_show_jitter, trajectories)),
        "drift": any(each.t[-1] >= _DRIFT_SECONDS for each in with_tilt),
        "fall": bool(with_tilt),
    }
    return [code for code, is_visible in visible.items() if is_visible]


def _can_show_jitter(trajectory: Trajectory) -> bool:
    is_fine = trajectory.t[-1] >= _JITTER_SECONDS and trajectory.period <= 0.3 / JITTER_HERTZ
    return is_fine and trajectory.q is not None


def with_suspects(symptom: Symptom, output: CheckOutput) -> Symptom:
    """Return the symptom with its usual causes, each confirmed, ruled out or unchecked."""
    usual = _USUAL_SUSPECTS[symptom.code].items()
    return replace(symptom, suspects=tuple(_suspect(*each, output) for each in usual))


def _suspect(name: str, codes: tuple[str, ...], output: CheckOutput) -> Suspect:
    if output.faults(*codes):
        return Suspect(name=name, codes=codes, status="confirmed")
    cleared = output.checked >= set(codes)
    return Suspect(name=name, codes=codes, status="ruled out" if cleared else "unchecked")


def high_pass(values: Floats, period: float, above: float = JITTER_HERTZ) -> Floats:
    """Keep what lies above a frequency [Hz] in values of shape (samples, channels)."""
    hertz = np.fft.rfftfreq(len(values), period)[:, None]
    passed = np.fft.rfft(values, axis=0) * hertz**8 / (hertz**8 + above**8)
    return np.fft.irfft(passed, len(values), axis=0)


def _jitter(trajectory: Trajectory) -> Symptom | None:
    if not _can_show_jitter(trajectory):
        return None
    # Faster rows add only an encoder's steps and a motor's whine, which nobody would call shaking.
    stride = trajectory.rows_in(0.015)
    t, period = trajectory.t[::stride], stride * trajectory.period
    speeds = {}
    if trajectory.quaternion is not None and trajectory.q is not None:
        speeds["The body"] = body_rates(t, trajectory.quaternion[::stride]), _BODY_SHAKE
    if trajectory.q is not None:
        speeds["Joints"] = (
            np.diff(trajectory.q[::stride], axis=0) / np.maximum(np.diff(t), period / 2)[:, None],
            _JOINT_SHAKE,
        )
    rows = round(_JITTER_SECONDS / period)
    above = JITTER_HERTZ
    if trajectory.free and trajectory.q is not None:
        hertz, density = power_spectrum(speeds["Joints"][0], period)
        # A body rocks at twice the frequency of its strides.
        above = max(above, 2.5 * hertz[density[hertz < 0.55 * above].sum(axis=1).argmax()])
    for part, (speed, threshold) in speeds.items():
        fast = high_pass(speed, period, above)
        power, whole = (smooth(np.square(x), rows) for x in (fast, speed))
        shaking = (power > threshold**2) & (power > _JITTER_FRACTION * whole)
        segments = [(a, b) for a, b in runs(shaking.max(axis=1)) if b - a > 1.1 * rows]
        if segments:
            start, stop = max(segments, key=lambda each: each[1] - each[0])
            channel = int((power * shaking)[start:stop].mean(axis=0).argmax())
            hertz, density = power_spectrum(fast[start:stop, [channel]], period)
            peak, size = hertz[density.argmax()], float(np.sqrt(power[start:stop, channel].mean()))
            who = trajectory.joints[channel] if part == "Joints" else part
            seconds = sum(b - a for a, b in segments) * period
            return Symptom(
                code="jitter",
                start=float(t[segments[0][0]]),
                stop=float(t[segments[-1][1]]),
                value=size,
                unit="rad/s",
                evidence=f"{who} shakes at {peak:.0f} Hz, by {size:.2g} rad/s, for {seconds:.1f} s"
                f" from {t[segments[0][0]]:.1f} s.",
            )
    return None


def _drift(trajectory: Trajectory) -> Symptom | None:
    t, quaternion = trajectory.t, trajectory.quaternion
    if quaternion is None or not trajectory.free or t[-1] < _DRIFT_SECONDS:
        return None
    rows = trajectory.rows_in(_DRIFT_SECONDS)
    lean = np.linalg.norm(
        smooth(up_in_body(quaternion) - standing_up(trajectory.robot), rows), axis=1
    )
    measures = [("It leans by {:.2f} rad", lean, _LEAN, "rad")]
    if trajectory.command is not None and trajectory.has_yaw:
        turning = rotate(quaternion[:-1], body_rates(t, quaternion))[:, 2]
        commanded = trajectory.command[:-1, 2]
        # A policy that turns too little in both directions is sluggish, and does not drift.
        veer = np.abs(smooth(turning - commanded, rows)) - 0.25 * smooth(np.abs(commanded), rows)
        measures.append(("Its heading runs from the command by {:.2f} rad/s", veer, _VEER, "rad/s"))
    for template, size, threshold, unit in measures:
        if segments := [(a, b) for a, b in runs(size > threshold) if b - a > rows / 2]:
            start, stop, peak = t[segments[0][0]], t[segments[-1][1] - 1], float(size.max())
            evidence = f"{template.format(peak)}, from {start:.1f} s."
            return Symptom(
                code="drift",
                start=float(start),
                stop=float(stop),
                value=peak,
                unit=unit,
                evidence=evidence,
            )
    return None
