"""Tables whose rows name their joints, as `rostopic echo -p` saves a JointState."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from trueup.errors import TrueupError
from trueup.logs.limits import check_shape
from trueup.logs.raw_table import RawFile, RawTable, parsed

_ITEM = re.compile(r"(.*?)(\d{1,4})(\]?)")
_NAMES = re.compile(r"(|.*[./_])(?:joint_?)?names?[_.\[]?", re.IGNORECASE)

_Lists = dict[tuple[str, str], dict[int, str]]
"""The raw name of each item of each list, by the text before and after the item's number."""


def bind_name_lists(raw: RawFile, table: RawTable) -> None:
    """Give each joint one column of each list, whatever its place in a row, and note its name."""
    lists: _Lists = defaultdict(dict)
    for raw_name in table.columns:
        if item := _ITEM.fullmatch(raw_name):
            lists[item[1], item[3]][int(item[2])] = raw_name
    for (start, _), raw_names in lists.items():
        found = _NAMES.fullmatch(start)
        if not found or not any(_is_text(table.columns.get(x)) for x in raw_names.values()):
            continue
        message = re.sub(r"(?i)joint_$", "", found[1])
        beside = {
            key: own
            for key, own in lists.items()
            if key[0].startswith(message)
            and own.keys() == raw_names.keys()
            and not any(x in table.joints or _is_text(table.columns.get(x)) for x in own.values())
            and all(x in table.columns for x in own.values())
        }
        if beside:
            _bind(raw, table, [raw_names[at] for at in sorted(raw_names)], beside)
        elif (angles := lists.get((f"{message}position", ""))) is not None:
            raise TrueupError(
                f"{raw.path}: has {len(raw_names)} columns of joint names, but {len(angles)} of "
                "positions. Export it again, with a name for each."
            )


def _is_text(column: pl.Series | None) -> bool:
    return column is not None and column.dtype == pl.String and not parsed(column)[0].count()


def _bind(raw: RawFile, table: RawTable, name_columns: list[str], beside: _Lists) -> None:
    names = [table.columns.pop(raw_name).cast(pl.String) for raw_name in name_columns]
    names = [column.str.strip_chars(" '\"").replace("", None) for column in names]
    rows, width = len(names[0]), len(names)
    cells = pl.concat(names)
    by_row = cells.gather(np.arange(rows * width).reshape(width, rows).T.ravel())
    joints = by_row.drop_nulls().unique(maintain_order=True).to_list()
    check_shape(raw.path, rows, len(table.columns) + (len(joints) - width) * len(beside))
    # For each joint and row: its cell among a list's columns, laid end to end.
    named = np.flatnonzero(cells.is_not_null().to_numpy())
    numbers = cells.drop_nulls().cast(pl.Enum(joints)).to_physical().to_numpy()
    places = np.full((len(joints), rows), -1)
    places[numbers, named % rows] = named
    if len(repeated := named[places[numbers, named % rows] != named]):
        raise TrueupError(
            f"{raw.path}: data row {repeated[0] % rows + 1} names the joint "
            f"{cells[int(repeated[0])][:40]!r} twice. Give each joint a name of its own."
        )
    for (start, end), raw_names in beside.items():
        columns = [table.columns.pop(raw_names[at]) for at in sorted(raw_names)]
        kind = pl.String if any(x.dtype == pl.String for x in columns) else pl.Float64
        values = pl.concat([column.cast(kind) for column in columns])
        for at, (joint, place) in enumerate(zip(joints, places, strict=True), min(raw_names)):
            raw_name = raw_names.get(at, f"{start}{at}{end}")
            table.columns[raw_name] = values.gather(pl.Series(place).replace(-1, None))
            table.joints[raw_name] = joint
