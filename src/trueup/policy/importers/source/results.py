"""Turning what a Tracer has found into terms, action settings and config nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError
from trueup.policy.importers.config_node import ConfigNode
from trueup.policy.importers.observations import UNBOUNDED, RawTerm, common_options
from trueup.policy.importers.patterns import Matcher
from trueup.policy.importers.source.values import (
    LAST_ACTIONS,
    Filled,
    Joined,
    Namespace,
    Signal,
    Unknown,
    Wave,
    spelled,
    width_of,
)
from trueup.policy.importers.yaml_file import MAX_DEPTH, MAX_VALUES


@dataclass
class Observed:
    """The terms of a traced observation, and what they say of the robot."""

    terms: list[RawTerm] = field(default_factory=list)
    home: dict[str, float] = field(default_factory=dict)
    sites: set[str] = field(default_factory=set)
    action_range: tuple[float, float] = (0.0, 0.0)
    """The bounds within which the policy sees its last action."""


def as_node(value: Any, path: Path, key: str = "") -> ConfigNode:
    """Wrap a traced constant as if YAML held it. What is unknown becomes its text."""
    counter = count()

    def plain(each: Any, depth: int) -> Any:
        if depth > MAX_DEPTH or next(counter) > MAX_VALUES:
            raise TrueupError(f"{path}: `{key}` is nested too deeply to be a config.")
        if isinstance(each, Namespace):
            return {name: plain(member, depth + 1) for name, member in each.items()}
        if isinstance(each, list | np.ndarray):
            return [plain(member, depth + 1) for member in each]
        return each if each is None or isinstance(each, str) else spelled(each)

    return ConfigNode(plain(value, 0), str(path), key, Matcher())


def observed(vector: Any, place: str, sensed: Sequence[str], driven: Sequence[str]) -> Observed:
    """Split a traced observation into terms. Joint terms are in the order of `sensed`."""
    parts, result = _parts(vector), Observed()
    while parts:
        part, size = parts.pop(0)
        if isinstance(part, Signal) and part.term == LAST_ACTIONS:
            part = replace(part, term="actions")
        if parts and (clock := _gait_phase(part, parts[0][0], place)):
            result.terms.append(clock)
            parts.pop(0)
        elif _is_term(part, size):
            result.terms.append(raw := _term(part, place))
            if part.term.startswith("joint_") and list(sensed) != list(driven):
                raw.options["joints"] = list(sensed)
            if part.term == "actions":
                result.action_range = part.clip
            if part.origin is not None:
                home = dict(zip(sensed, part.origin.tolist(), strict=True))
                if result.home and home != result.home:
                    raw.term = None
                result.home = result.home or home
            result.sites |= {part.site} if part.site else set()
        else:
            name = f"{part.function} of a clock" if isinstance(part, Wave) else spelled(part)
            result.terms.append(RawTerm(key=name[:60], place=place, term=None, size=size))
    return result


def _parts(vector: Any) -> list[tuple[Any, int | None]]:
    """List the parts of a vector, each with its width where that is known."""
    if not isinstance(vector, Filled):
        members = vector.parts if isinstance(vector, Joined) else [vector]
        return [(member, width_of(member)) for member in members]
    parts: list[tuple[Any, int | None]] = []
    end = 0
    for start, (stop, value) in [*sorted(vector.slots.items()), (vector.size, (0, None))]:
        if start > end:
            parts.append((Unknown(f"inputs {end} to {start - 1}"), start - end))
        if stop:
            inner = _parts(value) if isinstance(value, Joined) else []
            fits = sum(width or 0 for _, width in inner) == stop - start
            parts += inner if fits else [(value, stop - start)]
        end = stop
    return parts


def _is_term(part: Any, size: int | None) -> bool:
    return isinstance(part, Signal) and part.width == size and not np.any(part.offset)


def _term(signal: Signal, place: str) -> RawTerm:
    scale = [float(f"{each:.10g}") for each in np.ravel(signal.scale)]
    options = common_options(scale, list(signal.clip), 1)
    raw = RawTerm(key=signal.term, place=place, term=signal.term, options=options)
    noise = np.ravel(signal.noise)
    if noise.size and np.isfinite(noise).all() and noise.min() > 0:
        options["noise"] = float(f"{noise.min():.6g}")
        if not np.allclose(noise, noise.min()):
            raw.guess = (
                f"training's noise differs by joint, up to {noise.max():g}; this is the least"
            )
    if signal.term == "height_scan":
        raw.size = signal.width
    return raw


def _gait_phase(first: Any, second: Any, place: str) -> RawTerm | None:
    """Return the term that a sine and a cosine of one clock make."""
    if not (isinstance(first, Wave) and isinstance(second, Wave)):
        return None
    clock, other = first.clock, second.clock
    same = (clock.slope, clock.parks_below) == (other.slope, other.parks_below)
    same = (
        same and np.array_equal(clock.start, other.start) and clock.drawn == other.drawn == (0, 0)
    )
    if not same or first.function == second.function or not clock.slope > 0:
        return None
    options = {
        "period": float(f"{2 * np.pi / clock.slope:.10g}"),
        "phases": (np.ravel(clock.start) / (2 * np.pi)).round(10).tolist(),
        "cosine_first": first.function == "cos",
        "parks_below": clock.parks_below,
    }
    return RawTerm(key="gait_phase", place=place, term="gait_phase", options=options)


def action_fields(
    targets: Sequence[Any], joints: Sequence[str], seen: Observed, place: str
) -> dict[str, Any]:
    """Return the fields of an ImportedConfig that the traced targets of the servos give."""
    found = [_action_fields(target, joints, seen) for target in targets]
    if not found or found[0] is None or any(each != found[0] for each in found):
        raise TrueupError(
            f"{place}: the servos' targets are not plainly offset + scale * action, which is what "
            "trueup reads. Leave this file out, and state the actions under [policy]."
        )
    return found[0]


def _action_fields(target: Any, joints: Sequence[str], seen: Observed) -> dict[str, Any] | None:
    if not isinstance(target, Signal) or target.term != "actions" or target.width != len(joints):
        return None
    scale, offset = (np.broadcast_to(x, len(joints)) for x in (target.scale, target.offset))
    if not np.isfinite([scale, offset]).all():
        return None
    tables = {"action_scale": scale, "action_offset": offset}
    low, high = np.clip(target.clip, -UNBOUNDED, UNBOUNDED).tolist()
    clip = (low, high) if np.isfinite(target.clip).any() else None
    # `action_clip` also bounds the last action, so a clip that the policy does not see is the
    # targets'.
    if seen.action_range[0] < target.clip[0] or seen.action_range[1] > target.clip[1]:
        ends = np.sort([offset + scale * low, offset + scale * high], axis=0).round(10)
        tables, clip = tables | {"target_low": ends[0], "target_high": ends[1]}, None
    by_joint = {key: dict(zip(joints, x.tolist(), strict=True)) for key, x in tables.items()}
    return {"joints": tuple(joints), "action_clip": clip, **by_joint}
