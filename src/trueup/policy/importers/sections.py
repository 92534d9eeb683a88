"""The sections that the configs of Isaac Lab, mjlab and unitree_rl_lab have in common."""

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
    """The action terms of a file, concatenated."""

    joints: list[str] = field(default_factory=list)
    scale: dict[str, float] = field(default_factory=dict)
    offset: dict[str, float] = field(default_factory=dict)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add(
        self, action: ConfigNode, joints: list[str], positions: bool, notes: ImportWarnings
    ) -> None:
        """Append an action term. `positions` says whether it is an offset from a fixed pose."""
        for joint in joints:
            if joint in self.joints:
                raise action.error(f"drives '{joint}' a second time. trueup takes one action each")
            self.joints.append(joint)
        if not positions:
            problem = (
                f"`{action.key}` is not a plain joint position action, and trueup only computes "
                "target = offset + scale * action"
            )
            notes.unsupported.append(f"{action.file}: {problem}.")
            notes.guesses["action_scale"] = problem

    def add_listed_limits(self, clip: ConfigNode, joints: list[str]) -> None:
        """Read the limits of the targets, from one [low, high] for all or one per joint."""
        rows = clip.elements()
        if rows and not rows[0].is_list:
            rows = [clip] * len(joints)
        if rows and len(rows) != len(joints):
            raise clip.error(f"has {len(rows)} ranges, but there are {len(joints)} joints")
        for joint, row in zip(joints, rows, strict=False):
            self.limits[joint] = row.interval(infinite=True)

    def fields(self) -> dict[str, Any]:
        """Return the actions as fields of an ImportedConfig."""
        return {
            "joints": tuple(self.joints) or None,
            "action_scale": self.scale,
            "action_offset": self.offset,
            "target_low": {j: low for j, (low, _) in self.limits.items() if isfinite(low)},
            "target_high": {j: high for j, (_, high) in self.limits.items() if isfinite(high)},
        }


def read_raw_term(
    key: str, term: str | None, entry: ConfigNode, options: ConfigNode, history: int
) -> RawTerm:
    """Read a term whose `scale` and `clip` are under `options`, and `params` under `entry`."""
    clip = list(options["clip"].interval(infinite=True)) if options["clip"] else []
    raw = RawTerm(
        key=key,
        place=entry.place,
        term=term,
        options=common_options(options["scale"].numbers(), clip, history),
    )
    if term == "gait_phase" and entry["params"]["period"]:
        raw.options["period"] = entry["params"]["period"].positive()
    elif term == "gait_phase":
        raw.term = None
    return raw


def note_unmatched(patterns: ConfigNode, names: Names, notes: ImportWarnings) -> bool:
    """Warn of the patterns that match no joint, and tell whether there are any."""
    if unmatched := patterns.unmatched(names):
        notes.unsupported.append(
            f"{patterns.place}: no joint of the model matches {listing(map(repr, unmatched))}."
        )
    return bool(unmatched)


def note_modifiers(modifiers: ConfigNode, raw: RawTerm, notes: ImportWarnings) -> None:
    """Warn that a term's modifiers are left out, if it has any."""
    if modifiers:
        notes.unsupported.append(
            f"{modifiers.place}: trueup applies no modifiers. Compute '{raw.key}' with a "
            "`function` term."
        )
        raw.guess = "training passed this term through modifiers, which are left out"


def observed_group(observations: ConfigNode) -> ConfigNode:
    """Return the observation group of the actor, and not that of the critic."""
    name = next((name for name in ("policy", "actor") if name in observations), "policy")
    return observations[name].required("the policy's observation terms")


def velocity_command(commands: ConfigNode) -> tuple[str, ConfigNode] | None:
    """Find the name and the table of the command that holds velocities."""
    found = (
        (name, entry)
        for name, entry in commands.items()
        if "ranges" in entry and "lin_vel_x" in entry["ranges"]
    )
    return next(found, None)


def command_ranges(commands: ConfigNode) -> dict[str, tuple[float, float]]:
    """Read the final velocity ranges. unitree_rl_lab's curriculum ends at `limit_ranges`."""
    found = velocity_command(commands)
    return axis_ranges(found[1]["limit_ranges"] or found[1]["ranges"]) if found else {}


def axis_ranges(table: ConfigNode) -> dict[str, tuple[float, float]]:
    """Read the ranges of `vx`, `vy` and `wz` from a table in the trainer's names."""
    return {axis: table[key].interval() for axis, key in _AXES.items() if table[key]}


def rate_of(period: float, entry: ConfigNode) -> float:
    """Convert a policy's period in [s] to its rate in [Hz]. Errors name the `entry`."""
    if not 1e-4 <= period <= 100:
        raise entry.error(f"makes a policy step of {period:g} s. It should be 0.0001 to 100")
    return round(1 / period, 6)


def varies(values: Mapping[str, float]) -> bool:
    """Check whether the values differ between joints, so that their order matters."""
    return len(set(values.values())) > 1
