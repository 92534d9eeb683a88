"""Finds how an IMU is rotated on its robot, from poses whose upward direction is known."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from trueup.arrays import Floats
from trueup.calibration.static_intervals import angle_between
from trueup.errors import TrueupError
from trueup.robot.robot import Robot

_UPRIGHT, _NOSE_DOWN = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0]])
"""The upward direction in these two poses, in the base's frame."""
_TIPPED = np.radians([30, 150])
_MAX_SNAP = np.radians(35)
_MAX_SKEW = np.radians(5)


def site_in_base(robot: Robot | None) -> Rotation:
    """Return the rotation from the IMU site's frame to the base's frame, in the home pose."""
    site = robot and (robot.config.imu.mounted_at or robot.config.imu.site)
    if robot is None or not site:
        return Rotation.identity()
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = robot.rest_pose()
    data.qpos[[model.joint(joint).qposadr[0] for joint in robot.joints]] = robot.home
    mujoco.mj_kinematics(model, data)
    base, own = (part.xmat.reshape(3, 3) for part in (data.body(robot.root_body), data.site(site)))
    return Rotation.from_matrix(base.T @ own)


def from_upright(ups: Floats) -> Rotation:
    """Find the rotation from the IMU's frame to the base's, from upright and nose-down poses.

    `ups` (intervals, 3) is the upward direction in the IMU's frame. The first pose sets the tilt,
    and the first tipped one only the heading.
    """
    angles = angle_between(ups, ups[0])
    tipped = np.flatnonzero(angles > _TIPPED[0])
    if not len(tipped) or angles[tipped[0]] > _TIPPED[1]:
        raise TrueupError(
            "--upright needs the robot at rest upright, and next at rest nose down, tipped by 30° "
            "to 150°. The logs have no such second pose; record again."
        )
    wanted = [_UPRIGHT, _NOSE_DOWN]
    return Rotation.align_vectors(wanted, ups[[0, tipped[0]]], weights=[np.inf, 1])[0]


def check_upright(path: Floats) -> None:
    """Refuse a log whose first two poses were too shaky to count, so that others were used.

    `path` (n, 3) is the upward direction from the log's start, in the estimated base frame.
    """
    tilts = angle_between(path, _UPRIGHT)
    x, y, _ = path[np.argmax(tilts > _TIPPED[0])]
    if tilts[0] > _TIPPED[0] or (tilts.max() > _TIPPED[0] and -x < abs(y)):
        raise TrueupError(
            "--upright needs a log that begins upright, and tips straight to nose down. This one "
            "lay or tipped another way before those rests. Prop the robot in both poses, since a "
            "hand may shake too much, and record again."
        )


def nearest_faces(ups: Floats, rough: Rotation) -> Floats:
    """Find the base's axis that points up in each pose, (intervals, 3), from a rough mounting."""
    seen = rough.apply(ups)
    faces = np.eye(3)[np.abs(seen).argmax(axis=1)] * np.sign(seen)
    if np.linalg.matrix_rank(faces) < 2:
        raise TrueupError("--faces needs rests on two faces at right angles, or more. Record them.")
    skew = angle_between(from_faces(ups, faces).apply(ups), faces).max()
    if skew > _MAX_SKEW:
        raise TrueupError(
            f"--faces needs poses at right angles to each other, but one is {np.degrees(skew):.0f}°"
            " off. Rest the robot on square faces only, or leave --faces out."
        )
    if angle_between(seen, faces).max() > _MAX_SNAP:
        raise TrueupError(
            "The IMU is turned too far for its axes to show which face is which. Begin the log "
            "upright and then nose down, and add --upright."
        )
    return faces


def from_faces(ups: Floats, faces: Floats) -> Rotation:
    """Find the rotation from the IMU's frame to the base's that aligns `ups` with `faces`."""
    return Rotation.align_vectors(faces, ups)[0]
