"""The Parameter: one physical quantity, with a name, a unit, bounds and a prior."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

from trueup.errors import TrueupError, suggestion

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A physical quantity of a robot.

    The prior is normal in `asinh(value / scale)`, centred on `value`. It is therefore log-normal
    for values well above `scale`, and still reaches zero and negative values.
    """

    name: str
    """The dotted name, such as `servo.left_knee.delay` or `body.trunk.mass`."""
    unit: str
    value: float
    low: float
    """The least value that makes physical sense."""
    high: float
    """The greatest value that makes physical sense."""
    scale: float
    """A value that is small for this quantity on this robot."""
    spread: float
    """The prior's standard deviation."""


def split_name(name: str) -> tuple[str, str, str]:
    """Split a name into its family, owner and quantity. The owner may hold dots, or be empty."""
    family, _, rest = name.partition(".")
    owner, _, quantity = rest.rpartition(".")
    return family, owner, quantity


def match_names(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the names that a name or a pattern with `*` matches, or raise an error if none do."""
    names = list(names)
    if pattern in names:
        return [pattern]
    # Brackets are first taken as part of a name, as in `servo.leg[0].*`.
    literal = pattern.replace("[", "[[]")
    matches = [name for name in names if fnmatchcase(name, literal)]
    matches = matches or [name for name in names if fnmatchcase(name, pattern)]
    if not matches:
        if ".*." in pattern:
            names = sorted({"{}.*.{}".format(*split_name(name)[::2]) for name in names})
        raise TrueupError(f"No parameter matches '{pattern}'. {suggestion(pattern, names)}")
    return matches


def abbreviate(values: Mapping[str, Value], joints: Iterable[str]) -> dict[str, Value]:
    """Shorten a table by writing one `servo.*.delay` wherever every joint has the same entry."""
    joints, short = list(joints), {}
    if "*" in joints:
        return dict(values)
    for name, value in values.items():
        family, _, quantity = split_name(name)
        others = [values.get(f"servo.{joint}.{quantity}") for joint in joints]
        shared = family == "servo" and len(joints) > 1 and others.count(value) == len(joints)
        short[f"servo.*.{quantity}" if shared else name] = value
    return short
