"""Loading HDF5 as nested dicts of arrays, including MATLAB 7.3 and pandas' `to_hdf` files."""

from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import parse_errors
from trueup.logs import limits
from trueup.logs.compression import decompressed
from trueup.logs.names.spelling import joined_levels

_OF_MATLAB = ("#refs#", "#subsystem#")
_MAX_OBJECTS = 100_000


def load_hdf5(path: Path) -> dict[str, Any]:
    """Load groups and their attributes as dicts. Data that is no table, such as images, is None.

    Links, and data that lies in other files, are never followed.
    """
    import h5py

    with (
        decompressed(path) as plain,
        parse_errors(path, "an HDF5 file"),
        h5py.File(plain, "r", locking=False) as file,
    ):
        return _Reader(path).group(file, 1)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self._bytes = self._objects = 0

    def group(self, group: Any, depth: int) -> dict[str, Any]:
        import h5py

        limits.check_depth(self._path, depth)
        members = {
            name: self._object(group[name], depth + 1)
            for name in group
            if name not in _OF_MATLAB and isinstance(group.get(name, getlink=True), h5py.HardLink)
        }
        if "pandas_type" in group.attrs and "axis1" in members:
            return _pandas_frame(members, group["axis1"].attrs)
        if "MATLAB_class" in group.attrs:
            return members
        stated = {name: _decoded(np.asarray(value)) for name, value in group.attrs.items()}
        useful = {
            x: y for x, y in stated.items() if y is not None and (y.ndim or y.dtype.kind != "U")
        }
        return useful | members

    def _object(self, found: Any, depth: int) -> Any:
        import h5py

        # One group can be linked in many places.
        self._objects += 1
        if self._objects > _MAX_OBJECTS:
            raise ValueError(f"it has over the limit of {_MAX_OBJECTS:,} groups and data sets")
        if isinstance(found, h5py.Group):
            return self.group(found, depth)
        if not isinstance(found, h5py.Dataset) or found.is_virtual or found.external:
            return None
        if found.shape is None or sum(size > 1 for size in found.shape) > 2:
            return None
        self._bytes += prod(found.shape) * found.dtype.itemsize
        limits.check_decompressed(self._path, self._bytes, self._size)
        if "MATLAB_class" in found.attrs:
            return self._of_matlab(found, depth)
        if found.dtype.names:
            rows = found[()]
            return {name: _decoded(np.asarray(rows[name])) for name in found.dtype.names}
        is_ragged = found.dtype.kind == "O" and not h5py.check_string_dtype(found.dtype)
        return None if is_ragged else _decoded(np.asarray(found[()]))

    def _of_matlab(self, found: Any, depth: int) -> Any:
        """Load a MATLAB array. Its axes are reversed, text is numbers and cells are references."""
        if "MATLAB_empty" in found.attrs or "MATLAB_object_decode" in found.attrs:
            return None
        limits.check_depth(self._path, depth)
        values, kind = found[()].T, found.attrs["MATLAB_class"]
        if kind == b"cell":
            return [self._object(found.file[each], depth + 1) for each in values.flat]
        if kind == b"char":
            rows = [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in values]
            return rows[0] if len(rows) == 1 else rows
        return _decoded(values)


def _decoded(values: np.ndarray) -> np.ndarray | None:
    """Return numbers unchanged, bytes as text, and None for anything else."""
    if values.dtype.kind in "biufU":
        return values
    if not all(isinstance(each, str | bytes) for each in values.flat):
        return None
    text = [x if isinstance(x, str) else x.decode(errors="replace") for x in values.flat]
    return np.array([x[: limits.MAX_NAME_LENGTH] for x in text]).reshape(values.shape)


def _pandas_frame(members: dict[str, Any], of_index: Mapping[str, Any]) -> dict[str, Any]:
    """Return the columns of a `to_hdf` file, which stores those of each type as one block."""
    columns: dict[str, np.ndarray] = {}
    for name, block in members.items():
        if not name.endswith("_values") or block is None:
            continue
        items = name.removesuffix("values") + "items"
        if items in members:
            raw_names = map(str, members[items])
        else:
            levels = (members[f"{items}_level{x}"][members[f"{items}_label{x}"]] for x in "01")
            raw_names = map(joined_levels, *(map(str, level) for level in levels))
        columns |= dict(zip(raw_names, block.T, strict=True))
    name, kind = (np.asarray(of_index.get(key, b"")).astype(str).item() for key in ("name", "kind"))
    if kind.startswith(("datetime64", "timedelta64")):
        name = f"time [{kind.partition('[')[2].rstrip(']') or 'ns'}]"
    # PyTables stores the name None as its pickle.
    return {"index" if name in ("", "N.") else name: members["axis1"]} | columns
