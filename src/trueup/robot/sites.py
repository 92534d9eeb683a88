"""The body frame, and how a robot's other sites lie and move in it."""

from functools import lru_cache
from typing import NamedTuple

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot
from trueup.signals.axes import matrix_quaternion
from trueup.signals.rotations import compose, inverse, up_in_body


class Placement(NamedTuple):
    """A site relative to the body frame, and in its axes. Arrays are (..., 3) or (..., 4)."""

    turn: Floats
    """The site's frame to the body's, wxyz."""
    position: Floats
    spin: Floats
    """rad/s."""
    velocity: Floats


class Site:
    """The body frame is that of `[imu] site`, or else of the base."""

    def __init__(self, robot: Robot, name: str) -> None:
        self._model = model = robot.model.compiled
        self._data = mujoco.MjData(model)
        self._data.qpos = robot.rest_pose()
        joints = [model.joint(joint) for joint in robot.joints]
        self._angles = [joint.qposadr[0] for joint in joints]
        self._speeds = [joint.dofadr[0] for joint in joints]
        kinds, own, body = mujoco.mjtObj, model.site(name), robot.config.imu.site
        self._own = kinds.mjOBJ_SITE, own.id, self._data.site(name)
        self._body = kinds.mjOBJ_XBODY, robot.root_body, self._data.body(robot.root_body)
        carrier = robot.root_body
        if body is not None:
            self._body = kinds.mjOBJ_SITE, model.site(body).id, self._data.site(body)
            carrier = model.site(body).bodyid[0]
        rigid = model.body_weldid[carrier] == model.body_weldid[own.bodyid[0]]
        self._fixed = self._one(robot.home, 0 * robot.home) if rigid else None

    def at(self, q: Floats, dq: Floats) -> Placement:
        """For joint angles and speeds, (..., joints)."""
        if self._fixed is not None:
            return self._fixed
        each = map(self._one, q.reshape(-1, q.shape[-1]), dq.reshape(-1, q.shape[-1]))
        parts = (np.reshape(part, (*q.shape[:-1], -1)) for part in zip(*each, strict=True))
        return Placement(*parts)

    def _one(self, q: Floats, dq: Floats) -> Placement:
        model, data = self._model, self._data
        data.qpos[self._angles], data.qvel[self._speeds] = q, dq
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        motions = np.empty((2, 6))
        for (kind, index, _), motion in zip((self._own, self._body), motions, strict=True):
            mujoco.mj_objectVelocity(model, data, kind, index, motion, 0)
        own, body = self._own[2], self._body[2]
        to_body, lever = body.xmat.reshape(3, 3).T, own.xpos - body.xpos
        spin, velocity = (motions[0] - motions[1]).reshape(2, 3)
        return Placement(
            matrix_quaternion(to_body @ own.xmat.reshape(3, 3)),
            to_body @ lever,
            to_body @ spin,
            to_body @ (velocity - np.cross(motions[1, :3], lever)),
        )


def standing_up(robot: Robot | None, q: Floats | None = None) -> Floats:
    """Where the IMU sees the world's z axis when the robot stands at home, or at `q`, (3,)."""
    if robot is None:
        return np.array([0.0, 0.0, 1.0])
    return up_in_body(_home_attitudes(robot, None if q is None else tuple(q))[1])


def imu_mounting(robot: Robot) -> Floats:
    """The IMU's frame in the base's, wxyz."""
    base, imu = _home_attitudes(robot, None)
    return compose(inverse(base), imu)


@lru_cache(maxsize=1)
def _home_attitudes(robot: Robot, q: tuple[float, ...] | None) -> tuple[Floats, Floats]:
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = robot.rest_pose()
    if q is not None:
        data.qpos[[model.joint(joint).qposadr[0] for joint in robot.joints]] = q
    mujoco.mj_kinematics(model, data)
    base, site = data.body(robot.root_body), robot.config.imu.site
    imu = base if site is None else data.site(site)
    return matrix_quaternion(base.xmat), matrix_quaternion(imu.xmat)
