"""The [log] table of robot.toml."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from trueup.logs.limits import MAX_COLUMNS
from trueup.logs.units import is_stated_unit
from trueup.robot.config.section import Number, PerJoint, Positive, Section, join_dotted_keys


class LogConfig(Section):
    """The settings for reading logs that do not describe themselves. See docs/robot-toml.md."""

    rename: dict[str, str] = {}
    units: dict[str, str | Number] = {}
    angles: Literal["absolute", "from_home"] | None = None
    zero: PerJoint | None = None
    offsets: dict[str, Number] = {}
    rate: Positive | None = None
    decimal: Literal[".", ","] | None = None
    columns: Annotated[list[str], Field(max_length=MAX_COLUMNS)] = []
    quaternion: Literal["wxyz", "xyzw"] | None = None
    calibration: str | None = None

    @field_validator("units", "offsets", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: Any) -> Any:
        return join_dotted_keys(table)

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
