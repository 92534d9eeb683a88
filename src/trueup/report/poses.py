"""Conversion of an episode to the `qpos` of the user's own model, for display."""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot
from trueup.sim.rollout import Episodes


def resting_qpos(robot: Robot) -> Floats:
    """Return the model's `qpos` at rest, of shape (nq,)."""
    model = robot.model.compiled
    keyed = robot.free_joint is not None or robot.config.objects or robot.held
    return np.array(robot.rest_pose() if keyed else model.qpos0)


def episode_qpos(robot: Robot, model: mujoco.MjModel, episodes: Episodes, index: int) -> Floats:
    """Return an episode's `qpos`, of shape (ticks, nq), with any floating base left at rest.

    `model` is the robot's own, or a copy that has gained a free joint for the base.
    """
    rest = resting_qpos(robot)
    qpos = np.tile(rest if len(rest) == model.nq else model.qpos0, (len(episodes.q), 1))
    joints = *robot.joints, *(each.follower for each in robot.couplings)
    angles = episodes.q[:, index] - robot.servo_values("offset"), episodes.followers[:, index]
    qpos[:, [model.joint(joint).qposadr[0] for joint in joints]] = np.hstack(angles)
    for name, track in zip(
        robot.config.objects, episodes.objects[:, index].swapaxes(0, 1), strict=True
    ):
        start = model.jnt_qposadr[model.body(name).jntadr[0]]
        qpos[:, start : start + 3] = track
    return qpos
