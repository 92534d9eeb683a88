"""Editing XML in place, so that every byte outside an edit stays as its author wrote it.

A tree library would reflow tags that span lines, and would refuse comments holding `--`, which
MuJoCo accepts.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape, unescape

from trueup.errors import TrueupError

MAX_DEPTH = 400
_ATTRIBUTE = re.compile(r"""\s*+([^\s=<>/"']++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_TAG = re.compile(rf"<(/?)([^\s<>/!?]++)((?:{_ATTRIBUTE.pattern})*+)\s*+(?P<empty>/?)>")
_SKIPPED = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>", "<!": ">"}


@dataclass(eq=False)
class Element:
    """An element, with its place in the text."""

    tag: str
    parent: Element | None
    start: int
    attributes_end: int
    content_start: int | None
    """Where its content begins; None for `<tag/>`."""
    attributes: dict[str, str] = field(default_factory=dict)
    value_spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    children: list[Element] = field(default_factory=list)

    def within(self, tag: str) -> bool:
        return self.parent is not None and (self.parent.tag == tag or self.parent.within(tag))


class XmlText:
    """A document and the edits made to it so far."""

    def __init__(self, text: str, label: str) -> None:
        self._text = text
        self._edits: dict[tuple[int, int, str], str] = {}
        self.elements = list(_parse(text, label))
        if not self.elements:
            raise TrueupError(f"{label}: not an XML file.")
        self.root = self.elements[0]

    def set(self, element: Element, attributes: Mapping[str, str]) -> None:
        """Change attributes where they stand, and append those that are new."""
        for name, value in attributes.items():
            quoted = f'"{escape(value)}"'
            if name in element.value_spans:
                self._edits[(*element.value_spans[name], name)] = quoted
            else:
                end = element.attributes_end
                self._edits[end, end, name] = f" {name}={quoted}"

    def remove(self, element: Element, name: str) -> None:
        """Take an attribute out, if the element has it."""
        if name in element.value_spans:
            start, stop = element.value_spans[name]
            before = self._text[element.start : start].rstrip().removesuffix("=").rstrip()
            self._edits[element.start + len(before.removesuffix(name).rstrip()), stop, name] = ""

    def insert_before(self, element: Element, markup: str) -> None:
        """Add a line of markup above `element`, indented as it is."""
        self._edits[element.start, element.start, markup] = markup + self._line_break(element)

    def append_to(self, parent: Element, markup: str) -> None:
        """Add a line of markup as the last child of the root, or the first of another element."""
        if parent is self.root:
            at = len(self._text[: self._text.rindex(f"</{parent.tag}")].rstrip())
        elif parent.content_start is not None:
            at = parent.content_start
        else:
            raise ValueError(f"<{parent.tag}/> has no content to add to")
        line_break = self._line_break(parent.children[0]) if parent.children else "\n"
        self._edits[at, at, markup] = line_break + markup

    def render(self) -> str:
        pieces, at = [], 0
        for (start, stop, _), text in sorted(self._edits.items(), key=lambda edit: edit[0][:2]):
            pieces += [self._text[at:start], text]
            at = stop
        return "".join(pieces) + self._text[at:]

    def _line_break(self, element: Element) -> str:
        before = self._text[self._text.rfind("\n", 0, element.start) + 1 : element.start]
        return "" if before.strip() else ("\r\n" if "\r\n" in self._text else "\n") + before


def empty_tag(tag: str, attributes: Mapping[str, str]) -> str:
    """Markup for `<tag a="b"/>`."""
    return f"<{tag}" + "".join(f' {k}="{escape(v)}"' for k, v in attributes.items()) + "/>"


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
            if not opened or opened.pop().tag != match[2]:
                raise broken(at, f"</{match[2]}> does not close the element that is open")
        else:
            parent = opened[-1] if opened else None
            content = None if match["empty"] else match.end()
            element = Element(match[2], parent, at, match.end(3), content)
            for attribute in _ATTRIBUTE.finditer(text, *match.span(3)):
                element.attributes[attribute[1]] = unescape(attribute[2][1:-1])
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
