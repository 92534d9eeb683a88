"""Removing the unused motor slots and the placeholder values in a manufacturer's messages."""

from collections.abc import Mapping, Sequence

import polars as pl

from trueup.errors import listing
from trueup.logs.log import JOINT_QUANTITIES, quantity_of
from trueup.logs.raw_table import RawFile

STOP_VALUES = {"target": 2.146e9, "dtarget": 16000.0}
"""What Unitree's SDK sends in place of a command, as `PosStopF` and `VelStopF`."""
_WITH_THE_TARGET = ("dtarget", "feedforward", "kp", "kd")


def is_unused(column: pl.Series) -> bool:
    """Check whether a column holds nothing but zeros, NaNs and stop values."""
    values = column.cast(pl.Float64, strict=False).fill_nan(None)
    return bool(values.is_in([0.0, *STOP_VALUES.values()]).all())


def is_never_sent(column: pl.Series) -> bool:
    """Check whether a column of targets holds a stop value, and never a real target."""
    stopped = column.cast(pl.Float64, strict=False) == STOP_VALUES["target"]
    return bool(stopped.any()) and is_unused(column)


def drop_unused_slots(
    raw: RawFile, names: Mapping[str, str], data: Mapping[str, pl.Series], joints: int
) -> dict[str, str]:
    """Renumber the slots in use from 0, if there are `joints` of them, and drop the others.

    `names` and the result map raw names to standard ones. The measured angles show which slots are
    in use, as commands are often sent to all of them.
    """
    raw_names = {name: raw_name for raw_name, name in names.items()}
    slots = {quantity: _numbered(raw_names, quantity) for quantity in JOINT_QUANTITIES}
    used = [at for at, raw_name in enumerate(slots["q"]) if not is_unused(data[raw_name])]
    if len(used) != joints:
        used = list(range(joints)) if max(used, default=0) < joints else []
    renamed = dict(names)
    for quantity, own in slots.items():
        if quantity == "a" or not 0 < joints < len(own):
            continue
        if len(own) == len(slots["q"]):
            kept = used
        else:
            kept = list(range(joints)) * all(is_unused(data[raw_name]) for raw_name in own[joints:])
        if kept:
            renamed |= dict.fromkeys(own, "")
            renamed |= {own[slot]: f"{quantity}{at}" for at, slot in enumerate(kept)}
    if skipped := [str(at) for at in range(max(used, default=0)) if at not in used]:
        raw.warnings.append(f"Motor slots with no readings were skipped: {listing(skipped)}.")
    return {raw_name: name for raw_name, name in renamed.items() if name}


def without_stop_values(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """Empty the cells of commands that were not sent, in columns of floats with standard names.

    A joint's gains and torque are placeholders too, up to its first target.
    """
    kept = dict(columns)
    for name, column in columns.items():
        stop = STOP_VALUES.get(quantity := quantity_of(name))
        if stop is None or not (stopped := (column == stop).fill_null(False)).any():
            continue
        kept[name] = kept[name].set(stopped, None)
        if quantity == "target" and (sent := kept[name].is_not_null()).any():
            for other in (name.replace("target", each, 1) for each in _WITH_THE_TARGET):
                if other in kept:
                    kept[other] = kept[other].set(sent.cum_sum() == 0, None)
    return kept


def _numbered(raw_names: Mapping[str, str], quantity: str) -> Sequence[str]:
    """Return the raw names of a quantity's columns, from number 0 to the first that is missing."""
    found: list[str] = []
    while (raw_name := raw_names.get(f"{quantity}{len(found)}")) is not None:
        found.append(raw_name)
    return found
