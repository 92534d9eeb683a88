"""Where the loose objects are, and whether the robot still has them."""

import numpy as np
from mujoco.batch import Batch

from trueup.arrays import Bools, Floats
from trueup.robot.mjcf.model import home_key
from trueup.robot.robot import Robot

_FALL, _STRAY = 1.0, 2.5
"""In diameters, from where the objects start: down, and any way."""


class LooseObjects:
    """Arrays are (count, objects, 3), in the world's frame."""

    def __init__(self, robot: Robot, batch: Batch) -> None:
        model, names = batch.model, robot.config.objects if robot.holding else []
        joints = np.array([model.body(name).jntadr[0] for name in names], dtype=np.intp)
        self._places = model.jnt_qposadr[joints, None] + np.arange(3)
        self._speeds = model.jnt_dofadr[joints, None] + np.arange(3)
        self._qpos, self._qvel = batch.bind("qpos"), batch.bind("qvel")

    def positions(self) -> Floats:
        return np.asarray(self._qpos[:, self._places])

    def velocities(self) -> Floats:
        return np.asarray(self._qvel[:, self._speeds])

    def put(self, positions: Floats, velocities: Floats | float = 0.0) -> None:
        self._qpos[:, self._places], self._qvel[:, self._speeds] = positions, velocities

    def steer(self, velocities: Floats) -> None:
        self._qvel[:, self._speeds] = velocities


class GraspRegion:
    """The place in which a robot has its objects at home."""

    def __init__(self, robot: Robot) -> None:
        model = robot.model.compiled
        bodies = [model.body(name) for name in robot.config.objects]
        starts = [home_key(model)[model.jnt_qposadr[body.jntadr[0]] :][:3] for body in bodies]
        self.places: Floats = np.array(starts)
        self.centre: Floats = self.places.mean(axis=0)
        shapes = np.isin(model.geom_bodyid, [body.id for body in bodies])
        self.diameter = 2 * float(model.geom_rbound[shapes].max())
        """Of the largest object, m."""

    def offsets(self, positions: Floats) -> Floats:
        """From its centre, in diameters, (..., objects, 3)."""
        return (positions - self.centre) / self.diameter

    def has(self, positions: Floats) -> Bools:
        """Whether no object has dropped, (...,)."""
        away = self.offsets(positions)
        near = (away[..., 2] > -_FALL) & (np.linalg.norm(away, axis=-1) < _STRAY)
        return np.asarray(near.all(axis=-1))
