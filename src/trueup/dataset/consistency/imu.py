"""Checks of the gyro's scale and axes and of the quaternion's convention, against each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import Discrepancy, rescaled, unit_like, unit_line
from trueup.dataset.consistency.speeds import (
    MIN_ROWS,
    is_observation_scale,
    nearest_scale,
    rate_pairs,
)
from trueup.dataset.trajectory import Trajectory, normalised, read_table, with_columns
from trueup.logs.log import VECTORS, Log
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
"""Each mistake that a hypothesis assumes must cut the disagreement to this fraction."""
_MAX_DISAGREEMENT = 0.5
"""The largest disagreement, as a fraction of the motion, at which two sensors agree."""
_SCALE_TOLERANCE = 0.25
_CONVERTED_TWICE = {"rad/s, and converted again": np.pi / 180}
_MAX_ROWS = 200_000


@dataclass(frozen=True)
class QuaternionConvention:
    """A wrong convention for a quaternion, with functions that apply and undo it."""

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

    convention: QuaternionConvention | None
    in_world: bool
    axes: Floats
    scale: float
    error: float
    """The root mean square disagreement, as a fraction of the motion."""

    @property
    def agrees(self) -> bool:
        """Whether the two sensors measure one motion under this hypothesis."""
        return self.error <= _MAX_DISAGREEMENT

    @property
    def least_scale_error(self) -> float:
        """The logarithm of the least factor on this gyro that `gyro_scale` would find."""
        return float(_SCALE_TOLERANCE + self.error**2 + abs(np.log(self.scale)))

    @property
    def cost(self) -> float:
        """The log of the error, plus a penalty for each mistake that this relation assumes."""
        turned = not np.array_equal(self.axes, np.eye(3))
        # There are 47 wrong sets of axes, so one of them fits by chance more easily.
        mistakes = bool(self.convention) + self.in_world + 1.2 * turned
        return float(np.log(self.error + 0.01) - mistakes * np.log(ERROR_RATIO))


def gyro_relations(trajectory: Trajectory) -> list[GyroRelation]:
    """List every relation between the gyro and the unit quaternion, the likeliest first."""
    early = trajectory.until(trajectory.t[:_MAX_ROWS][-1])
    return sorted(_all_relations(early), key=lambda each: each.cost)


def smoothed_gyro(trajectory: Trajectory) -> Floats:
    """Smooth the gyro between rows as `attitude_rates` does, giving shape (rows - 1, 3)."""
    assert trajectory.gyro_body is not None
    return smooth(between_rows(trajectory.gyro_body), trajectory.rows_in(SMOOTHING_SECONDS))


def attitude_rates(trajectory: Trajectory, quaternion: Floats, in_world: bool = False) -> Floats:
    """Differentiate and smooth a quaternion (rows, 4), giving [rad/s] of shape (rows - 1, 3)."""
    rates = body_rates(trajectory.t, quaternion)
    if in_world:
        rates = rotate(quaternion[:-1], rates)
    return smooth(rates, trajectory.rows_in(SMOOTHING_SECONDS))


def _all_relations(trajectory: Trajectory) -> Iterator[GyroRelation]:
    assert trajectory.quaternion is not None
    gyro = smoothed_gyro(trajectory)
    measured = clip_outliers(gyro - gyro.mean(axis=0))
    for convention in (None, *QUATERNION_CONVENTIONS):
        quaternion = convention.undo(trajectory.quaternion) if convention else trajectory.quaternion
        for in_world in (False, True):
            rates = attitude_rates(trajectory, quaternion, in_world)
            rates = clip_outliers(rates - rates.mean(axis=0))
            power = max(float(np.vdot(rates, rates)), 1e-300)
            overlaps = np.einsum("mij,ij->m", SIGNED_AXES, measured.T @ rates).clip(min=0)
            similarities = overlaps**2 / max(power * float(np.vdot(measured, measured)), 1e-300)
            for axes, overlap, similarity in zip(SIGNED_AXES, overlaps, similarities, strict=True):
                yield GyroRelation(
                    convention, in_world, axes, overlap / power, np.sqrt(max(1 - similarity, 0))
                )


def _can_compare(trajectory: Trajectory) -> bool:
    has_both = trajectory.quaternion is not None and trajectory.gyro_body is not None
    return has_both and len(trajectory.t) >= MIN_ROWS


def gyro_scale(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find a gyro that reads a multiple of the rate at which the attitude turns."""
    if not _can_compare(trajectory):
        return
    trajectory = normalised(trajectory)
    if trajectory.has_yaw:
        best = gyro_relations(trajectory)[0]
        ratio, uncertainty = best.scale if best.agrees else 1.0, best.error**2
    else:
        pair = rate_pairs(trajectory).get("the gyro")
        ratio, uncertainty = 1 / pair.ratio if pair else 1.0, 0.0
    if abs(np.log(ratio)) < _SCALE_TOLERANCE + uncertainty:
        return
    unit, scale = unit_like(ratio, _CONVERTED_TWICE) or nearest_scale(ratio)
    yield Discrepancy(
        code="imu.units",
        evidence=f"the gyro reads {scale:.3g} times what the attitude implies"
        + (f", as if in {unit}" if unit else ""),
        origin="logger" if is_observation_scale(scale) else "either" if unit else "robot",
        correct=partial(rescaled, columns=VECTORS["gyro"], factors=scale),
        lines=[unit_line(trajectory.robot, "gyro", scale)],
        fix=f"Divide the gyro by {scale:.5g} in the driver"
        + ("." if unit else ", or check its range setting."),
        quantity="gyro",
        factors=np.array([scale]),
    )


def with_heading(log: Log) -> Log:
    """Give an attitude that has no yaw of its own the yaw that the gyro integrates to."""
    if log.metadata.get("yaw") != "none" or not log.channels.keys() >= {"imu_qw", *VECTORS["gyro"]}:
        return log
    t = log.channels["imu_qw"].t
    tilt, gyro = (read_table(log, VECTORS[name], t) for name in ("imu_q", "gyro"))
    with np.errstate(invalid="ignore"):
        lacking = (between_rows(gyro) - body_rates(t, tilt)) * between_rows(up_in_body(tilt))
    yaw = np.cumsum(np.r_[0.0, np.nan_to_num(lacking.sum(axis=1)) * np.diff(t)])
    quaternion = compose(from_rotation_vector(np.outer(yaw, [0, 0, 1])), tilt)
    log = with_columns(log, VECTORS["imu_q"], t, quaternion)
    return replace(log, metadata={**log.metadata, "yaw": "gyro"})


def attitude_frame(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find a quaternion that agrees with the gyro only in another order, or with other axes."""
    if not (_can_compare(trajectory) and trajectory.free):
        return
    best = gyro_relations(normalised(trajectory))[0]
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
            f"{line('log.rename', 'gyro_*', '')}. Otherwise `trueup diagnose` says what to fix.",
        )
    elif (convention := best.convention) is not None:

        def correct(log: Log) -> Log:
            t, names = log.channels["imu_qw"].t, VECTORS["imu_q"]
            return with_columns(log, names, t, convention.undo(read_table(log, names, t)))

        yield Discrepancy(
            code=convention.code,
            evidence=f"gyro and attitude agree only if {convention.what}",
            origin="either",
            correct=correct,
        )
