"""Describing in words which way a joint moves, so that a person can check it by eye."""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot

_SIDES = (("back", "front"), ("right", "left"), ("bottom", "top"))
_DIRECTIONS = (
    ("backwards", "forwards"),
    ("to the robot's right", "to the robot's left"),
    ("down", "up"),
)


def describe_motion(robot: Robot, joint: int, sign: float = 1.0, q: Floats | None = None) -> str:
    """Describe a joint's motion, with the base's x axis as forwards, y as left and z as up.

    Args:
        robot: The robot.
        joint: An index into `robot.joints`.
        sign: Positive for a growing angle, and negative for a shrinking one.
        q: The pose in [rad], of shape (joints,). The default is home.
    """
    model = robot.model.compiled
    data, own = mujoco.MjData(model), model.joint(robot.joints[joint])
    data.qpos = robot.rest_pose(robot.home if q is None else q)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    base = data.body(robot.root_body).xmat.reshape(3, 3) if robot.floating else np.eye(3)
    axis = np.sign(sign) * data.xaxis[own.id] @ base
    if own.type[0] == mujoco.mjtJoint.mjJNT_SLIDE:
        return f"slides {_direction_name(_DIRECTIONS, axis)}"
    lever = (data.subtree_com[own.bodyid[0]] - data.xanchor[own.id]) @ base
    swing = np.cross(axis, lever)
    turning = f"turns anticlockwise, seen from the robot's {_direction_name(_SIDES, axis)}"
    if np.abs(swing).max() < max(0.7 * float(np.linalg.norm(lever)), 0.005):
        return turning
    return f"{turning}, so that what it carries swings {_direction_name(_DIRECTIONS, swing)}"


def _direction_name(words: tuple[tuple[str, str], ...], direction: Floats) -> str:
    axis = int(np.abs(direction).argmax())
    return words[axis][int(direction[axis] > 0)]
