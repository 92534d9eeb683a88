"""Finding a table's timestamps, and repairing rollovers, restarts and rows out of order."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError
from trueup.logs.limits import MAX_PIECES
from trueup.logs.log import check_clock
from trueup.logs.names.time_column import PLAIN_NAMES, letters, time_columns
from trueup.logs.options import ConfigHint, ReadOptions, line
from trueup.logs.raw_table import RawFile, RawTable, floats, numbers, parsed
from trueup.logs.units import per_si, split_unit

Rows = slice | Ints

_COUNTERS = re.compile(
    r"(time|sim|policy|control|ctrl|loop)?"
    r"(steps?|ticks?|iter|iteration|frame|cycle|count|counter)(count|counter|index|idx|id|num)?"
)
_PREFIX = re.compile(r"^(field)?(header)?(stamp|time|tv)?")
UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
"""The number of each unit in one second."""
DAY, _HOUR = 86400.0, 3600.0
_WRAPS = [2.0**bits / x for bits in (15, 16, 24, 31, 32) for x in UNITS.values()]
"""The values at which common integer timers roll over, as logged or divided by 1e3, 1e6 or 1e9."""
MIN_ROWS = 20
_LATE_PERIODS, _LATE_SECONDS = 10, 0.1
"""A step back in time within either bound is a row written late, and not a restart."""


@dataclass(frozen=True, eq=False)
class Stamps:
    """A table's times, of shape (rows,), with NaN for an empty cell."""

    values: Floats
    raw_name: str | None = None
    """The name of their column while their unit is still unknown, or None if they are in [s]."""


def take_clock(raw: RawFile, table: RawTable, options: ReadOptions) -> Stamps | None:
    """Remove the time column from a table and return its stamps, if it has one."""
    if table.t is not None:
        return Stamps(table.t)
    if not (
        raw_names := time_columns(table.columns, options.rename)
        or _elapsed_time_columns(table, options)
    ):
        return None
    raw_name, fraction = raw_names[0], _take_fraction(table, raw_names[0])
    if fraction is None and len(raw_names) > 1:
        raw_name = next((x for x in raw_names if _advances(table.columns[x])), raw_name)
    is_plain = raw_name == raw_names[0] and letters(split_unit(raw_name)[0]) in PLAIN_NAMES
    if raw_name not in options.rename and not is_plain:
        raw.guesses.append(ConfigHint("log.rename", raw_name, "t", f"'{raw_name}' is the time"))
    column = table.columns.pop(raw_name)
    # No other column may keep the time's name.
    for other in [x for x in table.columns if x.lower() == "t" and x not in options.rename]:
        del table.columns[other]
        raw.warnings.append(f"'{other}' was left out, as '{raw_name}' is the time.")
    if column.dtype == pl.String and parsed(column)[1].any():
        column = _parse_dates(column)
    if column.dtype.is_temporal():
        return Stamps(_unwrapped(raw, _seconds(column), [DAY, _HOUR]))
    column = numbers(raw.path, raw_name, column)
    times = floats(column)
    if (bad := np.flatnonzero(np.isinf(times))).size:
        raise TrueupError(
            f"{raw.path}: the time in data row {bad[0] + 1} is infinite. Remove that row."
        )
    if fraction is not None:
        return Stamps(times + fraction)
    return Stamps(_unwrapped(raw, times, _WRAPS), raw_name)


def split_at_restarts(raw: RawFile, t: Floats, rows: Rows) -> list[Rows]:
    """Split `rows` wherever the clock restarts, and return each segment's rows in time order.

    `t` holds the whole table's times in [s]. Rows without a time are dropped with a warning, as
    are segments that a restart leaves shorter than `MIN_ROWS`.
    """
    if isinstance(rows, slice):
        own = t[rows]
        if np.isfinite(own).all() and not (own[1:] < own[:-1]).any():
            return [rows]
        rows = np.arange(len(t))[rows]
    if not (timed := np.isfinite(t[rows])).all():
        raw.warnings.append(f"{np.sum(~timed)} rows have no time, and were left out.")
        rows = rows[timed]
    steps = np.diff(t[rows])
    if not (steps < 0).any():
        return [rows]
    if len(steps) > 1 and not (steps > 0).any():
        raw.warnings.append("Its rows run from the last to the first, and were reversed.")
        return [rows[::-1]]
    tolerance = (
        np.inf if is_shuffled(t[rows]) else max(_LATE_PERIODS * usual_step(steps), _LATE_SECONDS)
    )
    restarts = np.flatnonzero(steps < -tolerance) + 1
    if len(restarts) > MAX_PIECES or any(
        _is_glitch(t, rows, at, tolerance) for at in restarts.tolist()
    ):
        check_clock(str(raw.path), t[rows])
    pieces = [rows[a:b] for a, b in pairwise([0, *restarts, len(rows)]) if b - a >= MIN_ROWS]
    if not pieces:
        check_clock(str(raw.path), t[rows])
    if len(restarts):
        lost = len(rows) - sum(map(len, pieces))
        raw.warnings.append(
            f"Its clock starts again in data row {rows[restarts[0]] + 1}, so each segment is a log "
            "of its own." + f" {lost} rows in segments too short to use were left out." * (lost > 0)
        )
    return [_sorted(raw, t, piece) for piece in pieces]


def _advances(column: pl.Series) -> bool:
    """Check whether over 3/4 of the steps go one way, unlike those of a temperature called T."""
    if column.dtype == pl.String:
        values, unreadable = parsed(column)
        if unreadable.any():
            return 4 * column.n_unique() > 3 * len(column)
        column = values
    steps = np.diff(floats(column.drop_nulls().to_physical().cast(pl.Float64)))
    return bool(4 * max(np.sum(steps > 0), np.sum(steps < 0)) > 3 * len(steps))


def _take_fraction(table: RawTable, raw_name: str) -> Floats | None:
    """Remove a column such as `usec`, and return what it adds to the whole seconds, in [s]."""
    whole = table.columns[raw_name]
    if not whole.dtype.is_numeric():
        return None
    if not letters(raw_name).endswith(("sec", "secs")) and _advances(whole):
        return None
    seconds = floats(whole)
    for other, column in table.columns.items():
        per_second = per_si("s", _PREFIX.sub("", letters(other))) or 0
        if other == raw_name or per_second <= 1 or not column.dtype.is_numeric():
            continue
        part = floats(column) / per_second
        # An empty cell, as NaN, is no evidence against it.
        fits = not ((seconds > np.floor(seconds)) | (part < 0) | (part >= 1)).any()
        # A delay in ms lies within a second too, but does not advance.
        if fits and column.count() and (per_second == 1e9 or _advances(pl.Series(seconds + part))):
            del table.columns[other]
            return part
    return None


def _elapsed_time_columns(table: RawTable, options: ReadOptions) -> list[str]:
    """Find a column such as `time_since_start` that advances, unless a rate is stated."""
    likely = (x for x in table.columns if re.search("time|stamp|elapsed", x.lower()))
    for raw_name in () if options.rate else likely:
        column = table.columns[raw_name]
        is_number = column.dtype.is_numeric() and raw_name not in options.rename
        if is_number and _advances(column) and not _counts_rows(column):
            return [raw_name]
    return []


def _counts_rows(column: pl.Series) -> bool:
    """Check whether a column holds whole numbers that mostly go up by one."""
    values = floats(column.cast(pl.Float64, strict=False))
    if np.isinf(values).any() or (values > np.floor(values)).any():
        return False
    return bool(4 * np.sum(np.diff(values) == 1) > 3 * (len(values) - 1) > 0)


def counted(raw: RawFile, table: RawTable, options: ReadOptions) -> Floats:
    """Return times in [s] for a table without any: its step counter or row index over the rate."""
    likely = (x for x in table.columns if _COUNTERS.fullmatch(letters(x)))
    counter = next(
        (x for x in likely if x not in options.rename and _counts_rows(table.columns[x])), None
    )
    rate = options.rate
    if counter is not None:
        if rate is None and (rate := options.policy_rate) is not None:
            reason = f"'{counter}' counts the policy's ticks, at {rate:.6g} Hz"
            raw.guesses.append(ConfigHint("log", "rate", rate, reason))
        if rate is None:
            raise TrueupError(
                f"{raw.path}: has no time column `t`, and '{counter}' counts ticks. State "
                f"their rate in Hz, as {line('log', 'rate', 50)}."
            )
        raw.metadata["clock"] = "counted"
        ticks = floats(table.columns[counter].cast(pl.Float64))
        return _unwrapped(raw, ticks, [2.0**bits for bits in (8, 16, 32)]) / rate
    if rate is None:
        raw_names = list(table.columns)
        named = next(
            (x for x in raw_names if re.search("time|stamp|tick", x.lower())), raw_names[0]
        )
        raise TrueupError(
            f"{raw.path}: has no time column `t`. State the rate of its rows in Hz, as "
            f"{line('log', 'rate', 50)}; or name the time, as {line('log.rename', named, 't')}."
        )
    raw.metadata["clock"] = "none"
    return np.arange(len(next(iter(table.columns.values())))) / rate


def _parse_dates(text: pl.Series) -> pl.Series:
    """Parse ISO dates, or else only the time of day, since a date such as 01/02 is ambiguous."""
    tidy = text.str.strip_chars().str.replace(r"(:\d\d),(\d)", "${1}.${2}").replace("", None)
    iso = tidy.str.replace(r"^(\d{4})[-/](\d\d)[-/](\d\d)[ T]", "${1}-${2}-${3}T")
    iso = iso.str.replace(r"\s*(Z|UTC)$", "+00:00").str.replace(r" ([-+]\d)", "${1}")
    for ending in ("%#z", ""):
        dates = iso.str.to_datetime(f"%Y-%m-%dT%H:%M:%S%.f{ending}", time_unit="ns", strict=False)
        if dates.null_count() == tidy.null_count():
            return dates
    of_day = tidy.str.replace(r"^([\d/.-]{6,10},? |0 days )", "").str.to_uppercase()
    of_day = of_day.str.replace(r"^(\d\d?:\d\d\.\d+)$", "0:${1}")
    for spelling in ("%H:%M:%S%.f", "%I:%M:%S%.f %p"):
        times = of_day.str.to_time(spelling, strict=False)
        if times.null_count() == tidy.null_count():
            return times
    return text


def _seconds(column: pl.Series) -> Floats:
    per_second = UNITS[getattr(column.dtype, "time_unit", "ns")]
    if column.dtype == pl.Date:
        per_second = 1 / DAY
    return floats(column.to_physical().cast(pl.Float64)) / per_second


def usual_step(steps: Floats) -> float:
    """Return the median size of the steps of a clock, ignoring rows that share a stamp."""
    sizes = np.abs(steps[np.isfinite(steps) & (steps != 0)])
    return float(np.median(sizes)) if len(sizes) else 0.0


def is_shuffled(t: Floats) -> bool:
    """Check whether times are in no order, as when a spreadsheet has sorted by another column."""
    return bool(5 * np.sum(t[1:] < t[:-1]) > len(t) == len(np.unique(t)))


def _unwrapped(raw: RawFile, times: Floats, wraps: list[float]) -> Floats:
    """Undo a counter's rollovers. `wraps` are the candidate moduli, in the unit of `times`."""
    timed = np.flatnonzero(np.isfinite(times))
    steps = np.diff(times[timed])
    if not len(back := np.flatnonzero(steps < 0)) or is_shuffled(times[timed]):
        return times
    usual, added = usual_step(steps), np.zeros(len(times))
    for wrap in wraps:
        # A counter that wraps stays within one span; a restart may fall anywhere.
        if _LATE_PERIODS * usual < wrap / 2 and np.ptp(times[timed]) < wrap:
            after = steps[back] + wrap
            added[timed[back[(after > 0) & (after <= 3 * usual)] + 1]] = wrap
    if added.any():
        raw.warnings.append(f"Its clock wraps around at {added.max():.10g}; that was undone.")
    return times + np.cumsum(added)


def _is_glitch(t: Floats, rows: Ints, at: int, tolerance: float) -> bool:
    """Check whether a step backwards is one wrong stamp, after which the clock carries on."""
    around = t[rows[max(at - 2, 0) : at + 2]]
    return len(around) == 4 and bool(0 < around[3] - around[0] < tolerance)


def _sorted(raw: RawFile, t: Floats, rows: Ints) -> Ints:
    steps = np.diff(t[rows])
    if not (steps < 0).any():
        return rows
    ordered = rows[np.argsort(t[rows], kind="stable")]
    if steps.all() and not np.diff(t[ordered]).all():
        # Two rows claim one time, so a stamp is wrong and sorting would hide it.
        check_clock(str(raw.path), t[rows])
    raw.warnings.append(f"{np.sum(steps < 0)} rows were out of order, and were sorted.")
    return ordered
