"""PACE-style .npz: arrays `time`, `dof_pos` and `des_dof_pos`, and perhaps speeds and gains."""

import zipfile
from pathlib import Path

import numpy as np

from trueup.errors import TrueupError, listing
from trueup.files import MEGABYTE, check_file
from trueup.logs.log import Log, make_channels

MAX_UNPACKED_BYTES = 1024 * MEGABYTE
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


def read_pace(path: Path) -> Log:
    """Read the arrays. Pickled objects are never loaded."""
    arrays, names = _load(path)
    missing = [key for key in _REQUIRED if key not in arrays]
    if missing:
        raise TrueupError(
            f"{path}: has no array {listing(missing)}; it has {listing(names) or 'none'}. Save "
            "the arrays under those names."
        )
    t = arrays.pop("time").squeeze()
    columns: dict[str, np.ndarray] = {}
    for key, values in arrays.items():
        if key in ("kp", "kd") and (values.ndim < 2 or len(values) == 1):
            if values.size not in (1, columns["q"].shape[-1]):
                raise TrueupError(f"{path}: `{key}` needs one value, or one a joint.")
            values = np.broadcast_to(values.ravel(), columns["q"].shape)
        if values.ndim < 2:
            values = values.reshape(-1, 1)
        shape = columns.get("q", values).shape
        if values.shape != shape or shape != (t.size, shape[-1]):
            raise TrueupError(
                f"{path}: `{key}` has shape {arrays[key].shape}, but `time` has {t.shape}"
                + (f" and `dof_pos` {shape}" if columns else "")
                + ". Save one row a time and one column a joint."
            )
        if shape[-1] > MAX_JOINTS:
            raise TrueupError(
                f"{path}: has {shape[-1]} joints, over the limit of {MAX_JOINTS}. Save only the "
                "joints of one robot."
            )
        columns[_QUANTITIES[key]] = values
    warnings = []
    if "des_dof_torque" in names:
        warnings.append(
            "`des_dof_torque` is not used: the file does not say whether it is a feed-forward "
            "torque or the controller's total."
        )
    return Log(path.stem, make_channels(str(path), t, columns), path=path, warnings=tuple(warnings))


def _load(path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TrueupError(
                    f"{path}: unpacks to more than the limit of "
                    f"{MAX_UNPACKED_BYTES // MEGABYTE} MB. Split the log."
                )
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
            wanted = [key for key in ("time", *_QUANTITIES) if key in file]
            return {key: np.asarray(file[key]) for key in wanted}, list(file)
    except TrueupError:
        raise
    except Exception as error:
        # A damaged archive fails in zipfile, a decompressor or NumPy's header parser, and
        # their exceptions share no narrower base.
        raise TrueupError(
            f"{path}: not an .npz of plain number arrays ({error!s:.100}). Save it again with "
            "numpy.savez, from arrays of floats."
        ) from error
