"""Parquet, with lists and structs spread over columns."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueup.errors import TrueupError, parse_errors
from trueup.files import check_file
from trueup.logs import limits, notes
from trueup.logs.compression import plain_name, read_all
from trueup.logs.raw_table import RawFile, RawTable

_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path, wanted: Callable[[str], bool] = lambda _: True) -> RawFile:
    import pyarrow as pa
    import pyarrow.parquet as pq

    check_file(path)
    raw, columns = RawFile(path), dict[str, pl.Series]()
    with parse_errors(path, "a Parquet file"):
        source = (
            pa.OSFile(str(path)) if plain_name(path) == path else pa.BufferReader(read_all(path))
        )
        with source, pq.ParquetFile(source) as file:
            names = [name for name in file.schema_arrow.names if wanted(name)]
            _check_size(path, file, set(names))
            if note := (file.metadata.metadata or {}).get(notes.KEY.encode()):
                notes.read_notes(raw, note)
            for name in names:
                column = file.read([name], use_threads=False).column(name).combine_chunks()
                column.validate(full=True)
                is_time = name.startswith(_PANDAS_INDEX) and pa.types.is_temporal(column.type)
                columns.update(_flatten(path, "time" if is_time else name, column, 1))
                limits.check_shape(path, len(column), len(columns))
    if len(set(map(len, columns.values()))) != 1:
        raise TrueupError(f"{path}: has no columns of numbers, of one length. Export it again.")
    raw.tables.append(RawTable(columns))
    return raw


def _check_size(path: Path, file: Any, names: set[str]) -> None:
    metadata, size = file.metadata, 0
    limits.check_shape(path, metadata.num_rows, metadata.num_columns)
    leaves = [
        index
        for index in range(metadata.num_columns)
        for parts in [file.schema.column(index).path.split(".")]
        if any(".".join(parts[: at + 1]) in names for at in range(len(parts)))
    ]
    for number in range(metadata.num_row_groups):
        # On damaged metadata `group.column` aborts the process, where a read of no rows raises.
        next(file.reader.iter_batches(0, [number], leaves, use_threads=False), None)
        group = metadata.row_group(number)
        for chunk in map(group.column, leaves):
            size += max(chunk.total_uncompressed_size, chunk.num_values, group.num_rows)
    limits.check_decompressed(path, size, path.stat().st_size)


def _flatten(path: Path, raw_name: str, column: Any, depth: int) -> Iterator[tuple[str, pl.Series]]:
    import pyarrow as pa

    limits.check_depth(path, depth)
    kind, types = column.type, pa.types
    if types.is_struct(kind):
        for field, child in zip(kind, column.flatten(), strict=True):
            yield from _flatten(path, f"{raw_name}.{field.name}", child, depth + 1)
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        lengths = column.value_lengths().fill_null(0).to_numpy()
        limits.check_shape(path, len(column), width := int(lengths.max(initial=0)))
        starts, items = np.cumsum(lengths) - lengths, column.flatten()
        for index in range(width):
            picked = items.take(pa.array(starts + index, mask=lengths <= index))
            yield from _flatten(path, f"{raw_name}[{index}]", picked, depth + 1)
    elif types.is_dictionary(kind):
        yield from _flatten(path, raw_name, column.dictionary_decode(), depth + 1)
    elif types.is_timestamp(kind) or types.is_duration(kind):
        unit: Any = "ms" if kind.unit == "s" else kind.unit
        ticks = pl.Series(column.cast(pa.int64())) * (1000 if kind.unit == "s" else 1)
        yield raw_name, ticks.cast(pl.Duration(unit))
    elif types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        yield raw_name, pl.Series(column)
    elif (types.is_primitive(kind) and not types.is_temporal(kind)) or types.is_decimal(kind):
        yield raw_name, pl.Series(column.cast(pa.float64(), safe=False))
