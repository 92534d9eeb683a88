"""Parts that Isaac Lab's, mjlab's and unitree_rl_lab's files spell alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from trueup.errors import listing
from trueup.policy.importers.config_node import ConfigNode, Names
from trueup.policy.importers.imported_config import ImportWarnings
from trueup.policy.importers.observations import RawTerm, common_options

_AXES = {"vx": "lin_vel_x", "vy": "lin_vel_y", "wz": "ang_vel_z"}


@dataclass
class Actions:
    """A file's action terms, one after another."""

    joints: list[str] = field(default_factory=list)
    scale: dict[str, float] = field(default_factory=dict)
    offset: dict[str, float] = field(default_factory=dict)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add(
        self, action: ConfigNode, joints: list[str], positions: bool, doubts: ImportWarnings
    ) -> None:
        """`positions`: whether the action is an offset from a fixed pose, as ours are."""
        for joint in joints:
            if joint in self.joints:
                raise action.error(f"drives '{joint}' a second time. trueup takes one action each")
            self.joints.append(joint)
        if not positions:
            problem = (
                f"`{action.key}` is not a plain joint position action, and trueup only computes "
                "target = offset + scale * action"
            )
            doubts.unsupported.append(f"{action.file}: {problem}.")
            doubts.guesses["action_scale"] = problem

    def add_listed_limits(self, clip: ConfigNode, joints: list[str]) -> None:
        """From one [low, high] for all, or one a joint."""
        rows = clip.elements()
        if rows and not rows[0].is_list:
            rows = [clip] * len(joints)
        if rows and len(rows) != len(joints):
            raise clip.error(f"has {len(rows)} ranges, but there are {len(joints)} joints")
        for joint, row in zip(joints, rows, strict=False):
            self.limits[joint] = row.interval(infinite=True)

    def fields(self) -> dict[str, Any]:
        """As Stated has them."""
        return {
            "joints": tuple(self.joints) or None,
            "action_scale": self.scale,
            "action_offset": self.offset,
            "target_low": {j: low for j, (low, _) in self.limits.items() if isfinite(low)},
            "target_high": {j: high for j, (_, high) in self.limits.items() if isfinite(high)},
        }


def draft_term(
    key: str, term: str | None, entry: ConfigNode, options: ConfigNode, history: int
) -> RawTerm:
    """A term whose `scale` and `clip` are under `options`, and whose `params` under `entry`."""
    clip = list(options["clip"].interval(infinite=True)) if options["clip"] else []
    draft = RawTerm(
        key=key,
        place=entry.place,
        term=term,
        options=common_options(options["scale"].numbers(), clip, history),
    )
    if term == "gait_phase" and entry["params"]["period"]:
        draft.options["period"] = entry["params"]["period"].positive()
    elif term == "gait_phase":
        draft.term = None
    return draft


def note_unmatched(patterns: ConfigNode, names: Names, doubts: ImportWarnings) -> bool:
    if strays := patterns.unmatched(names):
        doubts.unsupported.append(
            f"{patterns.place}: no joint of the model matches {listing(map(repr, strays))}."
        )
    return bool(strays)


def note_modifiers(modifiers: ConfigNode, draft: RawTerm, doubts: ImportWarnings) -> None:
    if modifiers:
        doubts.unsupported.append(
            f"{modifiers.place}: trueup applies no modifiers. Compute '{draft.key}' with a "
            "`function` term."
        )
        draft.doubt = "training passed this term through modifiers, which are left out"


def observed_group(observations: ConfigNode) -> ConfigNode:
    """The actor's, and not the critic's."""
    name = next((name for name in ("policy", "actor") if name in observations), "policy")
    return observations[name].required("the policy's observation terms")


def velocity_command(commands: ConfigNode) -> tuple[str, ConfigNode] | None:
    """The name and the table of the command that holds velocities."""
    found = (
        (name, entry)
        for name, entry in commands.items()
        if "ranges" in entry and "lin_vel_x" in entry["ranges"]
    )
    return next(found, None)


def command_ranges(commands: ConfigNode) -> dict[str, tuple[float, float]]:
    """unitree_rl_lab's curriculum widens `ranges` until they reach `limit_ranges`."""
    found = velocity_command(commands)
    return axis_ranges(found[1]["limit_ranges"] or found[1]["ranges"]) if found else {}


def axis_ranges(table: ConfigNode) -> dict[str, tuple[float, float]]:
    return {axis: table[key].interval() for axis, key in _AXES.items() if table[key]}


def rate_of(period: float, entry: ConfigNode) -> float:
    if not 1e-4 <= period <= 100:
        raise entry.error(f"makes a policy step of {period:g} s. It should be 0.0001 to 100")
    return round(1 / period, 6)


def varies(values: Mapping[str, float]) -> bool:
    """Whether it matters which joint has which value."""
    return len(set(values.values())) > 1
