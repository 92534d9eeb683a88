"""What a reader returns: columns under their raw names, and in the file's own units."""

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
    """Columns of one length, by raw name. A null is an empty cell, and a NaN is a bad sample."""

    columns: dict[str, pl.Series]
    t: Floats | None = None
    """The times in [s], of shape (rows,), if the format has a clock. Otherwise a column has them.
    """
    units: dict[str, str] = field(default_factory=dict)
    """The units by raw name, if the file states them apart from the names."""
    joints: dict[str, str] = field(default_factory=dict)
    """The joint of each numbered column by raw name, if the file lists its joints."""


@dataclass(eq=False)
class RawFile:
    """The tables of one file or folder, each with its own rows."""

    path: Path
    tables: list[RawTable] = field(default_factory=list)
    metadata: Metadata = field(default_factory=dict)
    episodes: list[Metadata] = field(default_factory=list)
    """The metadata of each log in a file that `convert` wrote, with its `name`."""
    is_si: bool = False
    """Whether the format fixes the units, so that [log.units] does not apply."""
    comments: dict[str, str] = field(default_factory=dict)
    """For each unit other than SI that the file's comments mention, one such comment."""
    warnings: list[str] = field(default_factory=list)
    guesses: list[ConfigHint] = field(default_factory=list)
    can_frames: CanFrames = field(default_factory=dict)

    def ambiguous_unit(self, unit: str, key: str, value: Value) -> TrueupError:
        """Make the error for a unit that a comment mentions without naming its columns."""
        return TrueupError(
            f"{self.path}: the line {self.comments[unit][:60]!r} speaks of '{unit}', and no "
            f"column's name has that unit. State the units, as {line('log.units', key, value)}."
        )


def parsed(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Parse text as floats. Also return a mask of the cells that are neither numbers nor empty."""
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count():
        text = text.str.strip_chars().str.to_lowercase().str.replace("\N{MINUS SIGN}", "-")
        text = text.replace({"true": "1", "false": "0"} | dict.fromkeys(_EMPTY))
        values = text.cast(pl.Float64, strict=False)
    return values, values.is_null() & text.is_not_null()


def numbers(label: object, raw_name: str, column: pl.Series) -> pl.Series:
    """Convert a column to floats, and refuse it if a cell holds other text."""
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
    """Convert a column to an array of shape (rows,), with NaN for empty cells."""
    return np.asarray(column.to_numpy(), dtype=float)
