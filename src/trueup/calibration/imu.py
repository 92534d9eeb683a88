"""Calibrates an IMU from its static intervals and the turns between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from trueup.arrays import Floats, Ints
from trueup.calibration import accelerometer, gyro, mounting
from trueup.calibration.accelerometer import TriaxialModel
from trueup.calibration.noise import MIN_INSTABILITY_SECONDS, Noise, measure_noise, vector
from trueup.calibration.static_intervals import (
    StaticInterval,
    angle_between,
    find_static_intervals,
    find_transitions,
    number_poses,
    unit,
)
from trueup.dataset.trajectory import Trajectory
from trueup.errors import TrueupError, listing
from trueup.robot.config.runtime_config import TriadCalibration, Vector
from trueup.robot.robot import Robot
from trueup.signals.axes import TURNS, axes_text
from trueup.signals.rotations import up_in_body

_MIN_POSE_SECONDS = 0.5
"""A shorter static interval ends a turn, but does not count as a pose."""
_MAX_NORM_ERROR = 0.02
"""As a fraction of gravity."""
_MAX_DISAGREEMENT = np.radians(10)


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A calibration `raw = scale * (axes @ true) + bias`. Undetermined fields are None."""

    scale: Vector | None = None
    """In the log's unit per [m/s²] or per [rad/s]."""
    bias: Vector | None = None
    axes: tuple[Vector, ...] | None = None
    """Each sensing axis as a unit vector. The off-diagonal entries are the cross-axis terms."""
    noise: Noise | None = None

    def matrix(self) -> Floats | None:
        """Return the (3, 3) matrix for which `true = matrix @ (raw - bias)`, if it is known."""
        if self.scale is None:
            return None
        return np.linalg.inv(np.diag(self.scale) @ np.array(self.axes or np.eye(3)))


@dataclass(frozen=True, kw_only=True)
class Accelerometer(Sensor):
    """An accelerometer's calibration, with its errors."""

    norm_error: float | None = None
    """The root mean square over poses of the corrected norm minus gravity, in [m/s²]."""
    held_out_error: float | None = None
    """The same error, with each pose in turn left out of the fit."""
    held_out_poses: int = 0


@dataclass(frozen=True, kw_only=True)
class Gyro(Sensor):
    """A gyro's calibration, with its errors."""

    turns: int = 0
    """The number of turns that the scale was fitted to."""
    turn_error: float | None = None
    """The median angle by which the corrected gyro misses the next pose, in [rad]."""
    scale_error: float | None = None
    """The standard error of its least certain term, as a fraction of the scale."""


@dataclass(frozen=True, kw_only=True)
class Mounting:
    """The rotation of the IMU relative to its site in the model."""

    quaternion: tuple[float, ...]
    """The rotation from the IMU's frame to the site's frame, in wxyz order."""
    nearest: str
    """The site's axes as the nearest of the IMU's, such as `(x, -y, -z)`."""
    remainder: float
    """The angle between the rotation and those nearest axes, in [rad]."""
    source: str
    """The sensor that gave the upward direction: `quaternion` or `accelerometer`."""


@dataclass(frozen=True, kw_only=True)
class ImuEstimate:
    """Everything that the logs determine of an IMU."""

    accelerometer: Accelerometer
    gyro: Gyro
    mounting: Mounting | None
    gravity: float
    poses: int
    """The number of distinct static poses."""
    notes: tuple[str, ...]
    """What the logs do not determine and what would, and what had to be assumed."""


def estimate_imu(
    trajectories: Sequence[Trajectory],
    robot: Robot | None,
    gravity: float,
    upright: bool,
    faces: bool,
) -> ImuEstimate:
    """Calibrate whatever the trajectories determine. The options are those of `calibrate`."""
    calibrator = _ImuCalibrator(trajectories, robot, gravity)
    acc = calibrator.fit_accelerometer(upright, faces)
    turned = calibrator.fit_mounting(upright, faces) if upright or faces else None
    rates = calibrator.fit_gyro()
    if acc.bias is None and rates.bias is None and turned is None:
        raise TrueupError(f"{calibrator.label}: {calibrator.notes[0]}")
    if turned is None:
        calibrator.notes.append(
            "The mounting is undetermined, as nothing says how the robot lay. Begin upright and "
            "then nose down, and give --upright."
        )
    return ImuEstimate(
        accelerometer=replace(acc, noise=calibrator.noise("acc")),
        gyro=replace(rates, noise=calibrator.noise("gyro")),
        mounting=turned,
        gravity=gravity,
        poses=int(calibrator.poses.max()) + 1,
        notes=tuple(dict.fromkeys(calibrator.notes)),
    )


class _ImuCalibrator:
    """The state that the steps share: static intervals, the accelerometer's model and notes."""

    def __init__(
        self, trajectories: Sequence[Trajectory], robot: Robot | None, gravity: float
    ) -> None:
        self.label = listing((each.log.label for each in trajectories), 3)
        self.robot, self.gravity, self.sensors = robot, gravity, trajectories[0].readings.keys()
        self.timed = all(each.log.metadata.get("rate") != "unknown" for each in trajectories)
        self.rests = find_static_intervals(trajectories)
        self.long = [rest for rest in self.rests if rest.seconds >= _MIN_POSE_SECONDS]
        for each in trajectories:
            if not any(rest.trajectory is each for rest in self.long):
                others = ", or it is in other units than the other logs" * (len(trajectories) > 1)
                raise TrueupError(
                    f"{each.log.label}: the IMU is never at rest{others}. Give logs of one IMU "
                    "that lies still for 3 s in each pose."
                )
        self.poses = self._number_poses()
        self.model: TriaxialModel | None = None
        self.notes: list[str] = []

    def fit_accelerometer(self, upright: bool, faces: bool) -> Accelerometer:
        if "acc" not in self.sensors:
            return Accelerometer()
        raw, gravity, count = _means(self.long), self.gravity, self.poses.max() + 1
        for cross_axis in (True, False):
            if model := accelerometer.fit_ellipsoid(raw, self.poses, gravity, cross_axis):
                break
        else:
            self.notes.append(
                f"The accelerometer is undetermined by these poses ({count}). Rest one IMU on all "
                "six faces, and in six or more poses between them for its cross-axis terms."
            )
            earlier = self.robot and self.robot.config.calibration.accelerometer
            if earlier and earlier != TriadCalibration():
                self.model = TriaxialModel(
                    np.linalg.inv(np.array(earlier.matrix)), np.array(earlier.bias)
                )
            return Accelerometer()
        if _rms(accelerometer.norm_errors(model, raw, gravity)) > _MAX_NORM_ERROR * gravity:
            raise TrueupError(
                f"{self.label}: no scale and bias make gravity equally strong in all {count} "
                "poses. Give logs of one IMU, in one unit and range."
            )
        self.model = model
        held_out = accelerometer.held_out_errors(raw, self.poses, gravity, cross_axis)
        if faces and not cross_axis:
            ups = unit(model.true(raw))
            square = mounting.nearest_faces(ups, self._rough_mounting(ups, upright))
            if cross_axis := len(np.unique(square + 0.0, axis=0)) == 6:
                self.model = model = accelerometer.fit_faces(model, raw, square, gravity)
        if not cross_axis:
            self.notes.append(
                "The accelerometer's cross-axis terms are undetermined. Add six or more poses "
                "between the faces, or give --faces if these were the faces of a square box."
            )
        if not len(held_out):
            self.notes.append("No pose could be left out of the fit to check it. Add some poses.")
        return Accelerometer(
            scale=vector(model.scale),
            bias=vector(model.bias),
            axes=_axes(model) if cross_axis else None,
            norm_error=_rms(accelerometer.norm_errors(model, raw, gravity)),
            held_out_error=_rms(held_out) if len(held_out) else None,
            held_out_poses=len(held_out),
        )

    def fit_mounting(self, upright: bool, faces: bool) -> Mounting:
        """Fit the mounting, preferably from the quaternion, since a policy reads that."""
        if self._quaternion_is_valid():
            source, ups = "quaternion", np.array([rest.fused_up() for rest in self.long])
        elif "acc" in self.sensors:
            source, ups = "accelerometer", self._gravity_up(_means(self.long))
            if self.model is None:
                self.notes.append("The mounting includes the accelerometer's unknown bias.")
        else:
            raise TrueupError(f"{self.label}: a mounting needs an accelerometer or a quaternion.")
        to_base = self._rough_mounting(ups, upright)
        if upright:
            first = self.long[0].trajectory
            during = _fused_during if source == "quaternion" else self._gravity_during
            path = uniform_filter1d(during(first, slice(None)), first.rows_in(1.0), axis=0)
            mounting.check_upright(to_base.apply(unit(path)))
        if faces:
            to_base = mounting.from_faces(ups, mounting.nearest_faces(ups, to_base))
        if not upright:
            self.notes.append(
                "Faces cannot show a quarter or half turn of the IMU, so it was taken to be "
                "mounted roughly as stated so far. --upright settles that."
            )
        turn = mounting.site_in_base(self.robot).inv() * to_base
        remainders = (Rotation.from_matrix(TURNS).inv() * turn).magnitude()
        return Mounting(
            quaternion=tuple(turn.as_quat(canonical=True, scalar_first=True).tolist()),
            nearest=axes_text(TURNS[remainders.argmin()]),
            remainder=float(remainders.min()),
            source=source,
        )

    def fit_gyro(self) -> Gyro:
        if "gyro" not in self.sensors:
            return Gyro()
        bias = np.concatenate([rest["gyro"] for rest in self.long]).mean(axis=0)
        if len(self.sensors) == 1:
            self.notes.append("With a gyro alone, its quietest intervals were taken to be rests.")
        fit = self._gyro_scale(bias)
        if isinstance(fit, str):
            self.notes.append(f"The gyro's scale is undetermined: {fit}")
            return Gyro(bias=vector(bias))
        if fit.angle_error is None:
            self.notes.append(
                f"The gyro's scale takes {fit.turns} equal turns about the vertical to be one "
                "revolution each, and its signs to be right."
            )
        if fit.aligned:
            self.notes.append(
                "The gyro's cross-axis terms are undetermined. Add turns about different axes."
            )
        if np.diag(unit(fit.model.response)).min() < np.cos(_MAX_DISAGREEMENT):
            self.notes.append("The gyro's axes are reversed or swapped; the result corrects that.")
        return Gyro(
            scale=vector(fit.model.scale),
            bias=vector(bias),
            axes=None if fit.aligned else _axes(fit.model),
            turns=fit.turns,
            turn_error=fit.angle_error,
            scale_error=fit.error,
        )

    def noise(self, sensor: str) -> Noise | None:
        if sensor not in self.sensors:
            return None
        rest = max(self.long, key=len)
        noise = measure_noise(rest[sensor], rest.trajectory.period if self.timed else None)
        if not self.timed:
            self.notes.append("The Allan deviation is undetermined without times. Give --rate.")
        elif None in noise.bias_instability:
            self.notes.append(
                f"Bias instability is undetermined: the longest rest, of {rest.seconds:.0f} s, "
                f"does not show the Allan deviation's floor. That takes from "
                f"{MIN_INSTABILITY_SECONDS / 60:g} minutes to hours."
            )
        return noise

    def _gyro_scale(self, bias: Floats) -> gyro.GyroFit | str:
        """Return the fit of the gyro, or the reason why there is none."""
        if not self.timed:
            return "the log has no times. Give --rate."
        up_during: Callable[[Trajectory, slice], Floats]
        if self.model is not None:
            ups, up_during = self._gravity_up(_means(self.rests)), self._gravity_during
        elif self._quaternion_is_valid():
            ups, up_during = np.array([rest.fused_up() for rest in self.rests]), _fused_during
        else:
            return "it needs a calibrated accelerometer, or a quaternion."
        turns = [
            gyro.make_turn(move, bias, ups, up_during) for move in find_transitions(self.rests)
        ]
        return (
            gyro.fit_gyro(turns, bias)
            or "too few of the moves between poses were recorded whole, or they disagree. Keep "
            "recording while you turn the IMU about each of its axes, within the gyro's range."
        )

    def _number_poses(self) -> Ints:
        """Number the static intervals by their pose. Poses differ by about 5° or more."""
        if "acc" in self.sensors:
            raw = _means(self.long)
            noise = np.median([np.linalg.norm(rest["acc"].std(axis=0)) for rest in self.long])
            return number_poses(raw, max(0.045 * np.ptp(raw, axis=0).max(), 3 * noise))
        if "quaternion" in self.sensors:
            return number_poses(np.array([rest.fused_up() for rest in self.long]), 0.09)
        return np.zeros(len(self.long), dtype=np.intp)

    def _gravity_up(self, raw: Floats) -> Floats:
        return unit(raw if self.model is None else self.model.true(raw))

    def _gravity_during(self, trajectory: Trajectory, rows: slice) -> Floats:
        return self._gravity_up(trajectory.readings["acc"][rows])

    def _quaternion_is_valid(self) -> bool:
        if "quaternion" not in self.sensors or "acc" not in self.sensors:
            return "quaternion" in self.sensors
        fused = np.array([rest.fused_up() for rest in self.long])
        apart = angle_between(fused, self._gravity_up(_means(self.long))).max()
        if apart > _MAX_DISAGREEMENT:
            self.notes.append(
                f"The quaternion is up to {np.degrees(apart):.0f}° from the accelerometer, and was "
                "not used. `trueup diagnose` can tell whether its order or frame is wrong."
            )
        return bool(apart <= _MAX_DISAGREEMENT)

    def _rough_mounting(self, ups: Floats, upright: bool) -> Rotation:
        if upright:
            return mounting.from_upright(ups)
        stated = self.robot.config.calibration.mounting if self.robot else (1, 0, 0, 0)
        return mounting.site_in_base(self.robot) * Rotation.from_quat(stated, scalar_first=True)


def _fused_during(trajectory: Trajectory, rows: slice) -> Floats:
    return up_in_body(trajectory.readings["quaternion"][rows])


def _means(rests: Sequence[StaticInterval]) -> Floats:
    return np.array([rest["acc"].mean(axis=0) for rest in rests])


def _axes(model: TriaxialModel) -> tuple[Vector, ...]:
    return tuple(map(vector, model.response / model.scale[:, None]))


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
