"""Finding where two files disagree on the observation terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trueup.policy.importers.difference import Difference, same_number, shown
from trueup.policy.importers.imported_config import ImportedConfig
from trueup.robot.config.policy_config import TermConfig

_GUARD_CLIP = 99.9
"""legged_gym clips every input at 100, which its deployment scripts leave out."""


def term_order(first: ImportedConfig, second: ImportedConfig) -> Difference | None:
    """Compare the order of the terms, and then their sizes, periods and joints."""
    a, b = ([term.term for term in side.observations or ()] for side in (first, second))
    if a and b and a != b:
        return Difference(
            code="observation.layout",
            evidence=f"{first.source} has the terms {', '.join(a)}, and {second.source} has "
            + ", ".join(b),
            line="`observations` under [policy]",
            remedy=shown(b),
            fields=("observations",),
        )
    for index, ours, theirs in _paired_terms(first, second):
        sensed = [_sensed(ours, first), _sensed(theirs, second)]
        follow_actions = sensed == [first.joints, second.joints]
        shapes: list[tuple[str, object, object]] = [
            ("size", ours.size, theirs.size),
            ("period", ours.period, theirs.period),
        ]
        if not follow_actions:
            shapes.append(("joints", sensed[0], sensed[1]))
        for key, mine, other in shapes:
            if mine and other and mine != other and not _close(mine, other, first, second):
                return _term_difference(
                    "observation.layout", key, index, first, second, mine, other
                )
    return None


def _close(a: object, b: object, first: ImportedConfig, second: ImportedConfig) -> bool:
    return isinstance(a, float) and isinstance(b, float) and same_number(a, b, first, second)


def _sensed(term: TermConfig, config: ImportedConfig) -> tuple[str, ...] | None:
    if not term.term.startswith(("joint_", "motor_")):
        return None
    return tuple(term.joints) if term.joints else config.joints


def _paired_terms(
    first: ImportedConfig, second: ImportedConfig
) -> Iterator[tuple[int, TermConfig, TermConfig]]:
    """Yield each term of the first file, with its index and the second file's term of its kind."""
    unpaired = list(second.observations or ())
    for index, term in enumerate(first.observations or ()):
        if match := next((other for other in unpaired if other.term == term.term), None):
            unpaired.remove(match)
            yield index, term, match


def term_history(first: ImportedConfig, second: ImportedConfig) -> Difference | None:
    """Compare the lengths of the terms' histories, and then their layout and order."""
    pairs = list(_paired_terms(first, second))
    for index, ours, theirs in pairs:
        a, b = ours.history or 1, theirs.history or 1
        if a != b:
            return _term_difference("observation.layout", "history", index, first, second, a, b)
    if any((term.history or 1) > 1 for _, term, _ in pairs):
        for key in ("history_layout", "history_order", "history_start"):
            mine, other = getattr(first, key), getattr(second, key)
            if mine and other and mine != other:
                return Difference(
                    code="observation.layout",
                    evidence=f"{key} is {mine} in {first.source} and {other} in {second.source}",
                    line=f"`{key}` under [policy]",
                    remedy=f'"{other}"',
                    fields=("observations", key),
                )
    return None


def term_option(key: str, first: ImportedConfig, second: ImportedConfig) -> Difference | None:
    """Compare one option of every term, such as `scale` or `clip`."""
    differences = []
    for index, ours, theirs in _paired_terms(first, second):
        a, b = getattr(ours, key), getattr(theirs, key)
        if key == "clip" and _is_unclipped(ours) and _is_unclipped(theirs):
            continue
        same = a is b
        sizes = {np.size(a), np.size(b)} - {1}
        if a is not None and b is not None and len(sizes) <= 1:
            same = all(same_number(x, y, first, second) for x, y in np.broadcast(a, b))
        if not same:
            differences.append(
                _term_difference("observation.scale", key, index, first, second, a, b)
            )
    return _joined(differences) if differences else None


def _is_unclipped(term: TermConfig) -> bool:
    """Check whether a term has no clip, or one that only guards against a simulation's blow-up."""
    if term.clip is None:
        return True
    return bool(min(-term.clip[0], term.clip[1]) * np.max(np.abs(term.scale)) >= _GUARD_CLIP)


def _joined(differences: list[Difference]) -> Difference:
    head, *rest = differences
    return replace(
        head,
        evidence="; ".join(each.evidence for each in differences),
        remedy="".join([head.remedy, *(f", and {each.line} to {each.remedy}" for each in rest)]),
        fields=tuple(set.intersection(*(set(each.fields) for each in differences))),
    )


def _term_difference(
    code: str,
    key: str,
    index: int,
    first: ImportedConfig,
    second: ImportedConfig,
    a: object,
    b: object,
) -> Difference:
    term = (first.observations or ())[index]
    name = term.name or term.term
    return Difference(
        code=code,
        evidence=f"{name} has {key} = {shown(a)} in {first.source} and {shown(b)} in "
        + second.source,
        line=f"`{key}` of the term {name}",
        remedy=shown(b),
        fields=("observations", f"observations.{index}", *(["joints"] if key == "joints" else [])),
    )
