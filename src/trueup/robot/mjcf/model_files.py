"""The files that make up an MJCF model, and copying them as a folder that can be moved."""

from __future__ import annotations

import codecs
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_bytes
from trueup.robot.mjcf.xml_text import Element, XmlText

MAX_BYTES = 64 * MEGABYTE
MAX_DOCUMENTS = 256


def read_xml(path: Path) -> str:
    """Read a model file's text, so that bytes which are not UTF-8 survive a round trip."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise TrueupError(f"{path}: is in UTF-16, which MuJoCo cannot read. Save it as UTF-8.")
    return data.decode(errors="surrogateescape")


def absolute(path: Path) -> Path:
    """Make a path absolute, keeping symbolic links, as MuJoCo resolves paths by their spelling."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def refuse_existing(paths: Iterable[Path]) -> None:
    """Raise an error if any of the paths exists."""
    for path in paths:
        if path.exists():
            raise TrueupError(f"{path}: already exists. Write the twin into an empty folder.")


class ModelFiles:
    """A main MJCF file, the documents that it includes or attaches, and their assets."""

    def __init__(self, main: Path, text: str | None = None) -> None:
        """Read the files. `text` replaces the main file's contents if it came from a URDF."""
        self.main = absolute(main)
        self.documents: dict[Path, XmlText] = {}
        self.assets: set[Path] = set()
        self.models: dict[Path, list[XmlText]] = {}
        """The main model and each attached one, with the documents that make it up."""
        self._parent_folders: set[Path] = set()
        """The folders that a path such as `../arm/a.stl` climbs to, which a copy needs too."""
        self._attachments: list[tuple[Path, Path, Element]] = []
        """For each <attach>: the host model, the attached model and the element."""
        self._unfinished: set[Path] = set()
        self._add_model(self.main, text)

    def find(self, tag: str, **attributes: str) -> Iterator[tuple[XmlText, Element]]:
        """Yield the elements with this tag (or `*`) and these attributes, outside <default>.

        Values are names as the compiled model has them. A model that is attached more than once
        is not searched, as an edit to it would reach every copy.
        """
        for model, prefix in self._prefixes(self.main, ""):
            for document in self.models[model]:
                for element in document.elements:
                    matches = tag in ("*", element.tag) and all(
                        key in element.attributes and prefix + element.attributes[key] == value
                        for key, value in attributes.items()
                    )
                    if matches and not element.within("default"):
                        yield document, element

    def compilers(self, setting: str) -> list[tuple[XmlText, Element]]:
        """Return the main model's <compiler> elements that state a setting."""
        return [
            (document, element)
            for document in self.models[self.main]
            for element in document.elements
            if element.tag == "compiler" and setting in element.attributes
        ]

    def write(self, folder: Path) -> Path:
        """Write the edited documents and the assets in their layout, and return the main path."""
        paths = [*self.documents, *self.assets]
        root = os.path.commonpath([*self._parent_folders, *(path.parent for path in paths)])
        copies = {path: folder / path.relative_to(root) for path in paths}
        refuse_existing(copies.values())
        for path, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path in self.documents:
                copy.write_bytes(self.documents[path].render().encode(errors="surrogateescape"))
            else:
                shutil.copyfile(path, copy)
        return copies[self.main]

    def _prefixes(self, model: Path, prefix: str) -> Iterator[tuple[Path, str]]:
        yield model, prefix
        attached = [child for _, child, _ in self._attachments]
        for host, child, element in self._attachments:
            if host == model and attached.count(child) == 1 and not element.within("replicate"):
                yield from self._prefixes(child, prefix + element.attributes.get("prefix", ""))

    def _add_model(self, main: Path, text: str | None = None) -> None:
        paths = self._add_document(main, main.parent, text)
        self.models[main] = [self.documents[path] for path in paths]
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
            if element.tag in ("include", "model"):
                continue
            folder = folders["texturedir" if element.tag == "texture" else "meshdir"]
            for key in [key for key in element.attributes if key.startswith("file")]:
                found = folder / _path_attribute(element, key).name
                if not (stripped and found.is_file()):
                    found = self._follow(path, element, key, folder, path.parent)
                if found.is_file():
                    self.assets.add(found)
        self._unfinished.update(paths)
        attached = dict(self._add_attached(main, elements))
        self._unfinished.difference_update(paths)
        self._attachments += [
            (main, attached[element.attributes["model"]], element)
            for _, element in elements
            if element.tag == "attach" and element.attributes.get("model") in attached
        ]

    def _add_attached(
        self, host: Path, elements: list[tuple[Path, Element]]
    ) -> Iterator[tuple[str, Path]]:
        """Add the models under <asset>, and yield the names that <attach> knows them by."""
        for path, element in elements:
            if element.tag != "model" or "file" not in element.attributes:
                continue
            found = self._follow(path, element, "file", host.parent, path.parent)
            if not found.is_file():
                raise TrueupError(f"{path}: attaches {found}, which does not exist.")
            if found.suffix not in (".xml", ".urdf"):
                self.assets.add(found)
                continue
            if found in self._unfinished:
                # MuJoCo would recurse until the process dies.
                raise TrueupError(f"{path}: attaches {found}, which leads back to this file.")
            if found not in self.documents:
                self._add_model(found)
            if found in self.models:
                own_name = self.documents[found].root.attributes.get("model", "MuJoCo Model")
                yield element.attributes.get("name", own_name), found

    def _add_document(self, path: Path, base: Path, text: str | None = None) -> list[Path]:
        if len(self.documents) >= MAX_DOCUMENTS:
            raise TrueupError(f"{self.main}: includes over the limit of {MAX_DOCUMENTS} files.")
        document = XmlText(read_xml(path) if text is None else text, str(path))
        self.documents[path] = document
        paths = [path]
        for element in document.elements:
            if element.tag == "include" and "file" in element.attributes:
                included = self._follow(path, element, "file", base, path.parent)
                if not included.is_file():
                    raise TrueupError(f"{path}: includes {included}, which does not exist.")
                if included not in self.documents:
                    paths += self._add_document(included, base)
        return paths

    def _follow(self, path: Path, element: Element, key: str, *bases: Path) -> Path:
        """Resolve a path attribute. An absolute one is made relative, so that a copy can move."""
        value = _path_attribute(element, key)
        for base in bases:
            found = absolute(base / value)
            if not found.exists():
                continue
            if value.is_absolute():
                value = Path(os.path.relpath(found, base))
                self.documents[path].set(element, {key: value.as_posix()})
            climbs = Path(os.path.normpath(value)).parts.count("..")
            self._parent_folders.add(absolute(base.joinpath(*[".."] * climbs)))
            return found
        return absolute(bases[0] / value)


def _path_attribute(element: Element, key: str) -> Path:
    """Read a path attribute, in which MuJoCo takes either slash on every system."""
    return Path(element.attributes[key].replace("\\", "/"))
