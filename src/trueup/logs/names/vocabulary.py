"""The common words for a robot's signals, and the quantity that one column's name suggests."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_a-zA-Z]+")
_COMMANDED = _words(
    "target targets tgt goal goals des desired cmd command commands commanded setpoint sp ref "
    "reference ctrl lowcmd"
)
_MEASURED = _words("meas measured actual present est estimated feedback fb state states")
_OF_JOINTS = _words("joint joints j jnt dof motor motors servo actuator")
_OF_THE_BASE = _words("imu base body root trunk torso")
_FILLERS = _words(
    "data field robot value values sensor raw b rad deg degrees dps rpm ticks policy buf vec vector"
)
_FROM_HOME = _words("diff rel relative")
_FEEDFORWARD = _words("ff feedforward feed forward")
_JOINT_KINDS = {
    "q": _words("q pos position positions angle angles qpos theta encoder enc"),
    "dq": _words("dq qvel qdot vel velocity velocities speed speeds"),
    "tau": _words("tau torque torques effort efforts"),
    "temp": _words("temp temps temperature temperatures"),
    "kp": _words("kp"),
    "kd": _words("kd"),
    "a": _words("a action actions"),
    # Last, since `current_pos` is a position.
    "current": _words("current currents"),
    "obs": _words("obs observation observations"),
}
_BASE_KINDS = {
    # First, since `gravity_orientation` is no quaternion.
    "projected_gravity": _words("gravity grav"),
    "imu_q": _words("q quat quaternion orientation attitude"),
    "rpy": _words("rpy euler"),
    "acc": _words("a acc accel accelerometer acceleration"),
    "gyro": _words("g w gyro gyr gyroscope omega ang angular"),
    "vel": _words("v vel velocity lin linear linvel"),
    "pos": _words("pos position"),
}
_JOINT_WORDS = _COMMANDED.union(
    _MEASURED, _OF_JOINTS, _FILLERS, _FROM_HOME, _FEEDFORWARD, *_JOINT_KINDS.values()
)
_BASE_WORDS = _COMMANDED.union(
    _MEASURED, _OF_THE_BASE, _FILLERS, *_BASE_KINDS.values(), _words("rate projected proj obs")
)
_DERIVED = _words("error err covariance limit min max offset bias output world")
_FILTERED = _words("filt filtered smooth smoothed")
_INDIRECT = _words("pose twist odom odometry")
_AXES = {"roll": "x", "pitch": "y", "yaw": "z", **{axis: axis for axis in "wxyz"}}
_SUPPLY = re.compile(r"(.*/)?((bat|batt|battery|supply|bus|input)_?(v|volts|voltage)|vin|v_?batt?)")
_NEUTRAL_PREFIX = re.compile(
    r"((logs?|recordings?|df|policy_(in|out)puts?|(raw_)?(obs|observations?))\.(?=[a-zA-Z]))+"
)
"""The names of nested groups that say nothing about the signals in them."""
_MAX_TOKENS = 24


class Rank(IntEnum):
    """How certain a match is. Lower is more certain."""

    KNOWN = 0
    """The name holds one of the robot's joints, or an axis."""
    NUMBERED = 1
    NAMED = 2
    INDIRECT = 3
    """The column is odometry or a policy's input, and the reading itself may be logged too."""


@dataclass(frozen=True)
class NameMatch:
    """A raw name read as one member of a group, such as `joint_pos_3` of `joint_pos_*`."""

    quantity: str
    """A standard quantity, or `effort` for a commanded torque and `torque` for a measured one."""
    pattern: str
    member: str
    """What the star stands for. It is empty if the pattern has no star."""
    rank: Rank


def axis_of(member: str) -> str | None:
    return _AXES.get(member.lower())


def is_from_home(raw_name: str, joint: str) -> bool:
    """Check whether an angle's name says that it counts from home, as `dof_pos_rel` does."""
    return bool(_FROM_HOME & (_words_in(raw_name) - _words_in(joint)))


def side_of(name: str) -> tuple[bool, frozenset[str]]:
    """Return whether a file's name says that it holds commands, and the name's other words."""
    words = _words_in(name)
    return bool(words & _COMMANDED), frozenset(words - _COMMANDED - _MEASURED - {"act", "real"})


def as_gain(pattern: str) -> str:
    """Name the position gain beside a torque, such as `motor_cmd[*]/kp` for `motor_cmd[*]/tau`."""
    return _TOKEN.sub(lambda x: "kp" if x[0].lower() in _JOINT_KINDS["tau"] else x[0], pattern)


def match_name(raw_name: str, joints: Collection[str]) -> NameMatch | None:
    """Guess what a column holds. `joints` are the known joints, as `spelling.stem` gives them."""
    if _SUPPLY.fullmatch(raw_name.lower().replace(" ", "_")):
        return NameMatch("vbat", raw_name, "", Rank.KNOWN)
    if prefix := _NEUTRAL_PREFIX.match(raw_name):
        match = _match(raw_name, prefix.end(), joints)
        if match and "policy_input" in prefix[0]:
            return replace(match, rank=Rank.INDIRECT)
        if match:
            return match
    return _match(raw_name, 0, joints)


def _match(raw_name: str, prefix: int, joints: Collection[str]) -> NameMatch | None:
    """Match the words of a name that follow its first `prefix` characters."""
    spans = [token.span() for token in _TOKEN.finditer(raw_name, prefix)]
    if not 0 < len(spans) <= _MAX_TOKENS:
        return None
    for start, stop, rank, of_joints in _members(raw_name, spans, joints):
        before, member, after = raw_name[:start], raw_name[start:stop], raw_name[stop:]
        near, far = _context(before[prefix:], after)
        inside = _words_in(member) if rank == Rank.NAMED else set()
        is_cut = member.count("[") != member.count("]")
        if (near | far | inside) & _DERIVED or inside & _FILTERED or is_cut:
            continue
        quantity = (
            _joint_quantity(near, far, rank, "/" in raw_name)
            if of_joints
            else _base_quantity(near, far, member)
        )
        if quantity:
            indirect = quantity in ("imu_q", "rpy", "gyro") and far & _INDIRECT
            indirect = indirect or near & _FROM_HOME
            pattern = f"{before}*{after}" if member else raw_name
            return NameMatch(quantity, pattern, member, Rank.INDIRECT if indirect else rank)
    return None


def _members(
    raw_name: str, spans: list[tuple[int, int]], joints: Collection[str]
) -> Iterator[tuple[int, int, Rank, bool]]:
    """Yield each part of a name that may be its joint or its axis, the likeliest first."""
    words = [raw_name[start:stop].lower() for start, stop in spans]
    for length in range(len(words), 0, -1) if joints else ():
        for first in range(len(words) - length + 1):
            name = "".join(words[first : first + length])
            if not name.isdigit() and (name.removesuffix("joint") or name) in joints:
                yield spans[first][0], spans[first + length - 1][1], Rank.KNOWN, True
    if words[-1] in _AXES:
        yield *spans[-1], Rank.KNOWN, False
    elif words[-1][-1] in "wxyz" and words[-1][:-1] in _BASE_WORDS:
        yield spans[-1][1] - 1, spans[-1][1], Rank.KNOWN, False
    if topic := re.fullmatch(r".+/([^/\[\]]+)/(position|velocity|effort)", raw_name):
        yield *topic.span(1), Rank.NAMED, True
    for span in [span for span, word in zip(spans, words, strict=True) if word.isdigit()][-1:]:
        yield *span, Rank.NUMBERED, False
        yield *span, Rank.NUMBERED, True
    unknown = [at for at, word in enumerate(words) if word not in _JOINT_WORDS]
    if not unknown:
        yield len(raw_name), len(raw_name), Rank.NAMED, True
    elif "/" not in raw_name and _may_name_a_joint(words[unknown[0] : unknown[-1] + 1], words):
        yield spans[unknown[0]][0], spans[unknown[-1]][1], Rank.NAMED, True


def _may_name_a_joint(name: list[str], raw_name: list[str]) -> bool:
    """Check whether words may name a joint, as `hip_pitch` may and `base_pitch` may not."""
    if " ".join([*name, "joint"]) in " ".join(raw_name):
        return True
    return name[0] not in {*_AXES, *_OF_THE_BASE} and name[-1] not in {*"wxyz", *_OF_THE_BASE}


def _words_in(text: str) -> set[str]:
    return {word.lower() for word in _TOKEN.findall(text)}


def _context(before: str, after: str) -> tuple[set[str], set[str]]:
    """Return the words of a name's last part, and the words of its topic, which may be any."""
    *topic, last = [part for part in f"{before} {after}".split("/") if part.strip()] or [""]
    return _words_in(last), _words_in(" ".join(topic))


def _joint_quantity(near: set[str], far: set[str], rank: Rank, has_topic: bool) -> str | None:
    if not near <= _JOINT_WORDS:
        return None
    commanded = bool((near | far) & _COMMANDED)
    kinds = [kind for kind, words in _JOINT_KINDS.items() if near & words]
    kinds = kinds or [kind for kind, words in _JOINT_KINDS.items() if far & words - {"a"}]
    if len(set(kinds) - {"current", "obs"}) > 1:
        return None
    if near & _FEEDFORWARD:
        spelled = near & {"ff", "feedforward"} or near >= {"feed", "forward"}
        return "feedforward" if spelled and kinds in ([], ["tau"]) else None
    if near & _FROM_HOME:
        # Isaac Lab's `joint_vel_rel` counts from a speed of zero.
        is_reading = kinds[:1] == ["q"] or (kinds[:1] == ["dq"] and "diff" not in near)
        return kinds[0] if is_reading and not commanded else None
    if not kinds:
        if commanded:
            return "target"
        plain = rank == Rank.KNOWN or (rank == Rank.NUMBERED and near & _OF_JOINTS)
        return "q" if plain and not has_topic else None
    if commanded:
        wanted = {"q": "target", "dq": "dtarget", "tau": "effort", "kp": "kp", "kd": "kd"}
        return wanted.get(kinds[0])
    return "torque" if kinds[0] == "tau" and (near | far) & _MEASURED else kinds[0]


def _base_quantity(near: set[str], far: set[str], member: str) -> str | None:
    if not near <= _BASE_WORDS:
        return None
    kind = next((kind for kind, words in _BASE_KINDS.items() if near & words), None)
    commanded = (near | far) & _COMMANDED
    if member.lower() in ("roll", "pitch", "yaw"):
        return "rpy" if kind in (None, "rpy", "imu_q") and not commanded else None
    if member.isdigit():
        # `q_0`, `vel_0` and `acc_0` are of joints, unless something speaks of the base.
        of_joints = near & _words("q a g w v vel velocity pos position omega acc acceleration")
        if of_joints and not near & (_OF_THE_BASE | _words("lin linear ang angular")):
            return None
    if commanded:
        return {"vel": "cmd_v", "gyro": "cmd_w"}.get(kind or "") if axis_of(member) else None
    return kind
