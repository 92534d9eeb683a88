"""A content-addressed file store, in which no file is stored twice."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from trueup.errors import TrueupError
from trueup.experiments.iteration import Files
from trueup.files import hash_of


class ObjectStore:
    """Files under their SHA-256 hashes. `drafts` is a folder on the same disk for partial files."""

    def __init__(self, folder: Path, drafts: Path) -> None:
        self._folder, self._drafts = folder, drafts

    def put(self, source: Path) -> str:
        """Store a file and return its hash. The copy is hashed, since a log may still grow."""
        with self.draft() as (draft, file), source.open("rb") as original:
            shutil.copyfileobj(original, file)
            sync_and_close(file)
            digest = hash_of(draft)
            if self.problem(digest):
                self._path(digest).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(self._path(digest))
        return digest

    def put_all(self, source: Path, prefix: str = "", hidden: bool = True) -> dict[str, str]:
        """Store a file or a whole folder, and return the hashes by path, under `prefix`.

        Without `hidden`, files and folders whose names start with a dot are skipped.
        """
        paths = sorted(filter(Path.is_file, source.rglob("*"))) if source.is_dir() else [source]
        return {
            PurePosixPath(prefix, *p.relative_to(source).parts).as_posix(): self.put(p)
            for p in paths
            if hidden or not any(name.startswith(".") for name in p.relative_to(source).parts)
        }

    def problem(self, digest: str) -> str | None:
        """Return what is wrong with a stored file, or None if it matches its hash."""
        if not self._path(digest).is_file():
            return "is missing"
        return None if hash_of(self._path(digest)) == digest else "has been changed"

    def write_out(self, files: Files, folder: Path) -> None:
        """Copy stored files into a folder, after checking each one's path and hash."""
        for name, digest in files.items():
            parts = PurePosixPath(name).parts
            if not parts or any(re.search(r"[/\\\0]|^\.\.$|^\w:", part) for part in parts):
                raise TrueupError(f"An iteration names a file outside its folder: {name!r:.80}.")
            if problem := self.problem(digest):
                raise TrueupError(
                    f"{self._path(digest)}, which holds {name}, {problem}. Restore it from git."
                )
            (target := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._path(digest), target)

    @contextmanager
    def draft(self) -> Iterator[tuple[Path, IO[bytes]]]:
        """Yield a temporary path and its open file, which is removed unless it has been moved."""
        self._drafts.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(prefix="draft-", dir=self._drafts) as folder,
            (path := Path(folder, "file")).open("wb") as file,
        ):
            yield path, file

    def _path(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise TrueupError(f"An iteration lists {digest!r:.80}, which is not a SHA-256 hash.")
        return self._folder / digest[:2] / digest[2:]


def sync_and_close(file: IO[bytes]) -> None:
    """Flush a file to disk and close it, so that a later rename cannot reach the disk first."""
    file.flush()
    os.fsync(file.fileno())
    file.close()
