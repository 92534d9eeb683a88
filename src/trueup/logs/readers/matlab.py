"""MATLAB's .mat. SciPy's reader trusts a file's sizes, so they are checked."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

from trueup.errors import parse_errors
from trueup.logs import limits
from trueup.logs.compression import read_all
from trueup.logs.readers.hdf5 import load_hdf5

_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15
_SIZES = {1: 1, 2: 1, 3: 2, 4: 2, 5: 4, 6: 4, 7: 4, 9: 8, 12: 8, 13: 8, 16: 1, 17: 2, 18: 4}
"""Of one number, by an element's type."""
_CELL, _STRUCT, _TEXT, _NUMBERS = 1, 2, 4, range(6, 16)
_COMPLEX = 0x800
_REMEDY = "Save plain arrays, or structs of them, with save(..., '-v7')."

Element = tuple[int, memoryview]


def is_binary_mat(start: bytes) -> bool:
    """Some tools call a table of text .mat."""
    return start.startswith(b"MATLAB") or start[126:_HEADER] in (b"IM", b"MI")


def load_matlab(path: Path) -> dict[str, Any]:
    """The variables that are arrays, text, cells or structs; any other stands as None."""
    data = read_all(path)
    # The header gives the format's version, and the second is HDF5.
    is_hdf5 = data.startswith(b"MATLAB 7.3") or data[124:_HEADER] in (b"\0\2IM", b"\2\0MI")
    found, others = (load_hdf5(path), {}) if is_hdf5 else _variables(path, data)
    if len(found) == 1 and isinstance(only := next(iter(found.values())), dict):
        found = only
    return found | others


def _variables(path: Path, data: bytes) -> tuple[dict[str, Any], dict[str, None]]:
    """Of versions 5 to 7: those that can be read, and the others."""
    from scipy.io import loadmat

    order = "<" if data[126:_HEADER] == b"IM" else ">"
    parts, total = [data[:116], bytes(8), data[124:_HEADER]], 0
    others: dict[str, None] = {}
    with parse_errors(path, "a .mat file", _REMEDY), warnings.catch_warnings():
        for kind, body in _elements(memoryview(data)[_HEADER:], order):
            if kind == _COMPRESSED:
                plain = zlib.decompressobj().decompress(
                    body, limits.decompressed_limit(len(data)) + 1
                )
                limits.check_decompressed(path, total := total + len(plain), len(data))
                ((kind, body),) = _elements(memoryview(plain), order)
            if kind == _MATRIX and len(body) and _is_plain(path, body, order, 1):
                parts += [struct.pack(f"{order}II", kind, len(body)), bytes(body)]
            else:
                others[f"variable {len(others) + 1} (a table, an object or a sparse array)"] = None
        warnings.simplefilter("error")
        found = loadmat(io.BytesIO(b"".join(parts)), simplify_cells=True)
    return {name: value for name, value in found.items() if not name.startswith("__")}, others


def _elements(data: memoryview, order: str) -> Iterator[Element]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        start, room = at + 8, size if kind == _COMPRESSED else -(-size // 8) * 8
        if kind >> 16:  # Up to four bytes share a word with their type.
            kind, size, start, room = kind & 0xFFFF, kind >> 16, at + 4, 4
        if size > min(room, len(data) - start):
            raise ValueError("an element runs past its end")
        yield kind, data[start : start + size]
        at = start + room


def _is_plain(path: Path, matrix: memoryview, order: str, depth: int) -> bool:
    """Whether it holds only kinds that a log may have. Raises if its parts do not add up."""
    limits.check_depth(path, depth)
    if not len(matrix):
        return True
    (_, flags), (_, sizes), *parts = _elements(matrix, order)
    word, _ = struct.unpack(f"{order}II", flags)
    if (group := word & 0xFF) not in (_CELL, _STRUCT, _TEXT, *_NUMBERS) or word & _COMPLEX:
        return False
    shape, parts = struct.unpack(f"{order}{len(sizes) // 4}i", sizes), parts[1:]
    count = prod(shape)
    if min(shape) < 0 or max(count, *shape) > len(matrix):
        raise ValueError("an array is larger than its data")
    if group not in (_CELL, _STRUCT):
        ((kind, values),) = parts
        if kind not in _SIZES or (group != _TEXT and len(values) != count * _SIZES[kind]):
            raise ValueError("an array's size is not that of its data")
        return True
    if group == _STRUCT:
        (_, length), (_, names), *parts = parts
        count *= len(names) // struct.unpack(f"{order}i", length)[0]
    if len(parts) != count or any(kind != _MATRIX for kind, _ in parts):
        raise ValueError("a struct or a cell lacks some of its parts")
    return all(_is_plain(path, part, order, depth + 1) for _, part in parts)
