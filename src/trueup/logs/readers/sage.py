"""SAGE recordings: a folder with control.csv, state_motor.csv and joint_list.txt."""

from pathlib import Path

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_text
from trueup.logs.log import Channel, Log, make_channels
from trueup.logs.readers.cells import Cells, read_cells


def is_sage_folder(path: Path) -> bool:
    return (path / "state_motor.csv").exists() or (path / "joint_list.txt").exists()


def read_sage(folder: Path) -> Log:
    """Read one motion. `torques` is left out: on some robots it is an unsigned current."""
    names = read_text(folder / "joint_list.txt", MEGABYTE).split("\n")
    joints = [name.strip() for name in names if name.strip()]
    channels: dict[str, Channel] = {}
    for file, quantities in (
        ("state_motor.csv", {"positions": "q", "velocities": "dq"}),
        ("control.csv", {"positions": "target"}),
    ):
        cells = read_cells(folder / file, str.lower, key="timestamp")
        if "positions" not in cells.columns:
            raise TrueupError(f"{cells.path}: has no column `positions`.")
        columns = {
            quantity: _lists(cells, column, len(joints))
            for column, quantity in quantities.items()
            if column in cells.columns
        }
        channels |= make_channels(str(cells.path), _seconds(cells), columns, joints)
    return Log(folder.resolve().name, channels, path=folder)


def _seconds(cells: Cells) -> Floats:
    """SAGE stamps hardware in microseconds and simulation in seconds, and says neither."""
    stamps = cells.numbers("timestamp")
    step = np.median(np.diff(stamps)) if len(stamps) > 1 else 0.0
    if 0.5 < step < 200:
        raise TrueupError(
            f"{cells.path}: rows are {step:.3g} apart, which fits neither seconds nor "
            "microseconds. Convert `timestamp` to seconds."
        )
    return stamps * 1e-6 if step >= 200 else stamps


def _lists(cells: Cells, column: str, width: int) -> Floats:
    items = cells.columns[column].fill_null("").str.strip_chars(' []"').str.split(",")
    wrong = items.list.len() != width
    if not wrong.any():
        values = items.explode().str.strip_chars().cast(pl.Float64, strict=False)
        if not values.has_nulls():
            return values.to_numpy().reshape(-1, width)
        row = values.is_null().arg_true()[0] // width
    else:
        row = wrong.arg_true()[0]
    raise TrueupError(
        f"{cells.path}: `{column}` in data row {row + 1} is not a list of {width} numbers, one "
        "for each line of joint_list.txt."
    )
