"""Reading the layouts of pandas' `to_json` as lists of rows."""

import re
from typing import Any

from trueup.logs.names.spelling import joined_levels
from trueup.logs.names.time_column import find_time_column
from trueup.logs.options import ReadOptions

Row = dict[str, Any]

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z?")
_DURATION = re.compile(r"P(\d{1,9})DT(\d\d?)H(\d\d?)M(\d\d?(?:\.\d+)?)S")
_LEVELS = re.compile(r"\('([^']*)', '?([^']*)'?\)")
_SINCE_1970 = 9.4e8


def frame_rows(document: Any, options: ReadOptions) -> list[Row] | None:
    """Return a DataFrame's rows, for any `orient` but `values`, or None for another document."""
    if isinstance(document, list):
        is_frame = document and isinstance(document[0], dict) and all(map(_is_row, document))
        has_levels = is_frame and any(map(_LEVELS.fullmatch, document[0]))
        return _with_column_names(document, None, options) if has_levels else None
    if not isinstance(document, dict) or not document:
        return None
    data = document.get("data")
    if document.keys() == {"schema", "data"} and isinstance(data, list) and all(map(_is_row, data)):
        index = [row.pop("index") for row in data] if all("index" in x for x in data) else None
        return _with_column_names(data, index, options)
    if {"columns", "data"} <= document.keys() <= {"columns", "index", "data"}:
        return _split_rows(document, options)
    if not all(map(_is_row, document.values())):
        return None
    first = next(iter(document.values()))
    if all(map(_is_label, document)) and len(document) > 1:
        return _with_column_names(list(document.values()), list(document), options)
    if len(first) > 1 and all(x.keys() == first.keys() for x in document.values()):
        rows = [
            {raw_name: column[label] for raw_name, column in document.items()} for label in first
        ]
        return (
            _with_column_names(rows, list(first), options) if all(map(_is_label, first)) else None
        )
    return None


def _is_row(value: Any) -> bool:
    return isinstance(value, dict)


def _is_label(key: str) -> bool:
    return any(each.fullmatch(key) for each in (_NUMBER, _DATE, _DURATION))


def _split_rows(document: dict[str, Any], options: ReadOptions) -> list[Row] | None:
    columns, data, index = (document.get(key) for key in ("columns", "data", "index"))
    if not (isinstance(columns, list) and isinstance(data, list)):
        return None
    raw_names = [_joined(*x) if isinstance(x, list) and len(x) == 2 else _level(x) for x in columns]
    if len(set(raw_names)) < len(raw_names):
        return None
    if not all(isinstance(row, list) and len(row) == len(raw_names) for row in data):
        return None
    has_index = isinstance(index, list) and len(index) == len(data)
    rows = [dict(zip(raw_names, row, strict=True)) for row in data]
    return _with_column_names(rows, index if has_index else None, options)


def _level(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)


def _joined(first: Any, second: Any) -> str:
    return joined_levels(_level(first), _level(second))


def _with_column_names(rows: list[Row], index: list[Any] | None, options: ReadOptions) -> list[Row]:
    """Name the columns. The unnamed index is the time if none other is, unless it counts rows."""
    raw_names = {
        key: joined_levels(*found.groups()) if (found := _LEVELS.fullmatch(key)) else key
        for key in {key for row in rows for key in row}
    }
    rows = [{raw_names[key]: _cell(x) for key, x in row.items()} for row in rows]
    if not index or find_time_column(raw_names.values(), options.rename):
        return rows
    labels = [float(x) if isinstance(x, str) and _NUMBER.fullmatch(x) else _cell(x) for x in index]
    counts = all(isinstance(x, float) and x.is_integer() and x < _SINCE_1970 for x in labels)
    raw_name = "index" if counts else "time"
    return [{raw_name: label} | row for label, row in zip(labels, rows, strict=True)]


def _cell(value: Any) -> Any:
    """Convert an ISO 8601 duration to seconds, and return any other value unchanged."""
    if not isinstance(value, str) or not (found := _DURATION.fullmatch(value)):
        return value
    days, hours, minutes, seconds = map(float, found.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
