"""Delimited text as columns of cells, for the readers of CSV-based formats."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_text

MAX_BYTES = 1024 * MEGABYTE
MAX_COLUMNS = 4096
_MAX_PREAMBLE_LINES = 200
_MISSING = ["", "na", "n/a", "#n/a", "null", "none"]


@dataclass(frozen=True)
class Cells:
    """A table's text, by column."""

    path: Path
    preamble: list[str]
    """The lines above the header."""
    columns: dict[str, pl.Series]
    decimal_comma: bool

    def numbers(self, column: str) -> Floats:
        """A column as floats; empty cells are NaN."""
        text = self.columns[column].fill_null("").str.strip_chars().str.to_lowercase()
        text = text.replace({"true": "1", "false": "0"} | dict.fromkeys(_MISSING, "nan"))
        if self.decimal_comma:
            if text.str.contains(",").any() and text.str.contains(".", literal=True).any():
                raise TrueupError(
                    f"{self.path}: column {column} has both commas and points in its numbers. "
                    "Save it without thousands separators."
                )
            text = text.str.replace(",", ".")
        values = text.cast(pl.Float64, strict=False)
        if values.has_nulls():
            row = values.is_null().arg_true()[0]
            raise TrueupError(
                f"{self.path}: column {column} holds {self.columns[column][row][:40]!r} in data "
                f"row {row + 1}, which is not a number."
            )
        return values.to_numpy()


def read_cells(path: Path, name: Callable[[str], str], key: str) -> Cells:
    """Read a table whose header is the first line with a column called `key`.

    Args:
        path: The file.
        name: Gives the column name for the text of a header cell.
        key: The time column's name.
    """
    lines = [line for line in read_text(path, MAX_BYTES).split("\n") if line.strip(" \t,;")]
    start, separator, header = _find_header(path, lines, name, key)
    repeated = [column for column, count in Counter(header).items() if column and count > 1]
    if repeated:
        raise TrueupError(f"{path}: two columns are called {repeated[0]}. Remove or rename one.")
    rows = [line for line in lines[start + 1 :] if not line.startswith("#")]
    if not rows:
        raise TrueupError(f"{path}: has a header but no rows.")
    _check_widths(path, rows, separator, header)
    try:
        frame = pl.read_csv(
            "\n".join([separator * (len(header) - 1) + "header", *rows]).encode(),
            separator=separator,
            has_header=False,
            infer_schema=False,
            truncate_ragged_lines=True,
        )[1:]
    except pl.exceptions.PolarsError as error:
        raise TrueupError(f"{path}: not a readable table. Look for a stray quote.") from error
    columns = {column: frame.to_series(index) for index, column in enumerate(header) if column}
    return Cells(path, lines[:start], columns, decimal_comma=separator != ",")


def _find_header(
    path: Path, lines: list[str], name: Callable[[str], str], key: str
) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_MAX_PREAMBLE_LINES]):
        separator = max(",;\t|", key=line.count)
        if line.count(separator) >= MAX_COLUMNS:
            raise TrueupError(f"{path}: has more than the limit of {MAX_COLUMNS} columns.")
        # NumPy's savetxt writes the header as a comment.
        cells = _split(path, line.lstrip("# "), separator)
        header = [name(cell.strip()) for cell in cells]
        if key in header and len(header) > 1:
            return index, separator, header
    first = f"begins {lines[0][:60]!r}" if lines else "is empty"
    raise TrueupError(
        f"{path}: no header line with a time column `{key}`; the file {first}. "
        "A column of another name can be mapped under [log.rename] in robot.toml."
    )


def _check_widths(path: Path, rows: list[str], separator: str, header: list[str]) -> None:
    """A cell too many or too few would shift the rest of its row into the wrong columns."""
    width = max(index for index, column in enumerate(header) if column) + 1
    quoted = re.compile(r'"[^"]*"')
    for index, row in enumerate(rows):
        bare = quoted.sub("x", row) if '"' in row else row
        count = bare.count(separator) + 1
        if count < width or bare.rstrip(separator + " ").count(separator) >= len(header):
            raise TrueupError(
                f"{path}: data row {index + 1} has {count} cells, but the header has {width}. "
                "Remove or repair that row."
            )


def _split(path: Path, line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise TrueupError(f"{path}: not a readable table ({error}).") from error
