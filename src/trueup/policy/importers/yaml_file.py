"""YAML as plain data. It is built from the parser's events, so no tag ever makes an object."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_text
from trueup.policy.importers.entry import ConfigNode
from trueup.policy.importers.patterns import Matcher

MAX_BYTES = 4 * MEGABYTE
MAX_DEPTH = 40
MAX_VALUES = 300_000
"""With every alias counted at its full size."""
_PYTHON_NAME = "tag:yaml.org,2002:python/name:"
_NULLS = ("", "~", "null", "Null", "NULL")


def read_yaml(path: Path) -> ConfigNode:
    """Tables, lists, None and text: an ConfigNode converts the text when it is asked for a number."""
    text = read_text(path, MAX_BYTES)
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        documents = _Builder(path, events).documents()
    except yaml.YAMLError as error:
        raise TrueupError(f"{path}: {_explain(error, text)}") from error
    if len(documents) != 1:
        fault = f"holds {len(documents)} YAML documents, not one" if documents else "is empty"
        raise TrueupError(f"{path}: {fault}. Check that it is the right file.")
    return ConfigNode(documents[0], str(path), "", Matcher())


def _explain(error: yaml.YAMLError, text: str) -> str:
    reason = getattr(error, "problem", None) or getattr(error, "reason", "")
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"not valid YAML: {reason}."
    # The fault is often on the line before, and `repr` shows a tab or a no-break space.
    near = "\n".join(line[:60] for line in text.split("\n")[max(mark.line - 1, 0) : mark.line + 1])
    return f"line {mark.line + 1}: not valid YAML: {reason}, near {near!r}."


class _Builder:
    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self._path, self._events = path, events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def documents(self) -> list[Any]:
        values = (self._value(e, 0) for e in self._events if isinstance(e, yaml.NodeEvent))
        return [value for value in values if value is not None]

    def _value(self, event: Any, depth: int) -> Any:
        before, value, size = self._count, None, 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"the alias *{event.anchor} has no finished anchor")
            value, size = self._anchors[event.anchor]
        self._count += size
        if self._count > MAX_VALUES:
            raise self._error(event, f"the file makes over the limit of {MAX_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise self._error(event, f"nested over the limit of {MAX_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent):
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, depth + 1) for each in self._members()]
        else:
            value = self._table(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._count - before)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _table(self, depth: int) -> dict[str, Any]:
        table: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._members():
            key, value = self._value(event, depth), self._value(next(self._events), depth)
            if not isinstance(key, str):
                key = f"(line {event.start_mark.line + 1})"
            if key in table:
                raise self._error(event, f"the key {key!r:.60} is there twice. Keep one")
            if key != "<<":
                table[key] = value
                continue
            for parent in value if isinstance(value, list) else [value]:
                if not isinstance(parent, dict):
                    raise self._error(event, "`<<` takes a table")
                inherited = parent | inherited
        return inherited | table

    def _error(self, event: Any, problem: str) -> TrueupError:
        return TrueupError(f"{self._path}: line {event.start_mark.line + 1}: {problem}.")


def _scalar(event: yaml.ScalarEvent) -> str | None:
    if event.tag and event.tag.startswith(_PYTHON_NAME):
        return event.tag.removeprefix(_PYTHON_NAME)
    return None if not event.style and event.value in _NULLS else event.value
