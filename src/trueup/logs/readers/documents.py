"""Reading nested dicts and lists as tables, whether from JSON, a pickle, HDF5 or another file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError
from trueup.logs.compression import plain_name
from trueup.logs.limits import MAX_NAME_LENGTH, MAX_NESTING
from trueup.logs.names.slices import is_named_by_slices
from trueup.logs.names.spelling import match_joints
from trueup.logs.options import ReadOptions, line
from trueup.logs.raw_table import RawFile
from trueup.logs.readers.arrays import JOINT_NAMES, read_arrays
from trueup.logs.readers.data_frames import frame_rows
from trueup.logs.readers.records import read_records

_EPISODE = re.compile(r"(demo|episode|ep|traj|trajectory|rollout|run|trial)_?(\d{1,9})")


def episodes_of(document: Any) -> dict[str, Any]:
    """Return groups such as `data/demo_0` in order, each with the values that all of them share."""
    if not isinstance(document, dict):
        return {}
    if isinstance(document.get("data"), dict):
        document = document | document["data"]
    numbers = {
        key: int(found[2])
        for key, group in document.items()
        if isinstance(group, dict) and (found := _EPISODE.fullmatch(key))
    }
    shared = {key: x for key, x in document.items() if not isinstance(x, dict)}
    return {key: shared | document[key] for key in sorted(numbers, key=numbers.__getitem__)}


def read_document(path: Path, document: Any, options: ReadOptions) -> RawFile:
    """Read a document that holds arrays by name, a list of rows or a DataFrame."""
    if (rows := frame_rows(document, options)) is not None:
        return read_records(path, rows)
    if isinstance(document, np.ndarray) and document.dtype.names:
        document = {name: document[name] for name in document.dtype.names}
    is_list = isinstance(document, list) and len(document) > 0
    if isinstance(document, np.ndarray) or (is_list and _is_bare_row(document[0])):
        return read_arrays(path, _bare_table(path, document, options), options)
    found = [x for x in _parts(document, 1) if isinstance(x[1], list) and _are_rows(x[1])]
    if isinstance(document, dict) and len(found) != 1:
        return read_arrays(path, document, options)
    rows = max((x for _, x in found), key=len, default=document if is_list else [document])
    raw = read_records(path, rows)
    _name_joints(raw, document, options)
    return raw


def _is_bare_row(row: Any) -> bool:
    return isinstance(row, list | np.ndarray) and not any(isinstance(x, dict | list) for x in row)


def _are_rows(entries: list[Any]) -> bool:
    """Check whether a list holds rows, and is not a pair of settings and rows."""
    return bool(entries) and isinstance(entries[0], dict) and not isinstance(entries[-1], list)


def _parts(value: Any, depth: int, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a value and all that it nests, each with its key, without entering lists of rows."""
    yield key, value
    if depth < MAX_NESTING and isinstance(value, dict):
        for name, each in value.items():
            yield from _parts(each, depth + 1, name)
    elif depth < MAX_NESTING and isinstance(value, list) and len(value) == 2:
        for each in value if isinstance(value[0], dict) and not _are_rows(value) else ():
            yield from _parts(each, depth + 1)


def _name_joints(raw: RawFile, document: Any, options: ReadOptions) -> None:
    """Name the joints by a list beside the rows, if it has a name that the robot knows."""
    lists = (x for key, x in _parts(document, 1) if key in JOINT_NAMES and isinstance(x, list))
    names = [x[:MAX_NAME_LENGTH] for x in next(lists, ()) if isinstance(x, str)]
    mapped = [options.rename.get(name, name) for name in names]
    if len(set(names)) < len(names) or not match_joints(mapped, options.joints):
        return
    (table,) = raw.tables
    for raw_name in table.columns:
        start = raw_name.removesuffix(f"[{len(names) - 1}]")
        if start != raw_name and f"{start}[{len(names)}]" not in table.columns:
            table.joints |= {f"{start}[{at}]": name for at, name in enumerate(names)}


def _bare_table(path: Path, rows: Any, options: ReadOptions) -> dict[str, Any]:
    """Name the columns of rows of numbers, by the first row or by robot.toml."""
    name, raw_names = plain_name(path).stem, list(options.columns)
    if isinstance(rows, list) and all(isinstance(x, str) for x in rows[0]):
        raw_names, rows = [x[:MAX_NAME_LENGTH] for x in rows[0]], rows[1:]
    elif is_named_by_slices(name, options):
        return {name: rows}
    elif not raw_names:
        raise TrueupError(
            f"{path}: holds rows of numbers, but no names for their columns. Name them in order, "
            f"as {line('log', 'columns', ['t', 'q0', 'q1', '...'])}."
        )
    if np.ndim(rows[:1]) != 2 or any(len(row) != len(raw_names) for row in rows):
        raise TrueupError(
            f"{path}: has {len(raw_names)} names of columns, but rows of another length. Name each."
        )
    columns = rows.T if isinstance(rows, np.ndarray) else zip(*rows, strict=True)
    return {
        raw_name: column for raw_name, column in zip(raw_names, columns, strict=True) if raw_name
    }
