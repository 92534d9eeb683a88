"""The distances between a robot's collision shapes, and from them to its surroundings."""

import copy
from itertools import combinations

import mujoco
import numpy as np

from trueup.arrays import Floats, Ints
from trueup.robot.parameters.catalog import OBSTACLE_GEOM
from trueup.robot.robot import Robot
from trueup.signals.rotations import rotate, tilt_quaternion
from trueup.sim.effects import Obstacle
from trueup.sim.scene import compile_scene

_TOUCHING, _FAR = 0.001, 10.0  # m
_NEAR = 0.5
"""Shapes whose bounding spheres keep this fraction of their gap need no exact distance."""


class Clearance:
    """The gaps between pairs of shapes, relative to those in the pose `centre`.

    The model's collision masks are ignored, because a model for training often lets legs pass
    through each other. The ground under a floating base is left out.
    """

    def __init__(self, robot: Robot, centre: Floats) -> None:
        held = robot.on_stand() if robot.free_joint is not None else robot
        self._model = model = _scene(held)
        self._data = mujoco.MjData(model)
        self._data.qpos = model.key_qpos[0]
        self._positions = [model.joint(joint).qposadr[0] for joint in robot.joints]
        self._offset = robot.servo_values("offset")
        pairs = _pairs(model, robot)
        gaps, at_home = (self._gaps(pose, pairs) for pose in (centre, robot.home))
        names = np.array([" and ".join(_owner(model, geom) for geom in pair) for pair in pairs])
        clear = gaps > _TOUCHING
        self.clashes = bool(np.any(gaps < np.minimum(_NEAR * at_home, at_home - _TOUCHING)))
        """Whether shapes are much nearer to each other than in the home pose."""
        self._pairs, self.gaps = pairs[clear], gaps[clear]
        self.names: list[str] = names[clear].tolist()
        self.ignored: list[str] = list(dict.fromkeys(names[~clear].tolist()))
        """The parts whose shapes already touch, and so are not checked."""
        radii = model.geom_rbound[self._pairs]
        self._radii = np.where(radii > 0, radii, np.inf).sum(axis=1)

    def used(self, poses: Floats) -> Floats:
        """Return the closed fraction of each gap, (n, pairs), for poses (n, joints) in [rad].

        A value below one half is only an upper bound.
        """
        used = np.zeros((len(poses), len(self.gaps)))
        (first, second), model, data = self._pairs.T, self._model, self._data
        for row, pose in enumerate(poses if len(self.gaps) else ()):
            self._move(pose)
            apart = data.geom_xpos[first] - data.geom_xpos[second]
            gaps = np.sqrt(np.square(apart).sum(axis=1)) - self._radii
            near = np.flatnonzero(gaps < _NEAR * self.gaps)
            gaps[near] = [
                mujoco.mj_geomDistance(model, data, a, b, limit, None)
                for (a, b), limit in zip(
                    self._pairs[near].tolist(), self.gaps[near].tolist(), strict=True
                )
            ]
            used[row] = 1 - gaps / self.gaps
        return np.maximum(used, 0)

    def _gaps(self, pose: Floats, pairs: Ints) -> Floats:
        self._move(pose)
        model, data = self._model, self._data
        return np.array([mujoco.mj_geomDistance(model, data, a, b, _FAR, None) for a, b in pairs])

    def _move(self, pose: Floats) -> None:
        self._data.qpos[self._positions] = pose - self._offset
        mujoco.mj_kinematics(self._model, self._data)


def _scene(robot: Robot) -> mujoco.MjModel:
    timestep = float(robot.model.compiled.opt.timestep)
    if not robot["obstacle.present"]:
        return compile_scene(robot, [], timestep)
    model = copy.copy(compile_scene(robot, [Obstacle], timestep))
    plane = model.geom(OBSTACLE_GEOM)
    plane.quat = tilt_quaternion(robot["obstacle.tilt_x"], robot["obstacle.tilt_y"])
    plane.pos = rotate(plane.quat, [0, 0, 1]) * robot["obstacle.distance"]
    return model


def _pairs(model: mujoco.MjModel, robot: Robot) -> Ints:
    """Return the pairs of solid shapes that can collide, except those across a single joint."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[np.r_[model.pair_geom1, model.pair_geom2]] = True
    weld, root = model.body_weldid, model.body_rootid
    above = weld[model.body_parentid[weld]]
    excluded = {divmod(int(signature), 1 << 16) for signature in model.exclude_signature}

    def can_meet(a: int, b: int) -> bool:
        jointed = root[a] == root[b] and (above[a] == weld[b] or above[b] == weld[a])
        own = robot.root_body in (root[a], root[b])
        return own and weld[a] != weld[b] and not jointed and not {(a, b), (b, a)} & excluded

    pairs = combinations(np.flatnonzero(solid).tolist(), 2)
    kept = [pair for pair in pairs if can_meet(*model.geom_bodyid[list(pair)].tolist())]
    return np.array(kept, dtype=np.intp).reshape(-1, 2)


def _owner(model: mujoco.MjModel, geom: int) -> str:
    body = model.geom_bodyid[geom]
    return str((model.body(body).name if body else "") or model.geom(geom).name or "a shape")
