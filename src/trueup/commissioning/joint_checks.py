"""Bring-up's verdict on the joints: did the right one move, the right way, and read so?"""

from collections.abc import Sequence

import numpy as np

from trueup.arrays import Floats
from trueup.commissioning.procedures import TRAVEL, JointTest
from trueup.errors import listing
from trueup.findings import Finding
from trueup.robot.robot import Robot

_RANGE_SLACK = 0.25
"""rad."""
_MOST_TOLD = 3
_FIXES = {
    "joint.order": "Give each joint its own servo's id in the driver's table of robot.toml.",
    "joint.sign": "Set its `sign` under [calibration], or run `trueup calibrate joints`.",
    "joint.offset": "Run `trueup calibrate joints`, or correct the model's range.",
    "servo.dead": "Check its supply, and that nothing blocks it. If it is heavy, raise --torque.",
}


def judge_joints(robot: Robot, nudges: Sequence[JointTest], start: Floats) -> list[Finding]:
    """`start` is where the joints hung, rad."""
    wrong: dict[str, dict[str, str]] = {code: {} for code in _FIXES}
    for nudge in nudges:
        for code, joint, words in _objections(robot, nudge):
            wrong[code][joint] = words
    if not any(wrong.values()):
        for joint, q, (low, high) in zip(robot.joints, start, robot.ranges().T, strict=True):
            if not low - _RANGE_SLACK < q < high + _RANGE_SLACK:
                words = f"read {q:.2f} rad, outside its range of {low:.2f} to {high:.2f}"
                wrong["joint.offset"][joint] = words
    return [
        Finding(
            code=code,
            severity="fault",
            joints=tuple(joints),
            evidence=_sentences(joints),
            fix=_FIXES[code],
        )
        for code, joints in wrong.items()
        if joints
    ]


def _sentences(joints: dict[str, str]) -> str:
    first, rest = list(joints)[:_MOST_TOLD], list(joints)[_MOST_TOLD:]
    told = [f"{joint} {joints[joint]}." for joint in first]
    return " ".join(told + [f"Also {listing(rest)}."] * bool(rest))


def _objections(robot: Robot, nudge: JointTest) -> list[tuple[str, str, str]]:
    sizes = np.abs(nudge.moved)
    if nudge.sight is None:
        jumped = np.flatnonzero(sizes > sizes.max() / 2)
        code = "joint.sign" if len(jumped) == 1 else "joint.order"
        words = "ran {:.2f} rad from where it was told to stay"
        return [(code, robot.joints[at], words.format(sizes[at])) for at in jumped]
    joint, most = robot.joints[nudge.joint], int(sizes.argmax())
    if sizes[most] < TRAVEL / 2:
        seen = "did not move" if nudge.sight == "nothing" else "moved, but its reading hardly did"
        return [("servo.dead", joint, seen)]
    if most != nudge.joint and sizes[nudge.joint] < TRAVEL / 2:
        return [("joint.order", joint, f"was driven, and {robot.joints[most]} read the motion")]
    if nudge.sight in ("another", "nothing"):
        return [("joint.order", joint, "was driven, and another joint moved")]
    if nudge.sight == "opposite":
        return [("joint.sign", joint, "moved the opposite way to the model's")]
    if nudge.sign * nudge.moved[nudge.joint] < 0:
        return [("joint.sign", joint, "moved rightly, and read the opposite")]
    return []
