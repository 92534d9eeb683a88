"""Reading an IMU's raw readings, which may be in any unit and lack times or a header."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.logs.compression import plain_name
from trueup.logs.limits import MAX_BYTES
from trueup.logs.log import Log, make_channels
from trueup.logs.names.time_column import find_time_column
from trueup.logs.normalise.assembly import assemble
from trueup.logs.options import ReadOptions
from trueup.logs.raw_table import RawTable
from trueup.logs.readers.csv_log import read_csv_log
from trueup.logs.text import read_all_text
from trueup.logs.units import split_unit

ASSUMED_RATE = 100.0
"""The rate in [Hz] of rows without times. It only sets how many rows make a static interval."""
_SPELLINGS = {
    "acc_": re.compile(r"(?:a|acc|accel|accelerometer)[\s_.-]?([xyz])"),
    "gyro_": re.compile(r"(?:g|gyr|gyro|gyroscope)[\s_.-]?([xyz])"),
    "imu_q": re.compile(r"imu[\s_.-]?q([wxyz])"),
}
_SENSOR = re.compile(r"(acc_|gyro_|imu_q)[wxyz]")
_TRUEUP_COMMENT = re.compile(
    r"^\W*# ?(trueup format \d|calibration (none|[0-9a-f]{12})\b)", re.MULTILINE
)
_HEADED = re.compile(r"[,;|\t].*[xyz]|[xyz].*[,;|\t]", re.IGNORECASE)
_HEAD = 20_000
_BLOCK = 20


def read_imu_table(path: Path, options: ReadOptions) -> list[Log]:
    """Read the `acc`, `gyro` and `imu_q` columns of a CSV, or one sensor's table of `t x y z`.

    With neither times nor a rate, the log's metadata says `rate = "unknown"`.
    """
    text, rename = read_all_text(path, MAX_BYTES), options.rename
    if _TRUEUP_COMMENT.search(text[:_HEAD]):
        return assemble(read_csv_log(path, options), options)
    if not _HEADED.search(text[:_HEAD]) and not rename.keys() & re.findall(r"\w+", text[:_HEAD]):
        return [_read_bare(path, text)]
    raw = read_csv_log(path, options)
    (table,) = raw.tables
    time, raw_names = find_time_column(table.columns, rename), dict[str, str]()
    for raw_name in table.columns:
        if (
            _SENSOR.fullmatch(name := _column(raw_name, rename))
            and raw_names.setdefault(name, raw_name) != raw_name
        ):
            raise TrueupError(
                f"{path}: two columns, '{raw_names[name]}' and '{raw_name}', are read as "
                f"{name}. Remove or rename one."
            )
    if raw_names:
        # Calibration finds the units, so the readings stay as they are.
        kept = raw_names | ({time: time} if time else {})
        units = {raw_name: unit for raw_name, unit in table.units.items() if raw_name == time}
        raw.tables = [RawTable({name: table.columns[x] for name, x in kept.items()}, units=units)]
    if time is None and options.rate is None:
        raw.metadata["rate"] = "unknown"
    raw.comments.clear()
    of_time = {key: x for key, x in options.units.items() if key in ("t", time)}
    logs = assemble(raw, replace(options, rate=options.rate or ASSUMED_RATE, units=of_time))
    if not any(map(_SENSOR.fullmatch, logs[0].channels)):
        raise TrueupError(
            f"{path}: has no columns of an IMU. Name them acc_x, gyro_x or imu_qw, and so on."
        )
    return logs


def _column(raw_name: str, rename: Mapping[str, str]) -> str:
    bare = split_unit(raw_name)[0]
    name = rename.get(raw_name, rename.get(bare, bare)).lower()
    for prefix, spelling in _SPELLINGS.items():
        if found := spelling.fullmatch(name):
            return prefix + found[1]
    return name


def _read_bare(path: Path, text: str) -> Log:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        if cells := re.findall(r"[^\s,;]+", line.partition("#")[0]):
            try:
                t, x, y, z = map(float, cells)
            except ValueError as error:
                raise TrueupError(
                    f"{path}: line {number} ({line.strip()[:40]!r}) is not the four numbers "
                    "`t x y z`. Repair it, or save a CSV with a header such as "
                    "t,acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z."
                ) from error
            rows.append((t, x, y, z))
    if not rows:
        raise TrueupError(f"{path}: is empty. Record or export it again.")
    samples = np.array(rows)
    sensor = _sensor_of(path, samples[:, 1:])
    columns = {
        f"{sensor}_{axis}": column for axis, column in zip("xyz", samples.T[1:], strict=True)
    }
    return Log(plain_name(path).stem, make_channels(str(path), samples[:, 0], columns), path=path)


def _sensor_of(path: Path, values: Floats) -> str:
    """Name the sensor of readings (n, 3). Only a gyro reads the same in every static pose."""
    named = [name for name in ("acc", "gyro") if name[:3] in path.stem.lower()]
    if len(named) == 1:
        return named[0]
    values = values[np.isfinite(values).all(axis=1)]
    blocks = values[: len(values) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, 3)
    if len(blocks) > _BLOCK and (spread := values.var(axis=0).sum()):
        variances = blocks.var(axis=1).sum(axis=1)
        still = blocks[variances <= 2 * np.quantile(variances, 0.1)].mean(axis=1)
        fraction = still.var(axis=0).sum() / spread
        if fraction < 1e-3 or fraction > 0.3:
            return "gyro" if fraction < 1e-3 else "acc"
    raise TrueupError(
        f"{path}: has no header, and its numbers do not show which sensor it is of. Put `acc` or "
        "`gyro` in the file's name."
    )
