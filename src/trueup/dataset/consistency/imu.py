"""The gyro against the attitude: its scale, its axes, and how the quaternion is written."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import Discrepancy, rescaled, unit_like, unit_line
from trueup.dataset.consistency.speeds import (
    LEAST_ROWS,
    is_observation_scale,
    nearest_scale,
    rate_pairs,
)
from trueup.dataset.trajectory import Trajectory, normalised, read_table
from trueup.logs.log import VECTORS, Channel, Log
from trueup.logs.options import line
from trueup.signals.axes import SIGNED_AXES, axes_text
from trueup.signals.rates import SMOOTHING_SECONDS, between_rows, clip_outliers, smooth
from trueup.signals.rotations import (
    body_rates,
    compose,
    from_rotation_vector,
    inverse,
    rotate,
    up_in_body,
)

ERROR_RATIO = 0.6
"""Each mistake that a hypothesis assumes must cut the disagreement to this share."""
_AGREES = 0.5
"""The most disagreement, as a share of the motion, under which two sensors agree."""
_SCALE_SLACK = 0.25
_CONVERTED_TWICE = {"rad/s, and converted again": np.pi / 180}
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class QuaternionConvention:
    """A mistake in how a quaternion is written down."""

    code: str
    what: str
    fix: str
    make: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]


QUATERNION_CONVENTIONS = (
    QuaternionConvention(
        "imu.quaternion_order",
        "the quaternion is xyzw, and is read as wxyz",
        "In the driver, move the quaternion's last number to the front.",
        lambda x: np.roll(x, -1, axis=-1),
        lambda x: np.roll(x, 1, axis=-1),
    ),
    QuaternionConvention(
        "imu.quaternion_order",
        "the quaternion was wxyz already, and is reordered as if it were xyzw",
        "In the driver, leave the quaternion in the order that the IMU gives.",
        lambda x: np.roll(x, 1, axis=-1),
        lambda x: np.roll(x, -1, axis=-1),
    ),
    QuaternionConvention(
        "imu.frame",
        "the quaternion turns the world into the body, not the body into the world",
        "In the driver, conjugate the quaternion: negate its x, y and z.",
        inverse,
        inverse,
    ),
)


@dataclass(frozen=True, eq=False)
class GyroRelation:
    """One way in which gyro and attitude could relate: gyro = scale * axes @ rate + bias."""

    misreading: QuaternionConvention | None
    in_world: bool
    axes: Floats
    scale: float
    error: float
    """The root mean square disagreement, as a share of the motion."""

    @property
    def agrees(self) -> bool:
        """Whether the two sensors measure one motion under this hypothesis."""
        return self.error <= _AGREES

    @property
    def cost(self) -> float:
        turned = not np.array_equal(self.axes, np.eye(3))
        # There are 47 wrong sets of axes, so one of them fits by chance more easily.
        mistakes = bool(self.misreading) + self.in_world + 1.2 * turned
        return float(np.log(self.error + 0.01) - mistakes * np.log(ERROR_RATIO))


def gyro_relations(recording: Trajectory) -> list[GyroRelation]:
    """Every relation between the gyro and the unit quaternion, the likeliest first."""
    early = recording.until(recording.t[:_MOST_ROWS][-1])
    return sorted(_hypotheses(early), key=lambda each: each.cost)


def smoothed_gyro(recording: Trajectory) -> Floats:
    """The gyro between rows, smoothed as `attitude_rates` are, (rows - 1, 3)."""
    assert recording.gyro_body is not None
    return smooth(between_rows(recording.gyro_body), recording.rows_in(SMOOTHING_SECONDS))


def attitude_rates(recording: Trajectory, quaternion: Floats, in_world: bool = False) -> Floats:
    """The smoothed angular velocity that `quaternion` (rows, 4) implies, rad/s, (rows - 1, 3)."""
    rates = body_rates(recording.t, quaternion)
    if in_world:
        rates = rotate(quaternion[:-1], rates)
    return smooth(rates, recording.rows_in(SMOOTHING_SECONDS))


def _hypotheses(recording: Trajectory) -> Iterator[GyroRelation]:
    assert recording.quaternion is not None
    gyro = smoothed_gyro(recording)
    seen = clip_outliers(gyro - gyro.mean(axis=0))
    for misreading in (None, *QUATERNION_CONVENTIONS):
        quaternion = misreading.undo(recording.quaternion) if misreading else recording.quaternion
        for in_world in (False, True):
            rates = attitude_rates(recording, quaternion, in_world)
            rates = clip_outliers(rates - rates.mean(axis=0))
            power = max(float(np.vdot(rates, rates)), 1e-300)
            overlaps = np.einsum("mij,ij->m", SIGNED_AXES, seen.T @ rates).clip(min=0)
            likeness = overlaps**2 / (power * max(float(np.vdot(seen, seen)), 1e-300))
            for axes, overlap, like in zip(SIGNED_AXES, overlaps, likeness, strict=True):
                yield GyroRelation(
                    misreading, in_world, axes, overlap / power, np.sqrt(max(1 - like, 0))
                )


def _can_compare(recording: Trajectory) -> bool:
    has_both = recording.quaternion is not None and recording.gyro_body is not None
    return has_both and len(recording.t) >= LEAST_ROWS


def gyro_scale(recording: Trajectory) -> Iterator[Discrepancy]:
    """A gyro that reads a multiple of the rate at which the attitude turns."""
    if not _can_compare(recording):
        return
    recording = normalised(recording)
    if recording.has_yaw:
        best = gyro_relations(recording)[0]
        ratio, doubt = best.scale if best.agrees else 1.0, best.error**2
    else:
        pair = rate_pairs(recording).get("the gyro")
        ratio, doubt = 1 / pair.ratio if pair else 1.0, 0.0
    if abs(np.log(ratio)) < _SCALE_SLACK + doubt:
        return
    unit, scale = unit_like(ratio, _CONVERTED_TWICE) or nearest_scale(ratio)
    yield Discrepancy(
        code="imu.units",
        evidence=f"the gyro reads {scale:.3g} times what the attitude implies"
        + (f", as if in {unit}" if unit else ""),
        origin="logger" if is_observation_scale(scale) else "either" if unit else "robot",
        correct=partial(rescaled, columns=VECTORS["gyro"], factors=scale),
        lines=[unit_line(recording.robot, "gyro", scale)],
        fix=f"Divide the gyro by {scale:.5g} in the driver"
        + ("." if unit else ", or check its range setting."),
        quantity="gyro",
        factors=np.array([scale]),
    )


def with_heading(log: Log) -> Log:
    """The log with the yaw that its gyro sums to, where its attitude has none of its own."""
    if log.metadata.get("yaw") != "none" or not log.channels.keys() >= {"imu_qw", *VECTORS["gyro"]}:
        return log
    t = log.channels["imu_qw"].t
    tilt, gyro = (read_table(log, VECTORS[name], t) for name in ("imu_q", "gyro"))
    with np.errstate(invalid="ignore"):
        lacking = (between_rows(gyro) - body_rates(t, tilt)) * between_rows(up_in_body(tilt))
    yaw = np.cumsum(np.r_[0.0, np.nan_to_num(lacking.sum(axis=1)) * np.diff(t)])
    quaternion = compose(from_rotation_vector(np.outer(yaw, [0, 0, 1])), tilt)
    channels = {name: Channel(t, x) for name, x in zip(VECTORS["imu_q"], quaternion.T, strict=True)}
    metadata = {**log.metadata, "yaw": "gyro"}
    return replace(log, channels={**log.channels, **channels}, metadata=metadata)


def attitude_frame(recording: Trajectory) -> Iterator[Discrepancy]:
    """A quaternion that agrees with the gyro only in another order, or with other axes."""
    if not (_can_compare(recording) and recording.free):
        return
    best = gyro_relations(normalised(recording))[0]
    if not best.agrees:
        return
    if np.trace(best.axes) < 3:
        yield Discrepancy(
            code="imu.axes",
            evidence=f"the gyro's axes are {axes_text(best.axes)} of the attitude's, so one of "
            "them is not in the body's frame",
            origin="either",
            settled=False,
            remedy="If the attitude is right, leave the gyro out, as "
            f"{line('log.rename', 'gyro_*', '')}. Otherwise `trueup diagnose` says what to mend.",
        )
    elif (misreading := best.misreading) is not None:

        def correct(log: Log) -> Log:
            t, names = log.channels["imu_qw"].t, VECTORS["imu_q"]
            columns = misreading.undo(read_table(log, names, t)).T
            channels = {name: Channel(t, x) for name, x in zip(names, columns, strict=True)}
            return replace(log, channels={**log.channels, **channels})

        yield Discrepancy(
            code=misreading.code,
            evidence=f"gyro and attitude agree only if {misreading.what}",
            origin="either",
            correct=correct,
        )
