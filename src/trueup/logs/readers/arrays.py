"""Reading named arrays as tables, from .npz and .npy files and from other formats' documents."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueup.errors import TrueupError, listing, parse_errors
from trueup.logs import limits
from trueup.logs.compression import read_all
from trueup.logs.log import JOINT_QUANTITIES, VECTORS, NoLogError
from trueup.logs.names.time_column import find_time_column
from trueup.logs.names.vocabulary import match_name
from trueup.logs.options import ConfigHint, ReadOptions
from trueup.logs.raw_table import RawFile, RawTable
from trueup.logs.readers.pace import is_pace, read_pace
from trueup.logs.readers.pickles import SafeUnpickler, to_plain_data

_RATE = re.compile(r"(sampl(e|ing)_?)?(rate|freq(uency)?)|fs|fps|hz|dt", re.IGNORECASE)
JOINT_NAMES = ("joint_names", "joint_order", "joints", "names")
_REMEDY = "Save it again with numpy.savez, from arrays of floats."
_NESTED_DT = re.compile(r"(?!.*(sim|physics)).*\.dt", re.IGNORECASE)
_PLAIN = (np.ndarray, np.generic, int, float)


def open_archive(path: Path) -> zipfile.ZipFile:
    """Open a zip whose members keep to the limits. zipfile reads no more than a member states."""
    archive = zipfile.ZipFile(io.BytesIO(data := read_all(path)))
    # One damaged length in the directory hides the members after it.
    stated = int.from_bytes(data[data.rfind(b"PK\5\6") + 10 :][:2], "little")
    if stated not in (len(archive.infolist()), 0xFFFF):
        raise ValueError("its directory lacks some members")
    limits.check_decompressed(path, sum(each.file_size for each in archive.infolist()), len(data))
    return archive


def load_npz(path: Path) -> dict[str, Any]:
    """Load arrays by name. An array of objects that the allow-list does not cover is None."""
    arrays: dict[str, Any] = {}
    with (
        parse_errors(path, "an .npz of plain number arrays", _REMEDY),
        open_archive(path) as archive,
    ):
        for name in archive.namelist():
            data = archive.read(name)
            try:
                arrays[name.removesuffix(".npy")] = _array(path, data)
            except TrueupError:
                arrays[name.removesuffix(".npy")] = None
    return arrays


def load_npy(path: Path) -> Any:
    """Load an array, or the dict or list that `numpy.save` was given."""
    with parse_errors(path, "an .npy of numbers", _REMEDY):
        return _array(path, read_all(path))


def _array(path: Path, data: bytes) -> Any:
    header, stream = data[:4096].partition(b"}")[0], io.BytesIO(data)
    if b"'|O'" not in header:
        return np.lib.format.read_array(stream)
    stream.seek(data.index(b"\n", len(header)) + 1)
    return to_plain_data(path, SafeUnpickler(path, stream).load())


def read_arrays(path: Path, named: Mapping[str, Any], options: ReadOptions) -> RawFile:
    """Read arrays with a row or a column for each time. Each group with a time is one table."""
    raw, found = RawFile(path), dict(_leaves(path, named, "", 1, [0]))
    if is_pace(found):
        return read_pace(path, found)
    found = {raw_name: values.squeeze() for raw_name, values in found.items()}
    nested = [raw_name for raw_name in found if raw_name.endswith(".joint_names")]
    text = next((found[key] for key in (*JOINT_NAMES, *nested) if key in found), np.zeros(0))
    joints = [str(name).strip() for name in text.flat] if text.dtype.kind == "U" else []
    arrays = {raw_name: x for raw_name, x in found.items() if x.dtype.kind in "biuf"}
    scalars = {raw_name: float(x.flat[0]) for raw_name, x in arrays.items() if x.size == 1}
    arrays = {raw_name: x for raw_name, x in arrays.items() if x.size > 1 and x.ndim <= 2}
    unused = [
        raw_name for raw_name in found if raw_name not in (*arrays, *scalars, *JOINT_NAMES, *nested)
    ]
    times = _times(arrays, options)
    for group, time in times.items():
        own = {t: x for t, x in arrays.items() if _group_of(t, times) == group and t != time}
        rows = len(arrays[time])
        columns = {time.removeprefix(group): pl.Series(arrays[time].astype(float))}
        raw.tables.append(RawTable(columns | _columns(path, own, rows, joints, unused)))
    if arrays and not times:
        count = max(max(x.shape) for x in arrays.values())
        table = RawTable(_columns(path, arrays, count, joints, unused))
        raw.tables.append(_at_its_rate(raw, table, count, scalars, options))
    if not raw.tables or not all(table.columns for table in raw.tables):
        raise NoLogError(
            f"{path}: holds no arrays of numbers with a row for each time; it has "
            f"{listing(found) or 'nothing'}. Save arrays such as t, q and target."
        )
    if unused:
        raw.warnings.append(f"Left out, as they lack a number for each time: {listing(unused)}.")
    return raw


def _leaves(
    path: Path, value: Any, raw_name: str, depth: int, count: list[int]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield nested arrays by name. `count` counts visits, as a pickle can repeat one dict."""
    count[0] += 1
    limits.check_shape(path, 0, count[0])
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, Mapping):
        limits.check_depth(path, depth)
        for key, each in value.items():
            name = f"{raw_name}.{key!s:.80}" if raw_name else f"{key!s:.80}"
            yield from _leaves(path, each, name, depth + 1, count)
    else:
        yield raw_name, _plain(path, value)


def _plain(path: Path, value: Any) -> np.ndarray:
    """Convert numbers or names in lists up to two deep to an array, and all else to None."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return np.asarray(value if isinstance(value, _PLAIN) else None)
    rows = [each for each in value if isinstance(each, list | tuple)]
    size = sum(map(len, rows)) + sum(x.size for x in value if isinstance(x, np.ndarray))
    limits.check_decompressed(path, size, path.stat().st_size)
    cells = [cell for row in rows for cell in row] if rows else value
    if all(isinstance(cell, str) and len(cell) <= limits.MAX_NAME_LENGTH for cell in cells):
        return np.array(cells[: limits.MAX_COLUMNS], dtype=str)
    if any(isinstance(cell, list | tuple | str) or (rows and np.ndim(cell)) for cell in cells):
        return np.array(None)
    try:
        return np.array(value, dtype=float)
    except (ValueError, TypeError, OverflowError):
        return np.array(None)


def _times(arrays: Mapping[str, np.ndarray], options: ReadOptions) -> dict[str, str]:
    """Return the raw name of the time of each group, by the group's prefix, such as `imu.`."""
    groups: dict[str, list[str]] = {}
    for raw_name, values in arrays.items():
        if values.ndim == 1:
            group, dot, name = raw_name.rpartition(".")
            groups.setdefault(group + dot, []).append(name)
    times = {group: find_time_column(names, options.rename) for group, names in groups.items()}
    return {group: group + time for group, time in times.items() if time}


def _group_of(raw_name: str, times: Mapping[str, str]) -> str:
    return max((x for x in times if raw_name.startswith(x)), key=len, default=next(iter(times)))


def _columns(
    path: Path, arrays: Mapping[str, np.ndarray], rows: int, joints: list[str], unused: list[str]
) -> dict[str, pl.Series]:
    columns: dict[str, pl.Series] = {}
    for raw_name, values in arrays.items():
        if raw_name in ("kp", "kd") and values.ndim == 1 and len(values) != rows:
            values = np.broadcast_to(values, (rows, len(values)))
        if rows not in values.shape:
            unused.append(raw_name)
            continue
        matrix = np.atleast_2d(values.T if len(values) == rows else values)
        limits.check_shape(path, rows, len(columns) + len(matrix))
        raw_names = [f"{raw_name}[{index}]" for index in range(len(matrix))]
        if len(matrix) == len(set(joints)) == len(joints) and _is_of_joints(raw_name):
            raw_names = [f"{raw_name}.{joint}" for joint in joints]
        for name, column in zip(raw_names if values.ndim == 2 else [raw_name], matrix, strict=True):
            with np.errstate(invalid="ignore"):
                columns[name] = pl.Series(column.astype(float))
    return columns


def _is_of_joints(raw_name: str) -> bool:
    """Check that an array is not a vector such as a gyro's, as a robot may have three joints."""
    match = match_name(f"{raw_name}[0]", ())
    return raw_name in JOINT_QUANTITIES or not match or match.quantity not in (*VECTORS, "obs")


def _at_its_rate(
    raw: RawFile, table: RawTable, rows: int, scalars: Mapping[str, float], options: ReadOptions
) -> RawTable:
    likely = [x for x in scalars if _RATE.fullmatch(x) and 1e-6 < scalars[x] < 1e6]
    if not likely and options.rate is None:
        # A nested `dt` may be of something else, so a second one or a stated rate overrules it.
        likely = [x for x in scalars if _NESTED_DT.fullmatch(x) and 1e-6 < scalars[x] < 1e6]
        likely *= len(likely) == 1
    for key in likely[:1]:
        rate = 1 / scalars[key] if key.lower().endswith("dt") else scalars[key]
        if rate != options.rate:
            reason = f"its rows come at {rate:.6g} Hz, by `{key}`"
            raw.guesses.append(ConfigHint("log", "rate", rate, reason))
        table.t, raw.metadata["clock"] = np.arange(rows) / rate, "counted"
    return table
