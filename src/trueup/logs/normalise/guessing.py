"""Guessing which group of a file's columns holds each standard quantity."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from trueup.errors import listing
from trueup.logs.log import JOINT_QUANTITIES, VECTORS, quantity_of
from trueup.logs.names.spelling import stem
from trueup.logs.names.vocabulary import Rank, as_gain, axis_of, match_name
from trueup.logs.normalise.motor_slots import is_never_sent, is_unused
from trueup.logs.options import ConfigHint, ReadOptions, line
from trueup.logs.raw_table import RawFile, floats
from trueup.logs.units import split_unit

MEANINGS = JOINT_QUANTITIES | {
    "obs": "policy input",
    "touch": "touch reading",
    "imu_q": "attitude",
    "rpy": "roll, pitch and yaw",
    "projected_gravity": "direction of gravity in the body frame",
    "gyro": "angular velocity in the body frame",
    "acc": "specific force",
    "vel": "velocity in the body frame",
    "pos": "base's position",
    "cmd": "velocity command",
    "cmd_v": "commanded velocity",
    "cmd_w": "commanded turning rate",
    "vbat": "supply voltage",
}
"""The description of each quantity that a pattern under [log.rename] may be mapped to."""


@dataclass
class ColumnGroup:
    """Columns whose names differ in one part, which is a joint or an axis."""

    quantity: str
    pattern: str
    rank: Rank = Rank.INDIRECT
    raw_names: dict[str, str] = field(default_factory=dict)
    """The name of each member's column."""

    @property
    def is_numbered(self) -> bool:
        return all(member.isascii() and member.isdigit() for member in self.raw_names)

    def columns(self, options: ReadOptions) -> dict[str, str]:
        """Map raw names to standard ones. The map is empty unless they make up the quantity."""
        quantity, members = self.quantity, list(self.raw_names)
        if members == [""]:
            names = [quantity if quantity == "vbat" else f"{quantity}0"]
        elif self.is_numbered and not self._names_joints(options):
            members.sort(key=int)
            first = int(members[0])
            if first > 1 or int(members[-1]) - first != len(members) - 1:
                return {}
            # Only a full set shows that its numbers count from 1.
            start = first * (quantity in JOINT_QUANTITIES and len(members) < len(options.joints))
            names = [f"{quantity}{start + at}" for at in range(len(members))]
            names = list(VECTORS.get(quantity, names))
            if quantity == "imu_q":
                names = [f"imu_q{axis}" for axis in options.quaternion or ""]
        elif quantity in JOINT_QUANTITIES:
            names = [f"{quantity}.{options.rename.get(member, member)}" for member in members]
        elif quantity in ("cmd_v", "cmd_w"):
            each = {raw_name: f"{quantity}{axis_of(x)}" for x, raw_name in self.raw_names.items()}
            return {raw_name: name for raw_name, name in each.items() if name in VECTORS["cmd"]}
        else:
            names = [f"{quantity}{'_' * (quantity != 'imu_q')}{axis_of(x)}" for x in members]
            if sorted(names) != sorted(VECTORS.get(quantity, ())):
                return {}
        if len(names) != len(members):
            return {}
        return {self.raw_names[member]: name for member, name in zip(members, names, strict=True)}

    def _names_joints(self, options: ReadOptions) -> bool:
        """Check whether the members are the joints' own names, or are mapped to them."""
        named = {options.rename.get(member, member) for member in self.raw_names}
        return self.quantity in JOINT_QUANTITIES and named <= set(options.joints)


def guess_names(
    raw: RawFile, unknown: Mapping[str, pl.Series], known: Collection[str], options: ReadOptions
) -> dict[str, str]:
    """Map `unknown` columns to standard names, for the quantities that no `known` column holds."""
    groups = _groups(unknown, options)
    _sort_torques(groups, unknown, known, options)
    groups["projected_gravity"] = [
        group for group in groups["projected_gravity"] if _is_a_direction(group, unknown)
    ]
    found: dict[str, str] = {}
    for quantity in MEANINGS:
        names = {*known, *found.values()}
        if _is_present(quantity, names):
            continue
        angles = [name for name in names if quantity_of(name) == "q"]
        fitting = []
        for group in groups[quantity]:
            group.quantity = quantity
            if _fits(group, unknown, angles, groups, options):
                fitting.append(group)
            elif _may_be_velocity_command(group):
                groups["cmd"].append(group)
            else:
                raw.warnings += _why_unused(group, groups, options)
        for group in _chosen(raw, fitting, unknown, options):
            columns = group.columns(options)
            found |= columns
            value = quantity if "" not in group.raw_names else next(iter(columns.values()))
            reason = f"'{group.pattern}' is the {MEANINGS[quantity]}"
            raw.guesses.append(ConfigHint("log.rename", group.pattern, value, reason))
    for group in groups["effort"]:
        if not all(x in found or is_unused(unknown[x]) for x in group.raw_names.values()):
            raw.warnings.append(
                f"'{group.pattern}' was not used, as a commanded torque may be the controller's "
                "total. If it is added to the torque of the gains, say "
                f'{line("log.rename", group.pattern, "feedforward")}; if not, map it to "".'
            )
    return found


def _sort_torques(
    groups: dict[str, list[ColumnGroup]],
    unknown: Mapping[str, pl.Series],
    known: Collection[str],
    options: ReadOptions,
) -> None:
    """Offer commanded and measured torques as `tau` or as `feedforward`, by what else is sent."""
    groups["target"] = [
        group
        for group in groups["target"]
        if not all(is_never_sent(unknown[raw_name]) for raw_name in group.raw_names.values())
    ]
    held = {quantity_of(name) for name in known}
    sent_positions = held & {"target", "a"} or groups["target"] or groups["a"]
    by_torque = options.takes_torques and not sent_positions
    groups["tau"] += groups.pop("effort" if by_torque else "torque", [])
    # A torque that is sent along with the gains is added to theirs. Any other may be their total.
    stated = (pattern for pattern, quantity in options.rename.items() if quantity == "kp")
    gains = {x.lower() for x in (*stated, *(group.pattern for group in groups["kp"]))}
    groups["feedforward"] += [
        group for group in groups["effort"] if as_gain(group.pattern).lower() in gains
    ]
    if not sent_positions:
        groups["effort"] = []


def _may_be_velocity_command(group: ColumnGroup) -> bool:
    """Check whether a group that fits no joints, such as `command_*`, may command the base."""
    is_triple = group.is_numbered and len(group.raw_names) == 3
    is_command = any(word in group.pattern.lower() for word in ("cmd", "command"))
    return group.quantity in ("target", "dtarget") and is_triple and is_command


def _why_unused(
    group: ColumnGroup, groups: Mapping[str, list[ColumnGroup]], options: ReadOptions
) -> list[str]:
    """Warn of a group that does not fit, if a line of robot.toml would make it fit."""
    if group.quantity == "q" and list(group.raw_names) == [""] and len(groups["q"]) == 1:
        return [
            f"'{group.pattern}' may be the angle of one joint, but the robot has "
            f"{len(options.joints)}. If so, list only that one as `joints` in robot.toml."
        ]
    is_quaternion = group.quantity == "imu_q" and group.is_numbered and len(group.raw_names) == 4
    if is_quaternion and not groups["rpy"]:
        return [
            f"'{group.pattern}' was not used, as its order is not known. State it, as "
            f"{line('log', 'quaternion', 'wxyz')}; the other is xyzw."
        ]
    return []


def _groups(unknown: Mapping[str, pl.Series], options: ReadOptions) -> dict[str, list[ColumnGroup]]:
    renamed = (name for name, joint in options.rename.items() if joint in options.joints)
    joints = {stem(name) for name in (*options.joints, *renamed)}
    groups: dict[tuple[str, str], ColumnGroup] = {}
    for raw_name, column in sorted(unknown.items(), key=lambda x: x[0].lower().endswith("raw")):
        # What looks like a unit may end a joint's name, as in `base_rotation`.
        bare, unit = split_unit(raw_name)
        if unit and any(
            stem(raw_name).endswith(joint) and joint.endswith(unit.lower()) for joint in joints
        ):
            bare = raw_name
        if column.null_count() < len(column) and (match := match_name(bare, joints)):
            key = match.quantity, match.pattern
            group = groups.setdefault(key, ColumnGroup(*key))
            # Two names for one member differ only in their units; either will do, but `raw` least.
            group.raw_names.setdefault(match.member, raw_name)
            group.rank = min(group.rank, match.rank)
    by_quantity = defaultdict(list)
    for group in groups.values():
        by_quantity[group.quantity].append(group)
    return by_quantity


def _is_present(quantity: str, names: Collection[str]) -> bool:
    if quantity.startswith("cmd_"):
        return any(name.startswith(quantity) for name in names)
    wanted = ("imu_q", "rpy") if quantity == "rpy" else (quantity,)
    return any(quantity_of(name) in wanted for name in names)


def _is_a_direction(group: ColumnGroup, columns: Mapping[str, pl.Series]) -> bool:
    """Check for a unit vector, since an IMU's gravity, in m/s², may point up instead of down."""
    parts = [floats(columns[x].cast(pl.Float64, strict=False)) for x in group.raw_names.values()]
    if len(set(map(len, parts))) > 1:
        return False
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(parts, axis=0)
    return bool(2 * np.sum(np.abs(lengths - 1) < 0.1) > np.isfinite(lengths).sum())


def _may_number(group: ColumnGroup, columns: Mapping[str, pl.Series], count: int) -> bool:
    """Check whether a group has `count` members, or would have without its unused motor slots."""
    if len(group.raw_names) <= count:
        return len(group.raw_names) == count
    return sum(not is_unused(columns[raw_name]) for raw_name in group.raw_names.values()) <= count


def _fits(
    group: ColumnGroup,
    columns: Mapping[str, pl.Series],
    angles: list[str],
    groups: Mapping[str, list[ColumnGroup]],
    options: ReadOptions,
) -> bool:
    """Check a group against the others, since `base_pos` and `cpu_temp` also look like joints."""
    names, quantity = list(group.columns(options).values()), group.quantity
    if not names or quantity not in JOINT_QUANTITIES:
        return bool(names)
    if "" in group.raw_names:
        return len(angles or options.joints) <= 1 and (quantity == "q" or bool(angles))
    if group.is_numbered:
        count = len(angles) or len(options.joints)
        # Too many angles are refused later, by their count, unless robot.toml names others.
        is_stated = any(quantity_of(name) == "q" for name in options.rename.values())
        if quantity == "a" or (quantity == "q" and not is_stated):
            return True
        return _may_number(group, columns, count or len(names))
    joints = {stem(name.partition(".")[2]) for name in names}
    if quantity == "q":
        others = (f for kind, each in groups.items() if kind != "q" for f in each)
        echoed = any(other.raw_names.keys() == group.raw_names.keys() for other in others)
        is_known = not joints.isdisjoint(map(stem, options.joints)) or group.rank == Rank.KNOWN
        return is_known or "/" in group.pattern or echoed or len(joints) > 3
    logged = {stem(name.partition(".")[2]) for name in angles if "." in name}
    if quantity == "target":
        return group.rank == Rank.KNOWN or joints <= logged or not angles
    wanted = {stem(joint) for joint in options.joints}
    if not logged and not wanted and not angles:
        return "joint" in group.pattern.lower() and len(joints) > 1
    return any(each and each <= joints for each in (logged, wanted))


def _chosen(
    raw: RawFile, groups: list[ColumnGroup], columns: Mapping[str, pl.Series], options: ReadOptions
) -> list[ColumnGroup]:
    """Choose the most certain group, or several with distinct joints, or none if they conflict."""

    def uncertainty(group: ColumnGroup) -> tuple[bool, Rank]:
        count = len(options.joints) or len(group.raw_names)
        is_counted = group.is_numbered and group.quantity in JOINT_QUANTITIES
        miscounted = is_counted and not _may_number(group, columns, count)
        return miscounted, group.rank

    def data(group: ColumnGroup) -> dict[str, pl.Series]:
        return {name: columns[raw_name] for raw_name, name in group.columns(options).items()}

    if len(groups) < 2:
        return groups
    least = min(map(uncertainty, groups))
    first, *others = best = [group for group in groups if uncertainty(group) == least]
    names = [name for group in best for name in data(group)]
    if len(set(names)) == len(names):
        return best
    own = data(first)
    if all(name in own and own[name].equals(x) for f in others for name, x in data(f).items()):
        return [first]
    raw.warnings.append(
        f"Any of {listing(repr(group.pattern) for group in best)} may be the "
        f"{MEANINGS[first.quantity]}, so none was used. Choose one, as "
        f"{line('log.rename', first.pattern, first.quantity)}."
    )
    return []
