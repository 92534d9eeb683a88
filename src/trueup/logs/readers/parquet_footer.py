"""The sizes in a Parquet file's footer, which the limits need and polars does not expose.

The footer is a `FileMetaData` of parquet.thrift, in Thrift's compact protocol.
"""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = *range(1, 10), 12


class ParquetFooter(NamedTuple):
    """What a Parquet file states of itself."""

    rows: int
    leaves: int
    """The number of columns, counting each field of a struct."""
    sizes: Counter[str]
    """By top-level column, its decompressed size in bytes, with at least one byte a value."""
    metadata: dict[bytes, bytes]


def read_footer(path: Path) -> ParquetFooter:
    """Read a file's footer. A damaged one raises an exception of any kind."""
    with path.open("rb") as file:
        end = file.seek(-8, os.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        if file.read() != b"PAR1" or length > end:
            raise ValueError("it has no footer")
        file.seek(end - length)
        fields = _decode(iter(file.read(length)), _STRUCT)
    schema, rows, row_groups, pairs = fields[2], fields[3], fields[4], fields.get(5, [])
    sizes = Counter[str]()
    for group in row_groups:
        chunks, group_rows = group[1], group[3]
        for column in (chunk[3] for chunk in chunks):
            name, values, size = column[3][0].decode(), column[5], column[6]
            sizes[name] += max(size, values, group_rows, 0)
    leaves = sum(not element.get(5) for element in schema)  # Field 5 counts its children.
    return ParquetFooter(rows, leaves, sizes, {pair[1]: pair.get(2) for pair in pairs})


def _decode(data: Iterator[int], kind: int) -> Any:
    """Decode one value. A struct becomes a dict by field number."""
    if kind in (_I16, _I32, _I64):
        return (zigzag := _varint(data)) >> 1 ^ -(zigzag & 1)
    if kind in (_TRUE, _FALSE, _BYTE):
        return next(data)
    if kind in (_DOUBLE, _BINARY):
        return bytes([next(data) for _ in range(8 if kind == _DOUBLE else _varint(data))])
    if kind == _LIST:
        count, inner = divmod(next(data), 16)
        return [_decode(data, inner) for _ in range(_varint(data) if count == 15 else count)]
    if kind != _STRUCT:
        raise ValueError("its footer is damaged")
    fields, number = {}, 0
    while head := next(data):
        step, inner = divmod(head, 16)
        number = number + step if step else _decode(data, _I16)
        fields[number] = inner == _TRUE if inner in (_TRUE, _FALSE) else _decode(data, inner)
    return fields


def _varint(data: Iterator[int]) -> int:
    value = 0
    for place, byte in enumerate(islice(data, 10)):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value
    raise ValueError("its footer is damaged")
