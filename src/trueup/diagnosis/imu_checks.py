"""The IMU against itself: its attitude, its gyro and its accelerometer must tell one story."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.recording import Recording
from trueup.diagnosis.case import Case, Plot, excerpt, overview
from trueup.diagnosis.unit_checks import unit_like
from trueup.findings import Correction
from trueup.signals.axes import SIGNED_AXES, axes_text
from trueup.signals.rates import SMOOTHING_SECONDS, between_rows, smooth, tame
from trueup.signals.rotations import body_rates, inverse, rotate, up_in_body
from trueup.sim.flaws import Flaws, changed_reading, world_frame

_GYRO_UNITS = {"deg/s": 180 / np.pi, "rpm": 30 / np.pi, "rad/s, and converted again": np.pi / 180}
_GRAVITY = 9.81
_SURE = 0.6
"""Each mistake that an account assumes must cut the disagreement to this share."""
_AGREES = 0.5
"""The most disagreement, as a share of the motion, under which two sensors tell one story."""
_SCALE_SLACK = 0.25
_LEAST_BIAS, _BIAS_SECONDS = 0.02, 2.0
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Misreading:
    """A mistake in how a quaternion is written down."""

    code: str
    what: str
    fix: str
    make: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]


MISREADINGS = (
    Misreading(
        "imu.quaternion_order",
        "the quaternion is xyzw, and is read as wxyz",
        "In the driver, move the quaternion's last number to the front.",
        lambda x: np.roll(x, -1, axis=-1),
        lambda x: np.roll(x, 1, axis=-1),
    ),
    Misreading(
        "imu.quaternion_order",
        "the quaternion was wxyz already, and is reordered as if it were xyzw",
        "In the driver, leave the quaternion in the order that the IMU gives.",
        lambda x: np.roll(x, 1, axis=-1),
        lambda x: np.roll(x, -1, axis=-1),
    ),
    Misreading(
        "imu.frame",
        "the quaternion turns the world into the body, not the body into the world",
        "In the driver, conjugate the quaternion: negate its x, y and z.",
        inverse,
        inverse,
    ),
)


@dataclass(frozen=True, eq=False)
class _Account:
    """One way in which gyro and attitude could relate: gyro = scale * axes @ rate + bias."""

    misreading: Misreading | None
    in_world: bool
    axes: Floats
    scale: float
    error: float
    """The root mean square disagreement, as a share of the motion."""

    @property
    def cost(self) -> float:
        turned = not np.array_equal(self.axes, np.eye(3))
        # There are 47 wrong sets of axes, so one of them fits by chance more easily.
        mistakes = bool(self.misreading) + self.in_world + 1.2 * turned
        return float(np.log(self.error + 0.01) - mistakes * np.log(_SURE))


def check_imu(case: Case, recording: Recording) -> Recording:
    """The recording with its IMU's channels made to agree."""
    recording = _check_unit_length(case, recording)
    if recording.quaternion is None:
        return recording
    if recording.gyro_body is not None and len(recording.t) > 10:
        recording = _check_gyro(case, recording)
    return _check_accelerometer(case, recording)


def normalised(recording: Recording) -> Recording:
    """With unit quaternions; rows of zeros, which some IMUs start with, become upright."""
    if recording.quaternion is None:
        return recording
    sizes = np.linalg.norm(recording.quaternion, axis=1, keepdims=True)
    unit = np.where(sizes > 0, recording.quaternion / np.maximum(sizes, 1e-300), [1.0, 0, 0, 0])
    return replace(recording, quaternion=unit)


def _check_unit_length(case: Case, recording: Recording) -> Recording:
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


def _rates(recording: Recording, quaternion: Floats, in_world: bool) -> Floats:
    rates = body_rates(recording.t, quaternion)
    if in_world:
        rates = rotate(quaternion[:-1], rates)
    return smooth(rates, recording.rows_in(SMOOTHING_SECONDS))


def _accounts(recording: Recording, gyro: Floats) -> Iterator[_Account]:
    assert recording.quaternion is not None
    seen = tame(gyro - gyro.mean(axis=0))
    for misreading in (None, *MISREADINGS):
        quaternion = misreading.undo(recording.quaternion) if misreading else recording.quaternion
        for in_world in (False, True):
            rates = _rates(recording, quaternion, in_world)
            rates = tame(rates - rates.mean(axis=0))
            power = max(float(np.vdot(rates, rates)), 1e-300)
            overlaps = np.einsum("mij,ij->m", SIGNED_AXES, seen.T @ rates).clip(min=0)
            likeness = overlaps**2 / (power * max(float(np.vdot(seen, seen)), 1e-300))
            for axes, overlap, like in zip(SIGNED_AXES, overlaps, likeness, strict=True):
                yield _Account(
                    misreading, in_world, axes, overlap / power, np.sqrt(max(1 - like, 0))
                )


def _check_gyro(case: Case, recording: Recording) -> Recording:
    assert recording.quaternion is not None and recording.gyro_body is not None
    gyro = smooth(between_rows(recording.gyro_body), recording.rows_in(SMOOTHING_SECONDS))
    early = recording.until(recording.t[:_MOST_ROWS][-1])
    accounts = sorted(_accounts(early, gyro[: len(early.t) - 1]), key=lambda each: each.cost)
    best = accounts[0]
    if best.error > _AGREES:
        # At rest there is nothing to compare but the bias.
        if np.linalg.norm(_rates(recording, recording.quaternion, False), axis=1).mean() < 0.3:
            _check_bias(case, recording, gyro - _rates(recording, recording.quaternion, False))
        return replace(recording, gyro_body=None)
    quaternion = (
        best.misreading.undo(recording.quaternion) if best.misreading else recording.quaternion
    )
    plot = _gyro_plot(recording, gyro, _rates(recording, recording.quaternion, False))
    as_is = next(a for a in accounts if not (a.misreading or a.in_world) and np.trace(a.axes) == 3)
    gain = (
        f"Their disagreement then falls from {as_is.error:.0%} of the motion to {best.error:.0%}."
    )
    case.cover("imu.units")
    for code, rival in (
        ("imu.quaternion_order", lambda a: a.misreading in MISREADINGS[:2]),
        ("imu.frame", lambda a: a.in_world),
    ):
        if (
            min(a.error for a in accounts if rival(a) and np.trace(a.axes) == 3)
            > best.error / _SURE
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
    scale = _check_scale(case, best, plot)
    true = recording.gyro_body @ best.axes / scale
    true = rotate(inverse(quaternion), true) if best.in_world else true
    recording = replace(recording, quaternion=quaternion, gyro_body=true)
    gyro = smooth(between_rows(true), recording.rows_in(SMOOTHING_SECONDS))
    bias = _check_bias(case, recording, gyro - _rates(recording, quaternion, False))
    return replace(recording, gyro_body=true - bias)


def _check_scale(case: Case, best: _Account, plot: Plot) -> float:
    if abs(np.log(best.scale)) < _SCALE_SLACK + best.error**2:
        return 1.0
    name, scale = unit_like(best.scale, _GYRO_UNITS) or ("", best.scale)
    case.report(
        "imu.units",
        f"The gyro reads {best.scale:.3g} times what the attitude implies"
        + (f", as if in {name}." if name else "."),
        f"Divide the gyro by {scale:.5g} in the driver"
        + ("." if name else ", or check its range setting."),
        plot,
        value=scale,
        flaws=changed_reading("gyro_body", lambda x: x * scale),
        correction=Correction(gyro=(np.eye(3) / scale).tolist()),
    )
    return scale


def _gyro_plot(recording: Recording, gyro: Floats, rates: Floats) -> Plot:
    wrong = np.abs(tame(gyro - rates))
    axis = int(wrong.mean(axis=0).argmax())
    lines = {f"gyro_{'xyz'[axis]}": gyro[:, axis], "from the attitude": rates[:, axis]}
    t = between_rows(recording.t)
    return excerpt(t, lines, "rad/s", t[smooth(wrong[:, axis], recording.rows_in(2)).argmax()], 3)


def _check_bias(case: Case, recording: Recording, excess: Floats) -> Floats:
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
    if doubt < 3 * _LEAST_BIAS:
        case.cover("imu.bias")
    if size < _LEAST_BIAS + doubt:
        return np.zeros(3)
    t = between_rows(recording.t)
    drift = np.cumsum(tame(excess) * np.diff(recording.t)[:, None], axis=0)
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
        flaws=Flaws(
            values={f"imu.bias_{a}": x for a, x in zip("xyz", bias.clip(-10, 10), strict=True)}
        ),
    )
    return bias


def _check_accelerometer(case: Case, recording: Recording) -> Recording:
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
