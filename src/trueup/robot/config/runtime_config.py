"""The tables of robot.toml that describe the real robot: sensors, filters, limits and safety."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from trueup.robot.config.section import Interval, Number, PerJoint, Positive, Section

DEFAULT_MAX_TILT = np.pi / 4
"""The tilt in [rad] that stops a standing robot, unless `safety.tilt` or its task sets one."""
SETTLING_SECONDS = 1.0
"""How long a robot stands by itself before a motion begins."""

Frame = Literal["own", "world"]
SensorName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,30}$")]
Vector = tuple[Number, Number, Number]
PositivePerJoint = Positive | list[Positive]


class SensorConfig(Section):
    """The settings of a camera, or of an IMU other than the first."""

    site: str
    frame: Frame = "own"
    """The frame of the vectors that it reports."""
    source: str | None = None
    """The video device that gives a camera's pictures."""


class TriadCalibration(Section):
    """A three-axis calibration: true = matrix @ (raw - bias), in SI units and its own frame."""

    matrix: tuple[Vector, Vector, Vector] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    bias: Vector = (0.0, 0.0, 0.0)

    @field_validator("matrix")
    @classmethod
    def _keeps_every_axis(cls, matrix: tuple[Vector, ...]) -> tuple[Vector, ...]:
        if np.linalg.matrix_rank(matrix) < 3:
            raise ValueError("Input should be a matrix that has an inverse")
        return matrix


class TouchCalibration(Section):
    """The thresholds of touch pads in their own counts, with one for each part under `touch`."""

    rest: list[Number]
    """The reading of a warm pad without contact."""
    on: list[Number]
    """The reading above which a contact begins."""
    off: list[Number]
    """The reading at or below which a contact ends."""
    ignored: list[str] = Field(default_factory=list)
    """The parts that never report contact."""

    @model_validator(mode="after")
    def _is_ordered(self) -> "TouchCalibration":
        if not len(self.rest) == len(self.on) == len(self.off):
            raise ValueError("rest, on and off should be equally long")
        if not all(a < b <= c for a, b, c in zip(self.rest, self.off, self.on, strict=True)):
            raise ValueError("each part should have rest < off <= on")
        return self


class CalibrationConfig(Section):
    """The corrections from what a driver reports to the model's units and frames."""

    sign: Literal[1, -1] | list[Literal[1, -1]] = 1
    zero: PerJoint = 0.0
    """The reading at zero angle, in [rad]. A joint's angle is sign * (reading - zero)."""
    accelerometer: TriadCalibration = TriadCalibration()
    gyro: TriadCalibration = TriadCalibration()
    mounting: tuple[Number, Number, Number, Number] = (1.0, 0.0, 0.0, 0.0)
    """The wxyz quaternion from the IMU's own frame to its site's."""
    touch: TouchCalibration | None = None

    @field_validator("mounting")
    @classmethod
    def _is_a_rotation(cls, mounting: tuple[float, ...]) -> tuple[float, ...]:
        if abs(np.linalg.norm(mounting) - 1) > 0.01:
            raise ValueError("Input should be a quaternion of length 1")
        return mounting


class FilterConfig(Section):
    """One entry of `[[filters]]`."""

    kind: Literal["low_pass", "notch", "median", "deadband", "kalman"]
    on: Literal["q", "dq", "gyro", "velocity", "target"] | None = None
    """The signal to filter. `kalman` takes none, as it acts on q and dq together."""
    joints: list[str] | None = None
    hertz: Positive | None = None
    """The cutoff frequency of a `low_pass`, or the centre of a `notch`."""
    order: Annotated[int, Field(strict=True, ge=1, le=8)] = 2
    """The order of a `low_pass`."""
    width: Positive | None = None
    """The 3 dB width of a `notch` in [Hz], or that of a `deadband` in its signal's unit."""
    angle_noise: Positive = 0.001
    """The standard deviation of the angles that `kalman` measures, in [rad]."""
    speed_noise: Positive = 0.2
    """The standard deviation of the speeds that `kalman` measures, in [rad/s]."""
    agility: Positive = 100.0
    """The process noise of `kalman` on the unmodelled acceleration, in [rad/s²/√s]."""


class LimitsConfig(Section):
    """The Controller's limits on commands. Lists are in the order of the robot's `joints`."""

    low: PerJoint | None = None
    high: PerJoint | None = None
    """The upper position limit in [rad], as `low` is the lower."""
    speed: PositivePerJoint | None = None
    """The limit on the joints' speed, in [rad/s]."""
    torque: PositivePerJoint | None = None
    """The torque limit in [N m]."""
    slew: PositivePerJoint | None = None
    """The limit on the commands' rate, in [rad/s], or in [N m/s] under the torque law."""
    derate: Interval | None = None
    """The temperatures in [°C] between which the allowed torque falls from all to none."""


class SafetyConfig(Section):
    """The limits that end a run in damping mode. None leaves one to the robot and its task."""

    tilt: Positive | None = None
    """The greatest tilt of the body, in [rad]."""
    oscillation: Positive | None = None
    """The greatest RMS speed of a joint or the body above the gait's frequencies, in [rad/s]."""
    temperature: Number = 70.0
    """The greatest temperature of a servo, in [°C]."""
    stale: Positive | None = None
    """The greatest age of a reading, in [s]."""
    late: Positive | None = None
    """How far the loop may fall behind its deadlines, in [s]."""
    heartbeat: Positive = 0.75
    """The longest silence of a dead-man switch, in [s]."""
    soft_start: Positive = 2.0
    """The least time in which the robot moves to its first pose, in [s]."""
    watchdog: Positive = 0.2
    """The silence after which servos that have a watchdog stop by themselves, in [s]."""
    damping: PositivePerJoint | None = None
    """The gain in damping mode, for motors that take one, in [N m s/rad]."""
