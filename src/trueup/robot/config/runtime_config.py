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
    """A camera, or an IMU besides the first."""

    site: str
    frame: Frame = "own"
    """Of the vectors that it reports."""
    source: str | None = None
    """For a camera's pictures: a video device."""


class TriadCalibration(Section):
    """true = matrix @ (raw - bias), in SI units along the sensor's own axes."""

    matrix: tuple[Vector, Vector, Vector] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    bias: Vector = (0.0, 0.0, 0.0)

    @field_validator("matrix")
    @classmethod
    def _keeps_every_axis(cls, matrix: tuple[Vector, ...]) -> tuple[Vector, ...]:
        if np.linalg.matrix_rank(matrix) < 3:
            raise ValueError("Input should be a matrix that has an inverse")
        return matrix


class TouchCalibration(Section):
    """In the pads' own counts, with a value for each part under `touch`."""

    rest: list[Number]
    """What a warm pad reads without contact."""
    on: list[Number]
    """Above this a contact begins..."""
    off: list[Number]
    """...and at this it ends."""
    ignored: list[str] = Field(default_factory=list)
    """Parts that never report contact."""

    @model_validator(mode="after")
    def _is_ordered(self) -> "TouchCalibration":
        if not len(self.rest) == len(self.on) == len(self.off):
            raise ValueError("rest, on and off should be equally long")
        if not all(a < b <= c for a, b, c in zip(self.rest, self.off, self.on, strict=True)):
            raise ValueError("each part should have rest < off <= on")
        return self


class CalibrationConfig(Section):
    """From what a driver reports to the model's units and frames."""

    sign: Literal[1, -1] | list[Literal[1, -1]] = 1
    zero: PerJoint = 0.0
    """A joint's angle = sign * (reading - zero), rad."""
    accelerometer: TriadCalibration = TriadCalibration()
    gyro: TriadCalibration = TriadCalibration()
    mounting: tuple[Number, Number, Number, Number] = (1.0, 0.0, 0.0, 0.0)
    """wxyz. It turns a vector along the IMU's own axes into one along its site's."""
    touch: TouchCalibration | None = None

    @field_validator("mounting")
    @classmethod
    def _is_a_rotation(cls, mounting: tuple[float, ...]) -> tuple[float, ...]:
        if abs(np.linalg.norm(mounting) - 1) > 0.01:
            raise ValueError("Input should be a quaternion of length 1")
        return mounting


class FilterConfig(Section):
    kind: Literal["low_pass", "notch", "median", "deadband", "kalman"]
    on: Literal["q", "dq", "gyro", "velocity", "target"] | None = None
    """The signal. `kalman` takes none: it is on q and dq together."""
    joints: list[str] | None = None
    hertz: Positive | None = None
    """The corner of a `low_pass`, or the middle of a `notch`."""
    order: Annotated[int, Field(strict=True, ge=1, le=8)] = 2
    """Of a `low_pass`."""
    width: Positive | None = None
    """Of a `notch` between its 3 dB points, Hz; of a `deadband`, in its signal's unit."""
    angle_noise: Positive = 0.001
    """For `kalman`: the standard deviation of the measured angles, rad."""
    speed_noise: Positive = 0.2
    """The same of the speeds, rad/s."""
    agility: Positive = 100.0
    """For `kalman`: how fast the acceleration that the servo's model lacks wanders, rad/s²/√s."""


class LimitsConfig(Section):
    """What the Controller holds commands to. Lists are in the order of the robot's `joints`."""

    low: PerJoint | None = None
    high: PerJoint | None = None
    """rad."""
    speed: PositivePerJoint | None = None
    """Of the joints, rad/s."""
    torque: PositivePerJoint | None = None
    """N m."""
    slew: PositivePerJoint | None = None
    """Of the commands: rad/s, or N m/s under the torque law."""
    derate: Interval | None = None
    """°C. Between these, the torque that is allowed falls from all to none."""


class SafetyConfig(Section):
    """What ends a run in damping mode. None leaves a limit to the robot and its task."""

    tilt: Positive | None = None
    """rad."""
    oscillation: Positive | None = None
    """Root mean square of a joint's or the body's speed above the gait's frequencies, rad/s."""
    temperature: Number = 70.0
    """°C."""
    stale: Positive | None = None
    """The greatest age of a reading, s."""
    late: Positive | None = None
    """How far the loop may fall behind its deadlines, s."""
    heartbeat: Positive = 0.75
    """The longest silence of a dead-man switch, s."""
    soft_start: Positive = 2.0
    """The least time in which the robot moves to its first pose, s."""
    watchdog: Positive = 0.2
    """The silence after which servos that can do so stop by themselves, s."""
    damping: PositivePerJoint | None = None
    """In damping mode, for motors that take a gain, N m s/rad."""
