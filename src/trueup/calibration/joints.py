"""The joints' signs and zeros, from a person moving them one at a time with torque off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import mujoco
import numpy as np
from scipy.ndimage import median_filter

from trueup.arrays import Floats
from trueup.calibration.raw_log import joint_recording
from trueup.dataset.trajectory import Trajectory
from trueup.errors import TrueupError, listing
from trueup.logs.log import Log
from trueup.robot.directions import describe_motion
from trueup.robot.robot import Robot
from trueup.signals.sampling import runs

_HOME_REST = 1.0
"""s."""
_LEAST_TURN, _LEAST_SLIDE = 0.15, 0.02
"""rad and m: what counts as a move, unless that is over a fifth of the joint's range."""


@dataclass(frozen=True, kw_only=True)
class Joint:
    """angle = sign * (reading - zero). Both are None unless the logs determine them."""

    name: str
    positive: str
    """What the joint does as its angle grows."""
    first_move: str
    """What the protocol asks for: the same, unless the home pose leaves no room for it."""
    sign: int | None = None
    zero: float | None = None
    """rad, or m."""
    zero_from: str | None = None
    """`home` or `stops`."""
    note: str = ""
    """Why it is undetermined, or what was not as expected."""


@dataclass(frozen=True, kw_only=True)
class JointsEstimate:
    joints: tuple[Joint, ...]
    undetermined: tuple[str, ...]
    notes: tuple[str, ...]


class _Protocol:
    """What the model says of each joint. Arrays are (joints,)."""

    def __init__(self, robot: Robot) -> None:
        joints = [robot.model.compiled.joint(name) for name in robot.joints]
        free = (-np.inf, np.inf)
        self.low, self.high = np.array([j.range if j.limited[0] else free for j in joints]).T
        slides = [joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE for joint in joints]
        self.home, self.span = robot.home, self.high - self.low
        self.least = np.minimum(np.where(slides, _LEAST_SLIDE, _LEAST_TURN), self.span / 5)
        self.way = np.where(self.high - self.home < 2 * self.least, -1, 1)
        self.joints = [
            Joint(
                name=name,
                positive=describe_motion(robot, index),
                first_move=describe_motion(robot, index, self.way[index]),
            )
            for index, name in enumerate(robot.joints)
        ]


def joint_moves(robot: Robot) -> list[Joint]:
    """Each joint with the move to make, and no result yet."""
    return _Protocol(robot).joints


def estimate_joints(logs: Sequence[Log], robot: Robot, stops: bool) -> JointsEstimate:
    """Of the logs that determine a joint, the last one counts."""
    protocol = _Protocol(robot)
    joints, notes = protocol.joints, []
    for log in logs:
        _refuse_driven(log, protocol, robot)
        rest, q = _from_home(joint_recording(log, robot), protocol)
        found = [_joint(protocol, index, rest[index], q, stops) for index in range(len(joints))]
        joints = [
            old if old.sign and not new.sign else new
            for old, (new, _) in zip(joints, found, strict=True)
        ]
        moved = [(joint.name, row) for joint, row in found if joint.sign]
        if early := [f"{b} before {a}" for (a, at), (b, then) in pairwise(moved) if then < at]:
            notes.append(
                f"{log.label}: {listing(early)} moved. If you kept to the list's order, the "
                "readings belong to other joints: correct the servos' IDs, and record again."
            )
    undetermined = tuple(joint.name for joint in joints if joint.sign is None)
    return JointsEstimate(joints=tuple(joints), undetermined=undetermined, notes=tuple(notes))


def _refuse_driven(log: Log, protocol: _Protocol, robot: Robot) -> None:
    """A servo follows its target whatever its sign, so a driven move shows nothing."""
    switches = log.joint_columns("enabled", robot.joints)
    if switches and not any((log.channels[name].values > 0).any() for name in switches):
        return
    for index, name in enumerate(log.joint_columns("target", robot.joints) or ()):
        targets = log.channels[name].values
        targets = targets[np.isfinite(targets)]
        if len(targets) and np.ptp(targets) > protocol.least[index]:
            raise TrueupError(
                f"{log.label}: {robot.joints[index]} was moved by its servo, which cannot show its "
                "sign. Record with torque off, and move the joints by hand."
            )


def _from_home(recording: Trajectory, protocol: _Protocol) -> tuple[Floats, Floats]:
    """The readings in the home pose, and each row's less those, without lone glitches."""
    q = median_filter(recording.readings["q"], size=(5, 1), mode="mirror")
    first = q[: recording.rows_in(_HOME_REST)]
    moving = np.ptp(first, axis=0) > protocol.least / 3
    if moving.any() or len(first) == len(q):
        raise TrueupError(
            f"{recording.log.label}: does not begin with {_HOME_REST:g} s at rest, with angles in rad. "
            "Hold the robot in its home pose, and only then start to record."
        )
    rest = np.median(first, axis=0)
    return rest, q - rest


def _joint(
    protocol: _Protocol, index: int, rest: float, q: Floats, stops: bool
) -> tuple[Joint, int]:
    """The joint's result, and the row in which its first move began."""
    joint, own = protocol.joints[index], q[:, index]
    least, span, home = protocol.least[index], protocol.span[index], protocol.home[index]
    moves = _lone_moves(q / protocol.least, index)
    doubt = ""
    if np.abs(np.diff(own)).max() > np.pi:
        doubt = "Its reading jumps by a turn. Move the encoder's wrap out of the joint's range."
    elif np.ptp(own) > 1.5 * span + least:
        doubt = f"It moved by {np.ptp(own):.2f}, but its range is {span:.2f}. Check its unit."
    elif np.abs(own).max() < 1.5 * least:
        doubt = f"It did not move far enough. Move it by {2 * least:.2g} or more."
    elif not moves:
        doubt = "It moved only along with other joints, or did not come back. Move it alone."
    elif not stops and len({way for _, way in moves}) > 1:
        doubt = "Ambiguous: it moved both ways. Move it one way only, and back to the home pose."
    if doubt:
        return replace(joint, note=doubt), 0
    row, way = moves[0]
    sign = int(way * protocol.way[index])
    joint = replace(joint, sign=sign, zero=float(rest - sign * home), zero_from="home")
    if not stops or np.isinf(span):
        return joint, row
    if abs(np.ptp(own) - span) > max(0.05 * span, least / 3):
        swept = f"It swept {np.ptp(own):.2f}, and the model's range is {span:.2f}."
        return replace(joint, note=f"{swept} Its zero is from the home pose."), row
    middle = (protocol.low[index] + protocol.high[index]) / 2
    away = (own.max() + own.min()) / 2 - sign * (middle - home)
    if abs(away) > 2 * least:
        doubt = (
            f"Ambiguous: by its stops it began {abs(away):.2f} from the home pose. Check which way "
            "it moved first."
        )
        return replace(protocol.joints[index], note=doubt), 0
    return replace(joint, zero=float(rest - sign * home + away), zero_from="stops"), row


def _lone_moves(q: Floats, index: int) -> list[tuple[int, int]]:
    """The first row and the direction of each trip out and back that no other joint rivals.

    A limp joint sags, or swings when its neighbour is moved; neither is such a trip. `q` is in
    units of the least move.
    """
    moves = []
    for way in (1, -1):
        for start, stop in runs(way * q[:, index] > 0.75):
            reach = np.abs(q[start:stop, index]).max()
            others = np.ptp(np.delete(q[max(start - 1, 0) : stop + 1], index, axis=1), axis=0)
            if stop < len(q) and reach >= 1.5 and others.max(initial=0.0) < reach / 2:
                moves.append((start, way))
    return sorted(moves)
