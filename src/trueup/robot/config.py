"""robot.toml: what it may hold, and reading it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from tomlkit.exceptions import TOMLKitError

from trueup.errors import TrueupError, suggestion
from trueup.robot.catalog import Law

FORMAT = 1

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
PerJoint = Number | list[Number]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ServoConfig(Section):
    """Any further key is a servo parameter's last name, as in `kp = 20`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, PerJoint] = Field(init=False)

    law: Law | None = None
    preset: str | list[str] | None = None
    supply: Positive | None = None
    encoder: Literal["output", "motor"] = "output"


class ImuConfig(Section):
    site: str | None = None


class PolicyConfig(Section):
    file: str | None = None
    rate: Positive | None = None
    observations: list[str] | None = None
    action_scale: PerJoint | None = None


class TaskConfig(Section):
    name: str = "walk"
    vx: tuple[Number, Number] | None = None
    vy: tuple[Number, Number] | None = None
    wz: tuple[Number, Number] | None = None


class LogConfig(Section):
    rename: dict[str, str] = {}


class RobotConfig(Section):
    format: Annotated[int, Field(strict=True, ge=1)] = FORMAT
    model: str
    base: Literal["fixed", "free"] | None = None
    joints: Annotated[list[str], Field(min_length=1)] | None = None
    home: PerJoint | None = None
    contacts: bool = True
    bench: bool = False
    pinned: list[str] = []
    servo: ServoConfig = ServoConfig()
    imu: ImuConfig = ImuConfig()
    policy: PolicyConfig = PolicyConfig()
    task: TaskConfig = TaskConfig()
    log: LogConfig = LogConfig()
    parameters: dict[str, Number] = {}
    ranges: dict[str, tuple[Number, Number]] = {}

    @field_validator("parameters", "ranges", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: Any) -> Any:
        """TOML reads an unquoted `servo.hip.delay` as nested tables."""
        return dict(_flatten(table, "")) if isinstance(table, dict) else table


def parse_config(text: str, label: str) -> RobotConfig:
    """Check the text of a robot.toml. `label` names it in errors."""
    try:
        table = tomlkit.parse(text).unwrap()
    except (TOMLKitError, RecursionError) as error:
        raise TrueupError(f"{label}: not valid TOML: {error}") from error
    if isinstance(table.get("format"), int) and table["format"] > FORMAT:
        raise TrueupError(
            f"{label}: is in format {table['format']}, and this trueup reads up to {FORMAT}. "
            "Upgrade trueup."
        )
    try:
        return RobotConfig.model_validate(table)
    except ValidationError as error:
        problems = error.errors()
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        place = [part for part in problem["loc"] if not _is_type_name(part)]
        key = ".".join(map(str, place))
        if problem["type"] == "extra_forbidden":
            known = _section_at(place[:-1]).model_fields
            message = f"unknown key `{key}`. {suggestion(str(place[-1]), known)}"
        elif problem["type"] == "missing":
            message = f"`{key}` is required."
        else:
            message = f"`{key}`: {problem['msg']}, not {problem['input']!r:.60}."
        raise TrueupError(f"{label}: {message}") from error


def per_joint(value: Any, count: int, key: str) -> list[Any]:
    """One value for each joint, from one for all or a list."""
    if not isinstance(value, list):
        return [value] * count
    if len(value) != count:
        raise TrueupError(f"`{key}` has {len(value)} values, but there are {count} joints.")
    return value


def _is_type_name(part: int | str) -> bool:
    """Pydantic puts the member of a union that failed into an error's location."""
    return part in ("float", "str", "constrained-float") or "[" in str(part)


def _section_at(place: list[int | str]) -> type[BaseModel]:
    section: Any = RobotConfig
    for part in place:
        if part in section.model_fields:
            section = next(_sections_in(section.model_fields[part].annotation))
    return section


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _flatten(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
