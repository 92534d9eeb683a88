"""The reader of PACE's arrays `time`, `dof_pos` and `des_dof_pos`, and any speeds and gains."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from trueup.errors import TrueupError
from trueup.logs.limits import check_shape
from trueup.logs.raw_table import RawFile, RawTable

MAX_JOINTS = 1024
_REQUIRED = ("time", "dof_pos", "des_dof_pos")
_QUANTITIES = {
    "dof_pos": "q",
    "des_dof_pos": "target",
    "dof_vel": "dq",
    "des_dof_vel": "dtarget",
    "kp": "kp",
    "kd": "kd",
}


def is_pace(arrays: Mapping[str, np.ndarray]) -> bool:
    return all(key in arrays for key in _REQUIRED)


def read_pace(path: Path, found: Mapping[str, np.ndarray]) -> RawFile:
    """Read the arrays as one table. Joints are numbered, since the file does not name them."""
    arrays = {key: found[key] for key in ("time", *_QUANTITIES) if key in found}
    for key, values in arrays.items():
        if values.dtype.kind not in "biuf":
            raise TrueupError(
                f"{path}: `{key}` is not an array of real numbers. Save it as floats."
            )
    t = arrays.pop("time").squeeze()
    columns: dict[str, np.ndarray] = {}
    for key, values in arrays.items():
        if key in ("kp", "kd") and (values.ndim < 2 or len(values) == 1):
            if values.size not in (1, columns["q"].shape[-1]):
                raise TrueupError(f"{path}: `{key}` needs one value, or one per joint.")
            values = np.broadcast_to(values.ravel(), columns["q"].shape)
        if values.ndim < 2:
            values = values.reshape(-1, 1)
        shape = columns.get("q", values).shape
        if values.shape != shape or shape != (t.size, shape[-1]):
            raise TrueupError(
                f"{path}: `{key}` has shape {arrays[key].shape}, but `time` has {t.shape}"
                + (f" and `dof_pos` {shape}" if columns else "")
                + ". Save one row per time and one column per joint."
            )
        if shape[-1] > MAX_JOINTS:
            raise TrueupError(
                f"{path}: has {shape[-1]} joints, over the limit of {MAX_JOINTS}. Save only the "
                "joints of one robot."
            )
        columns[_QUANTITIES[key]] = values
    check_shape(path, t.size, len(columns) * columns["q"].shape[1])
    named = {f"{name}{at}": x for name, matrix in columns.items() for at, x in enumerate(matrix.T)}
    with np.errstate(invalid="ignore"):
        table = RawTable(
            {n: pl.Series(x.astype(float)) for n, x in {"t": t.ravel(), **named}.items()}
        )
    raw = RawFile(path, [table])
    if "des_dof_torque" in found:
        raw.warnings.append(
            "`des_dof_torque` is not used: the file does not say whether it is a feed-forward "
            "torque or the controller's total."
        )
    return raw
