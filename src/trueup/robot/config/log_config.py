"""The [log] table of robot.toml."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from trueup.logs.limits import MAX_COLUMNS
from trueup.logs.units import is_stated_unit
from trueup.robot.config.section import Dotted, Number, PerJoint, Positive, Section


class LogConfig(Section):
    """The settings for reading logs that do not describe themselves. See docs/robot-toml.md."""

    rename: dict[str, str] = {}
    units: Dotted[str | Number] = {}
    angles: Literal["absolute", "from_home"] | None = None
    zero: PerJoint | None = None
    offsets: Dotted[Number] = {}
    rate: Positive | None = None
    decimal: Literal[".", ","] | None = None
    columns: Annotated[list[str], Field(max_length=MAX_COLUMNS)] = []
    quaternion: Literal["wxyz", "xyzw"] | None = None
    calibration: str | None = None

    @field_validator("units")
    @classmethod
    def _check_units(cls, units: dict[str, str | float]) -> dict[str, str | float]:
        for key, unit in units.items():
            if not is_stated_unit(key, unit):
                raise ValueError(f"`{key}` should be a unit of its kind, or a factor other than 0")
        return units

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, columns: list[str]) -> list[str]:
        if columns and not any(columns):
            raise ValueError("Input should name a column")
        return columns
