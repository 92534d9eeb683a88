"""From the observation terms that a trainer names to ours."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, Literal

from pydantic import ValidationError

from trueup.errors import TrueupError, listing
from trueup.policy.importers.imported_config import ImportWarnings
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.policy.terms import TERMS
from trueup.robot.config.policy_config import TermConfig
from trueup.robot.mjcf.model import home_key
from trueup.robot.robot import Robot

UNBOUNDED = 1e9
"""Stands for the open end of a one-sided limit: robot.toml holds finite numbers."""

TO_STATE = "the policy runs once this has a `value`, or is a `function` term"

BY_FUNCTION = {
    "base_lin_vel": "base_lin_vel",
    "base_ang_vel": "base_ang_vel",
    "imu_ang_vel": "base_ang_vel",
    "projected_gravity": "projected_gravity",
    "imu_projected_gravity": "projected_gravity",
    "pva_projected_gravity": "projected_gravity",
    "joint_pos_rel": "joint_pos",
    "joint_pos": "joint_pos_absolute",
    "joint_vel_rel": "joint_vel",
    "joint_vel": "joint_vel",
    "last_action": "actions",
    "generated_commands": "command",
    "height_scan": "height_scan",
    "gait_phase": "gait_phase",
}
BY_KEY = BY_FUNCTION | {
    "joint_pos": "joint_pos",
    "actions": "actions",
    "command": "command",
    "commands": "command",
    "twist": "command",
    "velocity_commands": "command",
    "keyboard_velocity_commands": "command",
}
"""For formats that keep only the user's own key, by which `joint_pos` is relative to home."""
_USUAL_SIZES = {"motion_anchor_pos_b": 3, "motion_anchor_ori_b": 6}
"""Of the terms of motion tracking, which trueup does not compute."""


@dataclass(eq=False, kw_only=True)
class RawTerm:
    """A term as a file gives it."""

    key: str
    place: str
    """The file and key, for messages."""
    term: str | None
    """None if we have no such term."""
    size: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Keys of TermConfig."""
    doubt: str | None = None


def term_width(term: TermConfig, joints: int) -> int:
    """How many inputs one frame of a term fills, for a policy that drives this many joints."""
    width = TERMS[term.term].width
    if isinstance(width, int):
        return width
    return {
        "joints": len(term.joints or ()) or joints,
        "actions": joints,
        "phases": 2 * len(term.phases),
    }.get(width, term.size or (len(term.value) if isinstance(term.value, list) else 1))


def total_width(terms: Sequence[TermConfig], joints: int) -> int:
    return sum(term_width(term, joints) * (term.history or 1) for term in terms)


def width_mismatch(terms: Sequence[TermConfig], policy: Policy) -> str | None:
    """A clause that sets the terms' widths against the network's, if they differ."""
    total = total_width(terms, policy.outputs)
    if total == policy.inputs:
        return None
    parts = (f"{term.name or term.term} {total_width([term], policy.outputs)}" for term in terms)
    return (
        f"make {total} values ({listing(parts, 16)}), but the input tensor '{policy.input}' of "
        f"{policy.path.name} takes {policy.inputs}"
    )


def common_options(scale: list[float], clip: list[float], history: int) -> dict[str, Any]:
    """The keys of TermConfig that every format has, without those that change nothing."""
    options: dict[str, Any] = {}
    if set(scale) - {1.0}:
        options["scale"] = scale[0] if len(set(scale)) == 1 else scale
    if any(map(isfinite, clip)):
        options["clip"] = [min(max(end, -UNBOUNDED), UNBOUNDED) for end in clip]
    if history > 1:
        options["history"] = history
    return options


def flat_ground(draft: RawTerm, robot: Robot, offset: float) -> None:
    """Give a height scan what it reads on flat ground."""
    model, free = robot.model.compiled, robot.free_joint
    height = 0.0 if free is None else home_key(model)[model.jnt_qposadr[free] + 2]
    draft.options["value"] = round(float(height) - offset, 3)
    draft.doubt = "the scan of flat ground is taken from the model's standing height"


def finish_terms(
    drafts: Sequence[RawTerm],
    joints: int,
    policy: Policy | None,
    doubts: ImportWarnings,
    layout: Literal["term", "time"] | None,
) -> dict[str, Any]:
    """Stated's `observations`, or its `draft_observations` if a term or a size is unknown."""
    for draft in drafts:
        if draft.term is None and draft.size is None:
            draft.size = _USUAL_SIZES.get(draft.key)
    unsized = [
        draft
        for draft in drafts
        if draft.term in (None, "height_scan")
        and not (draft.size or isinstance(draft.options.get("scale"), list))
    ]
    if unsized and policy is not None:
        spare = policy.inputs - total_width([_config(d, joints) for d in drafts], joints)
        unsized[-1].size = max(1, 1 + spare // unsized[-1].options.get("history", 1))
    terms = tuple(_config(draft, joints) for draft in drafts)
    problems = []
    for index, draft in enumerate(drafts):
        doubt = draft.doubt
        if draft.term is None:
            problem = f"{draft.place}: trueup has no observation term like '{draft.key}'"
            problems.append(problem)
            doubts.unsupported.append(f"{problem}. Compute it with a `function` term.")
            doubt = f"'{draft.key}' is unknown; {TO_STATE}"
        if draft in unsized and (policy is None or len(unsized) > 1):
            problems.append(f"{draft.place}: the size of '{draft.key}' is not stated")
            doubt = f"{doubt}; its size is not stated"
        if doubt:
            doubts.guesses[f"observations.{index}"] = doubt
    if problems:
        doubts.guesses["observations"] = problems[0]
    return {
        "draft_observations" if problems else "observations": terms,
        "draft_fits": len(unsized) < 2 and policy is not None and not width_mismatch(terms, policy),
        "history_layout": layout,
        "history_order": "oldest",
    }


def _config(draft: RawTerm, joints: int) -> TermConfig:
    keys = {"term": draft.term or "constant", **draft.options}
    if draft.term in (None, "constant"):
        keys["name"] = draft.key
    if draft.term in (None, "constant", "height_scan"):
        scale = keys.get("scale")
        keys["size"] = draft.size or (len(scale) if isinstance(scale, list) else 1)
    try:
        term = TermConfig(**keys)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise TrueupError(
            f"{draft.place}: the {problem['loc'][0]} of '{draft.key}': {reason}, not "
            f"{problem['input']!r:.60}."
        ) from error
    width = term_width(term, joints)
    for size in (draft.size, len(term.scale) if isinstance(term.scale, list) else None):
        if size not in (None, width):
            raise TrueupError(
                f"{draft.place}: '{draft.key}' has {size} values, but the term {term.term} makes "
                f"{width} here. Check that the model and this file are of the same robot."
            )
    return term
