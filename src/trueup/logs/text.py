"""Reading a log as text, one block of lines at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, decoded, open_file
from trueup.logs import limits
from trueup.logs.compression import decompressed


def blocks(path: Path, limit: int | None) -> Iterator[bytes]:
    with decompressed(path, limit) as plain, open_file(plain, limit or limits.MAX_BYTES) as file:
        yield from iter(lambda: file.read(MEGABYTE), b"")


def text_blocks(path: Path, limit: int | None = None) -> Iterator[bytes]:
    """Whole lines in UTF-8 with plain newlines. Only the last block may lack its last newline."""
    rest, lines, wide = b"", 0, None
    for index, block in enumerate(blocks(path, limit)):
        if index == 0:
            wide = _wide_decoder(block)
        block = wide.decode(block).encode() if wide else block
        # A last CR may be half of a CRLF.
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        block, rest = (rest + memoryview(block)[:end], block[end:]) if end else (b"", rest + block)
        if len(rest) > limits.MAX_LINE_BYTES and limit is None:
            raise TrueupError(
                f"{path}: has a line over the limit of {limits.MAX_LINE_BYTES // MEGABYTE} MB. "
                "Give each time a line of its own."
            )
        if block:
            yield (block := _plain(path, block, lines))
            lines += count(block, b"\n")
    if rest:
        yield _plain(path, rest, lines)


def count(block: bytes, byte: bytes) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == byte[0]))


def read_all_text(path: Path, limit: int) -> str:
    return b"".join(text_blocks(path, limit)).decode()


def _wide_decoder(start: bytes) -> codecs.IncrementalDecoder | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return codecs.getincrementaldecoder("utf-16")("replace")
    for name, high in (("utf-16-le", start[1:16:2]), ("utf-16-be", start[:16:2])):
        if high == bytes(8) and start[:16].count(0) == 8:
            return codecs.getincrementaldecoder(name)("replace")
    return None


def _plain(path: Path, block: bytes, lines_above: int) -> bytes:
    if block.isascii() and b"\0" not in block:
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
    return decoded(path, block, lines_above).replace("\ufeff", "").encode()
