"""A project's `experiments/` folder, whose entries are written atomically and never change."""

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
from trueup.experiments.object_store import ObjectStore, sync_and_close
from trueup.files import MEGABYTE, PathLike, read_text
from trueup.redaction import without_folders
from trueup.robot.load import load_robot
from trueup.robot.robot import Robot

FORMAT = 1
FOLDER, _MARKER, _WORK = "experiments", "trueup.json", ".work"
_NAME = re.compile(r"\d{3,9}-[\w-]+")
_GIT_FILES = {
    ".gitignore": f"/{_WORK}/\n/history.html\n",
    ".gitattributes": "# Converted line ends would change the hashes.\n/objects/** -text\n",
}
Entry = TypeVar("Entry")
_adapter: Any = cache(TypeAdapter)


def find_project(start: PathLike | None = None) -> "Project | None":
    """Find the nearest project at or above a folder. An unrelated `experiments/` is ignored."""
    folder = Path(start or ".").resolve()
    for root in (folder, *folder.parents):
        own = root / FOLDER
        there = os.access(own, os.R_OK | os.X_OK) and own.is_dir()
        if there and ((own / _MARKER).exists() or (root == folder and not _visible_entries(own))):
            return Project(root)
    return None


def _visible_entries(folder: Path) -> list[str]:
    return [each.name for each in folder.iterdir() if not each.name.startswith(".")]


class Project:
    """The iterations and the object store in the `experiments/` folder under `root`."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / FOLDER
        self.work = self.folder / _WORK
        """The folder for drafts, locks and checkouts, which git ignores."""
        self.objects = ObjectStore(self.folder / "objects", self.work)

    def start(self) -> None:
        """Create the folder, or check that the existing one is a project in a known format."""
        with self.writing():
            if (self.folder / _MARKER).exists():
                _read(self.folder / _MARKER)
                return
            if self.folder.exists() and (others := _visible_entries(self.folder)):
                # Another process may have begun in the meantime.
                if _MARKER in others:
                    return
                raise TrueupError(
                    f"{self.folder} holds {listing(others, 3)}, and so is not trueup's record. "
                    "Work in a folder of its own."
                )
            for name, text in _GIT_FILES.items():
                if not (self.folder / name).exists():
                    self._write(self.folder / name, text)
            self._write(self.folder / _MARKER, _as_json({}))

    def names(self) -> list[str]:
        """Return the names of the iterations, in the order of their numbers."""
        found = (each.name for each in self.folder.glob("*-*") if each.is_dir())
        return sorted(filter(_NAME.fullmatch, found), key=lambda x: (int(x.partition("-")[0]), x))

    def iterations(self) -> list[Iteration]:
        return list(map(self.read, self.names()))

    def read(self, name: str) -> Iteration:
        """Read an iteration with its tests and advice."""
        folder = self.folder / name
        tests = [_parsed(HardwareTest, path) for path in sorted(folder.glob("test-*.json"))]
        advice = _read(path).get("next") if (path := folder / "next.json").exists() else None
        iteration = _parsed(Iteration, folder / "iteration.json")
        return replace(iteration, name=name, tests=tuple(tests), next=advice and str(advice))

    def lineage(self, iteration: Iteration) -> list[Iteration]:
        """Return an iteration and its ancestors, newest first, up to any that is missing."""
        line, unseen = [iteration], set(self.names()) - {iteration.name}
        while (parent := line[-1].parent) in unseen:
            unseen.remove(parent)
            line.append(self.read(parent))
        return line

    def matches(self, key: str | int) -> list[str]:
        """Return the names of the iterations that match a number, a name or a path."""
        key, names = Path(str(key)).name, self.names()
        if re.fullmatch(r"\d{1,9}", key):
            return [name for name in names if int(name.partition("-")[0]) == int(key)]
        return [name for name in names if key in (name, name.partition("-")[2])]

    def find(self, key: str | int) -> Iteration:
        """Read the one iteration that matches `key`, or raise a TrueupError."""
        if len(found := self.matches(key)) > 1:
            raise TrueupError(f"'{key}' could be {listing(found)}. Give the whole name.")
        if not found:
            raise TrueupError(f"No iteration '{key}'. {suggestion(str(key), self.names())}")
        return self.read(found[0])

    def add(self, iteration: Iteration, title: str) -> Iteration:
        """Store an iteration under the next number. Its files must be in the object store."""
        slug = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:40] or iteration.step
        entry = _as_dict(iteration, "name", "tests", "next")
        with self.writing(), tempfile.TemporaryDirectory(prefix="draft-", dir=self.work) as drafts:
            (draft := Path(drafts, "new")).mkdir()
            self._write(draft / "iteration.json", _as_json(entry))
            with FileLock(self.work / "numbers.lock"):
                last = max((int(name.partition("-")[0]) for name in self.names()), default=0)
                draft.rename(self.folder / (name := f"{last + 1:03}-{slug}"))
        return replace(iteration, name=name)

    def add_test(self, iteration: Iteration, test: HardwareTest) -> Iteration:
        """Store a test in a file whose name sorts by time and is unique across git branches."""
        text = _as_json(_as_dict(test))
        stamp = re.sub(r"\D", "", test.provenance.time)[:17]
        digest = hashlib.sha256(text.encode()).hexdigest()[:6]
        with self.writing():
            self._write(self.folder / iteration.name / f"test-{stamp}-{digest}.json", text)
        return self.read(iteration.name)

    def close(self, iteration: Iteration, advice: str) -> None:
        """Mark an iteration as finished by `loop`, with its advice on what to do next."""
        with self.writing():
            self._write(self.folder / iteration.name / "next.json", _as_json({"next": advice}))

    def write_page(self, page: str) -> None:
        with self.writing():
            self._write(self.folder / "history.html", page)

    def robot(self, iteration: Iteration, trust_code: bool = False) -> Robot:
        return load_robot(self.checkout(iteration), trust_code=trust_code)

    def checkout(self, iteration: Iteration) -> Path:
        """Return a cached folder with an iteration's robot files, which must not be modified."""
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
    def loop_lock(self) -> Iterator[None]:
        """Lock out a second loop. The system releases the lock however this process ends."""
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
        """Turn an OSError in the block into a TrueupError that names the file."""
        try:
            yield
        except OSError as error:
            place = error.filename or self.folder
            raise TrueupError(f"{place}: cannot be written ({error.strerror}).") from error

    def _write(self, path: Path, text: str) -> None:
        with self.objects.draft() as (draft, file):
            file.write(text.encode(errors="replace"))
            sync_and_close(file)
            draft.replace(path)


def _as_dict(entry: object, *without: str) -> dict[str, Any]:
    adapter = _adapter(type(entry))
    return dict(adapter.dump_python(entry, mode="json", exclude=set(without), exclude_none=True))


def _as_json(entry: dict[str, Any]) -> str:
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
