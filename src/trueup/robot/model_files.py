"""The files that make up an MJCF model, and copying them as a folder that can be moved."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_bytes
from trueup.robot.xml_text import Element, XmlText

MAX_BYTES = 64 * MEGABYTE
MAX_DOCUMENTS = 256


def read_xml(path: Path) -> str:
    """A model file's text; bytes that are not UTF-8 survive a round trip."""
    return read_bytes(path, MAX_BYTES).decode(errors="surrogateescape")


def absolute(path: Path) -> Path:
    """Symbolic links are kept, because MuJoCo resolves relative paths by their spelling."""
    return Path(os.path.abspath(path))  # noqa: PTH100


class ModelFiles:
    """A main MJCF file, the documents that it includes or attaches, and their assets."""

    def __init__(self, main: Path, text: str | None = None) -> None:
        """`text` stands in for the main file's contents where it was converted from URDF."""
        self.main = absolute(main)
        self.documents: dict[Path, XmlText] = {}
        self.own_documents: list[XmlText] = []
        """The main file and its includes. Attached models are left out: names change in them."""
        self.assets: set[Path] = set()
        self._add_model(self.main, text)

    def find(self, tag: str, **attributes: str) -> Iterator[tuple[XmlText, Element]]:
        """The model's own elements with this tag (or `*`) and attributes, outside <default>."""
        for document in self.own_documents:
            for element in document.elements:
                matches = (
                    tag in ("*", element.tag) and attributes.items() <= element.attributes.items()
                )
                if matches and not element.within("default"):
                    yield document, element

    def write(self, folder: Path) -> Path:
        """Write the documents, as edited, and the assets, in their layout. Returns the main one."""
        root = os.path.commonpath([path.parent for path in (*self.documents, *self.assets)])
        for path in (*self.documents, *self.assets):
            copy = folder / path.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path in self.documents:
                copy.write_bytes(self.documents[path].render().encode(errors="surrogateescape"))
            else:
                shutil.copyfile(path, copy)
        return folder / self.main.relative_to(root)

    def _add_model(self, main: Path, text: str | None = None) -> None:
        paths = self._add_document(main, main.parent, text)
        if main == self.main:
            self.own_documents = [self.documents[path] for path in paths]
        elements = [(path, e) for path in paths for e in self.documents[path].elements]
        folders = {"meshdir": main.parent, "texturedir": main.parent}
        for path, element in elements:
            if element.tag == "compiler":
                for key in ("assetdir", "meshdir", "texturedir"):
                    if key in element.attributes:
                        folder = self._follow(path, element, key, main.parent)
                        folders |= dict.fromkeys([key] if key in folders else folders, folder)
        stripped = any(e.attributes.get("strippath") == "true" for _, e in elements)
        for path, element in elements:
            keys = [key for key in element.attributes if key.startswith("file")]
            for key in keys if element.tag != "include" else []:
                name = element.attributes[key]
                folder = folders["texturedir" if element.tag == "texture" else "meshdir"]
                if element.tag == "model":
                    folder = main.parent
                found = self._follow(path, element, key, folder)
                if stripped and element.tag != "model":
                    found = folder / Path(name).name
                if not found.is_file():
                    found = absolute(path.parent / name)
                if element.tag == "model" and found.suffix == ".xml":
                    if found not in self.documents:
                        self._add_model(found)
                elif found.is_file():
                    self.assets.add(found)

    def _add_document(self, path: Path, base: Path, text: str | None = None) -> list[Path]:
        if len(self.documents) >= MAX_DOCUMENTS:
            raise TrueupError(f"{self.main}: includes over the limit of {MAX_DOCUMENTS} files.")
        document = XmlText(read_xml(path) if text is None else text, str(path))
        self.documents[path] = document
        paths = [path]
        for element in document.elements:
            if element.tag == "include" and "file" in element.attributes:
                included = self._follow(path, element, "file", base)
                if not included.is_file():
                    included = absolute(path.parent / element.attributes["file"])
                if not included.is_file():
                    raise TrueupError(f"{path}: includes {included}, which does not exist.")
                if included not in self.documents:
                    paths += self._add_document(included, base)
        return paths

    def _follow(self, path: Path, element: Element, key: str, base: Path) -> Path:
        """Where a path attribute leads. An absolute one is made relative, so that a copy moves."""
        value = element.attributes[key]
        if Path(value).is_absolute():
            self.documents[path].set(element, {key: Path(os.path.relpath(value, base)).as_posix()})
        return absolute(base / value)
