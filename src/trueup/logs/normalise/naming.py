"""From a file's titles to our column names, and from its units to SI."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from trueup.errors import TrueupError, listing
from trueup.logs.log import JOINT_QUANTITIES, quantity_of
from trueup.logs.names.spelling import match_joints, stem
from trueup.logs.names.time_column import time_title
from trueup.logs.names.vocabulary import is_from_home
from trueup.logs.normalise.guessing import MEANINGS, ColumnGroup, guess_names
from trueup.logs.normalise.slots import without_spare_slots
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
class Column:
    title: str
    name: str
    per_si: float = 1.0
    """What its values are divided by."""
    has_unit: bool = False
    """Whether the file or robot.toml gives its unit."""


def name_columns(contents: RawFile, options: ReadOptions) -> list[Column]:
    """One for each title that is not ignored, and the times must be out of the sheets."""
    data = {title: x for sheet in contents.sheets for title, x in sheet.columns.items()}
    units = {title: x for sheet in contents.sheets for title, x in sheet.units.items()}
    names = _by_patterns(contents, list(data), options)
    names = {title: names.get(title, exact_name(title, options)) for title in data}
    unknown = {title: data[title] for title, name in names.items() if name and not unit_of(name)}
    known = [name for name in names.values() if unit_of(name)]
    guessed = {} if "start" in contents.metadata else guess_names(contents, unknown, known, options)
    own = [Column(title, names[title]) for title in guessed if options.keep_titles]
    names = _by_name_lists(
        contents, {x: name for x, name in (names | guessed).items() if name}, options
    )
    names = without_spare_slots(
        contents, _bound(contents, names, options), data, len(options.joints)
    )
    columns = []
    for title, name in names.items():
        count = _per_si(contents, title, name, units.get(title), options)
        columns.append(Column(title, name, count or 1.0, count is not None))
    _check_apart(contents, columns)
    _guess_origin(contents, columns)
    if not contents.is_si and all(time_title([key], options.rename) for key in options.units):
        _check_remarks(contents, columns)
    for command, measured in _SAME_UNIT.items():
        columns = _in_one_unit(contents, columns, data, command, measured)
        columns = _in_one_unit(contents, columns, data, measured, command)
    return columns + own


def exact_name(title: str, options: ReadOptions) -> str:
    """Our name, if the title spells it or is mapped to it; empty if it is mapped to nothing."""
    rename = options.rename
    whole, (bare, unit) = _spelled(title, rename), split_unit(title)
    if not unit or title in rename or title.partition(".")[2] in rename:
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
    in_brackets = split_note(title)[1] and (
        per_si(si_unit, unit) or other_unit_in_name(name, title)
    )
    return name if in_brackets or stem(name.partition(".")[2]) in joints else whole


def _spelled(title: str, rename: Mapping[str, str]) -> str:
    quantity, dot, joint = rename.get(title, title).partition(".")
    if rename.get(joint) == "":
        return ""
    column = quantity.lower() + dot + rename.get(joint, joint)
    spelled = re.sub(r"_(?=\d)|[\[\]]", "", re.sub(r"[\s-]+", "_", column))
    return spelled if not dot and unit_of(spelled) else column


def _by_patterns(contents: RawFile, titles: list[str], options: ReadOptions) -> dict[str, str]:
    """What keys such as `"pos_*" = "q"` make of the titles."""
    names: dict[str, str] = {}
    for pattern, quantity in options.rename.items():
        before, star, after = pattern.partition("*")
        if not star or (quantity and quantity not in MEANINGS):
            continue
        family = ColumnGroup(quantity, pattern)
        for title in titles:
            bare = title if title.endswith(after) and after else split_unit(title)[0]
            fits = _matches(pattern, bare) and len(bare) >= len(pattern)
            if fits and title not in options.rename and title not in names:
                # `q[*]` is meant for `q[0]` and not for `q[0]_raw`, where a file has both.
                member = bare[len(before) : len(bare) - len(after)]
                if bare == title or member not in family.titles:
                    family.titles[member] = title
        # `pos_*` is meant for `pos_0` and not for `pos_target_0`.
        if numbered := {x: title for x, title in family.titles.items() if x.isdecimal()}:
            family.titles = numbered if quantity else family.titles
        if not quantity:
            names |= dict.fromkeys(family.titles.values(), "")
        elif family.titles:
            names |= family.columns(options) or _refuse_family(contents, family)
    return names


def _refuse_family(contents: RawFile, family: ColumnGroup) -> dict[str, str]:
    remedy = "Map each column on its own."
    if family.quantity == "imu_q" and len(family.titles) == 4:
        remedy = f"State their order, as {line('log', 'quaternion', 'wxyz')}; the other is xyzw."
    raise TrueupError(
        f"{contents.path}: '{family.pattern}' under [log.rename] matches "
        f"{listing(family.titles.values())}, which do not make up the "
        f"{MEANINGS[family.quantity]}. {remedy}"
    )


def _by_name_lists(
    contents: RawFile, names: dict[str, str], options: ReadOptions
) -> dict[str, str]:
    """`q.elbow` for `q0`, where the file says which joint that is and robot.toml does not."""
    named = dict(names)
    for sheet in contents.sheets:
        for title, joint in sheet.joints.items():
            quantity = quantity_of(names.get(title, ""))
            if quantity in JOINT_QUANTITIES and title not in options.rename:
                joint = options.rename.get(joint, joint)
                named[title] = joint and f"{quantity}.{joint}"
    return {title: name for title, name in named.items() if name}


def _bound(contents: RawFile, names: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """With the robot's own spelling of its joints, and with numbers that count from 0."""
    of_joints = [name for name in names.values() if quantity_of(name) in JOINT_QUANTITIES]
    changed: dict[str, str] = {}
    for quantity in dict.fromkeys(map(quantity_of, of_joints)) if options.joints else ():
        own = [name for name in of_joints if quantity_of(name) == quantity]
        counted = [f"{quantity}{at}" for at in range(len(options.joints) + 1)]
        if set(own) == set(counted[1:]):
            changed |= dict(zip(counted[1:], counted, strict=False))
            reason = f"{counted[1]} is the first joint's {JOINT_QUANTITIES[quantity]}"
            contents.guesses.append(ConfigHint("log.rename", f"{quantity}*", quantity, reason))
        logged = [name.partition(".")[2] for name in own if "." in name]
        for spelled, joint in match_joints(logged, options.joints).items():
            if spelled != joint:
                changed[f"{quantity}.{spelled}"] = f"{quantity}.{joint}"
                reason = f"'{spelled}' is {joint}, as the names differ only in spelling"
                contents.guesses.append(ConfigHint("log.rename", spelled, joint, reason))
    return {title: changed.get(name, name) for title, name in names.items()}


def _per_si(
    contents: RawFile, title: str, name: str, unit: str | None, options: ReadOptions
) -> float | None:
    """None if nothing gives the column's unit."""
    if (si_unit := unit_of(name)) is None:
        return None
    joint = name.partition(".")[2]
    if not unit and not (joint and title.endswith(joint)):
        unit = split_unit(title)[1]
        if not split_note(title)[1] and not per_si(si_unit, unit):
            unit = other_unit_in_name(name, title)
    unit = unit or other_unit_inside(title.removesuffix(joint) if "." not in title else "")
    if unit and (count := per_si(si_unit, unit)):
        return count
    quantity = quantity_of(name)
    measured = _SAME_UNIT.get(quantity, quantity)
    patterns = (key for key in options.units if _matches(key, title))
    keys = (title, name, *patterns, quantity, name.replace(quantity, measured, 1), measured)
    stated = next((options.units[key] for key in keys if key in options.units), None)
    if contents.is_si or (stated in (None, RANGE) and not unit):
        return 1.0 if contents.is_si or stated else None
    if stated is not None and not isinstance(stated, str):
        return 1 / stated
    if stated and (count := per_si(si_unit, stated)):
        return count
    raise TrueupError(
        f"{contents.path}: column '{title}' is in {stated or unit}, but {name} must "
        f"{'have no unit' if si_unit == '-' else f'be in {si_unit}'}. State the number that its "
        f"values are to be multiplied by, as {line('log.units', quantity, 1.0)}."
    )


def _matches(pattern: str, title: str) -> bool:
    before, star, after = pattern.partition("*")
    return bool(star) and title.startswith(before) and title[len(before) :].endswith(after)


def _in_one_unit(
    contents: RawFile,
    columns: list[Column],
    data: Mapping[str, pl.Series],
    quantity: str,
    partner: str,
) -> list[Column]:
    """`target0` beside `q0 [deg]` is in degrees too, if its values are nearer to that."""
    bare = [x for x in columns if quantity_of(x.name) == quantity and not x.has_unit]
    others = [x for x in columns if quantity_of(x.name) == partner and x.has_unit]
    counts = {each.per_si for each in others}
    if not bare or len(counts) != 1 or (count := counts.pop()) < 1.5:
        return columns

    def size(group: list[Column]) -> float:
        values = pl.concat([data[each.title].cast(pl.Float64, strict=False) for each in group])
        return float(np.abs(floats(values.filter(values.is_finite()))).sum()) / len(values)

    if size(bare) <= size(others) / np.sqrt(count):
        return columns
    reason = f"'{bare[0].title}' has the unit of '{others[0].title}', as their values are alike"
    si_unit = unit_of(bare[0].name) or "-"
    unit = next((x for x in ("deg", "deg/s", "rpm") if per_si(si_unit, x) == count), None)
    contents.guesses.append(ConfigHint("log.units", quantity, unit or 1 / count, reason))
    return [replace(each, per_si=count) if each in bare else each for each in columns]


def _guess_origin(contents: RawFile, columns: list[Column]) -> None:
    """The angles stay as they are, since only the robot knows its home pose."""
    angles = [each for each in columns if quantity_of(each.name) == "q"]
    if angles and all(is_from_home(x.title, x.name.partition(".")[2]) for x in angles):
        reason = f"the angles count from the home pose, as one is called '{angles[0].title}'"
        contents.guesses.append(ConfigHint("log", "angles", "from_home", reason))


def _check_apart(contents: RawFile, columns: list[Column]) -> None:
    titles: dict[str, str] = {}
    for column in columns:
        if (first := titles.setdefault(column.name, column.title)) != column.title:
            raise TrueupError(
                f"{contents.path}: two columns, '{first}' and '{column.title}', are read as "
                f"{column.name}. Leave one out, as {line('log.rename', column.title, '')}."
            )


def _check_remarks(contents: RawFile, columns: list[Column]) -> None:
    """Only a column of a unit's own kind settles it. The clock has answered for units of time."""

    def of_kind(unit: str) -> list[Column]:
        # "degrees" also spells degree/s, as "rads" does rad/s.
        not_meant = "rad/s" if per_si("rad", unit) else None
        kinds = ((each, unit_of(each.name)) for each in columns)
        return [each for each, kind in kinds if kind and kind != not_meant and per_si(kind, unit)]

    for unit in contents.remarks:
        if not is_a_unit(unit):
            raise contents.unsettled(unit, "q", 1.0)
        meant = of_kind(unit) or of_kind(f"{unit}/s")
        if not per_si("s", unit) and not any(each.has_unit for each in meant):
            raise contents.unsettled(unit, "q" if per_si("rad", unit) else "dq", unit)
