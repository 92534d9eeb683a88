"""Reading within limits, and writing folders whole or not at all."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trueup.errors import TrueupError

PathLike = str | os.PathLike[str]
MEGABYTE = 2**20


def read_bytes(path: Path, limit: int) -> bytes:
    """The contents of a regular file of at most `limit` bytes."""
    try:
        if not path.is_file():
            raise TrueupError(f"{path}: no such file.")
        size = path.stat().st_size
        if size > limit:
            raise TrueupError(
                f"{path}: {size / MEGABYTE:.0f} MB is over the limit of {limit // MEGABYTE} MB "
                "for this kind of file."
            )
        return path.read_bytes()
    except OSError as error:
        raise TrueupError(f"{path}: cannot be read ({error.strerror}).") from error


def read_text(path: Path, limit: int) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with plain newlines."""
    data = read_bytes(path, limit)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise TrueupError(f"{path}: this is not a text file.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_output(out: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output folder that cannot be written, or whose replacement would lose data."""
    resolved = out.resolve()
    try:
        anchor = next(folder for folder in resolved.parents or [resolved] if folder.exists())
        if not anchor.is_dir() or not os.access(anchor, os.W_OK):
            raise TrueupError(f"{out}: cannot write in {anchor}. Choose another --out.")
        if not resolved.exists():
            return
        if not resolved.is_dir():
            raise TrueupError(f"{out} is a file. --out takes a folder.")
        if Path.cwd().is_relative_to(resolved):
            raise TrueupError(f"{out} holds the working folder. Give --out a folder of its own.")
        occupied = any(resolved.iterdir())
    except OSError as error:
        raise TrueupError(f"{out}: {error.strerror}. Choose another --out.") from error
    for path in inputs:
        if path.resolve().is_relative_to(resolved):
            raise TrueupError(f"{out} holds the input {path}. Choose another --out.")
    if occupied and not force:
        raise TrueupError(f"{out} is not empty. Choose another --out, or replace it with --force.")


@contextmanager
def output_folder(out: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch folder that takes the place of `out` only if the block succeeds."""
    check_output(out, force)
    target = out.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".trueup-", dir=target.parent))
        fresh, replaced = scratch / "new", scratch / "old"
        try:
            fresh.mkdir()
            yield fresh
            check_output(out, force)
            if target.exists():
                target.rename(replaced)
            fresh.rename(target)
        finally:
            if replaced.exists() and not target.exists():
                replaced.rename(target)
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise TrueupError(f"{out}: cannot be written ({error.strerror}).") from error
