"""Finding swapped, reversed, offset and dead joints from bring-up's test of each joint."""

from collections.abc import Sequence

import numpy as np

from trueup.arrays import Floats
from trueup.commissioning.procedures import TRAVEL, JointTest
from trueup.errors import listing
from trueup.findings import Finding
from trueup.robot.robot import Robot

_RANGE_SLACK = 0.25  # rad
_MAX_LISTED = 3
_FIXES = {
    "joint.order": "Give each joint its own servo's id in the driver's table of robot.toml.",
    "joint.sign": "Set its `sign` under [calibration], or run `trueup calibrate joints`.",
    "joint.offset": "Run `trueup calibrate joints`, or correct the model's range.",
    "servo.dead": "Check its supply, and that nothing blocks it. If it is heavy, raise --torque.",
}


def judge_joints(robot: Robot, tests: Sequence[JointTest], start: Floats) -> list[Finding]:
    """Return one finding for each kind of fault that the tests show.

    `start` holds the angles read before the tests, in [rad], of shape (joints,).
    """
    wrong: dict[str, dict[str, str]] = {code: {} for code in _FIXES}
    for test in tests:
        for code, joint, text in _faults(robot, test):
            wrong[code][joint] = text
    # A swapped or reversed joint may read out of range too, without having a wrong zero.
    if not any(wrong.values()):
        for joint, q, (low, high) in zip(robot.joints, start, robot.ranges().T, strict=True):
            if not low - _RANGE_SLACK < q < high + _RANGE_SLACK:
                text = f"read {q:.2f} rad, outside its range of {low:.2f} to {high:.2f}"
                wrong["joint.offset"][joint] = text
    return [
        Finding(
            code=code,
            severity="fault",
            joints=tuple(joints),
            evidence=_evidence(joints),
            fix=_FIXES[code],
        )
        for code, joints in wrong.items()
        if joints
    ]


def _evidence(joints: dict[str, str]) -> str:
    first, rest = list(joints)[:_MAX_LISTED], list(joints)[_MAX_LISTED:]
    sentences = [f"{joint} {joints[joint]}." for joint in first]
    return " ".join(sentences + [f"Also {listing(rest)}."] * bool(rest))


def _faults(robot: Robot, test: JointTest) -> list[tuple[str, str, str]]:
    """Return the code, the joint and the evidence of each fault that one test shows."""
    travel = np.abs(test.moved)
    if test.sight is None:
        # A joint ran away. A wrong sign makes one unstable, and swapped ids make several so.
        jumped = np.flatnonzero(travel > travel.max() / 2)
        code = "joint.sign" if len(jumped) == 1 else "joint.order"
        text = "ran {:.2f} rad from where it was told to stay"
        return [(code, robot.joints[at], text.format(travel[at])) for at in jumped]
    joint, furthest = robot.joints[test.joint], int(travel.argmax())
    if travel[furthest] < TRAVEL / 2:
        seen = "did not move" if test.sight == "nothing" else "moved, but its reading hardly did"
        return [("servo.dead", joint, seen)]
    if furthest != test.joint and travel[test.joint] < TRAVEL / 2:
        return [("joint.order", joint, f"was driven, and {robot.joints[furthest]} read the motion")]
    if test.sight in ("another", "nothing"):
        return [("joint.order", joint, "was driven, and another joint moved")]
    if test.sight == "opposite":
        return [("joint.sign", joint, "moved the opposite way to the model's")]
    if test.sign * test.moved[test.joint] < 0:
        return [("joint.sign", joint, "moved correctly, and read the opposite")]
    return []
