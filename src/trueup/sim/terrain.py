"""The height of the terrain that a task has added to a model."""

from copy import copy

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.mjcf.contacts import scenery_contacts
from trueup.sim.simulation import Simulation

_MARK = "trueup_terrain"
_DOWN = np.array([0.0, 0.0, -1.0])
_FIRST_GROUP = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)


def mark_terrain(spec: mujoco.MjSpec) -> None:
    """Mark a model's ground as uneven. Without the mark it is taken to be flat."""
    spec.add_numeric(name=_MARK, data=[1.0], size=1)


class Terrain:
    """The fixed geoms of a simulation that its robot can touch."""

    def __init__(self, sim: Simulation) -> None:
        self._uneven = mujoco.mj_name2id(sim.model, mujoco.mjtObj.mjOBJ_NUMERIC, _MARK) >= 0
        if not self._uneven:
            return
        self._start_height, self._model = sim.ground_height, copy(sim.model)
        # MuJoCo's rays select geoms by group, and pass through those that are invisible.
        self._model.geom_group[:] = 1
        self._model.geom_group[scenery_contacts(self._model, sim.robot.root_body)[:, 1]] = 0
        self._model.geom_matid[:], self._model.geom_rgba[:] = -1, 1.0
        self._data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._data)

    def rise(self, points: Floats) -> Floats:
        """Measure how far the ground below each point lies above the ground at the start.

        Args:
            points: Positions in the world frame [m], of shape (..., 3).

        Returns:
            Heights [m] of shape (...,). They are 0 on flat ground, and where nothing lies below.
        """
        rises = np.zeros(points.shape[:-1])
        for index in np.ndindex(rises.shape) if self._uneven else ():
            point = np.array(points[index], dtype=float)
            drop = mujoco.mj_ray(self._model, self._data, point, _DOWN, _FIRST_GROUP, 1, -1, None)
            if drop >= 0:
                rises[index] = point[2] - drop - self._start_height
        return rises
