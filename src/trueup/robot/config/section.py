"""The base class and the value types of robot.toml's tables."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WrapValidator

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
PerJoint = Number | list[Number]


def _ordered_pair(value: Any, validate: Callable[[Any], Any]) -> tuple[float, float]:
    if isinstance(value, list | tuple) and len(value) == 2:
        low, high = validate(value)
        if low <= high:
            return low, high
    raise ValueError("Input should be [low, high]")


Interval = Annotated[tuple[Number, Number], WrapValidator(_ordered_pair)]


class Section(BaseModel):
    """An immutable table that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


_Value = TypeVar("_Value")
Dotted = Annotated[
    dict[str, _Value], BeforeValidator(lambda x: dict(_flatten(x)) if isinstance(x, dict) else x)
]
"""A table with dotted keys. TOML reads an unquoted `servo.hip.delay` as nested tables."""
