"""Reading a log as text, one block of lines at a time."""

from collections.abc import Iterator
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, as_text, check_text, open_file
from trueup.logs import limits
from trueup.logs.compression import decompressed

CUT_SHORT = "Its last line is cut short, and was left out."
_FIRST_BLOCK, _BLOCK = MEGABYTE // 4, 4 * MEGABYTE


def text_blocks(path: Path, limit: int | None = None) -> Iterator[str]:
    """Yield blocks of whole lines with plain newlines. Only the last may lack its final newline.

    Args:
        path: The file, which may be compressed.
        limit: A limit on its size in bytes, which then replaces the limit on a line's length.
    """
    with (
        decompressed(path, limit) as plain,
        open_file(plain, limit or limits.MAX_BYTES) as file,
        as_text(file, _BLOCK) as text,
    ):
        size, lines = _FIRST_BLOCK, 0
        while block := text.read(size):
            rest = text.readline(limit or limits.MAX_LINE_BYTES)
            if len(rest) == limits.MAX_LINE_BYTES and limit is None:
                raise TrueupError(
                    f"{path}: has a line over the limit of {limits.MAX_LINE_BYTES // MEGABYTE} "
                    "MB. Give each time a line of its own."
                )
            # Files that were concatenated keep their byte order marks.
            block = (block + rest).replace("\ufeff", "")
            check_text(path, block, lines)
            yield block
            size, lines = _BLOCK, lines + block.count("\n")


def read_all_text(path: Path, limit: int) -> str:
    """Return the whole text of a file of at most `limit` bytes, which may be compressed."""
    return "".join(text_blocks(path, limit))
