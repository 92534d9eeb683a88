"""Matching different spellings of a joint's name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence


def match_joints(names: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """Map each name to the one known joint that has its `stem`, if there is exactly one."""
    names = list(names)
    by_stem = defaultdict(list)
    for joint in known:
        if joint not in names:
            by_stem[stem(joint)].append(joint)
    found = {name: [name] if name in known else by_stem[stem(name)] for name in names}
    taken = [joints[0] for joints in found.values() if len(joints) == 1]
    return {
        name: joints[0]
        for name, joints in found.items()
        if len(joints) == 1 and taken.count(joints[0]) == 1
    }


def stem(name: str) -> str:
    """Return a joint's name without case, punctuation, a `robot/` prefix or a `_joint` suffix."""
    bare = re.sub(r"[\W_]", "", name.rpartition("/")[2].lower())
    return bare.removesuffix("joint") or bare


def joined_levels(first: str, second: str) -> str:
    """Join the two levels of a column's name, as in `q.knee` or `q[0]`."""
    if not (first and second):
        return first or second
    return f"{first}[{second}]" if second.isdecimal() else f"{first}.{second}"
