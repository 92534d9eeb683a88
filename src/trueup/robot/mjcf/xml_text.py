"""Editing XML in place, so that every byte outside an edit stays as its author wrote it.

A tree library would reflow tags that span lines, and would refuse comments holding `--`, which
MuJoCo accepts.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from trueup.errors import TrueupError

MAX_DEPTH = 400
_ATTRIBUTE = re.compile(r"""\s*+([^\s=<>/"']++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
# Before Python 3.11.5, a possessive repeat of a group keeps what its failed last try consumed.
_TAG = re.compile(rf"<(/?)([^\s<>/!?]++)((?>(?:{_ATTRIBUTE.pattern})*))\s*+(?P<empty>/?)>")
_SKIPPED = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>", "<!": ">"}
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#x([0-9a-fA-F]{1,6})|(amp|lt|gt|quot|apos));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_ESCAPED = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


@dataclass(eq=False)
class Element:
    """An XML element, with its offsets in the text."""

    tag: str
    parent: Element | None
    start: int
    attributes_end: int
    content_start: int | None
    """The offset at which its content begins, or None for `<tag/>`."""
    content_end: int | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    value_spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    children: list[Element] = field(default_factory=list)

    def within(self, tag: str) -> bool:
        """Check whether any ancestor has this tag."""
        return self.parent is not None and (self.parent.tag == tag or self.parent.within(tag))


class XmlText:
    """An XML document and the edits made to it so far."""

    def __init__(self, text: str, label: str) -> None:
        self._text = text
        self._edits: dict[tuple[Element, str], tuple[int, int, str]] = {}
        """The span to replace and its new text, by element and by attribute or child."""
        self.elements = list(_parse(text, label))
        if not self.elements:
            raise TrueupError(f"{label}: not an XML file.")
        self.root = self.elements[0]

    def set(self, element: Element, attributes: Mapping[str, str]) -> None:
        """Change attributes where they stand, and append those that are new."""
        for name, value in attributes.items():
            if name in element.value_spans:
                self._edits[element, name] = (*element.value_spans[name], _quoted(value))
            else:
                end = element.attributes_end
                self._edits[element, name] = (end, end, f" {name}={_quoted(value)}")

    def remove(self, element: Element, name: str) -> None:
        """Remove an attribute, if the element has it."""
        self._edits.pop((element, name), None)
        if name in element.value_spans:
            start, stop = element.value_spans[name]
            before = self._text[element.start : start].rstrip().removesuffix("=").rstrip()
            start = element.start + len(before.removesuffix(name).rstrip())
            self._edits[element, name] = (start, stop, "")

    def delete(self, element: Element) -> None:
        """Delete an element that has not been edited."""
        last = element.attributes_end if element.content_end is None else element.content_end
        self._edits[element, "<"] = (element.start, self._text.index(">", last) + 1, "")

    def append_to(self, parent: Element, markup: str) -> None:
        """Add a line of markup as the last child of the root, or the first of another element."""
        if parent.content_start is None:
            slash, closing = self._text.index("/>", parent.attributes_end), f"</{parent.tag}>"
            earlier = self._edits.get((parent, "/"), (0, 0, ">"))[2].removesuffix(closing)
            self._edits[parent, "/"] = (slash, slash + 2, earlier + markup + closing)
            return
        at = parent.content_start
        if parent is self.root:
            at = len(self._text[: parent.content_end].rstrip())
        line_break = self._line_break(parent.children[0]) if parent.children else ""
        self._edits[parent, markup] = (at, at, line_break + markup)

    def content(self, element: Element) -> str:
        """Return the text between an element's tags, as it was read."""
        empty = element.content_start is None
        return "" if empty else self._text[element.content_start : element.content_end]

    def render(self) -> str:
        """Return the text with all edits applied."""
        pieces, at = [], 0
        for start, stop, text in sorted(self._edits.values(), key=lambda edit: edit[:2]):
            pieces += [self._text[at:start], text]
            at = stop
        return "".join(pieces) + self._text[at:]

    def _line_break(self, element: Element) -> str:
        before = self._text[self._text.rfind("\n", 0, element.start) + 1 : element.start]
        return "" if before.strip() else ("\r\n" if "\r\n" in self._text else "\n") + before


def empty_tag(tag: str, attributes: Mapping[str, str]) -> str:
    """Return the markup `<tag a="b"/>`, with its values escaped."""
    return f"<{tag}" + "".join(f" {k}={_quoted(v)}" for k, v in attributes.items()) + "/>"


def number_text(*values: float, digits: int = 6) -> str:
    """Format numbers as an MJCF attribute, to `digits` significant digits."""
    return " ".join(f"{value + 0.0:.{digits}g}" for value in values)


def _quoted(value: str) -> str:
    return f'"{escape(value, _ESCAPED)}"'


def _character(entity: re.Match[str]) -> str:
    if entity[3]:
        return _NAMED[entity[3]]
    code = int(entity[1]) if entity[1] else int(entity[2], 16)
    return chr(code) if code <= sys.maxunicode else entity[0]


def _parse(text: str, label: str) -> Iterator[Element]:
    def broken(at: int, what: str) -> TrueupError:
        line = text.count("\n", 0, at) + 1
        return TrueupError(f"{label}: the XML is broken at line {line}: {what}.")

    opened: list[Element] = []
    at = 0
    while (at := text.find("<", at)) >= 0:
        opener = next((opener for opener in _SKIPPED if text.startswith(opener, at)), None)
        if opener:
            end = text.find(_SKIPPED[opener], at + len(opener))
            if end < 0:
                raise broken(at, f"{opener} is never closed")
            at = end
            continue
        match = _TAG.match(text, at)
        if not match:
            raise broken(at, "a malformed tag")
        if match[1]:
            if not opened or opened[-1].tag != match[2]:
                raise broken(at, f"</{match[2]}> does not close the element that is open")
            opened.pop().content_end = at
        else:
            parent = opened[-1] if opened else None
            content = None if match["empty"] else match.end()
            element = Element(match[2], parent, at, match.end(3), content)
            for attribute in _ATTRIBUTE.finditer(text, *match.span(3)):
                element.attributes[attribute[1]] = _ENTITY.sub(_character, attribute[2][1:-1])
                element.value_spans[attribute[1]] = attribute.span(2)
            if parent:
                parent.children.append(element)
            if content is not None:
                opened.append(element)
            if len(opened) > MAX_DEPTH:
                raise broken(at, f"elements nest more than the limit of {MAX_DEPTH} deep")
            yield element
        at = match.end()
    if opened:
        raise broken(opened[-1].start, f"<{opened[-1].tag}> is never closed")
