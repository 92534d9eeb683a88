"""Reading files that may be compressed, within the limits on their size."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from trueup.errors import TrueupError, parse_errors
from trueup.files import MEGABYTE, check_file, check_size, open_file, read_bytes
from trueup.logs import limits

SUFFIXES = (".gz", ".zst", ".zstd")
_LZ4_MAGIC = b"\x04\x22\x4d\x18"


def plain_name(path: Path) -> Path:
    """Return the path without a compression suffix, such as `run.csv` for `run.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path


@contextmanager
def decompressed(path: Path, limit: int | None = None) -> Iterator[Path]:
    """Yield the path of a plain file, or that of a temporary, decompressed copy.

    Args:
        path: The file, which is decompressed if its name has a compression suffix.
        limit: A further limit on the size of the copy, in bytes.
    """
    check_file(path)
    if plain_name(path) == path:
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, plain_name(path).name)
        try:
            with plain.open("wb") as copy, _open(path) as stream:
                for block in _blocks(path, stream, path.stat().st_size):
                    copy.write(block)
                    check_size(path, copy.tell(), limit)
        except OSError as error:
            raise TrueupError(
                f"{path}: cannot be decompressed into {tempfile.gettempdir()} ({error.strerror}). "
                "Free some space there, or decompress it yourself."
            ) from error
        yield plain


def read_all(path: Path) -> bytes:
    """Return the decompressed contents of a file."""
    with decompressed(path) as plain:
        return read_bytes(plain, limits.MAX_BYTES)


def read_start(path: Path) -> bytes:
    """Return the first 4096 bytes of a file's decompressed contents."""
    with _open(path) as stream, parse_errors(path, "a compressed file"):
        return stream.read(4096)


def decompress(label: object, data: bytes) -> bytes:
    """Decompress a chunk or a message of a bag. `label` names the bag in errors."""
    source = io.BytesIO(data)
    if data.startswith(_LZ4_MAGIC):
        import lz4.frame  # xopen has no LZ4. This comes with the ros extra.

        return b"".join(_blocks(label, lz4.frame.open(source), len(data)))
    return b"".join(_blocks(label, xopen(source, "rb", threads=0), len(data)))


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    # Browsers decompress downloads and keep the suffix. Given no name, xopen goes by the contents.
    with open_file(path) as file, io.FileIO(file.fileno(), closefd=False) as unnamed:
        yield file if plain_name(path) == path else xopen(unnamed, "rb", threads=0)


def _blocks(label: object, stream: IO[bytes], compressed_size: int) -> Iterator[bytes]:
    total = 0
    with parse_errors(label, "a compressed file"):
        while block := stream.read(MEGABYTE):
            limits.check_decompressed(label, total := total + len(block), compressed_size)
            yield block
