"""Calibrating an IMU from its rests and the turns between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from trueup.arrays import Floats, Ints
from trueup.calibration import accelerometer, gyro, mounting
from trueup.calibration.accelerometer import TriaxialModel
from trueup.calibration.noise import LEAST_FOR_INSTABILITY, Noise, measure_noise, vector
from trueup.calibration.static_intervals import (
    StaticInterval,
    angle_between,
    find_moves,
    find_rests,
    number_poses,
    unit,
)
from trueup.dataset.trajectory import Trajectory
from trueup.errors import TrueupError, listing
from trueup.robot.config.runtime_config import TriadCalibration, Vector
from trueup.robot.robot import Robot
from trueup.signals.axes import TURNS, axes_text
from trueup.signals.rotations import up_in_body

_LEAST_POSE = 0.5
"""s. A shorter rest only ends a turn."""
_MOST_NORM_ERROR = 0.02
"""As a share of gravity."""
_MOST_DISAGREEMENT = np.radians(10)


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """raw = scale * (axes @ true) + bias, in the log's unit. What is undetermined is None."""

    scale: Vector | None = None
    """Per m/s², or per rad/s."""
    bias: Vector | None = None
    axes: tuple[Vector, ...] | None = None
    """Each sensing axis as a unit vector. Off the diagonal are the cross-axis terms."""
    noise: Noise | None = None

    def matrix(self) -> Floats | None:
        """true = matrix @ (raw - bias)."""
        if self.scale is None:
            return None
        return np.linalg.inv(np.diag(self.scale) @ np.array(self.axes or np.eye(3)))


@dataclass(frozen=True, kw_only=True)
class Accelerometer(Sensor):
    norm_error: float | None = None
    """Root mean square over the poses of the corrected reading's length less gravity, m/s²."""
    held_out_error: float | None = None
    """The same, with each pose in turn left out of the fit."""
    held_out_poses: int = 0


@dataclass(frozen=True, kw_only=True)
class Gyro(Sensor):
    turns: int = 0
    """How many gave the scale."""
    turn_error: float | None = None
    """The median angle by which the corrected gyro misses the next pose, rad."""
    scale_error: float | None = None
    """The standard error of its least certain term, as a share of the scale."""


@dataclass(frozen=True, kw_only=True)
class Mounting:
    quaternion: tuple[float, ...]
    """wxyz. It turns a vector along the IMU's own axes into one along its site's."""
    nearest: str
    """The site's axes as the nearest of the IMU's, as in `(x, -y, -z)`."""
    remainder: float
    """The angle from those, rad."""
    source: str
    """What gave the way up: `quaternion` or `accelerometer`."""


@dataclass(frozen=True, kw_only=True)
class ImuEstimate:
    accelerometer: Accelerometer
    gyro: Gyro
    mounting: Mounting | None
    gravity: float
    poses: int
    """Different ones, at rest."""
    notes: tuple[str, ...]
    """What the logs do not determine and what would, and what had to be assumed."""


def estimate_imu(
    recordings: Sequence[Trajectory],
    robot: Robot | None,
    gravity: float,
    upright: bool,
    faces: bool,
) -> ImuEstimate:
    """Find all that the recordings determine. The arguments are those of `calibrate`."""
    session = _Session(recordings, robot, gravity)
    acc = session.fit_accelerometer(upright, faces)
    turned = session.fit_mounting(upright, faces) if upright or faces else None
    rates = session.fit_gyro()
    if acc.bias is None and rates.bias is None and turned is None:
        raise TrueupError(f"{session.label}: {session.notes[0]}")
    if turned is None:
        session.notes.append(
            "The mounting is undetermined, as nothing says how the robot lay. Begin upright and "
            "then nose down, and give --upright."
        )
    return ImuEstimate(
        accelerometer=replace(acc, noise=session.noise("acc")),
        gyro=replace(rates, noise=session.noise("gyro")),
        mounting=turned,
        gravity=gravity,
        poses=int(session.poses.max()) + 1,
        notes=tuple(dict.fromkeys(session.notes)),
    )


class _Session:
    """What the steps share: the rests, the accelerometer once it is known, and the notes."""

    def __init__(
        self, recordings: Sequence[Trajectory], robot: Robot | None, gravity: float
    ) -> None:
        self.label = listing((each.log.label for each in recordings), 3)
        self.robot, self.gravity, self.sensors = robot, gravity, recordings[0].readings.keys()
        self.timed = all(each.log.metadata.get("rate") != "unknown" for each in recordings)
        self.rests = find_rests(recordings)
        self.long = [rest for rest in self.rests if rest.seconds >= _LEAST_POSE]
        for each in recordings:
            if not any(rest.recording is each for rest in self.long):
                others = ", or it is in other units than the other logs" * (len(recordings) > 1)
                raise TrueupError(
                    f"{each.log.label}: the IMU is never at rest{others}. Give logs of one IMU that "
                    "lies still for 3 s in each pose."
                )
        self.poses = self._number_poses()
        self.triad: TriaxialModel | None = None
        self.notes: list[str] = []

    def fit_accelerometer(self, upright: bool, faces: bool) -> Accelerometer:
        if "acc" not in self.sensors:
            return Accelerometer()
        raw, gravity, count = _means(self.long), self.gravity, self.poses.max() + 1
        for cross_axis in (True, False):
            if triad := accelerometer.fit_ellipsoid(raw, self.poses, gravity, cross_axis):
                break
        else:
            self.notes.append(
                f"The accelerometer is undetermined by these poses ({count}). Rest one IMU on all "
                "six faces, and in six or more poses between them for its cross-axis terms."
            )
            earlier = self.robot and self.robot.config.calibration.accelerometer
            if earlier and earlier != TriadCalibration():
                self.triad = TriaxialModel(
                    np.linalg.inv(np.array(earlier.matrix)), np.array(earlier.bias)
                )
            return Accelerometer()
        if _rms(accelerometer.norm_errors(triad, raw, gravity)) > _MOST_NORM_ERROR * gravity:
            raise TrueupError(
                f"{self.label}: no scale and bias make gravity equally strong in all {count} "
                "poses. Give logs of one IMU, in one unit and range."
            )
        self.triad = triad
        held_out = accelerometer.held_out_errors(raw, self.poses, gravity, cross_axis)
        if faces and not cross_axis:
            ups = unit(triad.true(raw))
            square = mounting.nearest_faces(ups, self._rough_mounting(ups, upright))
            if cross_axis := len(np.unique(square + 0.0, axis=0)) == 6:
                self.triad = triad = accelerometer.fit_faces(triad, raw, square, gravity)
        if not cross_axis:
            self.notes.append(
                "The accelerometer's cross-axis terms are undetermined. Add six or more poses "
                "between the faces, or give --faces if these were the faces of a square box."
            )
        if not len(held_out):
            self.notes.append("No pose could be left out of the fit to check it. Add some poses.")
        return Accelerometer(
            scale=vector(triad.scale),
            bias=vector(triad.bias),
            axes=_axes(triad) if cross_axis else None,
            norm_error=_rms(accelerometer.norm_errors(triad, raw, gravity)),
            held_out_error=_rms(held_out) if len(held_out) else None,
            held_out_poses=len(held_out),
        )

    def fit_mounting(self, upright: bool, faces: bool) -> Mounting:
        """The quaternion comes first, since it is what a policy reads."""
        if self._quaternion_is_sound():
            source, ups = "quaternion", np.array([rest.fused_up() for rest in self.long])
        elif "acc" in self.sensors:
            source, ups = "accelerometer", self._felt_up(_means(self.long))
            if self.triad is None:
                self.notes.append("The mounting includes the accelerometer's unknown bias.")
        else:
            raise TrueupError(f"{self.label}: a mounting needs an accelerometer or a quaternion.")
        to_base = self._rough_mounting(ups, upright)
        if upright:
            first = self.long[0].recording
            during = _fused_during if source == "quaternion" else self._felt_during
            path = uniform_filter1d(during(first, slice(None)), first.rows(1.0), axis=0)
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
            self.notes.append("With a gyro alone, its quietest stretches were taken to be rests.")
        fit = self._gyro_scale(bias)
        if isinstance(fit, str):
            self.notes.append(f"The gyro's scale is undetermined: {fit}")
            return Gyro(bias=vector(bias))
        if fit.miss is None:
            self.notes.append(
                f"The gyro's scale takes {fit.turns} equal turns about the vertical to be one "
                "revolution each, and its signs to be right."
            )
        if fit.aligned:
            self.notes.append(
                "The gyro's cross-axis terms are undetermined. Add turns about different axes."
            )
        if np.diag(unit(fit.triad.response)).min() < np.cos(_MOST_DISAGREEMENT):
            self.notes.append("The gyro's axes are reversed or swapped; the result corrects that.")
        return Gyro(
            scale=vector(fit.triad.scale),
            bias=vector(bias),
            axes=None if fit.aligned else _axes(fit.triad),
            turns=fit.turns,
            turn_error=fit.miss,
            scale_error=fit.error,
        )

    def noise(self, sensor: str) -> Noise | None:
        if sensor not in self.sensors:
            return None
        rest = max(self.long, key=len)
        noise = measure_noise(rest[sensor], rest.recording.period if self.timed else None)
        if not self.timed:
            self.notes.append("The Allan deviation is undetermined without times. Give --rate.")
        elif None in noise.bias_instability:
            self.notes.append(
                f"Bias instability is undetermined: the longest rest, of {rest.seconds:.0f} s, "
                f"does not show the Allan deviation's floor. That takes from "
                f"{LEAST_FOR_INSTABILITY / 60:g} minutes to hours."
            )
        return noise

    def _gyro_scale(self, bias: Floats) -> gyro.GyroFit | str:
        """The fit, or why there is none."""
        if not self.timed:
            return "the log has no times. Give --rate."
        up_during: Callable[[Trajectory, slice], Floats]
        if self.triad is not None:
            ups, up_during = self._felt_up(_means(self.rests)), self._felt_during
        elif self._quaternion_is_sound():
            ups, up_during = np.array([rest.fused_up() for rest in self.rests]), _fused_during
        else:
            return "it needs a calibrated accelerometer, or a quaternion."
        turns = [gyro.make_turn(move, bias, ups, up_during) for move in find_moves(self.rests)]
        return (
            gyro.fit_gyro(turns, bias)
            or "too few of the moves between poses were recorded whole, or they disagree. Keep "
            "recording while you turn the IMU about each of its axes, within the gyro's range."
        )

    def _number_poses(self) -> Ints:
        """Poses differ by about 5° or more."""
        if "acc" in self.sensors:
            raw = _means(self.long)
            noise = np.median([np.linalg.norm(rest["acc"].std(axis=0)) for rest in self.long])
            return number_poses(raw, max(0.045 * np.ptp(raw, axis=0).max(), 3 * noise))
        if "quaternion" in self.sensors:
            return number_poses(np.array([rest.fused_up() for rest in self.long]), 0.09)
        return np.zeros(len(self.long), dtype=np.intp)

    def _felt_up(self, raw: Floats) -> Floats:
        return unit(raw if self.triad is None else self.triad.true(raw))

    def _felt_during(self, recording: Trajectory, rows: slice) -> Floats:
        return self._felt_up(recording.readings["acc"][rows])

    def _quaternion_is_sound(self) -> bool:
        if "quaternion" not in self.sensors or "acc" not in self.sensors:
            return "quaternion" in self.sensors
        fused = np.array([rest.fused_up() for rest in self.long])
        apart = angle_between(fused, self._felt_up(_means(self.long))).max()
        if apart > _MOST_DISAGREEMENT:
            self.notes.append(
                f"The quaternion is up to {np.degrees(apart):.0f}° from the accelerometer, and was "
                "not used. `trueup diagnose` can tell whether its order or frame is wrong."
            )
        return bool(apart <= _MOST_DISAGREEMENT)

    def _rough_mounting(self, ups: Floats, upright: bool) -> Rotation:
        if upright:
            return mounting.from_upright(ups)
        stated = self.robot.config.calibration.mounting if self.robot else (1, 0, 0, 0)
        return mounting.site_in_base(self.robot) * Rotation.from_quat(stated, scalar_first=True)


def _fused_during(recording: Trajectory, rows: slice) -> Floats:
    return up_in_body(recording.readings["quaternion"][rows])


def _means(rests: Sequence[StaticInterval]) -> Floats:
    return np.array([rest["acc"].mean(axis=0) for rest in rests])


def _axes(triad: TriaxialModel) -> tuple[Vector, ...]:
    return tuple(map(vector, triad.response / triad.scale[:, None]))


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
