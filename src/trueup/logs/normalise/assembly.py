"""From what a reader found to Logs: clocks, names, units and holes, alike for every format."""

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
from trueup.logs.names.spans import with_spans_spelled_out
from trueup.logs.names.time_column import time_title
from trueup.logs.normalise.clock_units import seconds
from trueup.logs.normalise.clocks import (
    LEAST_ROWS,
    Rows,
    advancing,
    counted,
    take_clock,
)
from trueup.logs.normalise.missing import nan_warnings, without_holes
from trueup.logs.normalise.name_lists import bind_name_lists
from trueup.logs.normalise.naming import Column, exact_name, name_columns
from trueup.logs.normalise.slots import without_stop_values
from trueup.logs.options import ReadOptions, line
from trueup.logs.raw_table import EPISODE, RawFile, RawTable, floats, numbers
from trueup.logs.units import unit_of
from trueup.signals.rotations import from_projected_gravity, from_roll_pitch_yaw

_KEY = re.compile(r"(joint|motor|servo)(_?(name|id))?|name|id|topic|sensor|stream|type")
_MOST_KEYS = 256


def assemble(contents: RawFile, options: ReadOptions) -> list[Log]:
    """One log, or one for each episode and each start of its clock. It uses up the sheets."""
    options = with_spans_spelled_out(options)
    if len(contents.sheets) == 1:
        contents.sheets = _by_key(contents, contents.sheets[0], options)
    check_shape(contents.path, 0, sum(len(sheet.columns) for sheet in contents.sheets))
    for sheet in contents.sheets:
        bind_name_lists(contents, sheet)
    stamps = [take_clock(contents, sheet, options) for sheet in contents.sheets]
    columns = name_columns(contents, options)
    if not any(stamps):
        _check_is_a_log(contents, columns, options)
    clocks = [
        seconds(contents, sheet, own, columns, options)
        if own
        else counted(contents, sheet, options)
        for sheet, own in zip(contents.sheets, stamps, strict=True)
    ]
    pieces = [
        [piece for rows in _episodes(contents, sheet, t) for piece in advancing(contents, t, rows)]
        for sheet, t in zip(contents.sheets, clocks, strict=True)
    ]
    if len(set(map(len, pieces))) > 1:
        raise TrueupError(
            f"{contents.path}: the clock of one stream starts again, and another's does not. Split "
            "the log there."
        )
    channels: list[dict[str, Channel]] = [{} for _ in pieces[0]]
    for sheet, t, rows in zip(contents.sheets, clocks, pieces, strict=True):
        if len(t) < 2 and max(map(len, clocks)) < 2:
            check_clock(str(contents.path), t)
        for each, more in zip(channels, _channels(contents, sheet, columns, t, rows), strict=True):
            each |= more
    if not all(channels):
        raise TrueupError(
            f"{contents.path}: has times but no other numbers. Add columns such as q0."
        )
    has_unit = any(each.has_unit for each in columns if each.name in VECTORS["rpy"])
    channels = [_with_attitude(contents, each, has_unit) for each in channels]
    channels = [_with_tilt(contents, each) for each in channels]
    contents.warnings += [warning for each in channels for warning in nan_warnings(each)]
    logs = _logs(contents, channels)
    assumed = frozenset(quantity_of(each.name) for each in columns if not each.has_unit)
    return [
        replace(
            log, as_written=not contents.is_si, assumed_si=assumed, can_frames=contents.can_frames
        )
        for log in logs
    ]


def _check_is_a_log(contents: RawFile, columns: list[Column], options: ReadOptions) -> None:
    """Of a file without times. JSON with no angles is more likely to hold settings or results."""
    is_json = plain_name(contents.path).suffix.lower() == ".json"
    if is_json and not any(quantity_of(each.name) == "q" for each in columns):
        rows = max(len(column) for sheet in contents.sheets for column in sheet.columns.values())
        if rows < LEAST_ROWS or not (options.rate or any(unit_of(x.name) for x in columns)):
            raise NoLogError(
                f"{contents.path}: has neither times nor joint angles, only "
                f"{listing((each.title for each in columns), 4)}. Name them under [log.rename]."
            )


def _by_key(contents: RawFile, sheet: RawTable, options: ReadOptions) -> list[RawTable]:
    """A table with a row for each joint or topic, and a column that says which, as one each."""
    key = next((title for title in sheet.columns if _KEY.fullmatch(title.lower())), None)
    time = time_title(sheet.columns, options.rename)
    if (
        not key
        or not time
        or any(unit_of(exact_name(x, options)) for x in sheet.columns if x != time)
    ):
        return [sheet]
    keys = sheet.columns[key]
    if keys.has_nulls() or keys.n_unique() > _MOST_KEYS or 2 * len(keys.rle()) < len(keys):
        return [sheet]
    if keys.dtype != pl.String:
        keys = keys.cast(pl.String).str.strip_suffix(".0")
    sheets = []
    for value in keys.unique(maintain_order=True):
        rows = keys == value
        titles = {x: x if x == time else f"{value}.{x}" for x in sheet.columns if x != key}
        columns = {new: sheet.columns[old].filter(rows) for old, new in titles.items()}
        units = {new: sheet.units[old] for old, new in titles.items() if old in sheet.units}
        filled = {title: x for title, x in columns.items() if x.null_count() < len(x)}
        sheets.append(RawTable(filled, units=units))
    contents.warnings.append(f"Its rows were taken apart by the column '{key}'.")
    return sheets


def _episodes(contents: RawFile, sheet: RawTable, t: Floats) -> list[Rows]:
    column = sheet.columns.get(EPISODE)
    if column is None or not (contents.episodes or (t[1:] < t[:-1]).any()):
        return [slice(None)]
    edges = np.cumsum([0, *sheet.columns.pop(EPISODE).rle().struct.field("len")]).tolist()
    if len(edges) > MAX_PIECES:
        raise TrueupError(f"{contents.path}: has more than the limit of {MAX_PIECES:,} episodes.")
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _channels(
    contents: RawFile, sheet: RawTable, columns: list[Column], t: Floats, pieces: list[Rows]
) -> list[dict[str, Channel]]:
    read, text = {}, []
    own = [column for column in columns if column.title in sheet.columns]
    last = {column.title: column for column in own}
    for column in own:
        series = sheet.columns[column.title]
        if column is last[column.title]:
            del sheet.columns[column.title]
        try:
            read[column.name] = numbers(contents.path, column.title, series)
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
        contents.warnings.append(f"Columns that are not numbers were left out: {listing(text)}.")
    found = []
    for rows in pieces:
        holes = {name: x[rows] for name, x in empty.items() if x[rows].any()}
        # In a file of several logs, a column that is empty throughout is of another log.
        absent = {name for name, x in holes.items() if contents.episodes and x.all()}
        absent |= {name for name, x in holes.items() if x.all() and is_held(name)}
        part = {name: x[rows] for name, x in values.items() if name not in absent}
        found.append(without_holes(t[rows], part, holes, contents.warnings) if len(t[rows]) else {})
    return found


def _with_attitude(
    contents: RawFile, channels: dict[str, Channel], has_unit: bool
) -> dict[str, Channel]:
    """Roll, pitch and yaw as the quaternion that every analysis takes."""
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
                f"{contents.path}: its roll, pitch or yaw is too large for radians. State their "
                f"unit, as {line('log.units', 'rpy', 'deg')}."
            )
        quaternion = from_roll_pitch_yaw(roll.values, pitch.values, yaw.values)
    pairs = zip(VECTORS["imu_q"], quaternion.T, strict=True)
    return channels | {name: Channel(roll.t, values) for name, values in pairs}


def _with_tilt(contents: RawFile, channels: dict[str, Channel]) -> dict[str, Channel]:
    """Projected gravity as an attitude with zero yaw, where the log has no other."""
    if not all(name in channels for name in VECTORS["projected_gravity"]) or "imu_qw" in channels:
        return channels
    x, y, z = (channels[name] for name in VECTORS["projected_gravity"])
    if not x.t is y.t is z.t:
        return channels
    with np.errstate(invalid="ignore", over="ignore"):
        quaternion = from_projected_gravity(np.column_stack([x.values, y.values, z.values]))
    # Zeros are no direction, and stay as plainly wrong.
    quaternion[(x.values == 0) & (y.values == 0) & (z.values == 0)] = 0
    contents.metadata["yaw"] = "none"
    pairs = zip(VECTORS["imu_q"], quaternion.T, strict=True)
    return channels | {name: Channel(x.t, values) for name, values in pairs}


def _logs(contents: RawFile, pieces: list[dict[str, Channel]]) -> list[Log]:
    path, guesses = contents.path, tuple(dict.fromkeys(contents.guesses))
    name = path.resolve().name if path.is_dir() else plain_name(path).stem
    warnings = tuple(dict.fromkeys([*contents.warnings, *(guess.warning for guess in guesses)]))
    episodes = contents.episodes if len(contents.episodes) == len(pieces) else [{}] * len(pieces)
    logs = []
    for number, (channels, metadata) in enumerate(zip(pieces, episodes, strict=True), 1):
        for channel in channels.values():
            channel.t.flags.writeable = channel.values.flags.writeable = False
        own = {key: x for key, x in (contents.metadata | metadata).items() if key != "name"}
        log = Log(name, channels, own, path, warnings, guesses)
        if len(pieces) > 1:
            log = replace(log, name=str(metadata.get("name", f"{name}-{number}")), is_piece=True)
        logs.append(log)
    usable = [log for log in logs if len(log.clock) > 1]
    if not usable:
        check_clock(str(path), logs[0].clock)
    return usable
