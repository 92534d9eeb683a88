"""A project's `experiments/` folder. Entries appear whole, and never change."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from trueup.errors import TrueupError, listing, suggestion
from trueup.experiments.iteration import HardwareTest, Iteration
from trueup.experiments.object_store import ObjectStore, settle
from trueup.files import MEGABYTE, PathLike, read_text
from trueup.redaction import without_folders
from trueup.robot.load import load_robot
from trueup.robot.robot import Robot

FORMAT = 1
FOLDER, _MARK, _WORK = "experiments", "trueup.json", ".work"
_NAME = re.compile(r"\d{3,9}-[\w-]+")
_FOR_GIT = {
    ".gitignore": f"/{_WORK}/\n/history.html\n",
    ".gitattributes": "# Converted line ends would change the hashes.\n/objects/** -text\n",
}
Entry = TypeVar("Entry")
_adapter: Any = cache(TypeAdapter)


def find_project(start: PathLike | None = None) -> "Project | None":
    """The nearest at or above a folder. An `experiments/` that holds other things is not ours."""
    folder = Path(start or ".").resolve()
    for root in (folder, *folder.parents):
        own = root / FOLDER
        there = os.access(own, os.R_OK | os.X_OK) and own.is_dir()
        if there and ((own / _MARK).exists() or (root == folder and not _strangers(own))):
            return Project(root)
    return None


def _strangers(folder: Path) -> list[str]:
    return [each.name for each in folder.iterdir() if not each.name.startswith(".")]


class Project:
    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / FOLDER
        self.work = self.folder / _WORK
        """For drafts, locks and copies. It is no part of the record."""
        self.objects = ObjectStore(self.folder / "objects", self.work)

    def start(self) -> None:
        with self.writing():
            if (self.folder / _MARK).exists():
                _read(self.folder / _MARK)
                return
            if self.folder.exists() and (others := _strangers(self.folder)):
                # Another process may have begun in the meantime.
                if _MARK in others:
                    return
                raise TrueupError(
                    f"{self.folder} holds {listing(others, 3)}, and so is not trueup's record. "
                    "Work in a folder of its own."
                )
            for name, text in _FOR_GIT.items():
                if not (self.folder / name).exists():
                    self._write(self.folder / name, text)
            self._write(self.folder / _MARK, _text({}))

    def names(self) -> list[str]:
        found = (each.name for each in self.folder.glob("*-*") if each.is_dir())
        return sorted(filter(_NAME.fullmatch, found), key=lambda x: (int(x.partition("-")[0]), x))

    def iterations(self) -> list[Iteration]:
        return list(map(self.read, self.names()))

    def read(self, name: str) -> Iteration:
        folder = self.folder / name
        tests = [_parsed(HardwareTest, path) for path in sorted(folder.glob("test-*.json"))]
        said = _read(path).get("next") if (path := folder / "next.json").exists() else None
        iteration = _parsed(Iteration, folder / "iteration.json")
        return replace(iteration, name=name, tests=tuple(tests), next=said and str(said))

    def lineage(self, iteration: Iteration) -> list[Iteration]:
        """It, its parent and so on, as far as they are there."""
        line, unseen = [iteration], set(self.names()) - {iteration.name}
        while (parent := line[-1].parent) in unseen:
            unseen.remove(parent)
            line.append(self.read(parent))
        return line

    def matches(self, key: str | int) -> list[str]:
        """By number, name or path."""
        key, names = Path(str(key)).name, self.names()
        if re.fullmatch(r"\d{1,9}", key):
            return [name for name in names if int(name.partition("-")[0]) == int(key)]
        return [name for name in names if key in (name, name.partition("-")[2])]

    def find(self, key: str | int) -> Iteration:
        if len(found := self.matches(key)) > 1:
            raise TrueupError(f"'{key}' could be {listing(found)}. Give the whole name.")
        if not found:
            raise TrueupError(f"No iteration '{key}'. {suggestion(str(key), self.names())}")
        return self.read(found[0])

    def add(self, iteration: Iteration, words: str) -> Iteration:
        """Give it the next number. Its files must be among the objects already."""
        slug = re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")[:40] or iteration.step
        entry = _plain(iteration, "name", "tests", "next")
        with self.writing(), tempfile.TemporaryDirectory(prefix="draft-", dir=self.work) as drafts:
            (draft := Path(drafts, "new")).mkdir()
            self._write(draft / "iteration.json", _text(entry))
            with FileLock(self.work / "numbers.lock"):
                last = max((int(name.partition("-")[0]) for name in self.names()), default=0)
                draft.rename(self.folder / (name := f"{last + 1:03}-{slug}"))
        return replace(iteration, name=name)

    def add_test(self, iteration: Iteration, test: HardwareTest) -> Iteration:
        """Its file's name sorts by time, and differs from any on another branch."""
        text = _text(_plain(test))
        stamp = re.sub(r"\D", "", test.provenance.time)[:17]
        digest = hashlib.sha256(text.encode()).hexdigest()[:6]
        with self.writing():
            self._write(self.folder / iteration.name / f"test-{stamp}-{digest}.json", text)
        return self.read(iteration.name)

    def close(self, iteration: Iteration, advice: str) -> None:
        with self.writing():
            self._write(self.folder / iteration.name / "next.json", _text({"next": advice}))

    def write_page(self, page: str) -> None:
        with self.writing():
            self._write(self.folder / "history.html", page)

    def robot(self, iteration: Iteration, trust_code: bool = False) -> Robot:
        return load_robot(self.checkout(iteration), trust_code=trust_code)

    def checkout(self, iteration: Iteration) -> Path:
        """A folder with its robot's files, not to be changed."""
        digest = hashlib.sha256(repr(sorted(iteration.robot.items())).encode()).hexdigest()
        target = self.work / "robots" / digest[:16] / iteration.name
        if not target.exists():
            with self.writing():
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = Path(tempfile.mkdtemp(prefix="draft-", dir=self.work))
                try:
                    self.objects.write_out(iteration.robot, draft)
                    with FileLock(self.work / "numbers.lock"):
                        if not target.exists():
                            draft.rename(target)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
        return target

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keeps a second loop out. The system frees the lock however this process ends."""
        lock = FileLock(self.work / "loop.lock", blocking=False)
        try:
            with self.writing():
                self.work.mkdir(parents=True, exist_ok=True)
                lock.acquire()
        except TrueupError as error:
            if isinstance(error.__cause__, Timeout):
                raise TrueupError(f"Another loop is running in {self.root}. Wait for it.") from None
            raise
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = error.filename or self.folder
            raise TrueupError(f"{place}: {error.strerror}, so it is not on record.") from error

    def _write(self, path: Path, text: str) -> None:
        with self.objects.draft() as (draft, file):
            file.write(text.encode(errors="replace"))
            settle(file)
            draft.replace(path)


def _plain(entry: object, *without: str) -> dict[str, Any]:
    adapter = _adapter(type(entry))
    return dict(adapter.dump_python(entry, mode="json", exclude=set(without), exclude_none=True))


def _text(entry: dict[str, Any]) -> str:
    return (
        json.dumps({"format": FORMAT} | without_folders(entry), indent=1, ensure_ascii=False) + "\n"
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        entry = json.loads(read_text(path, 64 * MEGABYTE))
        newer = entry["format"] > FORMAT
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise TrueupError(f"{path}: is damaged. Restore it from git or a backup.") from error
    if newer:
        raise TrueupError(f"{path}: is in format {entry['format']}. Upgrade trueup to read it.")
    return dict(entry)


def _parsed(kind: type[Entry], path: Path) -> Entry:
    try:
        entry: Entry = _adapter(kind).validate_python(_read(path))
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise TrueupError(f"{path}: is damaged at `{key}`. Restore it from git.") from error
    return entry
