"""The [policy] table of robot.toml."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from trueup.robot.config.section import Dotted, Interval, Number, PerJoint, Positive, Section

MAX_INPUTS = 100_000

Ticks = Annotated[int, Field(strict=True, ge=0, le=100)]
Frames = Annotated[int, Field(strict=True, ge=1, le=1000)]


class TermConfig(Section):
    """One observation term. It passes through noise, clip, scale, delay and history, in order."""

    term: str
    name: str | None = None
    """The name that reports use. The default is `term`."""
    scale: Number | list[Number] = 1.0
    clip: Interval | None = None
    noise: Annotated[Number, Field(ge=0)] = 0.0
    """The half-width of the uniform noise that is added in simulation."""
    delay: Ticks | tuple[Ticks, Ticks] = 0
    """The delay in ticks that is added in simulation. A range is sampled once an episode."""
    history: Frames | None = None
    joints: list[str] | None = None
    """The joints that a joint term reads. The default is the policy's."""
    size: Annotated[int, Field(strict=True, ge=1, le=MAX_INPUTS)] | None = None
    """The width of a `constant` or a `function`."""
    value: Number | list[Number] | None = None
    """The value of a `constant` or `height_scan`. A named `constant` without one is unknown."""
    period: Positive | None = None
    """The period of a `gait_phase` in [s]."""
    phases: list[Number] = [0.0]
    """Each leg's lead in a `gait_phase`, in cycles."""
    cosine_first: bool = False
    """Whether a `gait_phase` puts the cosine before the sine."""
    rests: bool = False
    """Whether a `gait_phase` reads 0 while the command is below 0.1."""
    threshold: Number | None = None
    """The force in [N] above which a channel of `touch` reads 1, and otherwise 0."""
    function: str | None = None
    """The code of a `function` term, as `file.py:name`."""

    @property
    def fixed_value(self) -> float | list[float]:
        """The term's `value`, or 0 if it has none."""
        return 0.0 if self.value is None else self.value


class PolicyConfig(Section):
    """The [policy] table. Lists with one value per joint are in the order of its `joints`."""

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
    """The training and deployment configs that `check` compares with this file."""
    trained: Dotted[Interval] = {}
    """The ranges that training sampled from, by parameter name or pattern."""

    @field_validator("observations", mode="before")
    @classmethod
    def _expand_names(cls, terms: Any) -> Any:
        if not isinstance(terms, list):
            return terms
        return [{"term": term} if isinstance(term, str) else term for term in terms]
