"""The reader of SAGE's folders, which hold control.csv, state_motor.csv and joint_list.txt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.files import MEGABYTE, read_text
from trueup.logs.log import check_clock
from trueup.logs.options import ReadOptions
from trueup.logs.raw_table import RawFile, RawTable
from trueup.logs.readers.csv_table import CsvTable, read_csv_table
from trueup.logs.text import CUT_SHORT

FILES = ("control.csv", "state_motor.csv", "joint_list.txt")


def is_sage_folder(path: Path) -> bool:
    return (path / "state_motor.csv").exists() or (path / "joint_list.txt").exists()


def read_sage(folder: Path) -> RawFile:
    """Read one motion. `torques` is left out: on some robots it is an unsigned current."""
    missing = [file for file in FILES if not (folder / file).is_file()]
    if missing:
        raise TrueupError(
            f"{folder}: looks like a SAGE recording, but lacks {listing(missing)}. Restore what "
            "is missing; if these are other logs, name the files instead of the folder."
        )
    joints = _joints(folder / "joint_list.txt")
    raw = RawFile(folder)
    for file, quantities in (
        ("state_motor.csv", {"positions": "q", "velocities": "dq"}),
        ("control.csv", {"positions": "target"}),
    ):
        cells = read_csv_table(folder / file, _stamp_column, ReadOptions())
        cells = replace(
            cells, columns={raw_name.lower(): x for raw_name, x in cells.columns.items()}
        )
        for raw_name in {"timestamp", "positions"} - cells.columns.keys():
            raise TrueupError(
                f"{cells.path}: has no column `{raw_name}`; it has {listing(cells.columns)}. SAGE "
                "names the time `timestamp`, and the joint angles `positions`."
            )
        columns = {
            f"{quantity}.{joint}": pl.Series(values)
            for raw_name, quantity in quantities.items()
            if raw_name in cells.columns
            for joint, values in zip(joints, _lists(cells, raw_name, len(joints)).T, strict=True)
        }
        raw.tables.append(RawTable(columns, _seconds(cells)))
        raw.warnings += [CUT_SHORT] * cells.was_cut
    return raw


def _stamp_column(raw_names: Sequence[str]) -> str | None:
    return next((raw_name for raw_name in raw_names if raw_name.lower() == "timestamp"), None)


def _joints(path: Path) -> list[str]:
    joints = [name.strip() for name in read_text(path, MEGABYTE).split("\n") if name.strip()]
    repeated = [name for name, count in Counter(joints).items() if count > 1]
    if repeated or not joints:
        fault = f"names {repeated[0]} twice" if repeated else "is empty"
        raise TrueupError(f"{path}: {fault}. List each joint once, on a line of its own.")
    return joints


def _seconds(cells: CsvTable) -> Floats:
    """Return the times in [s]. SAGE stamps hardware in microseconds, and simulation in seconds."""
    stamps = cells.numbers("timestamp")
    if not np.isfinite(stamps).all():
        check_clock(str(cells.path), stamps)
    steps = np.diff(stamps)
    # Rows that share a stamp say nothing of its unit.
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    if 0.5 < step < 200:
        raise TrueupError(
            f"{cells.path}: rows are {step:.3g} apart, which fits neither seconds nor "
            "microseconds. Convert `timestamp` to seconds."
        )
    return stamps * 1e-6 if step >= 200 else stamps


def _lists(cells: CsvTable, column: str, width: int) -> Floats:
    items = (
        cells.columns[column].cast(pl.String).fill_null("").str.strip_chars(' []"').str.split(",")
    )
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
        "for each line of joint_list.txt. Repair that row, or the list."
    )
