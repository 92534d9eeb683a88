"""PACE-style .npz: arrays `time`, `dof_pos` and `des_dof_pos`, and perhaps speeds and gains."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from trueup.errors import TrueupError, listing
from trueup.files import MEGABYTE
from trueup.logs.log import Log, make_channels

MAX_UNPACKED_BYTES = 1024 * MEGABYTE
_REQUIRED = ("time", "dof_pos", "des_dof_pos")
_QUANTITIES = {
    "dof_pos": "q",
    "des_dof_pos": "target",
    "dof_vel": "dq",
    "des_dof_vel": "dtarget",
    "kp": "kp",
    "kd": "kd",
}


def read_pace(path: Path) -> Log:
    """Read the arrays. Pickled objects are never loaded."""
    arrays, names = _load(path)
    missing = [key for key in _REQUIRED if key not in arrays]
    if missing:
        raise TrueupError(f"{path}: has no array {listing(missing)}; it has {listing(names)}.")
    t = arrays.pop("time").squeeze()
    columns: dict[str, np.ndarray] = {}
    for key, values in arrays.items():
        if key in ("kp", "kd") and values.ndim < 2:
            if values.size not in (1, columns["q"].shape[-1]):
                raise TrueupError(f"{path}: `{key}` needs one value, or one a joint.")
            values = np.broadcast_to(values, columns["q"].shape)
        columns[_QUANTITIES[key]] = values.reshape(-1, 1) if values.ndim < 2 else values
    warnings = []
    if "des_dof_torque" in names:
        warnings.append(
            "`des_dof_torque` is not used: the file does not say whether it is a feed-forward "
            "torque or the controller's total."
        )
    return Log(path.stem, make_channels(str(path), t, columns), path=path, warnings=tuple(warnings))


def _load(path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TrueupError(
                    f"{path}: unpacks to more than the limit of "
                    f"{MAX_UNPACKED_BYTES // MEGABYTE} MB. Split the log."
                )
        with np.load(path, allow_pickle=False) as file:
            wanted = [key for key in ("time", *_QUANTITIES) if key in file]
            return {key: np.asarray(file[key]) for key in wanted}, list(file)
    except (OSError, EOFError, ValueError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise TrueupError(f"{path}: not an .npz of plain number arrays ({error}).") from error
