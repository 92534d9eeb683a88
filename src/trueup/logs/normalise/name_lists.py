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
"""By what stands before and after the number: the title of each item."""


def bind_name_lists(contents: RawFile, sheet: RawTable) -> None:
    """Give each joint one column of each list, whatever its place in a row, and note its name."""
    lists: _Lists = defaultdict(dict)
    for title in sheet.columns:
        if item := _ITEM.fullmatch(title):
            lists[item[1], item[3]][int(item[2])] = title
    for (start, _), titles in lists.items():
        found = _NAMES.fullmatch(start)
        if not found or not any(_is_text(sheet.columns.get(x)) for x in titles.values()):
            continue
        message = re.sub(r"(?i)joint_$", "", found[1])
        beside = {
            key: own
            for key, own in lists.items()
            if key[0].startswith(message)
            and own.keys() == titles.keys()
            and not any(x in sheet.joints or _is_text(sheet.columns.get(x)) for x in own.values())
            and all(x in sheet.columns for x in own.values())
        }
        if beside:
            _bind(contents, sheet, [titles[at] for at in sorted(titles)], beside)
        elif (angles := lists.get((f"{message}position", ""))) is not None:
            raise TrueupError(
                f"{contents.path}: has {len(titles)} columns of joint names, but {len(angles)} of "
                "positions. Export it again, with a name for each."
            )


def _is_text(column: pl.Series | None) -> bool:
    return column is not None and column.dtype == pl.String and not parsed(column)[0].count()


def _bind(contents: RawFile, sheet: RawTable, name_titles: list[str], beside: _Lists) -> None:
    names = [sheet.columns.pop(title).cast(pl.String) for title in name_titles]
    names = [column.str.strip_chars(" '\"").replace("", None) for column in names]
    rows, width = len(names[0]), len(names)
    cells = pl.concat(names)
    by_row = cells.gather(np.arange(rows * width).reshape(width, rows).T.ravel())
    joints = by_row.drop_nulls().unique(maintain_order=True).to_list()
    check_shape(contents.path, rows, len(sheet.columns) + (len(joints) - width) * len(beside))
    # For each joint and row: its cell among a list's columns, laid end to end.
    named = np.flatnonzero(cells.is_not_null().to_numpy())
    numbers = cells.drop_nulls().cast(pl.Enum(joints)).to_physical().to_numpy()
    places = np.full((len(joints), rows), -1)
    places[numbers, named % rows] = named
    if len(repeated := named[places[numbers, named % rows] != named]):
        raise TrueupError(
            f"{contents.path}: data row {repeated[0] % rows + 1} names the joint "
            f"{cells[int(repeated[0])][:40]!r} twice. Give each joint a name of its own."
        )
    for (start, end), titles in beside.items():
        columns = [sheet.columns.pop(titles[at]) for at in sorted(titles)]
        kind = pl.String if any(x.dtype == pl.String for x in columns) else pl.Float64
        values = pl.concat([column.cast(kind) for column in columns])
        for at, (joint, place) in enumerate(zip(joints, places, strict=True), min(titles)):
            title = titles.get(at, f"{start}{at}{end}")
            sheet.columns[title] = values.gather(pl.Series(place).replace(-1, None))
            sheet.joints[title] = joint
