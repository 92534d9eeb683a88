"""Checks for an IMU whose attitude, gyro and accelerometer disagree."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.imu import (
    ERROR_RATIO,
    GyroRelation,
    attitude_rates,
    gyro_relations,
    smoothed_gyro,
)
from trueup.dataset.trajectory import Trajectory, normalised
from trueup.diagnosis.check_output import CheckOutput, combined
from trueup.diagnosis.plots import Plot, excerpt, overview
from trueup.diagnosis.signal_checks.resolution import resolved
from trueup.faults import FAULTS
from trueup.findings import Correction
from trueup.logs.log import VECTORS
from trueup.signals.axes import SIGNED_AXES, axes_text
from trueup.signals.rates import between_rows, clip_outliers, smooth
from trueup.signals.rotations import inverse, rotate, up_in_body
from trueup.sim.fault_injection import FaultInjection, changed_reading, world_frame

GRAVITY = 9.81
_HARMFUL_SCALE = np.log(1.5)
_MIN_BIAS, _BIAS_SECONDS = FAULTS["imu.bias"].least_size, 2.0


def check_imu(trajectory: Trajectory) -> tuple[CheckOutput, Trajectory]:
    """Report how the IMU's channels disagree, and return the trajectory with them corrected."""
    output, trajectory = _check_unit_length(trajectory)
    if trajectory.quaternion is None:
        return output, trajectory
    gyro_axes = np.eye(3)
    if trajectory.gyro_body is not None and len(trajectory.t) > 10:
        ranked = gyro_relations(trajectory)
        of_gyro, trajectory = _check_gyro(trajectory, ranked)
        output.update(of_gyro)
        gyro_axes = ranked[0].axes if ranked[0].agrees else gyro_axes
    of_accelerometer, trajectory = _check_accelerometer(trajectory, gyro_axes)
    return combined(output, of_accelerometer), trajectory


def _check_unit_length(trajectory: Trajectory) -> tuple[CheckOutput, Trajectory]:
    """Report a quaternion that is not of unit length, and normalise it or else drop it."""
    output = CheckOutput()
    if trajectory.quaternion is None:
        return output, trajectory
    sizes = np.linalg.norm(trajectory.quaternion, axis=1)
    size = float(np.median(sizes))
    if abs(size - 1) > 0.05:
        output.report(
            "imu.units",
            f"The quaternion's length is {size:.4g}, not 1.",
            overview(trajectory.t, {"length": sizes}, ""),
            fix="Convert the IMU's raw output to a unit quaternion, wxyz, in the driver.",
            value=size,
        )
    if np.median(np.abs(sizes - size)) > 0.02 * size or not size:
        return output, replace(trajectory, quaternion=None)
    return output, normalised(trajectory)


def _check_gyro(
    trajectory: Trajectory, ranked: list[GyroRelation]
) -> tuple[CheckOutput, Trajectory]:
    assert trajectory.quaternion is not None and trajectory.gyro_body is not None
    gyro, rates = smoothed_gyro(trajectory), attitude_rates(trajectory, trajectory.quaternion)
    best = ranked[0]
    if not best.agrees:
        # At rest there is nothing to compare but the bias.
        at_rest = np.linalg.norm(rates, axis=1).mean() < 0.3
        output = _check_bias(trajectory, gyro - rates)[0] if at_rest else CheckOutput()
        return output, replace(trajectory, gyro_body=None)
    quaternion = (
        best.convention.undo(trajectory.quaternion) if best.convention else trajectory.quaternion
    )
    plot = _gyro_plot(trajectory, gyro, rates)
    as_is = next(a for a in ranked if not (a.convention or a.in_world) and np.trace(a.axes) == 3)
    improvement = (
        f"Their disagreement then falls from {as_is.error:.0%} of the motion to {best.error:.0%}."
    )
    output = _told_apart(ranked)
    if best.convention:
        evidence = f"Gyro and attitude agree only if {best.convention.what}. {improvement}"
        injection = changed_reading("quaternion", best.convention.make)
        output.report(
            best.convention.code, evidence, plot, fix=best.convention.fix, injection=injection
        )
    if best.in_world:
        evidence = (
            f"Gyro and attitude agree only if the gyro is in the world's frame. {improvement}"
        )
        output.report("imu.frame", evidence, plot, injection=world_frame("gyro_body"))
    if np.trace(best.axes) < 3:
        mirrored = (
            " That is a mirror image, which no mounting gives."
            if np.linalg.det(best.axes) < 0
            else ""
        )
        output.report(
            "imu.axes",
            f"The gyro's axes are {axes_text(best.axes)} of the attitude's.{mirrored}"
            f" {improvement}",
            plot,
            fix=f"In the driver, replace the gyro by {axes_text(best.axes.T)}, unless it is the"
            " attitude that is in another frame.",
            injection=changed_reading("gyro_body", lambda x: x @ best.axes.T),
            correction=Correction(gyro=best.axes.T.tolist()),
        )
    true = trajectory.gyro_body @ best.axes
    true = rotate(inverse(quaternion), true) if best.in_world else true
    trajectory = replace(trajectory, quaternion=quaternion, gyro_body=true)
    excess = smoothed_gyro(trajectory) - attitude_rates(trajectory, quaternion)
    of_bias, bias = _check_bias(trajectory, excess)
    return combined(output, of_bias), replace(trajectory, gyro_body=true - bias)


def _told_apart(ranked: list[GyroRelation]) -> CheckOutput:
    """Rule out each mistake that, had it been made, would have won against the best relation."""
    best, output = ranked[0], CheckOutput()
    if best.least_scale_error <= 2 * _HARMFUL_SCALE:
        output.mark_checked("imu.units", size=np.exp(best.least_scale_error))
    close = [
        each
        for each in ranked[1:]
        # With the mistake made, its penalty would fall on the other of the two relations.
        if np.array_equal(each.axes, best.axes) and each.cost + 2 * np.log(ERROR_RATIO) < best.cost
    ]
    undecided = {each.convention.code if each.convention else "imu.frame" for each in close}
    output.mark_checked(*{"imu.quaternion_order", "imu.frame"} - undecided)
    return output


def _gyro_plot(trajectory: Trajectory, gyro: Floats, rates: Floats) -> Plot:
    wrong = np.abs(clip_outliers(gyro - rates))
    axis = int(wrong.mean(axis=0).argmax())
    lines = {VECTORS["gyro"][axis]: gyro[:, axis], "from the attitude": rates[:, axis]}
    t = between_rows(trajectory.t)
    return excerpt(t, lines, "rad/s", t[smooth(wrong[:, axis], trajectory.rows_in(2)).argmax()], 3)


def _check_bias(trajectory: Trajectory, excess: Floats) -> tuple[CheckOutput, Floats]:
    """Report and return the gyro's bias [rad/s], of shape (3,), or zeros if none stands out."""
    if trajectory.t[-1] < _BIAS_SECONDS:
        return CheckOutput(), np.zeros(3)
    blocks = np.array(
        [
            x.mean(axis=0)
            for x in np.array_split(excess, min(int(trajectory.t[-1] * 4), len(excess)))
        ]
    )
    bias = np.median(blocks, axis=0)
    # What aliasing adds repeats with the gait, so it does not average out as noise does.
    uncertainty = np.linalg.norm(np.median(np.abs(blocks - bias), axis=0)) * max(
        5 / np.sqrt(len(blocks)), 0.6
    )
    size = float(np.linalg.norm(bias))
    output = CheckOutput()
    if size < _MIN_BIAS + uncertainty:
        # A heading that comes from the gyro, or none at all, hides a bias about the vertical.
        if trajectory.log.metadata.get("yaw") is None:
            needs = "imu_qw to imu_qz and gyro_x to gyro_z, for 2 s at rest"
            output = resolved("imu.bias", _MIN_BIAS + uncertainty + size, _MIN_BIAS, needs)
        return output, np.zeros(3)
    t = between_rows(trajectory.t)
    drift = np.cumsum(clip_outliers(excess) * np.diff(trajectory.t)[:, None], axis=0)
    text = ", ".join(f"{x:z.3f}" for x in bias)
    output.report(
        "imu.bias",
        f"The gyro reads ({text}) rad/s more than the attitude turns, throughout.",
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
        injection=FaultInjection(
            values={f"imu.bias_{a}": x for a, x in zip("xyz", bias.clip(-10, 10), strict=True)}
        ),
    )
    return output, bias


def _check_accelerometer(
    trajectory: Trajectory, gyro_axes: Floats
) -> tuple[CheckOutput, Trajectory]:
    """Compare it with the attitude's gravity. Axes that it shares with the gyro are not new."""
    output = CheckOutput()
    if trajectory.acc_body is None or trajectory.quaternion is None or trajectory.t[-1] < 1:
        return output, trajectory
    rows = trajectory.rows_in(0.5)
    force, up = (
        smooth(x, rows)[::rows] for x in (trajectory.acc_body, up_in_body(trajectory.quaternion))
    )
    size = float(np.median(np.linalg.norm(force, axis=1)))
    if size < 0.05:
        return output, replace(trajectory, acc_body=None)
    directions = force / np.maximum(np.linalg.norm(force, axis=1, keepdims=True), 1e-12)
    errors = np.linalg.norm(
        directions - up @ np.transpose([*SIGNED_AXES, gyro_axes], (0, 2, 1)), axis=2
    )
    means = errors.mean(axis=1)
    best, explains = int(np.argmin(means[:-1])), means < 0.3 * means[0] - 0.03
    axis = int(np.abs(directions - up).mean(axis=0).argmax())
    lines = {
        VECTORS["acc"][axis]: force[:, axis],
        "gravity, from the attitude": GRAVITY * up[:, axis],
    }
    plot = overview(trajectory.t[::rows], lines, "m/s²")
    if explains[best]:
        if not explains[-1]:
            output.report(
                "imu.axes",
                f"The accelerometer's axes are {axes_text(SIGNED_AXES[best])} of the attitude's.",
                plot,
                fix="In the driver, replace the accelerometer by"
                f" {axes_text(SIGNED_AXES[best].T)}. At rest and level it reads (0, 0, 9.81).",
            )
        return output, replace(trajectory, acc_body=None)
    if np.median(errors[0]) < 0.2 and abs(np.log(size / GRAVITY)) > 0.5:
        in_g = abs(np.log(size)) < 0.2
        output.report(
            "imu.units",
            f"The accelerometer measures gravity as {size:.3g}{', so it is in g' if in_g else ''}.",
            plot,
            fix=f"Multiply the accelerometer by {GRAVITY if in_g else GRAVITY / size:.4g} in the"
            " driver.",
            value=size / GRAVITY,
        )
        return output, replace(trajectory, acc_body=trajectory.acc_body * GRAVITY / size)
    return output, trajectory
