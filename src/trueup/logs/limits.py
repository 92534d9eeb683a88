"""The limits on a log's size, which docs/logs.md states. They are far above real use."""

from trueup.errors import TrueupError
from trueup.files import MEGABYTE

MAX_BYTES = 4096 * MEGABYTE
"""The largest decompressed file. Bags are read one message at a time, and may be larger."""
MAX_JSON_BYTES = 128 * MEGABYTE
MAX_LINE_BYTES = 4 * MEGABYTE
MAX_COLUMNS = 4096
MAX_VALUES = 500_000_000
MAX_NAME_LENGTH = 256
MAX_NESTING = 16
MAX_PIECES = 100_000
MAX_RATIO, FREE_BYTES = 300, 32 * MEGABYTE
"""Data may decompress to FREE_BYTES, or to MAX_RATIO times its own size if that is more."""


def decompressed_limit(compressed: int) -> int:
    return min(max(FREE_BYTES, MAX_RATIO * compressed), MAX_BYTES)


def check_decompressed(label: object, decompressed: int, compressed: int) -> None:
    if decompressed > (limit := decompressed_limit(compressed)):
        raise TrueupError(
            f"{label}: decompresses to more than the limit of {limit // MEGABYTE} MB for a file of "
            "its size. Split the log, or save it uncompressed."
        )


def check_shape(label: object, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TrueupError(
            f"{label}: has more than the limit of {MAX_COLUMNS} columns. Give each time a row and "
            "each signal a column."
        )
    if rows * columns > MAX_VALUES:
        raise TrueupError(f"{label}: has more than the limit of {MAX_VALUES:,} values. Split it.")


def check_depth(label: object, depth: int) -> None:
    if depth > MAX_NESTING:
        raise TrueupError(
            f"{label}: nests deeper than the limit of {MAX_NESTING} levels. Save it flatter."
        )
