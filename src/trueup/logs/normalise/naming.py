"""Mapping a file's column names to the standard ones, and its units to SI."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from trueup.errors import TrueupError, listing
from trueup.logs.log import JOINT_QUANTITIES, quantity_of
from trueup.logs.names.spelling import match_joints, stem
from trueup.logs.names.time_column import find_time_column
from trueup.logs.names.vocabulary import is_from_home
from trueup.logs.normalise.guessing import MEANINGS, ColumnGroup, guess_names
from trueup.logs.normalise.motor_slots import drop_unused_slots
from trueup.logs.options import ConfigHint, ReadOptions, line
from trueup.logs.raw_table import RawFile, floats
from trueup.logs.units import (
    RANGE,
    is_a_unit,
    other_unit_in_name,
    other_unit_inside,
    per_si,
    split_note,
    split_unit,
    unit_of,
)

_SAME_UNIT = {"target": "q", "dtarget": "dq"}


@dataclass(frozen=True)
class NamedColumn:
    """A column's name in the file, with its standard name and its unit."""

    raw_name: str
    name: str
    per_si: float = 1.0
    """The number by which its values are divided to give SI units."""
    has_unit: bool = False
    """Whether the file or robot.toml gives its unit."""


def name_columns(raw: RawFile, options: ReadOptions) -> list[NamedColumn]:
    """Name each column that is not ignored. The times must already be out of the tables."""
    data = {raw_name: x for table in raw.tables for raw_name, x in table.columns.items()}
    units = {raw_name: x for table in raw.tables for raw_name, x in table.units.items()}
    names = _by_patterns(raw, list(data), options)
    names = {raw_name: names.get(raw_name, exact_name(raw_name, options)) for raw_name in data}
    unknown = {
        raw_name: data[raw_name] for raw_name, name in names.items() if name and not unit_of(name)
    }
    known = [name for name in names.values() if unit_of(name)]
    guessed = {} if "start" in raw.metadata else guess_names(raw, unknown, known, options)
    own = [NamedColumn(raw_name, names[raw_name]) for raw_name in guessed if options.keep_raw_names]
    names = _by_name_lists(raw, {x: name for x, name in (names | guessed).items() if name}, options)
    names = drop_unused_slots(raw, _bind_to_joints(raw, names, options), data, len(options.joints))
    columns = []
    for raw_name, name in names.items():
        count = _per_si(raw, raw_name, name, units.get(raw_name), options)
        columns.append(NamedColumn(raw_name, name, count or 1.0, count is not None))
    _check_unique(raw, columns)
    _guess_origin(raw, columns)
    if not raw.is_si and all(find_time_column([key], options.rename) for key in options.units):
        _check_comments(raw, columns)
    for command, measured in _SAME_UNIT.items():
        columns = _in_one_unit(raw, columns, data, command, measured)
        columns = _in_one_unit(raw, columns, data, measured, command)
    return columns + own


def exact_name(raw_name: str, options: ReadOptions) -> str:
    """Return the standard name that a raw name spells or is mapped to, or "" if it is ignored."""
    rename = options.rename
    whole, (bare, unit) = _spelled(raw_name, rename), split_unit(raw_name)
    if not unit or raw_name in rename or raw_name.partition(".")[2] in rename:
        return whole
    name = _spelled(bare, rename)
    if not name or not (si_unit := unit_of(name)):
        return name and whole
    if "." not in whole or not unit_of(whole):
        return name
    # Brackets or a suffix may be part of a joint's name.
    joints = {stem(joint) for joint in options.joints}
    if stem(whole.partition(".")[2]) in joints:
        return whole
    in_brackets = split_note(raw_name)[1] and (
        per_si(si_unit, unit) or other_unit_in_name(name, raw_name)
    )
    return name if in_brackets or stem(name.partition(".")[2]) in joints else whole


def _spelled(raw_name: str, rename: Mapping[str, str]) -> str:
    quantity, dot, joint = rename.get(raw_name, raw_name).partition(".")
    if rename.get(joint) == "":
        return ""
    column = quantity.lower() + dot + rename.get(joint, joint)
    spelled = re.sub(r"_(?=\d)|[\[\]]", "", re.sub(r"[\s-]+", "_", column))
    return spelled if not dot and unit_of(spelled) else column


def _by_patterns(raw: RawFile, raw_names: list[str], options: ReadOptions) -> dict[str, str]:
    """Map raw names to standard ones by the keys with a star, such as `"pos_*" = "q"`."""
    names: dict[str, str] = {}
    for pattern, quantity in options.rename.items():
        before, star, after = pattern.partition("*")
        if not star or (quantity and quantity not in MEANINGS):
            continue
        group = ColumnGroup(quantity, pattern)
        for raw_name in raw_names:
            bare = raw_name if raw_name.endswith(after) and after else split_unit(raw_name)[0]
            fits = _matches(pattern, bare) and len(bare) >= len(pattern)
            if fits and raw_name not in options.rename and raw_name not in names:
                # `q[*]` is meant for `q[0]` and not for `q[0]_raw`, where a file has both.
                member = bare[len(before) : len(bare) - len(after)]
                if bare == raw_name or member not in group.raw_names:
                    group.raw_names[member] = raw_name
        # `pos_*` is meant for `pos_0` and not for `pos_target_0`.
        if numbered := {x: raw_name for x, raw_name in group.raw_names.items() if x.isdecimal()}:
            group.raw_names = numbered if quantity else group.raw_names
        if not quantity:
            names |= dict.fromkeys(group.raw_names.values(), "")
        elif group.raw_names:
            names |= group.columns(options) or _refuse_group(raw, group)
    return names


def _refuse_group(raw: RawFile, group: ColumnGroup) -> dict[str, str]:
    remedy = "Map each column on its own."
    if group.quantity == "imu_q" and len(group.raw_names) == 4:
        remedy = f"State their order, as {line('log', 'quaternion', 'wxyz')}; the other is xyzw."
    raise TrueupError(
        f"{raw.path}: '{group.pattern}' under [log.rename] matches "
        f"{listing(group.raw_names.values())}, which do not make up the "
        f"{MEANINGS[group.quantity]}. {remedy}"
    )


def _by_name_lists(raw: RawFile, names: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """Rename `q0` to `q.elbow` if the file says which joint it is and robot.toml does not."""
    named = dict(names)
    for table in raw.tables:
        for raw_name, joint in table.joints.items():
            quantity = quantity_of(names.get(raw_name, ""))
            if quantity in JOINT_QUANTITIES and raw_name not in options.rename:
                joint = options.rename.get(joint, joint)
                named[raw_name] = joint and f"{quantity}.{joint}"
    return {raw_name: name for raw_name, name in named.items() if name}


def _bind_to_joints(raw: RawFile, names: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """Use the robot's own spelling of its joints, and make their numbers count from 0."""
    of_joints = [name for name in names.values() if quantity_of(name) in JOINT_QUANTITIES]
    changed: dict[str, str] = {}
    for quantity in dict.fromkeys(map(quantity_of, of_joints)) if options.joints else ():
        own = [name for name in of_joints if quantity_of(name) == quantity]
        counted = [f"{quantity}{at}" for at in range(len(options.joints) + 1)]
        if set(own) == set(counted[1:]):
            changed |= dict(zip(counted[1:], counted, strict=False))
            reason = f"{counted[1]} is the first joint's {JOINT_QUANTITIES[quantity]}"
            raw.guesses.append(ConfigHint("log.rename", f"{quantity}*", quantity, reason))
        logged = [name.partition(".")[2] for name in own if "." in name]
        for spelled, joint in match_joints(logged, options.joints).items():
            if spelled != joint:
                changed[f"{quantity}.{spelled}"] = f"{quantity}.{joint}"
                reason = f"'{spelled}' is {joint}, as the names differ only in spelling"
                raw.guesses.append(ConfigHint("log.rename", spelled, joint, reason))
    return {raw_name: changed.get(name, name) for raw_name, name in names.items()}


def _per_si(
    raw: RawFile, raw_name: str, name: str, unit: str | None, options: ReadOptions
) -> float | None:
    """Return how many of a column's unit make one SI unit, or None if nothing states it."""
    if (si_unit := unit_of(name)) is None:
        return None
    joint = name.partition(".")[2]
    if not unit and not (joint and raw_name.endswith(joint)):
        unit = split_unit(raw_name)[1]
        if not split_note(raw_name)[1] and not per_si(si_unit, unit):
            unit = other_unit_in_name(name, raw_name)
    unit = unit or other_unit_inside(raw_name.removesuffix(joint) if "." not in raw_name else "")
    if unit and (count := per_si(si_unit, unit)):
        return count
    quantity = quantity_of(name)
    measured = _SAME_UNIT.get(quantity, quantity)
    patterns = (key for key in options.units if _matches(key, raw_name))
    keys = (raw_name, name, *patterns, quantity, name.replace(quantity, measured, 1), measured)
    stated = next((options.units[key] for key in keys if key in options.units), None)
    if raw.is_si or (stated in (None, RANGE) and not unit):
        return 1.0 if raw.is_si or stated else None
    if stated is not None and not isinstance(stated, str):
        return 1 / stated
    if stated and (count := per_si(si_unit, stated)):
        return count
    raise TrueupError(
        f"{raw.path}: column '{raw_name}' is in {stated or unit}, but {name} must "
        f"{'have no unit' if si_unit == '-' else f'be in {si_unit}'}. State the number that its "
        f"values are to be multiplied by, as {line('log.units', quantity, 1.0)}."
    )


def _matches(pattern: str, raw_name: str) -> bool:
    before, star, after = pattern.partition("*")
    return bool(star) and raw_name.startswith(before) and raw_name[len(before) :].endswith(after)


def _in_one_unit(
    raw: RawFile,
    columns: list[NamedColumn],
    data: Mapping[str, pl.Series],
    quantity: str,
    partner: str,
) -> list[NamedColumn]:
    """Give `target0` the unit of `q0 [deg]`, and so on, if its values are nearer to that."""
    bare = [x for x in columns if quantity_of(x.name) == quantity and not x.has_unit]
    others = [x for x in columns if quantity_of(x.name) == partner and x.has_unit]
    counts = {each.per_si for each in others}
    if not bare or len(counts) != 1 or (count := counts.pop()) < 1.5:
        return columns

    def size(some: list[NamedColumn]) -> float:
        values = pl.concat([data[each.raw_name].cast(pl.Float64, strict=False) for each in some])
        return float(np.abs(floats(values.filter(values.is_finite()))).sum()) / len(values)

    if size(bare) <= size(others) / np.sqrt(count):
        return columns
    reason = (
        f"'{bare[0].raw_name}' has the unit of '{others[0].raw_name}', as their values are alike"
    )
    si_unit = unit_of(bare[0].name) or "-"
    unit = next((x for x in ("deg", "deg/s", "rpm") if per_si(si_unit, x) == count), None)
    raw.guesses.append(ConfigHint("log.units", quantity, unit or 1 / count, reason))
    return [replace(each, per_si=count) if each in bare else each for each in columns]


def _guess_origin(raw: RawFile, columns: list[NamedColumn]) -> None:
    """Hint that the angles count from home. They stay unchanged, as only the robot knows home."""
    angles = [each for each in columns if quantity_of(each.name) == "q"]
    if angles and all(is_from_home(x.raw_name, x.name.partition(".")[2]) for x in angles):
        reason = f"the angles count from the home pose, as one is called '{angles[0].raw_name}'"
        raw.guesses.append(ConfigHint("log", "angles", "from_home", reason))


def _check_unique(raw: RawFile, columns: list[NamedColumn]) -> None:
    raw_names: dict[str, str] = {}
    for column in columns:
        if (first := raw_names.setdefault(column.name, column.raw_name)) != column.raw_name:
            raise TrueupError(
                f"{raw.path}: two columns, '{first}' and '{column.raw_name}', are read as "
                f"{column.name}. Leave one out, as {line('log.rename', column.raw_name, '')}."
            )


def _check_comments(raw: RawFile, columns: list[NamedColumn]) -> None:
    """Refuse a unit that only a comment mentions. Units of time were checked with the clock."""

    def of_kind(unit: str) -> list[NamedColumn]:
        # "degrees" also spells degree/s, as "rads" does rad/s.
        not_meant = "rad/s" if per_si("rad", unit) else None
        kinds = ((each, unit_of(each.name)) for each in columns)
        return [each for each, kind in kinds if kind and kind != not_meant and per_si(kind, unit)]

    for unit in raw.comments:
        if not is_a_unit(unit):
            raise raw.ambiguous_unit(unit, "q", 1.0)
        meant = of_kind(unit) or of_kind(f"{unit}/s")
        if not per_si("s", unit) and not any(each.has_unit for each in meant):
            raise raw.ambiguous_unit(unit, "q" if per_si("rad", unit) else "dq", unit)
