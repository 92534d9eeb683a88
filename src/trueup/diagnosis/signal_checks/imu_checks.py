"""Findings of an IMU whose attitude, gyro and accelerometer disagree."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.imu import (
    ERROR_RATIO,
    QUATERNION_CONVENTIONS,
    attitude_rates,
    gyro_relations,
    smoothed_gyro,
)
from trueup.dataset.trajectory import Trajectory, normalised
from trueup.diagnosis.check_output import CheckOutput, Plot, excerpt, overview
from trueup.findings import Correction
from trueup.signals.axes import SIGNED_AXES, axes_text
from trueup.signals.rates import between_rows, clip_outliers, smooth
from trueup.signals.rotations import inverse, rotate, up_in_body
from trueup.sim.fault_injection import FaultInjection, changed_reading, world_frame

_GRAVITY = 9.81
_LEAST_BIAS, _BIAS_SECONDS = 0.02, 2.0


def check_imu(case: CheckOutput, recording: Trajectory) -> Trajectory:
    """The recording with its IMU's channels made to agree."""
    recording = _check_unit_length(case, recording)
    if recording.quaternion is None:
        return recording
    if recording.gyro_body is not None and len(recording.t) > 10:
        recording = _check_gyro(case, recording)
    return _check_accelerometer(case, recording)


def _check_unit_length(case: CheckOutput, recording: Trajectory) -> Trajectory:
    if recording.quaternion is None:
        return recording
    sizes = np.linalg.norm(recording.quaternion, axis=1)
    size = float(np.median(sizes))
    if abs(size - 1) > 0.05:
        case.report(
            "imu.units",
            f"The quaternion's length is {size:.4g}, not 1.",
            "Convert the IMU's raw output to a unit quaternion, wxyz, in the driver.",
            overview(recording.t, {"length": sizes}, ""),
            value=size,
        )
    if np.median(np.abs(sizes - size)) > 0.02 * size or not size:
        return replace(recording, quaternion=None)
    return normalised(recording)


def _check_gyro(case: CheckOutput, recording: Trajectory) -> Trajectory:
    assert recording.quaternion is not None and recording.gyro_body is not None
    gyro, ranked = smoothed_gyro(recording), gyro_relations(recording)
    best = ranked[0]
    if not best.agrees:
        # At rest there is nothing to compare but the bias.
        if np.linalg.norm(attitude_rates(recording, recording.quaternion), axis=1).mean() < 0.3:
            _check_bias(case, recording, gyro - attitude_rates(recording, recording.quaternion))
        return replace(recording, gyro_body=None)
    quaternion = (
        best.misreading.undo(recording.quaternion) if best.misreading else recording.quaternion
    )
    plot = _gyro_plot(recording, gyro, attitude_rates(recording, recording.quaternion))
    as_is = next(a for a in ranked if not (a.misreading or a.in_world) and np.trace(a.axes) == 3)
    gain = (
        f"Their disagreement then falls from {as_is.error:.0%} of the motion to {best.error:.0%}."
    )
    case.cover("imu.units")
    for code, rival in (
        ("imu.quaternion_order", lambda a: a.misreading in QUATERNION_CONVENTIONS[:2]),
        ("imu.frame", lambda a: a.in_world),
    ):
        if (
            min(a.error for a in ranked if rival(a) and np.trace(a.axes) == 3)
            > best.error / ERROR_RATIO
        ):
            case.cover(code)
    if best.misreading:
        evidence = f"Gyro and attitude agree only if {best.misreading.what}. {gain}"
        flaws = changed_reading("quaternion", best.misreading.make)
        case.report(best.misreading.code, evidence, best.misreading.fix, plot, flaws=flaws)
    if best.in_world:
        evidence = f"Gyro and attitude agree only if the gyro is in the world's frame. {gain}"
        fix = "Give the gyro as the IMU measures it, in the body's frame, without rotating it."
        case.report("imu.frame", evidence, fix, plot, flaws=world_frame("gyro_body"))
    if np.trace(best.axes) < 3:
        mirrored = (
            " That is a mirror image, which no mounting gives."
            if np.linalg.det(best.axes) < 0
            else ""
        )
        case.report(
            "imu.axes",
            f"The gyro's axes are {axes_text(best.axes)} of the attitude's.{mirrored} {gain}",
            f"In the driver, replace the gyro by {axes_text(best.axes.T)}, unless it is the"
            " attitude that is in another frame.",
            plot,
            flaws=changed_reading("gyro_body", lambda x: x @ best.axes.T),
            correction=Correction(gyro=best.axes.T.tolist()),
        )
    true = recording.gyro_body @ best.axes
    true = rotate(inverse(quaternion), true) if best.in_world else true
    recording = replace(recording, quaternion=quaternion, gyro_body=true)
    excess = smoothed_gyro(recording) - attitude_rates(recording, quaternion)
    bias = _check_bias(case, recording, excess)
    return replace(recording, gyro_body=true - bias)


def _gyro_plot(recording: Trajectory, gyro: Floats, rates: Floats) -> Plot:
    wrong = np.abs(clip_outliers(gyro - rates))
    axis = int(wrong.mean(axis=0).argmax())
    lines = {f"gyro_{'xyz'[axis]}": gyro[:, axis], "from the attitude": rates[:, axis]}
    t = between_rows(recording.t)
    return excerpt(t, lines, "rad/s", t[smooth(wrong[:, axis], recording.rows_in(2)).argmax()], 3)


def _check_bias(case: CheckOutput, recording: Trajectory, excess: Floats) -> Floats:
    """The gyro's bias, (3,), if it stands out; else zeros."""
    if recording.t[-1] < _BIAS_SECONDS:
        return np.zeros(3)
    blocks = np.array(
        [x.mean(axis=0) for x in np.array_split(excess, min(int(recording.t[-1] * 4), len(excess)))]
    )
    bias = np.median(blocks, axis=0)
    # What aliasing adds repeats with the gait, so it does not average out as noise does.
    doubt = np.linalg.norm(np.median(np.abs(blocks - bias), axis=0)) * max(
        5 / np.sqrt(len(blocks)), 0.6
    )
    size = float(np.linalg.norm(bias))
    if doubt < 3 * _LEAST_BIAS and recording.log.metadata.get("yaw") is None:
        case.cover("imu.bias")
    if size < _LEAST_BIAS + doubt:
        return np.zeros(3)
    t = between_rows(recording.t)
    drift = np.cumsum(clip_outliers(excess) * np.diff(recording.t)[:, None], axis=0)
    text = ", ".join(f"{x:z.3f}" for x in bias)
    case.report(
        "imu.bias",
        f"The gyro reads ({text}) rad/s more than the attitude turns, throughout.",
        f"Subtract ({text}) from the gyro, or zero it at rest at each start.",
        overview(
            t,
            {
                f"gyro minus attitude, summed: {a}": drift[:, i]
                for i in np.argsort(-np.abs(bias))
                for a in "xyz"[i]
            },
            "rad",
        ),
        value=size,
        flaws=FaultInjection(
            values={f"imu.bias_{a}": x for a, x in zip("xyz", bias.clip(-10, 10), strict=True)}
        ),
    )
    return bias


def _check_accelerometer(case: CheckOutput, recording: Trajectory) -> Trajectory:
    if recording.acc_body is None or recording.quaternion is None or recording.t[-1] < 1:
        return recording
    rows = recording.rows_in(0.5)
    force, up = (
        smooth(x, rows)[::rows] for x in (recording.acc_body, up_in_body(recording.quaternion))
    )
    size = float(np.median(np.linalg.norm(force, axis=1)))
    if size < 0.05:
        return replace(recording, acc_body=None)
    directions = force / np.maximum(np.linalg.norm(force, axis=1, keepdims=True), 1e-12)
    errors = np.array(
        [np.median(np.linalg.norm(directions - up @ m.T, axis=1)) for m in SIGNED_AXES]
    )
    means = np.array([np.mean(np.linalg.norm(directions - up @ m.T, axis=1)) for m in SIGNED_AXES])
    best = int(np.argmin(means))
    axis = int(np.abs(directions - up).mean(axis=0).argmax())
    lines = {
        f"acc_{'xyz'[axis]}": force[:, axis],
        "gravity, from the attitude": _GRAVITY * up[:, axis],
    }
    plot = overview(recording.t[::rows], lines, "m/s²")
    if means[best] < 0.3 * means[0] - 0.03:
        if not case.faults("imu.axes"):
            case.report(
                "imu.axes",
                f"The accelerometer's axes are {axes_text(SIGNED_AXES[best])} of the attitude's.",
                f"In the driver, replace the accelerometer by {axes_text(SIGNED_AXES[best].T)}. At"
                " rest and level it reads (0, 0, 9.81).",
                plot,
            )
        return replace(recording, acc_body=None)
    if errors[0] < 0.2 and abs(np.log(size / _GRAVITY)) > 0.5:
        in_g = abs(np.log(size)) < 0.2
        case.report(
            "imu.units",
            f"The accelerometer feels gravity as {size:.3g}{', so it is in g' if in_g else ''}.",
            f"Multiply the accelerometer by {_GRAVITY if in_g else _GRAVITY / size:.4g} in the"
            " driver.",
            plot,
            value=size / _GRAVITY,
        )
        return replace(recording, acc_body=recording.acc_body * _GRAVITY / size)
    return recording
