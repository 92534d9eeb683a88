"""Finding which of a network's outputs is the action."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

ACTION_NAMES = (
    "deterministic_continuous_actions",
    "actions",
    "continuous_actions",
    "action",
    "mu",
    "mus",
    "action_mean",
    "actions_mean",
    "mean",
)
"""The names that exporters give the action, the most certain first."""
_OTHER_MEANINGS = re.compile(r"value|critic|std|sigma|var(iance)?$|log_?p|entropy", re.IGNORECASE)

Outputs = Mapping[str, np.ndarray]


def possible_actions(first: Outputs, again: Outputs, other: Outputs) -> list[str]:
    """Return the outputs that may be the action, which is just one where that can be told.

    Args:
        first: Each output for some observation.
        again: Each output for the same observation. A sampled action then differs.
        other: Each output for another observation. A learned standard deviation rarely differs.
    """
    deterministic = [name for name in first if np.array_equal(first[name], again[name])]
    if named := _by_name(deterministic) or _by_name(list(first)):
        return [named]
    varying = [
        name
        for name in first
        if not np.array_equal(first[name], other[name]) and not _OTHER_MEANINGS.search(name)
    ]
    # A critic's value and a log probability are one number each.
    wide = [name for name in varying if first[name].size > 1] or varying
    return [name for name in wide if name in deterministic] or wide or list(first)


def _by_name(names: Sequence[str]) -> str | None:
    spelled = {name.lower(): name for name in names}
    return next((spelled[usual] for usual in ACTION_NAMES if usual in spelled), None)
