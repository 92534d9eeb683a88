"""Our own CSV: a time column `t`, and one column a channel."""

import re
from collections.abc import Mapping
from pathlib import Path

from trueup.errors import TrueupError, listing
from trueup.logs.log import JOINT_QUANTITIES, Log, make_channels
from trueup.logs.readers.cells import read_cells

FORMAT = 1
_JOINT_COLUMN = re.compile(rf"({'|'.join(JOINT_QUANTITIES)})(\d+|\..+)")


def read_table(path: Path, rename: Mapping[str, str]) -> Log:
    """Read a CSV log. Columns of text, such as a mode or a note, are left out with a warning."""

    def name(cell: str) -> str:
        quantity, dot, joint = rename.get(cell, cell).partition(".")
        column = quantity.lower() + dot + rename.get(joint, joint)
        return "t" if column == "time" else column

    cells = read_cells(path, name, key="t")
    for line in cells.preamble:
        stated = re.fullmatch(r"#\s*trueup format (\d{1,9})\W*", line)
        if stated and int(stated[1]) > FORMAT:
            raise TrueupError(f"{path}: is in format {stated[1]}. Upgrade trueup to read it.")
    columns, text = {}, []
    for column in cells.columns:
        try:
            columns[column] = cells.numbers(column)
        except TrueupError:
            if column == "t" or _JOINT_COLUMN.fullmatch(column):
                raise
            text.append(column)
    channels = make_channels(str(path), columns.pop("t"), columns)
    warnings = (f"Columns that are not numbers were left out: {listing(text)}.",) if text else ()
    return Log(path.stem, channels, path=path, warnings=warnings)
