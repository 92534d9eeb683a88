"""What a reader finds in a file: columns under the file's own titles, in its own units."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.logs.log import CanFrames
from trueup.logs.options import ConfigHint, Value, line

EPISODE = "episode_index"
"""The column that tells apart the logs of one file."""
Metadata = dict[str, float | str]
_EMPTY = ["", "na", "n/a", "#n/a", "null", "none", "-", "\N{EM DASH}"]


@dataclass(eq=False)
class RawTable:
    """Columns of one length. A null is an empty cell: no sample, unlike a NaN."""

    columns: dict[str, pl.Series]
    t: Floats | None = None
    """s, where the format has a clock of its own. Otherwise a column holds it."""
    units: dict[str, str] = field(default_factory=dict)
    """By title, where the file states them apart from the titles."""
    joints: dict[str, str] = field(default_factory=dict)
    """By title: the joint of a numbered column, where the file names them apart from the titles."""


@dataclass(eq=False)
class RawFile:
    """One file's or one folder's sheets, each with its own rows."""

    path: Path
    tables: list[RawTable] = field(default_factory=list)
    metadata: Metadata = field(default_factory=dict)
    episodes: list[Metadata] = field(default_factory=list)
    """The metadata of each log in a file that `convert` wrote, with its `name`."""
    is_si: bool = False
    """Whether its format fixes its units, so that [log.units] is not meant for it."""
    comments: dict[str, str] = field(default_factory=dict)
    """By a unit other than SI, a line of prose that names it."""
    warnings: list[str] = field(default_factory=list)
    guesses: list[ConfigHint] = field(default_factory=list)
    can_frames: CanFrames = field(default_factory=dict)

    def ambiguous_unit(self, unit: str, key: str, value: Value) -> TrueupError:
        """For a unit of the `remarks`: prose does not say for certain which columns it means."""
        return TrueupError(
            f"{self.path}: the line {self.comments[unit][:60]!r} speaks of '{unit}', and no "
            f"column's title has that unit. State the units, as {line('log.units', key, value)}."
        )


def parsed(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Text as floats, and where it is neither a number nor empty."""
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count():
        text = text.str.strip_chars().str.to_lowercase().str.replace("\N{MINUS SIGN}", "-")
        text = text.replace({"true": "1", "false": "0"} | dict.fromkeys(_EMPTY))
        values = text.cast(pl.Float64, strict=False)
    return values, values.is_null() & text.is_not_null()


def numbers(label: object, raw_name: str, column: pl.Series) -> pl.Series:
    """A column as floats, refused if any cell holds other text."""
    if column.dtype != pl.String:
        return column.cast(pl.Float64)
    values, unreadable = parsed(column)
    if unreadable.any():
        row = unreadable.arg_true()[0]
        raise TrueupError(
            f"{label}: column {raw_name} holds {column[row][:40]!r} in data row {row + 1}, which "
            "is not a plain number such as -1234.5. Repair the cell, or remove the row."
        )
    return values


def floats(column: pl.Series) -> Floats:
    """With NaN for empty cells."""
    return np.asarray(column.to_numpy(), dtype=float)
