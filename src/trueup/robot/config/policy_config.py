"""The [policy] table of robot.toml."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from trueup.robot.config.section import (
    Interval,
    Number,
    PerJoint,
    Positive,
    Section,
    join_dotted_keys,
)

MAX_INPUTS = 100_000

Ticks = Annotated[int, Field(strict=True, ge=0, le=100)]
Frames = Annotated[int, Field(strict=True, ge=1, le=1000)]


class TermConfig(Section):
    """One observation term. It passes through noise, clip, scale, delay and history, in order."""

    term: str
    name: str | None = None
    """What reports call it; by default the term."""
    scale: Number | list[Number] = 1.0
    clip: Interval | None = None
    noise: Annotated[Number, Field(ge=0)] = 0.0
    """Half the width of uniform noise, in simulation only."""
    delay: Ticks | tuple[Ticks, Ticks] = 0
    """In simulation only; a range is drawn from once an episode."""
    history: Frames | None = None
    joints: list[str] | None = None
    """For terms of joints; by default the policy's."""
    size: Annotated[int, Field(strict=True, ge=1, le=MAX_INPUTS)] | None = None
    """For `constant` and `function`."""
    value: Number | list[Number] | None = None
    """For `constant` and `height_scan`. A `constant` with a `name` and none is not known yet."""
    period: Positive | None = None
    """For `gait_phase`, s."""
    phases: list[Number] = [0.0]
    """For `gait_phase`: each leg's lead, in cycles."""
    cosine_first: bool = False
    """For `gait_phase`."""
    rests: bool = False
    """For `gait_phase`: it reads 0 while the command is below 0.1."""
    threshold: Number | None = None
    """For `touch`, N: above it a channel reads 1, and otherwise 0."""
    function: str | None = None
    """For `function`: `file.py:name`."""

    @property
    def fixed_value(self) -> float | list[float]:
        return 0.0 if self.value is None else self.value


class PolicyConfig(Section):
    """Lists with one value a joint are in the order of this table's `joints`."""

    file: str | None = None
    rate: Annotated[Number, Field(ge=1, le=10_000)] | None = None
    joints: Annotated[list[str], Field(min_length=1)] | None = None
    observations: Annotated[list[TermConfig], Field(min_length=1)] | None = None
    history: Frames = 1
    history_layout: Literal["term", "time"] = "term"
    history_order: Literal["oldest", "newest"] = "oldest"
    action_clip: Interval | None = None
    action_scale: PerJoint | None = None
    action_offset: PerJoint | None = None
    target_low: PerJoint | None = None
    target_high: PerJoint | None = None
    low_pass: PerJoint = 1.0
    slew: PerJoint | None = None
    input: str | None = None
    output: str | None = None
    sources: list[str] = []
    """Training and deployment configs, which `check` compares with this file."""
    trained: dict[str, Interval] = {}
    """By parameter name or pattern: the values that training drew from."""

    @field_validator("observations", mode="before")
    @classmethod
    def _expand_names(cls, terms: Any) -> Any:
        if not isinstance(terms, list):
            return terms
        return [{"term": term} if isinstance(term, str) else term for term in terms]

    @field_validator("trained", mode="before")
    @classmethod
    def _join_dotted_keys(cls, table: Any) -> Any:
        return join_dotted_keys(table)
