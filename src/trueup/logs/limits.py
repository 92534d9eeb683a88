"""The limits on a log's size, far above real use. docs/logs.md states them."""

from trueup.errors import TrueupError
from trueup.files import MEGABYTE

MAX_BYTES = 4096 * MEGABYTE
"""Of a file, unpacked. Bags are read a message at a time, and may be larger."""
MAX_JSON_BYTES = 128 * MEGABYTE
MAX_LINE_BYTES = 4 * MEGABYTE
MAX_COLUMNS = 4096
MAX_VALUES = 500_000_000
MAX_NAME_LENGTH = 256
MAX_NESTING = 16
MAX_PIECES = 100_000
MAX_RATIO, FREE_BYTES = 300, 32 * MEGABYTE
"""Data may unpack to the second size, or else to that many times its own."""


def decompressed_limit(compressed: int) -> int:
    return min(max(FREE_BYTES, MAX_RATIO * compressed), MAX_BYTES)


def check_decompressed(label: object, decompressed: int, compressed: int) -> None:
    if decompressed > (limit := decompressed_limit(compressed)):
        raise TrueupError(
            f"{label}: unpacks to more than the limit of {limit // MEGABYTE} MB for a file of its "
            "size. Split the log, or save it uncompressed."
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
