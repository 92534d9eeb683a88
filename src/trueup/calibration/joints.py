"""Finds the joints' signs and zeros from a log in which each is moved by hand, in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import mujoco
import numpy as np
from scipy.ndimage import median_filter

from trueup.arrays import Floats
from trueup.calibration.raw_log import joint_trajectory
from trueup.dataset.trajectory import Trajectory
from trueup.errors import TrueupError, listing
from trueup.logs.log import Log
from trueup.robot.directions import describe_motion
from trueup.robot.robot import Robot
from trueup.signals.sampling import runs

_HOME_REST = 1.0
"""How long a log must begin at rest, in [s]."""
_MIN_TURN, _MIN_SLIDE = 0.15, 0.02
"""The smallest move in [rad] and in [m], unless that is over a fifth of the joint's range."""


@dataclass(frozen=True, kw_only=True)
class Joint:
    """A calibration `angle = sign * (reading - zero)`. Both are None if undetermined."""

    name: str
    positive: str
    """What the joint does as its angle grows."""
    first_move: str
    """The move that the user is asked for, which is `positive` if the home pose leaves room."""
    sign: int | None = None
    zero: float | None = None
    """In [rad], or in [m] for a sliding joint."""
    zero_from: str | None = None
    """What gave the zero: `home` or `stops`."""
    note: str = ""
    """Why it is undetermined, or what was not as expected."""


@dataclass(frozen=True, kw_only=True)
class JointsEstimate:
    """The calibration of every joint, and the names of those that are undetermined."""

    joints: tuple[Joint, ...]
    undetermined: tuple[str, ...]
    notes: tuple[str, ...]


class _Protocol:
    """The move that each joint should make, from the model. Arrays have shape (joints,)."""

    def __init__(self, robot: Robot) -> None:
        joints = [robot.model.compiled.joint(name) for name in robot.joints]
        free = (-np.inf, np.inf)
        self.low, self.high = np.array([j.range if j.limited[0] else free for j in joints]).T
        slides = [joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE for joint in joints]
        self.home, self.span = robot.home, self.high - self.low
        self.min_move = np.minimum(np.where(slides, _MIN_SLIDE, _MIN_TURN), self.span / 5)
        self.direction = np.where(self.high - self.home < 2 * self.min_move, -1, 1)
        self.joints = [
            Joint(
                name=name,
                positive=describe_motion(robot, index),
                first_move=describe_motion(robot, index, self.direction[index]),
            )
            for index, name in enumerate(robot.joints)
        ]


def joint_moves(robot: Robot) -> list[Joint]:
    """List the joints with the move that each should make, and no result yet."""
    return _Protocol(robot).joints


def estimate_joints(logs: Sequence[Log], robot: Robot, stops: bool) -> JointsEstimate:
    """Calibrate each joint from the last log that determines it."""
    protocol = _Protocol(robot)
    joints, notes = protocol.joints, []
    for log in logs:
        _refuse_driven(log, protocol, robot)
        rest, q = _from_home(joint_trajectory(log, robot), protocol)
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
    """Refuse a log of driven moves, since a servo follows its target whatever its sign."""
    switches = log.joint_columns("enabled", robot.joints)
    if switches and not any((log.channels[name].values > 0).any() for name in switches):
        return
    for index, name in enumerate(log.joint_columns("target", robot.joints) or ()):
        targets = log.channels[name].values
        targets = targets[np.isfinite(targets)]
        if len(targets) and np.ptp(targets) > protocol.min_move[index]:
            raise TrueupError(
                f"{log.label}: {robot.joints[index]} was moved by its servo, which cannot show its "
                "sign. Record with torque off, and move the joints by hand."
            )


def _from_home(trajectory: Trajectory, protocol: _Protocol) -> tuple[Floats, Floats]:
    """Return the readings at home (joints,), and the offsets from them (rows, joints)."""
    q = median_filter(trajectory.readings["q"], size=(5, 1), mode="mirror")
    first = q[: trajectory.rows_in(_HOME_REST)]
    moving = np.ptp(first, axis=0) > protocol.min_move / 3
    if moving.any() or len(first) == len(q):
        raise TrueupError(
            f"{trajectory.log.label}: does not begin with {_HOME_REST:g} s at rest, with angles in "
            "rad. Hold the robot in its home pose, and only then start to record."
        )
    rest = np.median(first, axis=0)
    return rest, q - rest


def _joint(
    protocol: _Protocol, index: int, rest: float, q: Floats, stops: bool
) -> tuple[Joint, int]:
    """Return a joint's calibration, and the row in which its first move began."""
    joint, own = protocol.joints[index], q[:, index]
    min_move, span, home = protocol.min_move[index], protocol.span[index], protocol.home[index]
    moves = _isolated_moves(q / protocol.min_move, index)
    problem = ""
    if np.abs(np.diff(own)).max() > np.pi:
        problem = "Its reading jumps by a turn. Move the encoder's wrap out of the joint's range."
    elif np.ptp(own) > 1.5 * span + min_move:
        problem = f"It moved by {np.ptp(own):.2f}, but its range is {span:.2f}. Check its unit."
    elif np.abs(own).max() < 1.5 * min_move:
        problem = f"It did not move far enough. Move it by {2 * min_move:.2g} or more."
    elif not moves:
        problem = "It moved only along with other joints, or did not come back. Move it alone."
    elif not stops and len({direction for _, direction in moves}) > 1:
        problem = "Ambiguous: it moved both ways. Move it one way only, and back to the home pose."
    if problem:
        return replace(joint, note=problem), 0
    row, direction = moves[0]
    sign = int(direction * protocol.direction[index])
    joint = replace(joint, sign=sign, zero=float(rest - sign * home), zero_from="home")
    if not stops or np.isinf(span):
        return joint, row
    if abs(np.ptp(own) - span) > max(0.05 * span, min_move / 3):
        swept = f"It swept {np.ptp(own):.2f}, and the model's range is {span:.2f}."
        return replace(joint, note=f"{swept} Its zero is from the home pose."), row
    middle = (protocol.low[index] + protocol.high[index]) / 2
    away = (own.max() + own.min()) / 2 - sign * (middle - home)
    if abs(away) > 2 * min_move:
        problem = (
            f"Ambiguous: by its stops it began {abs(away):.2f} from the home pose. Check which way "
            "it moved first."
        )
        return replace(protocol.joints[index], note=problem), 0
    return replace(joint, zero=float(rest - sign * home + away), zero_from="stops"), row


def _isolated_moves(q: Floats, index: int) -> list[tuple[int, int]]:
    """Find the first row and direction of each move out and back that a joint makes alone.

    This excludes a limp joint that sags, or swings along with its neighbour. `q` has shape (rows,
    joints), in units of the smallest move.
    """
    moves = []
    for direction in (1, -1):
        for start, stop in runs(direction * q[:, index] > 0.75):
            reach = np.abs(q[start:stop, index]).max()
            others = np.ptp(np.delete(q[max(start - 1, 0) : stop + 1], index, axis=1), axis=0)
            if stop < len(q) and reach >= 1.5 and others.max(initial=0.0) < reach / 2:
                moves.append((start, direction))
    return sorted(moves)
