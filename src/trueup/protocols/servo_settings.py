"""The tables [driver.dynamixel] and [driver.feetech] of robot.toml."""

from math import sqrt
from typing import Annotated

from pydantic import Field, StrictBool, field_validator

from trueup.robot.config.section import Number, Positive, Section

BusId = Annotated[int, Field(strict=True, ge=0, le=252)]
Gain = Annotated[int, Field(strict=True, ge=0)]


class BusSettings(Section):
    """The settings that all bus servos share."""

    port: str | None = None
    baud: Annotated[int, Field(strict=True, ge=9600, le=4_500_000)] = 1_000_000
    ids: Annotated[list[BusId], Field(max_length=80)] | None = None
    """The ids are in the order of the robot's joints."""
    timeout: Annotated[Positive, Field(le=1)] = 0.02
    """How long replies may take beyond their transmission time, in [s]."""
    i_gain: Gain | None = None
    d_gain: Gain | None = None
    """The gains of the position loop are in register units. None keeps the servo's own."""
    ignore_voltage_flag: StrictBool = False

    @field_validator("ids")
    @classmethod
    def _differ(cls, ids: list[int] | None) -> list[int] | None:
        if ids and len(set(ids)) < len(ids):
            raise ValueError("Input should hold each id once")
        return ids


class DynamixelSettings(BusSettings):
    imu_id: BusId | None = None
    imu_mounting: tuple[Number, Number, Number, Number] = (sqrt(0.5), 0.0, sqrt(0.5), 0.0)
    """The wxyz quaternion that rotates vectors from the chip's frame to the IMU site's."""


class FeetechSettings(BusSettings):
    own_damping: StrictBool = False
    """Whether to use the damping mode of recent firmware, which older firmware lacks."""
