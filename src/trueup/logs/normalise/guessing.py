"""Choosing, among the families of titles that a file has, one for each of our quantities."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from trueup.errors import listing
from trueup.logs.log import JOINT_QUANTITIES, VECTORS, quantity_of
from trueup.logs.names.spelling import stem
from trueup.logs.names.vocabulary import Rank, as_gain, axis_of, find_clue
from trueup.logs.normalise.slots import is_never_sent, is_spare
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
"""By what a pattern under [log.rename] may be mapped to."""


@dataclass
class ColumnGroup:
    """Titles that differ in one part, a joint or an axis."""

    quantity: str
    pattern: str
    rank: Rank = Rank.SECOND_HAND
    titles: dict[str, str] = field(default_factory=dict)
    """By member."""

    @property
    def is_numbered(self) -> bool:
        return all(member.isascii() and member.isdigit() for member in self.titles)

    def columns(self, options: ReadOptions) -> dict[str, str]:
        """Our name for each title; nothing if the members do not make up the quantity."""
        quantity, members = self.quantity, list(self.titles)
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
            each = {title: f"{quantity}{axis_of(x)}" for x, title in self.titles.items()}
            return {title: name for title, name in each.items() if name in VECTORS["cmd"]}
        else:
            names = [f"{quantity}{'_' * (quantity != 'imu_q')}{axis_of(x)}" for x in members]
            if sorted(names) != sorted(VECTORS.get(quantity, ())):
                return {}
        if len(names) != len(members):
            return {}
        return {self.titles[member]: name for member, name in zip(members, names, strict=True)}

    def _names_joints(self, options: ReadOptions) -> bool:
        """Whether its members are the joints' own names, or are mapped to them."""
        named = {options.rename.get(member, member) for member in self.titles}
        return self.quantity in JOINT_QUANTITIES and named <= set(options.joints)


def guess_names(
    contents: RawFile,
    unknown: Mapping[str, pl.Series],
    known: Collection[str],
    options: ReadOptions,
) -> dict[str, str]:
    """Our names for `unknown` titles, for the quantities that no `known` column holds."""
    families = _families(unknown, options)
    _sort_torques(families, unknown, known, options)
    families["projected_gravity"] = [
        family for family in families["projected_gravity"] if _is_a_direction(family, unknown)
    ]
    found: dict[str, str] = {}
    for quantity in MEANINGS:
        names = {*known, *found.values()}
        if _is_there(quantity, names):
            continue
        angles = [name for name in names if quantity_of(name) == "q"]
        fitting = []
        for family in families[quantity]:
            family.quantity = quantity
            if _fits(family, unknown, angles, families, options):
                fitting.append(family)
            elif _may_be_velocity_command(family):
                families["cmd"].append(family)
            else:
                contents.warnings += _why_unused(family, families, options)
        for family in _chosen(contents, fitting, unknown, options):
            columns = family.columns(options)
            found |= columns
            value = quantity if "" not in family.titles else next(iter(columns.values()))
            reason = f"'{family.pattern}' is the {MEANINGS[quantity]}"
            contents.guesses.append(ConfigHint("log.rename", family.pattern, value, reason))
    for family in families["effort"]:
        if not all(x in found or is_spare(unknown[x]) for x in family.titles.values()):
            contents.warnings.append(
                f"'{family.pattern}' was not used, as a commanded torque may be the controller's "
                "total. If it is added to the torque of the gains, say "
                f'{line("log.rename", family.pattern, "feedforward")}; if not, map it to "".'
            )
    return found


def _sort_torques(
    families: dict[str, list[ColumnGroup]],
    unknown: Mapping[str, pl.Series],
    known: Collection[str],
    options: ReadOptions,
) -> None:
    """Offer commanded and measured torques as `tau` or as `feedforward`, by what else is sent."""
    families["target"] = [
        family
        for family in families["target"]
        if not all(is_never_sent(unknown[title]) for title in family.titles.values())
    ]
    held = {quantity_of(name) for name in known}
    sent_positions = held & {"target", "a"} or families["target"] or families["a"]
    by_torque = options.takes_torques and not sent_positions
    families["tau"] += families.pop("effort" if by_torque else "torque", [])
    # A torque that is sent along with the gains is added to theirs. Any other may be their total.
    stated = (pattern for pattern, quantity in options.rename.items() if quantity == "kp")
    gains = {x.lower() for x in (*stated, *(family.pattern for family in families["kp"]))}
    families["feedforward"] += [
        family for family in families["effort"] if as_gain(family.pattern).lower() in gains
    ]
    if not sent_positions:
        families["effort"] = []


def _may_be_velocity_command(family: ColumnGroup) -> bool:
    """Of a family that does not suit the joints, such as `command_*` or `vel_cmd[*]`."""
    is_triple = family.is_numbered and len(family.titles) == 3
    is_command = any(word in family.pattern.lower() for word in ("cmd", "command"))
    return family.quantity in ("target", "dtarget") and is_triple and is_command


def _why_unused(
    family: ColumnGroup, families: Mapping[str, list[ColumnGroup]], options: ReadOptions
) -> list[str]:
    """Warnings for a family that does not fit, where a line of robot.toml would make it."""
    if family.quantity == "q" and list(family.titles) == [""] and len(families["q"]) == 1:
        return [
            f"'{family.pattern}' may be the angle of one joint, but the robot has "
            f"{len(options.joints)}. If so, list only that one as `joints` in robot.toml."
        ]
    is_quaternion = family.quantity == "imu_q" and family.is_numbered and len(family.titles) == 4
    if is_quaternion and not families["rpy"]:
        return [
            f"'{family.pattern}' was not used, as its order is not known. State it, as "
            f"{line('log', 'quaternion', 'wxyz')}; the other is xyzw."
        ]
    return []


def _families(
    unknown: Mapping[str, pl.Series], options: ReadOptions
) -> dict[str, list[ColumnGroup]]:
    renamed = (name for name, joint in options.rename.items() if joint in options.joints)
    joints = {stem(name) for name in (*options.joints, *renamed)}
    families: dict[tuple[str, str], ColumnGroup] = {}
    for title, column in sorted(unknown.items(), key=lambda x: x[0].lower().endswith("raw")):
        # What looks like a unit may end a joint's name, as in `base_rotation`.
        bare, unit = split_unit(title)
        if unit and any(
            stem(title).endswith(joint) and joint.endswith(unit.lower()) for joint in joints
        ):
            bare = title
        if column.null_count() < len(column) and (clue := find_clue(bare, joints)):
            key = clue.quantity, clue.pattern
            family = families.setdefault(key, ColumnGroup(*key))
            # Two titles for one member differ only in their units; either will do, but `raw` least.
            family.titles.setdefault(clue.member, title)
            family.rank = min(family.rank, clue.rank)
    by_quantity = defaultdict(list)
    for family in families.values():
        by_quantity[family.quantity].append(family)
    return by_quantity


def _is_there(quantity: str, names: Collection[str]) -> bool:
    if quantity.startswith("cmd_"):
        return any(name.startswith(quantity) for name in names)
    wanted = ("imu_q", "rpy") if quantity == "rpy" else (quantity,)
    return any(quantity_of(name) in wanted for name in names)


def _is_a_direction(family: ColumnGroup, columns: Mapping[str, pl.Series]) -> bool:
    """A policy's gravity has length 1 and points down. An IMU's, in m/s², often points up."""
    parts = [floats(columns[x].cast(pl.Float64, strict=False)) for x in family.titles.values()]
    if len(set(map(len, parts))) > 1:
        return False
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(parts, axis=0)
    return bool(2 * np.sum(np.abs(lengths - 1) < 0.1) > np.isfinite(lengths).sum())


def _may_number(family: ColumnGroup, columns: Mapping[str, pl.Series], count: int) -> bool:
    """Whether its members are `count`, or would be without spare slots."""
    if len(family.titles) <= count:
        return len(family.titles) == count
    return sum(not is_spare(columns[title]) for title in family.titles.values()) <= count


def _fits(
    family: ColumnGroup,
    columns: Mapping[str, pl.Series],
    angles: list[str],
    families: Mapping[str, list[ColumnGroup]],
    options: ReadOptions,
) -> bool:
    """`base_pos` and `cpu_temp` also read as joints, so a family must agree with the others."""
    names, quantity = list(family.columns(options).values()), family.quantity
    if not names or quantity not in JOINT_QUANTITIES:
        return bool(names)
    if "" in family.titles:
        return len(angles or options.joints) <= 1 and (quantity == "q" or bool(angles))
    if family.is_numbered:
        count = len(angles) or len(options.joints)
        # Too many angles are refused later, by their count, unless robot.toml names others.
        is_stated = any(quantity_of(name) == "q" for name in options.rename.values())
        if quantity == "a" or (quantity == "q" and not is_stated):
            return True
        return _may_number(family, columns, count or len(names))
    joints = {stem(name.partition(".")[2]) for name in names}
    if quantity == "q":
        others = (f for kind, each in families.items() if kind != "q" for f in each)
        echoed = any(other.titles.keys() == family.titles.keys() for other in others)
        is_known = not joints.isdisjoint(map(stem, options.joints)) or family.rank == Rank.KNOWN
        return is_known or "/" in family.pattern or echoed or len(joints) > 3
    logged = {stem(name.partition(".")[2]) for name in angles if "." in name}
    if quantity == "target":
        return family.rank == Rank.KNOWN or joints <= logged or not angles
    wanted = {stem(joint) for joint in options.joints}
    if not logged and not wanted and not angles:
        return "joint" in family.pattern.lower() and len(joints) > 1
    return any(each and each <= joints for each in (logged, wanted))


def _chosen(
    contents: RawFile,
    families: list[ColumnGroup],
    columns: Mapping[str, pl.Series],
    options: ReadOptions,
) -> list[ColumnGroup]:
    """The surest; several if each has other joints. Where rivals differ, none."""

    def doubt(family: ColumnGroup) -> tuple[bool, Rank]:
        count = len(options.joints) or len(family.titles)
        is_counted = family.is_numbered and family.quantity in JOINT_QUANTITIES
        miscounted = is_counted and not _may_number(family, columns, count)
        return miscounted, family.rank

    def data(family: ColumnGroup) -> dict[str, pl.Series]:
        return {name: columns[title] for title, name in family.columns(options).items()}

    if len(families) < 2:
        return families
    least = min(map(doubt, families))
    first, *rivals = best = [family for family in families if doubt(family) == least]
    names = [name for family in best for name in data(family)]
    if len(set(names)) == len(names):
        return best
    own = data(first)
    if all(name in own and own[name].equals(x) for f in rivals for name, x in data(f).items()):
        return [first]
    contents.warnings.append(
        f"Any of {listing(repr(family.pattern) for family in best)} may be the "
        f"{MEANINGS[first.quantity]}, so none was used. Choose one, as "
        f"{line('log.rename', first.pattern, first.quantity)}."
    )
    return []
