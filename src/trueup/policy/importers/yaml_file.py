"""Reading a YAML file as plain data, so that no tag in it ever makes an object or runs code."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_text
from trueup.policy.importers.config_node import ConfigNode
from trueup.policy.importers.patterns import Matcher

MAX_BYTES = 4 * MEGABYTE
MAX_DEPTH = 40
MAX_VALUES = 300_000
"""The most values in a file, with every alias counted at its full size."""
_TAG = "tag:yaml.org,2002:"
_TOO_MANY = f"the file makes over the limit of {MAX_VALUES:,} values"
_SEPARATING_TABS = re.compile(r"(?m)(?<=\S) *\t[ \t]*|^ *\t[ \t]*(?=#|$)")
"""Tabs that do not indent anything. YAML allows them, but ruamel.yaml refuses them."""


def read_yaml(path: Path) -> ConfigNode:
    """Read a file's one document as tables, lists, strings and None.

    Numbers and booleans stay strings until a `ConfigNode` is asked for one, so that a joint
    called `on` or `01` keeps its name.
    """
    text = _SEPARATING_TABS.sub(" ", read_text(path, MAX_BYTES))
    # Parsing up to the limit takes many seconds, and each of these marks begins a value.
    if sum(map(text.count, (",", ": ", "- "))) > MAX_VALUES:
        raise TrueupError(f"{path}: {_TOO_MANY}. Check that it is the right file.")
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.Composer, yaml.Constructor = _LimitedComposer, _PlainConstructor
    try:
        documents = [document for document in yaml.load_all(text) if document is not None]
    # The parser's own errors miss an impossible escape and an unknown %YAML version.
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise TrueupError(f"{path}: {_explain(error, text)}") from error
    if len(documents) != 1:
        fault = f"holds {len(documents)} YAML documents, not one" if documents else "is empty"
        raise TrueupError(f"{path}: {fault}. Check that it is the right file.")
    return ConfigNode(documents[0], str(path), "", Matcher())


class _LimitedComposer(Composer):
    """A composer that enforces the limits while it parses, before any merge key is expanded."""

    def __init__(self, loader: YAML) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self._count = 0
        self._sizes: dict[Node, int] = {}
        self._keys: set[tuple[Node, str]] = set()

    def compose_node(self, parent: Any, index: Any) -> Node:
        mark, before = self.parser.peek_event().start_mark, self._count
        if self.depth > MAX_DEPTH:
            raise ComposerError(None, None, f"nested over the limit of {MAX_DEPTH} levels", mark)
        node = super().compose_node(parent, index)
        self._count += self._sizes.get(node, 1)
        self._sizes.setdefault(node, self._count - before)
        if node.end_mark is None:
            raise ComposerError(None, None, "this alias has no finished anchor", mark)
        if self._count > MAX_VALUES:
            raise ComposerError(None, None, _TOO_MANY, mark)
        if isinstance(parent, MappingNode) and index is None:
            if not isinstance(node, ScalarNode) or node.tag == f"{_TAG}null":
                node = ScalarNode(f"{_TAG}str", f"(line {mark.line + 1})")
            # ruamel.yaml's own check passes over a table that has a merge key.
            key = _plain_value(self.loader.constructor, str(node.tag), node)
            if (parent, key) in self._keys:
                raise ComposerError(None, None, f"the key {key!r:.60} is there twice", mark)
            self._keys.add((parent, key))
        return node


def _plain_value(constructor: SafeConstructor, tag: str, node: Node) -> Any:
    """Build a node by its shape, whatever its tag. A Python name becomes its dotted path."""
    if tag.startswith(f"{_TAG}python/name:"):
        return tag.partition("python/name:")[2]
    if isinstance(node, ScalarNode):
        return None if tag == f"{_TAG}null" else node.value
    if isinstance(node, MappingNode):
        return constructor.construct_mapping(node)
    return constructor.construct_sequence(node)


class _PlainConstructor(SafeConstructor):
    yaml_constructors = {}  # noqa: RUF012
    yaml_multi_constructors = {"": _plain_value}  # noqa: RUF012


def _explain(error: Exception, text: str) -> str:
    reason = getattr(error, "problem", None) or getattr(error, "reason", error)
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"not valid YAML: {reason}."
    # The fault is often on the line before, and `repr` shows a tab or a no-break space.
    near = "\n".join(line[:60] for line in text.split("\n")[max(mark.line - 1, 0) : mark.line + 1])
    kind = "" if isinstance(error, ComposerError) else "not valid YAML: "
    return f"line {mark.line + 1}: {kind}{reason}, near {near!r}."
