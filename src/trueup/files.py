"""Reading files within limits, and writing files and folders atomically."""

import codecs
import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from trueup.errors import TrueupError

PathLike = str | os.PathLike[str]
MEGABYTE = 2**20
LOGS, BRINGUP = Path("data", "real_robot_logs"), Path("data", "bringup")
"""The default folders for the logs of runs, and for the record of bring-up."""
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SCRATCH = ".trueup-"


def real_path(path: Path) -> Path:
    """Resolve a path. Before Python 3.13, `Path.resolve` raises on a link that loops."""
    return Path(os.path.realpath(path))


def check_file(path: Path) -> None:
    """Refuse anything but a regular file, because reading a pipe or a device may never end."""
    if not os.path.isfile(path):  # noqa: PTH113
        fault = "is not a regular file" if os.path.lexists(path) else "no such file"
        raise TrueupError(f"{path}: {fault}. Check the path.")


def check_size(path: Path, size: int, limit: int | None) -> None:
    """Refuse a file of more than `limit` bytes, if there is a limit."""
    if limit is not None and size > limit:
        raise TrueupError(
            f"{path}: {size / MEGABYTE:.0f} MB is over the limit of {limit // MEGABYTE} MB for "
            "this kind of file. Split it, or check that it is the right file."
        )


@contextmanager
def open_file(path: Path, limit: int | None = None) -> Iterator[BinaryIO]:
    """Open a regular file of at most `limit` bytes for reading."""
    check_file(path)
    try:
        check_size(path, path.stat().st_size, limit)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise TrueupError(f"{path}: cannot be read ({error.strerror}).") from error


def read_bytes(path: Path, limit: int) -> bytes:
    """Return the contents of a regular file of at most `limit` bytes."""
    with open_file(path, limit) as file:
        return file.read()


def read_text(path: Path, limit: int) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252, with plain newlines."""
    with open_file(path, limit) as file, as_text(file) as stream:
        check_text(path, text := stream.read())
    return text


def as_text(file: BinaryIO, sample_size: int = -1) -> TextIO:
    """Wrap a file as text, in the encoding that its first `sample_size` bytes (or all) show."""
    import chardet  # It is slow to import.

    sample = file.read(sample_size).removeprefix(codecs.BOM_UTF8)
    file.seek(-len(sample), os.SEEK_CUR)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, no_match_encoding="cp1252", max_bytes=len(sample) + 1
    )
    return io.TextIOWrapper(file, found["encoding"] or "utf-8", errors="replace")


def check_text(path: Path, text: str, lines_above: int = 0) -> None:
    """Refuse text that holds a zero byte. `lines_above` counts the file's lines before it."""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + lines_above + 1
        raise TrueupError(
            f"{path}: line {line} holds a zero byte, so this is not a text file, or a damaged "
            "one. Save it as UTF-8 text, or remove the damaged part."
        )


def hash_of(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_output(out: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output folder that cannot be written, or whose replacement would lose data."""
    resolved = real_path(out)
    try:
        _check_parent(out, resolved)
        if not os.path.lexists(resolved):
            return
        if not resolved.is_dir():
            raise TrueupError(f"{out} is a file. --out takes a folder.")
        if Path.cwd().is_relative_to(resolved):
            raise TrueupError(f"{out} holds the working folder. Give --out a folder of its own.")
        if os.path.ismount(resolved):
            raise TrueupError(
                f"{out} is a mount point, which cannot be replaced. Give --out a folder in it."
            )
        occupied = any(resolved.iterdir())
    except OSError as error:
        raise TrueupError(f"{out}: {error.strerror}. Choose another --out.") from error
    for path in inputs:
        if real_path(path).is_relative_to(resolved):
            raise TrueupError(f"{out} holds the input {path}. Choose another --out.")
    if occupied and not force:
        raise TrueupError(f"{out} is not empty. Choose another --out, or replace it with --force.")


@contextmanager
def output_folder(out: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch folder that takes the place of `out` only if the block succeeds."""
    check_output(out, force)
    target = real_path(out)
    try:
        with scratch_folder(target) as scratch:
            fresh, replaced = scratch / "new", scratch / "old"
            try:
                fresh.mkdir()
                yield fresh
                check_output(out, force)
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.exists():
                    target.rename(replaced)
                fresh.rename(target)
            finally:
                if replaced.exists() and not target.exists():
                    replaced.rename(target)
    except OSError as error:
        raise TrueupError(
            f"{out}: cannot be written ({error.strerror or error}). Choose another --out."
        ) from error


def check_output_file(out: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output file that cannot be written, or whose replacement would lose data."""
    resolved = real_path(out)
    try:
        _check_parent(out, resolved)
    except OSError as error:
        raise TrueupError(f"{out}: {error.strerror}. Choose another --out.") from error
    if not os.path.lexists(resolved):
        return
    check_file(resolved)
    if resolved in map(real_path, inputs):
        raise TrueupError(f"{out} is an input. Choose another --out.")
    if not force:
        raise TrueupError(f"{out} exists. Choose another --out, or replace it with --force.")


@contextmanager
def output_file(out: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch path whose file takes the place of `out` only if the block succeeds."""
    target = real_path(out)
    try:
        with scratch_folder(target) as scratch:
            yield (draft := scratch / "new")
            check_output_file(out, force)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
    except OSError as error:
        raise TrueupError(f"{out}: cannot be written ({error.strerror or error}).") from error


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a hidden, empty folder from which files can be renamed to `target`.

    It is locked while in use, so the next call in the same place can remove what a kill left.
    """
    from filelock import FileLock

    parent = _existing_parent(target)
    for other in parent.glob(f"{_SCRATCH}*/work"):
        with suppress(OSError), FileLock(other.parent / "lock", blocking=False):
            # Between its two renames, `output_folder` holds the only copy of the old output.
            if not ((other / "old").exists() and (other / "new").exists()):
                shutil.rmtree(other.parent)
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=parent))
    try:
        with FileLock(folder / "lock"):
            (folder / "work").mkdir()
            yield folder / "work"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _check_parent(out: Path, resolved: Path) -> None:
    anchor = _existing_parent(resolved)
    if not anchor.is_dir() or not os.access(anchor, os.W_OK):
        raise TrueupError(f"{out}: cannot write in {anchor}. Choose another --out.")


def _existing_parent(path: Path) -> Path:
    return next(folder for folder in path.parents or [path] if folder.exists())
