"""A file's bytes or text, unpacked a block at a time and within limits."""

import codecs
import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, check_file, decoded
from trueup.logs import limits

SUFFIXES = (".gz", ".zst", ".zstd")
_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"BZh": "bz2",
}
_FIRST_BLOCK, _BLOCK = MEGABYTE // 4, 4 * MEGABYTE


def plain_name(path: Path) -> Path:
    """`run.csv` for `run.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path


def is_packed(data: bytes) -> bool:
    return data.startswith(tuple(_CODECS))


@contextmanager
def parse_errors(
    path: object, kind: str, remedy: str = "Copy or record it again."
) -> Iterator[None]:
    """Around another library's parser, whose exceptions share no narrower base."""
    try:
        yield
    except TrueupError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:100] or type(error).__name__
        raise TrueupError(f"{path}: not {kind}, or a damaged one ({reason}). {remedy}") from error


def blocks(path: Path, limit: int | None = None) -> Iterator[bytes]:
    """A file's contents in order, unpacked if its name and its first bytes say so."""
    check_file(path)
    limit = limit or limits.MAX_BYTES
    try:
        size, total = path.stat().st_size, 0
        with path.open("rb") as file:
            compressed = plain_name(path) != path and is_packed(file.peek(4))
            for block in _unpacked(path, file, size) if compressed else _pieces(file):
                if max(size, total := total + len(block)) > limit:
                    raise TrueupError(
                        f"{path}: is over the limit of {limit // MEGABYTE} MB for this kind of "
                        "file. Split it, or check that it is the right file."
                    )
                yield block
    except OSError as error:
        raise TrueupError(f"{path}: cannot be read ({error.strerror}).") from error


def read_all(path: Path, limit: int | None = None) -> bytes:
    return b"".join(blocks(path, limit))


def unpack(label: object, data: bytes) -> bytes:
    """A chunk or a message of a bag, which may be compressed."""
    return b"".join(_unpacked(label, io.BytesIO(data), len(data))) if is_packed(data) else data


def text_blocks(path: Path, limit: int | None = None) -> Iterator[bytes]:
    """Whole lines in UTF-8 with plain newlines. Only the last block may lack its last newline."""
    if plain_name(path) != path:
        # Unpacking is much quicker than parsing, so a file past its limit is found that way.
        deque(blocks(path, limit), maxlen=0)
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


def _pieces(stream: BinaryIO) -> Iterator[bytes]:
    size = _FIRST_BLOCK
    while block := stream.read(size):
        yield block
        size = min(4 * size, _BLOCK)


def _unpacked(label: object, stream: BinaryIO, compressed: int) -> Iterator[bytes]:
    import pyarrow as pa

    start, total = stream.read(4), 0
    stream.seek(0)
    codec = next(name for magic, name in _CODECS.items() if start.startswith(magic))
    with parse_errors(label, f"{codec} data"):
        for block in _pieces(pa.CompressedInputStream(stream, codec)):
            limits.check_decompressed(label, total := total + len(block), compressed)
            yield block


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
