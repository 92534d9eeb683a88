"""The reader of BAM's JSON logs, in which one servo swings a pendulum that the header describes."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError
from trueup.logs.compression import plain_name
from trueup.logs.log import Channel, Log, make_channels

_REQUIRED = {"timestamp": "t", "position": "q0", "goal_position": "target0"}
# `load` and `input_volts` are left out: their units change from one servo's recorder to the next.
_OPTIONAL = {"speed": "dq0", "torque_enable": "enabled0", "temp": "temp0"}
_HEADER = {
    "mass": "mass",
    "length": "length",
    "arm_mass": "arm_mass",
    "arm-mass": "arm_mass",
    "kp": "firmware_kp",
    "vin": "supply",
}


def is_bam(document: Any) -> bool:
    return isinstance(document, dict) and "entries" in document


def read_bam(path: Path, document: dict[str, Any]) -> Log:
    """Read a raw or a processed recording."""
    entries = document["entries"]
    if not isinstance(entries, list) or not entries:
        raise TrueupError(
            f"{path}: not a BAM log, which has a list of `entries`. Leave it out of the logs."
        )
    present = {key for entry in entries if isinstance(entry, dict) for key in entry}
    keys = _REQUIRED | {key: column for key, column in _OPTIONAL.items() if key in present}
    columns = {column: _column(path, entries, key) for key, column in keys.items()}
    metadata: dict[str, float | str] = {"motor": str(document.get("motor") or "unknown")}
    for key, name in _HEADER.items():
        value = document.get(key)
        if value is None:
            continue
        if not isinstance(value, float) or not 0 <= value < math.inf:
            raise TrueupError(f"{path}: `{key}` must be a number of at least 0, not {value!r:.40}.")
        metadata[name] = value
    channels = make_channels(str(path), columns.pop("t"), columns)
    # BAM's recorder writes the goal and then reads the servo, stamping the middle of the read.
    read = channels["q0"].t
    written = read - np.diff(read, prepend=2 * read[0] - read[1]) / 2
    for column in {"target0", "enabled0"} & channels.keys():
        channels[column] = Channel(written, channels[column].values)
    return Log(plain_name(path).stem, channels, metadata, path)


def _column(path: Path, entries: list[Any], key: str) -> list[float]:
    values = []
    for index, entry in enumerate(entries):
        value = entry.get(key) if isinstance(entry, dict) else None
        if not (isinstance(value, float) or (isinstance(value, bool) and key == "torque_enable")):
            found = "" if value is None else f", but {value!r:.40}"
            raise TrueupError(
                f"{path}: entry {index + 1} has no number for `{key}`{found}. Give it one, "
                "without quotes, or remove the entry."
            )
        values.append(float(value))
    return values
