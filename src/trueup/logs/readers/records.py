"""Flattening nested records into columns, for JSON Lines, JSON and the messages of a bag."""

import json
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueup.errors import TrueupError
from trueup.logs import limits
from trueup.logs.log import NoLogError
from trueup.logs.raw_table import RawFile, RawTable
from trueup.logs.text import CUT_SHORT, read_all_text, text_blocks

Cell = Any
"""A number or a string."""
_NAME_KEYS = ("name", "names", "joint_names")


class Records:
    """Collects rows whose keys may differ from one row to the next."""

    def __init__(self, label: object) -> None:
        self._label, self.count = label, 0
        self._shapes: dict[tuple[str, ...], tuple[array[int], array[float]]] = {}
        self._text: dict[str, dict[int, str]] = {}
        self._header_cells: dict[str, None] = {}

    def add(self, row: dict[str, Cell]) -> None:
        try:
            values = array("d", row.values())
        except TypeError:
            for raw_name in [raw_name for raw_name, cell in row.items() if isinstance(cell, str)]:
                self._text.setdefault(raw_name, {})[self.count] = str(row.pop(raw_name))
                self._header_cells[raw_name] = None
            values = array("d", row.values())
        if (raw_names := tuple(row)) not in self._shapes:
            self._shapes[raw_names] = array("q"), array("d")
            self._header_cells |= dict.fromkeys(raw_names)
        rows, matrix = self._shapes[raw_names]
        rows.append(self.count)
        matrix.extend(values)
        self.count += 1
        limits.check_shape(self._label, self.count, len(self._header_cells))

    def columns(self) -> dict[str, pl.Series]:
        parts: dict[str, list[tuple[Any, Any]]] = {raw_name: [] for raw_name in self._header_cells}
        for raw_names, (rows, matrix) in self._shapes.items():
            for at, raw_name in enumerate(raw_names):
                parts[raw_name].append((np.asarray(rows), np.asarray(matrix)[at :: len(raw_names)]))
        return {raw_name: self._column(raw_name, each) for raw_name, each in parts.items()}

    def _column(self, raw_name: str, parts: list[tuple[Any, Any]]) -> pl.Series:
        values, empty = np.zeros(self.count), np.ones(self.count, bool)
        for rows, part in parts:
            values[rows], empty[rows] = part, False
        column = pl.Series(values).scatter(np.flatnonzero(empty), None)
        if text := self._text.get(raw_name):
            spelled = [cell.encode(errors="replace").decode() for cell in text.values()]
            column = column.cast(pl.String).scatter(list(text), spelled)
        return column


def flattened(
    label: object, record: Any, separator: str = ".", raw_name: str = ""
) -> dict[str, Cell]:
    """Flatten `{"imu": {"gyro": [1, 2]}}` to the keys `imu.gyro[0]` and `imu.gyro[1]`.

    The items of lists beside a list of joint names, as in a JointState, get those names.
    """
    row: dict[str, Cell] = {}

    def visit(raw_name: str, value: Any, depth: int) -> None:
        if isinstance(value, np.ndarray):
            # A policy's vectors often have a further axis of length 1. Pictures are passed over.
            is_signal = value.size <= limits.MAX_COLUMNS // 2 and value.squeeze().ndim < 3
            value = value.squeeze().tolist() if is_signal else None
        if isinstance(value, int | float):
            row[raw_name] = value
        elif isinstance(value, str):
            row[raw_name] = value[: limits.MAX_NAME_LENGTH]
        elif isinstance(value, dict | list):
            limits.check_depth(label, depth)
            limits.check_shape(label, 0, len(row) + len(value))
            for name, each in _children(raw_name, value, separator):
                if type(each) is float:
                    row[name] = each
                else:
                    visit(name[-limits.MAX_NAME_LENGTH :], each, depth + 1)

    visit(raw_name, record, 1)
    return row


def _children(
    raw_name: str, value: dict[str, Any] | list[Any], separator: str
) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        yield from ((f"{raw_name}[{index}]", each) for index, each in enumerate(value))
        return
    start = raw_name + separator if raw_name else ""
    key = next((key for key in _NAME_KEYS if isinstance(value.get(key), list)), "")
    names = value[key] if key else []
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        names = []
    for field, each in value.items():
        if not (names and isinstance(each, list) and len(each) == len(names)):
            yield start + field, each
        elif field != key:
            yield from (
                (f"{start}{n}{separator}{field}", x) for n, x in zip(names, each, strict=True)
            )


def parse_json(label: object, text: str | bytes, line: int = 0) -> Any:
    """Parse JSON, with all numbers as floats. `line` counts the file's lines above the text."""
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        raise TrueupError(
            f"{label}: not valid JSON at line {line + error.lineno}, column {error.colno} "
            f"({error.msg}). Repair it there, or record it again if it was cut short."
        ) from error
    except UnicodeDecodeError as error:
        raise TrueupError(f"{label}: holds JSON that is not UTF-8. Record it again.") from error
    except RecursionError as error:
        raise TrueupError(f"{label}: the JSON nests too deeply to be a log.") from error


def load_json(path: Path) -> Any:
    if not (text := read_all_text(path, limits.MAX_JSON_BYTES)).strip():
        raise NoLogError(f"{path}: is empty. Record or export it again.")
    return parse_json(path, text)


def read_json_lines(path: Path) -> RawFile:
    raw, records, count = RawFile(path), Records(path), 0
    for block in text_blocks(path):
        *lines, unfinished = block.split("\n")
        for line in (*lines, *[unfinished] * bool(unfinished)):
            count += 1
            if line.strip() and not line.lstrip().startswith(("#", "//")):
                try:
                    record = parse_json(path, line.rstrip(", "), count - 1)
                except TrueupError:
                    if line is not unfinished or not records.count:
                        raise
                    raw.warnings.append(CUT_SHORT)
                else:
                    records.add(_row(path, record, f"line {count}"))
    raw.tables.append(_raw_table(path, records))
    return raw


def read_records(path: Path, entries: list[Any]) -> RawFile:
    records = Records(path)
    for number, entry in enumerate(entries, 1):
        records.add(_row(path, entry, f"entry {number}"))
    return RawFile(path, [_raw_table(path, records)])


def _row(path: Path, record: Any, place: str) -> dict[str, Cell]:
    if not isinstance(record, dict):
        raise TrueupError(
            f'{path}: {place} is not an object such as {{"t": 0.02, "q": [0.1, 0.2]}}. Give each '
            "time one."
        )
    return flattened(path, record)


def _raw_table(path: Path, records: Records) -> RawTable:
    if not (columns := records.columns()):
        raise NoLogError(f"{path}: is empty. Record or export it again.")
    return RawTable(columns)
