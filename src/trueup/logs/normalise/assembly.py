"""Turning the raw tables of any format into logs, with standard names, SI units and clocks."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.logs.compression import plain_name
from trueup.logs.limits import MAX_PIECES, check_shape
from trueup.logs.log import VECTORS, Channel, Log, NoLogError, check_clock, is_held, quantity_of
from trueup.logs.names.slices import expand_slices
from trueup.logs.names.time_column import find_time_column
from trueup.logs.normalise.clock_units import seconds
from trueup.logs.normalise.clocks import MIN_ROWS, Rows, counted, split_at_restarts, take_clock
from trueup.logs.normalise.missing import fill_missing, nan_warnings
from trueup.logs.normalise.motor_slots import without_stop_values
from trueup.logs.normalise.name_lists import bind_name_lists
from trueup.logs.normalise.naming import NamedColumn, exact_name, name_columns
from trueup.logs.options import ReadOptions, line
from trueup.logs.raw_table import EPISODE, RawFile, RawTable, floats, numbers
from trueup.logs.units import unit_of
from trueup.signals.rotations import from_projected_gravity, from_roll_pitch_yaw

_KEY = re.compile(r"(joint|motor|servo)(_?(name|id))?|name|id|topic|sensor|stream|type")
_MAX_KEYS = 256


def assemble(raw: RawFile, options: ReadOptions) -> list[Log]:
    """Make a log for each episode and each restart of the clock. This consumes the raw tables."""
    options = expand_slices(options)
    if len(raw.tables) == 1:
        raw.tables = _by_key(raw, raw.tables[0], options)
    check_shape(raw.path, 0, sum(len(table.columns) for table in raw.tables))
    for table in raw.tables:
        bind_name_lists(raw, table)
    stamps = [take_clock(raw, table, options) for table in raw.tables]
    columns = name_columns(raw, options)
    if not any(stamps):
        _check_is_a_log(raw, columns, options)
    clocks = [
        seconds(raw, table, own, columns, options) if own else counted(raw, table, options)
        for table, own in zip(raw.tables, stamps, strict=True)
    ]
    pieces = [
        [piece for rows in _episodes(raw, table, t) for piece in split_at_restarts(raw, t, rows)]
        for table, t in zip(raw.tables, clocks, strict=True)
    ]
    if len(set(map(len, pieces))) > 1:
        raise TrueupError(
            f"{raw.path}: the clock of one stream starts again, and another's does not. Split "
            "the log there."
        )
    channels: list[dict[str, Channel]] = [{} for _ in pieces[0]]
    for table, t, rows in zip(raw.tables, clocks, pieces, strict=True):
        if len(t) < 2 and max(map(len, clocks)) < 2:
            check_clock(str(raw.path), t)
        for each, more in zip(channels, _channels(raw, table, columns, t, rows), strict=True):
            each |= more
    if not all(channels):
        raise TrueupError(f"{raw.path}: has times but no other numbers. Add columns such as q0.")
    has_unit = any(each.has_unit for each in columns if each.name in VECTORS["rpy"])
    channels = [_with_attitude(raw, each, has_unit) for each in channels]
    channels = [_with_tilt(raw, each) for each in channels]
    raw.warnings += [warning for each in channels for warning in nan_warnings(each)]
    logs = _logs(raw, channels)
    assumed = frozenset(quantity_of(each.name) for each in columns if not each.has_unit)
    return [
        replace(log, as_written=not raw.is_si, assumed_si=assumed, can_frames=raw.can_frames)
        for log in logs
    ]


def _check_is_a_log(raw: RawFile, columns: list[NamedColumn], options: ReadOptions) -> None:
    """Refuse JSON with neither times nor angles, which more likely holds settings or results."""
    is_json = plain_name(raw.path).suffix.lower() == ".json"
    if is_json and not any(quantity_of(each.name) == "q" for each in columns):
        rows = max(len(column) for table in raw.tables for column in table.columns.values())
        if rows < MIN_ROWS or not (options.rate or any(unit_of(x.name) for x in columns)):
            raise NoLogError(
                f"{raw.path}: has neither times nor joint angles, only "
                f"{listing((each.raw_name for each in columns), 4)}. Name them under [log.rename]."
            )


def _by_key(raw: RawFile, table: RawTable, options: ReadOptions) -> list[RawTable]:
    """Split a table that has a row for each joint or topic, by the column that says which."""
    key = next((raw_name for raw_name in table.columns if _KEY.fullmatch(raw_name.lower())), None)
    time = find_time_column(table.columns, options.rename)
    if (
        not key
        or not time
        or any(unit_of(exact_name(x, options)) for x in table.columns if x != time)
    ):
        return [table]
    keys = table.columns[key]
    if keys.has_nulls() or keys.n_unique() > _MAX_KEYS or 2 * len(keys.rle()) < len(keys):
        return [table]
    if keys.dtype != pl.String:
        keys = keys.cast(pl.String).str.strip_suffix(".0")
    tables = []
    for value in keys.unique(maintain_order=True):
        rows = keys == value
        raw_names = {x: x if x == time else f"{value}.{x}" for x in table.columns if x != key}
        columns = {new: table.columns[old].filter(rows) for old, new in raw_names.items()}
        units = {new: table.units[old] for old, new in raw_names.items() if old in table.units}
        filled = {raw_name: x for raw_name, x in columns.items() if x.null_count() < len(x)}
        tables.append(RawTable(filled, units=units))
    raw.warnings.append(f"Its rows were split by the column '{key}'.")
    return tables


def _episodes(raw: RawFile, table: RawTable, t: Floats) -> list[Rows]:
    column = table.columns.get(EPISODE)
    if column is None or not (raw.episodes or (t[1:] < t[:-1]).any()):
        return [slice(None)]
    edges = np.cumsum([0, *table.columns.pop(EPISODE).rle().struct.field("len")]).tolist()
    if len(edges) > MAX_PIECES:
        raise TrueupError(f"{raw.path}: has more than the limit of {MAX_PIECES:,} episodes.")
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _channels(
    raw: RawFile, table: RawTable, columns: list[NamedColumn], t: Floats, pieces: list[Rows]
) -> list[dict[str, Channel]]:
    read, text = {}, []
    own = [column for column in columns if column.raw_name in table.columns]
    last = {column.raw_name: column for column in own}
    for column in own:
        series = table.columns[column.raw_name]
        if column is last[column.raw_name]:
            del table.columns[column.raw_name]
        try:
            read[column.name] = numbers(raw.path, column.raw_name, series)
        except TrueupError:
            if unit_of(column.name):
                raise
            text.append(column.name)
    read, values, empty = without_stop_values(read), {}, {}
    for column in (column for column in own if column.name in read):
        series = read.pop(column.name)
        values[column.name] = floats(series) / column.per_si
        if series.has_nulls():
            empty[column.name] = series.is_null().to_numpy()
    if text:
        raw.warnings.append(f"Columns that are not numbers were left out: {listing(text)}.")
    found = []
    for rows in pieces:
        gaps = {name: x[rows] for name, x in empty.items() if x[rows].any()}
        # In a file of several logs, a column that is empty throughout is of another log.
        absent = {name for name, x in gaps.items() if raw.episodes and x.all()}
        absent |= {name for name, x in gaps.items() if x.all() and is_held(name)}
        part = {name: x[rows] for name, x in values.items() if name not in absent}
        found.append(fill_missing(t[rows], part, gaps, raw.warnings) if len(t[rows]) else {})
    return found


def _with_attitude(
    raw: RawFile, channels: dict[str, Channel], has_unit: bool
) -> dict[str, Channel]:
    """Replace roll, pitch and yaw by the quaternion that every analysis takes."""
    if not all(name in channels for name in VECTORS["rpy"]) or "imu_qw" in channels:
        return channels
    roll, pitch, yaw = (channels.pop(name) for name in VECTORS["rpy"])
    if not roll.t is pitch.t is yaw.t:
        return channels
    with np.errstate(invalid="ignore"):
        # A yaw may wind up as the robot turns, and a pitch may be given from 0 to 2π.
        is_large = (
            np.abs(np.r_[roll.values, pitch.values, yaw.values[:1]]) > 2 * np.pi + 0.01
        ).any()
        if not has_unit and (is_large or (np.cos(pitch.values) < -0.1).any()):
            raise TrueupError(
                f"{raw.path}: its roll, pitch or yaw is too large for radians. State their "
                f"unit, as {line('log.units', 'rpy', 'deg')}."
            )
        quaternion = from_roll_pitch_yaw(roll.values, pitch.values, yaw.values)
    pairs = zip(VECTORS["imu_q"], quaternion.T, strict=True)
    return channels | {name: Channel(roll.t, values) for name, values in pairs}


def _with_tilt(raw: RawFile, channels: dict[str, Channel]) -> dict[str, Channel]:
    """Add an attitude with zero yaw from projected gravity, if the log has no other attitude."""
    if not all(name in channels for name in VECTORS["projected_gravity"]) or "imu_qw" in channels:
        return channels
    x, y, z = (channels[name] for name in VECTORS["projected_gravity"])
    if not x.t is y.t is z.t:
        return channels
    with np.errstate(invalid="ignore", over="ignore"):
        quaternion = from_projected_gravity(np.column_stack([x.values, y.values, z.values]))
    # Zeros are no direction, and stay as plainly wrong.
    quaternion[(x.values == 0) & (y.values == 0) & (z.values == 0)] = 0
    raw.metadata["yaw"] = "none"
    pairs = zip(VECTORS["imu_q"], quaternion.T, strict=True)
    return channels | {name: Channel(x.t, values) for name, values in pairs}


def _logs(raw: RawFile, pieces: list[dict[str, Channel]]) -> list[Log]:
    path, guesses = raw.path, tuple(dict.fromkeys(raw.guesses))
    name = path.resolve().name if path.is_dir() else plain_name(path).stem
    warnings = tuple(dict.fromkeys([*raw.warnings, *(guess.warning for guess in guesses)]))
    episodes = raw.episodes if len(raw.episodes) == len(pieces) else [{}] * len(pieces)
    logs = []
    for number, (channels, metadata) in enumerate(zip(pieces, episodes, strict=True), 1):
        for channel in channels.values():
            channel.t.flags.writeable = channel.values.flags.writeable = False
        own = {key: x for key, x in (raw.metadata | metadata).items() if key != "name"}
        log = Log(name, channels, own, path, warnings, guesses)
        if len(pieces) > 1:
            log = replace(log, name=str(metadata.get("name", f"{name}-{number}")), is_piece=True)
        logs.append(log)
    usable = [log for log in logs if len(log.clock) > 1]
    if not usable:
        check_clock(str(path), logs[0].clock)
    return usable
