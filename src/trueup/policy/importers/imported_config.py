"""What one file says about a policy, in the robot's own joint names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from trueup.robot.config.policy_config import TermConfig

ByJoint = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class ImportedConfig:
    """None, or an empty table, where the file is silent."""

    source: str
    """How messages refer to the file."""
    rate: float | None = None
    """Hz."""
    joints: tuple[str, ...] | None = None
    """The joints that the policy drives, in the order of its outputs."""
    observations: tuple[TermConfig, ...] | None = None
    history_layout: Literal["term", "time"] | None = None
    history_order: Literal["oldest", "newest"] | None = None
    home: ByJoint = field(default_factory=dict)
    action_clip: tuple[float, float] | None = None
    action_scale: ByJoint = field(default_factory=dict)
    action_offset: ByJoint = field(default_factory=dict)
    """The target for an action of 0, rad; most often home."""
    target_low: ByJoint = field(default_factory=dict)
    target_high: ByJoint = field(default_factory=dict)
    servo: Mapping[str, ByJoint] = field(default_factory=dict)
    """By a servo parameter's last name, such as `kp`, `kd`, `max_torque` or `armature`."""
    commands: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The trained ranges of `vx`, `vy` and `wz`."""
    trained: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The ranges that training drew from, as absolute values, by parameter name or pattern."""
    usually_trained: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Likewise, but of the usual recipe for such a robot. Nothing says that it was followed."""
    guesses: Mapping[str, str] = field(default_factory=dict)
    """By field of this class, `observations.<index>` or `noise`: why the value is only a guess."""
    draft_observations: tuple[TermConfig, ...] | None = None
    """Where `observations` cannot be given: the terms, with a `constant` for each unknown one."""
    draft_fits: bool = False
    """Whether each term of the draft is known to be in its place among the network's inputs."""
    unsupported: tuple[str, ...] = ()
    """A sentence for each thing in the file that a robot.toml cannot express."""
    decimals: int | None = None
    """How many the format rounds to, if it does."""
    significant_digits: int | None = None
    """Likewise."""


@dataclass
class ImportWarnings:
    """What a reader gathers for a ImportedConfig's `guesses` and `unsupported`."""

    guesses: dict[str, str] = field(default_factory=dict)
    unsupported: list[str] = field(default_factory=list)
