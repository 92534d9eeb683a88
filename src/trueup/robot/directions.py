"""Saying which way a joint moves, so that a person can check it by eye."""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot

_SIDES = (("back", "front"), ("right", "left"), ("bottom", "top"))
_WAYS = (("backwards", "forwards"), ("to the robot's right", "to the robot's left"), ("down", "up"))


def describe_motion(robot: Robot, joint: int, sign: float = 1.0, q: Floats | None = None) -> str:
    """What a joint does as its angle grows, or with a `sign` below 0 shrinks, at `q` or at home.

    Forwards is the base's x axis, left its y and up its z.
    """
    model = robot.model.compiled
    data, own = mujoco.MjData(model), model.joint(robot.joints[joint])
    data.qpos = robot.rest_pose()
    angles = [model.joint(name).qposadr[0] for name in robot.joints]
    data.qpos[angles] = robot.home if q is None else q
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    base = data.body(robot.root_body).xmat.reshape(3, 3) if robot.floating else np.eye(3)
    axis = np.sign(sign) * data.xaxis[own.id] @ base
    if own.type[0] == mujoco.mjtJoint.mjJNT_SLIDE:
        return f"slides {_word(_WAYS, axis)}"
    lever = (data.subtree_com[own.bodyid[0]] - data.xanchor[own.id]) @ base
    swing = np.cross(axis, lever)
    turning = f"turns anticlockwise, seen from the robot's {_word(_SIDES, axis)}"
    if np.abs(swing).max() < max(0.7 * float(np.linalg.norm(lever)), 0.005):
        return turning
    return f"{turning}, so that what it carries swings {_word(_WAYS, swing)}"


def _word(words: tuple[tuple[str, str], ...], direction: Floats) -> str:
    axis = int(np.abs(direction).argmax())
    return words[axis][int(direction[axis] > 0)]
