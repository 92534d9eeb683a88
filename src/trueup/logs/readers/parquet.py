"""The reader of Parquet files. It flattens lists and structs into columns."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from trueup.errors import TrueupError, parse_errors
from trueup.logs import limits, notes
from trueup.logs.compression import decompressed
from trueup.logs.raw_table import RawFile, RawTable
from trueup.logs.readers.parquet_footer import read_footer

_PANDAS_INDEX = "__index_level_"


def read_parquet(path: Path, wanted: Callable[[str], bool] = lambda _: True) -> RawFile:
    """Read the top-level columns whose names are `wanted`."""
    raw, columns = RawFile(path), dict[str, pl.Series]()
    with decompressed(path) as plain, parse_errors(path, "a Parquet file"):
        footer = read_footer(plain)
        limits.check_shape(path, footer.rows, footer.leaves)
        size = sum(each for name, each in footer.sizes.items() if wanted(name))
        limits.check_decompressed(path, size, path.stat().st_size)
        if note := footer.metadata.get(notes.KEY.encode()):
            notes.read_notes(raw, note)
        try:
            scan = pl.scan_parquet(plain.absolute(), glob=False, hive_partitioning=False)
            places = [at for at, name in enumerate(scan.collect_schema()) if wanted(name)]
            frame = scan.select(pl.nth(places)).collect()
        except pl.exceptions.PanicException as error:  # It is no Exception.
            raise ValueError(error) from error
        for column in frame:
            is_time = column.name.startswith(_PANDAS_INDEX) and column.dtype.is_temporal()
            columns.update(_flatten(path, "time" if is_time else column.name, column, 1))
            limits.check_shape(path, frame.height, len(columns))
    if not columns:
        raise TrueupError(f"{path}: has no columns of numbers. Export it again.")
    raw.tables.append(RawTable(columns))
    return raw


def _flatten(
    path: Path, raw_name: str, column: pl.Series, depth: int
) -> Iterator[tuple[str, pl.Series]]:
    """Yield the columns of floats, durations or text within a column. Other types are left out."""
    limits.check_depth(path, depth)
    kind = column.dtype
    if isinstance(kind, pl.Struct):
        for field in column.struct.unnest():
            yield from _flatten(path, f"{raw_name}.{field.name}", field, depth + 1)
    elif isinstance(kind, pl.List | pl.Array):
        lists = column.cast(pl.List(kind.inner)).list
        width = max(lists.len().drop_nulls().unique(), default=0)
        limits.check_shape(path, len(column), width)
        for at in range(width):
            item = lists.get(at, null_on_oob=True)
            yield from _flatten(path, f"{raw_name}[{at}]", item, depth + 1)
    elif isinstance(kind, pl.Datetime | pl.Duration):
        yield raw_name, column.to_physical().cast(pl.Duration(kind.time_unit))
    elif isinstance(kind, pl.String | pl.Categorical | pl.Enum):
        yield raw_name, column.cast(pl.String)
    elif kind.is_numeric() or isinstance(kind, pl.Boolean | pl.Null):
        yield raw_name, column.cast(pl.Float64)
