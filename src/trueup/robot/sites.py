"""The pose and motion of a robot's sites, relative to its body frame.

The body frame is that of robot.toml's `[imu] site`, or else of the base.
"""

from functools import lru_cache
from typing import NamedTuple

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot
from trueup.signals.axes import matrix_quaternion
from trueup.signals.rotations import compose, inverse, up_in_body


class Placement(NamedTuple):
    """The pose and twist of a site relative to the body frame, expressed in that frame."""

    rotation: Floats
    """The wxyz quaternion from the site's frame to the body frame, of shape (..., 4)."""
    position: Floats
    """The position in [m], of shape (..., 3)."""
    angular_velocity: Floats
    """The angular velocity in [rad/s], of shape (..., 3)."""
    velocity: Floats
    """The linear velocity in [m/s], of shape (..., 3)."""


class Site:
    """The forward kinematics of one named site."""

    def __init__(self, robot: Robot, name: str) -> None:
        self._model = model = robot.model.compiled
        self._data = mujoco.MjData(model)
        self._data.qpos = robot.rest_pose()
        joints = [model.joint(joint) for joint in robot.joints]
        self._angles = [joint.qposadr[0] for joint in joints]
        self._speeds = [joint.dofadr[0] for joint in joints]
        kinds, own, body = mujoco.mjtObj, model.site(name), robot.config.imu.site
        self._site = kinds.mjOBJ_SITE, own.id, self._data.site(name)
        self._body = kinds.mjOBJ_XBODY, robot.root_body, self._data.body(robot.root_body)
        carrier = robot.root_body
        if body is not None:
            self._body = kinds.mjOBJ_SITE, model.site(body).id, self._data.site(body)
            carrier = model.site(body).bodyid[0]
        rigid = model.body_weldid[carrier] == model.body_weldid[own.bodyid[0]]
        self._fixed = self._at_one_pose(robot.home, 0 * robot.home) if rigid else None

    def at(self, q: Floats, dq: Floats) -> Placement:
        """Compute the placement at angles in [rad] and speeds in [rad/s], each (..., joints)."""
        if self._fixed is not None:
            return self._fixed
        each = map(self._at_one_pose, q.reshape(-1, q.shape[-1]), dq.reshape(-1, q.shape[-1]))
        parts = (np.reshape(part, (*q.shape[:-1], -1)) for part in zip(*each, strict=True))
        return Placement(*parts)

    def _at_one_pose(self, q: Floats, dq: Floats) -> Placement:
        model, data = self._model, self._data
        data.qpos[self._angles], data.qvel[self._speeds] = q, dq
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        twists = np.empty((2, 6))
        for (kind, index, _), twist in zip((self._site, self._body), twists, strict=True):
            mujoco.mj_objectVelocity(model, data, kind, index, twist, 0)
        own, body = self._site[2], self._body[2]
        to_body, lever = body.xmat.reshape(3, 3).T, own.xpos - body.xpos
        angular_velocity, velocity = (twists[0] - twists[1]).reshape(2, 3)
        return Placement(
            matrix_quaternion(to_body @ own.xmat.reshape(3, 3)),
            to_body @ lever,
            to_body @ angular_velocity,
            to_body @ (velocity - np.cross(twists[1, :3], lever)),
        )


def standing_up(robot: Robot | None, q: Floats | None = None) -> Floats:
    """Return the world's z axis in the body frame, (3,), at rest or at angles `q` in [rad]."""
    if robot is None:
        return np.array([0.0, 0.0, 1.0])
    return up_in_body(_home_attitudes(robot, None if q is None else tuple(q))[1])


def imu_mounting(robot: Robot) -> Floats:
    """Return the wxyz quaternion from the body frame to the base's frame, at rest."""
    base, imu = _home_attitudes(robot, None)
    return compose(inverse(base), imu)


@lru_cache(maxsize=1)
def _home_attitudes(robot: Robot, q: tuple[float, ...] | None) -> tuple[Floats, Floats]:
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = robot.rest_pose(q)
    mujoco.mj_kinematics(model, data)
    base, site = data.body(robot.root_body), robot.config.imu.site
    imu = base if site is None else data.site(site)
    return matrix_quaternion(base.xmat), matrix_quaternion(imu.xmat)
