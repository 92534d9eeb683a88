"""The positions of the loose objects, and whether the robot still holds them."""

import numpy as np
from mujoco.batch import Batch

from trueup.arrays import Bools, Floats
from trueup.robot.mjcf.model import home_key
from trueup.robot.robot import Robot

_MAX_DROP, _MAX_DISTANCE = 1.0, 2.5
"""How far an object may move from its start, in diameters: downwards, and in any direction."""


class LooseObjects:
    """Reads and sets the objects' state. Arrays are (count, objects, 3), in [m] or [m/s].

    They are in the world frame.
    """

    def __init__(self, robot: Robot, batch: Batch) -> None:
        model, names = batch.model, robot.config.objects if robot.holding else []
        joints = np.array([model.body(name).jntadr[0] for name in names], dtype=np.intp)
        self._qpos_index = model.jnt_qposadr[joints, None] + np.arange(3)
        self._qvel_index = model.jnt_dofadr[joints, None] + np.arange(3)
        self._qpos, self._qvel = batch.bind("qpos"), batch.bind("qvel")

    def positions(self) -> Floats:
        return np.asarray(self._qpos[:, self._qpos_index])

    def velocities(self) -> Floats:
        return np.asarray(self._qvel[:, self._qvel_index])

    def put(self, positions: Floats, velocities: Floats | float = 0.0) -> None:
        self._qpos[:, self._qpos_index], self._qvel[:, self._qvel_index] = positions, velocities

    def steer(self, velocities: Floats) -> None:
        self._qvel[:, self._qvel_index] = velocities


class GraspRegion:
    """The region in which a robot holds its objects in the home pose."""

    def __init__(self, robot: Robot) -> None:
        model = robot.model.compiled
        bodies = [model.body(name) for name in robot.config.objects]
        starts = [home_key(model)[model.jnt_qposadr[body.jntadr[0]] :][:3] for body in bodies]
        self.places: Floats = np.array(starts)
        self.centre: Floats = self.places.mean(axis=0)
        shapes = np.isin(model.geom_bodyid, [body.id for body in bodies])
        self.diameter = 2 * float(model.geom_rbound[shapes].max())
        """The diameter of the largest object, in [m]."""

    def offsets(self, positions: Floats) -> Floats:
        """Turn world positions (..., objects, 3) into offsets from the centre, in diameters."""
        return (positions - self.centre) / self.diameter

    def has(self, positions: Floats) -> Bools:
        """Tell, from world positions (..., objects, 3) in [m], whether no object has dropped."""
        away = self.offsets(positions)
        near = (away[..., 2] > -_MAX_DROP) & (np.linalg.norm(away, axis=-1) < _MAX_DISTANCE)
        return np.asarray(near.all(axis=-1))
