"""A value in a trainer's config that knows its file and key, so that errors can name them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isfinite, isnan, nan
from typing import Any

from trueup.errors import TrueupError
from trueup.policy.importers.patterns import Matcher

Names = Mapping[str, str]
"""The model's name for each name in a file, in the file's order."""

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class ConfigNode:
    """A table, list, string or null in a config. It is false if it is missing, null or empty.

    The methods that convert it raise a TrueupError if it holds something else. Those with a
    `default` return that for null.
    """

    value: Any
    file: str
    key: str
    matcher: Matcher

    def __bool__(self) -> bool:
        return bool(self.value)

    def __contains__(self, key: str) -> bool:
        return self.is_table and key in self.value

    def __getitem__(self, key: str) -> ConfigNode:
        if self.value is not None and not self.is_table:
            raise self.expected("a table")
        value = (self.value or {}).get(key)
        return replace(self, value=value, key=f"{self.key}.{key[:80]}".removeprefix("."))

    @property
    def is_table(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    @property
    def place(self) -> str:
        """The file and the key, for messages."""
        return f"{self.file}: `{self.key}`"

    def error(self, problem: str) -> TrueupError:
        """Build an error that puts the place before `problem`."""
        return TrueupError(f"{self.place} {problem}.")

    def expected(self, kind: str) -> TrueupError:
        """Build an error which says that the value should be of this kind."""
        if self.value is None:
            return self.error(f"is missing. It should be {kind}")
        found = "a table" if self.is_table else "a list" if self.is_list else f"{self.value!r:.60}"
        return self.error(f"should be {kind}, not {found}")

    def required(self, kind: str) -> ConfigNode:
        """Return this node, which must not be empty."""
        if not self:
            raise self.error(f"is missing or empty. It should hold {kind}")
        return self

    def items(self) -> list[tuple[str, ConfigNode]]:
        """Return a table's keys and nodes. Null counts as an empty table."""
        if self.value is not None and not self.is_table:
            raise self.expected("a table")
        return [(key, self[key]) for key in self.value or {}]

    def elements(self) -> list[ConfigNode]:
        """Return a list's members. One value counts as a list of one, and null as an empty list."""
        if self.is_table:
            raise self.expected("a list")
        if not self.is_list:
            return [] if self.value is None else [self]
        return [replace(self, value=v, key=f"{self.key}[{i}]") for i, v in enumerate(self.value)]

    def text(self, default: str | None = None) -> str:
        if self.value is None and default is not None:
            return default
        if not isinstance(self.value, str):
            raise self.expected("a name")
        return self.value

    def texts(self) -> list[str]:
        return [each.text("") for each in self.elements()]

    def last_name(self) -> str:
        """Return the name of a Python function or class, from `module:name` or `module.name`."""
        return re.split("[.:]", self.text(""))[-1]

    def flag(self, default: bool) -> bool:
        if self.value is None:
            return default
        if not isinstance(self.value, str) or self.value.lower() not in _FLAGS:
            raise self.expected("true or false")
        return _FLAGS[self.value.lower()]

    def number(self, default: float | None = None, *, infinite: bool = False) -> float:
        if self.value is None and default is not None:
            return default
        try:
            number = float(self.text().lower().replace(".inf", "inf"))
        except (ValueError, TrueupError):
            number = nan
        if isnan(number) or not (infinite or (isfinite(number) and abs(number) < 1e30)):
            raise self.expected("a number")
        return number

    def positive(self) -> float:
        if (number := self.number()) < 1e-9:
            raise self.expected("above 0")
        return number

    def count(self, default: int | None = None) -> int:
        """Convert to a whole number from 0 to 100,000."""
        number = float(self.number(default))
        if not 0 <= number <= 100_000 or not number.is_integer():
            raise self.expected("a whole number from 0 to 100,000")
        return int(number)

    def numbers(self, *, infinite: bool = False) -> list[float]:
        return [each.number(infinite=infinite) for each in self.elements()]

    def interval(self, *, infinite: bool = False) -> tuple[float, float]:
        ends = self.numbers(infinite=infinite)
        if len(ends) != 2 or ends[0] > ends[1]:
            raise self.error(f"should be [low, high], not {ends!s:.60}")
        return ends[0], ends[1]

    def matching(self, names: Names, *, in_pattern_order: bool = False) -> dict[str, str]:
        """Return the names that any of this node's patterns matches."""
        found = [name for each in self.elements() for name in each._matches(each.text(), names)]
        return {
            name: names[name] for name in (found if in_pattern_order else names) if name in found
        }

    def by_pattern(self, names: Names) -> dict[str, ConfigNode]:
        """Return each joint's node, from one for all or by pattern. The first match wins."""
        if not self.is_table:
            return {} if self.value is None else dict.fromkeys(names.values(), self)
        entries: dict[str, ConfigNode] = {}
        for pattern, entry in self.items():
            for name in entry._matches(pattern, names):
                entries.setdefault(names[name], entry)
        return entries

    def unmatched(self, names: Names) -> list[str]:
        """Return the patterns among this table's keys or list's members that match nothing."""
        patterns = list(self.value) if self.is_table else self.texts()
        return [pattern for pattern in patterns if not self._matches(pattern, names)]

    def by_position(self, joints: list[str]) -> dict[str, float]:
        """Return each joint's number, from one for all or from a list."""
        numbers = self.numbers()
        if self.is_list and len(numbers) != len(joints):
            raise self.error(f"has {len(numbers)} values, but there are {len(joints)} joints")
        return dict(zip(joints, numbers * len(joints), strict=False))

    def _matches(self, pattern: str, names: Names) -> list[str]:
        try:
            found = self.matcher.matches(pattern, list(names))
            # Models from a URDF and from the Menagerie differ in this suffix.
            spelled = {_other_spelling(name): name for name in names}
            return found or [spelled[n] for n in self.matcher.matches(pattern, list(spelled))]
        except ValueError as error:
            raise TrueupError(f"{self.place}: the pattern {pattern!r:.60} {error}.") from error


def _other_spelling(name: str) -> str:
    return name.removesuffix("_joint") if name.endswith("_joint") else f"{name}_joint"
