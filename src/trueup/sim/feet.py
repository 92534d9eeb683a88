"""The parts on which a robot stands, and where they are."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from trueup.arrays import Bools, Floats
from trueup.robot.robot import Robot
from trueup.sim.ground_plane import GroundPlane, reach

_NEAR = 0.08
"""A foot is this share of the base's height from the lowest point, at most, in the home pose."""
_RISE = 0.25
"""A point supports the robot as far out as it lies, less its height over this."""


class Feet:
    """Each foot is a body, with those of its shapes that are near the ground in the home pose."""

    def __init__(self, robot: Robot, batch: Batch, floor: GroundPlane) -> None:
        model, self._floor = batch.model, floor
        self._model, data = model, mujoco.MjData(model)
        data.qpos = model.key_qpos[0]
        data.qpos[[model.joint(joint).qposadr[0] for joint in robot.joints]] = robot.home
        mujoco.mj_kinematics(model, data)
        gaps = np.array(
            [self._gap(geom, data.geom_xpos[None], data.geom_xmat[None])[0] for geom in floor.parts]
        )
        lowest = gaps.min() if len(gaps) else 0.0
        height = (data.xpos[robot.root_body] - floor.point) @ floor.normal - lowest
        soles = floor.parts[gaps < lowest + _NEAR * height]
        bodies = np.unique(model.geom_bodyid[soles])
        self._geoms = [soles[model.geom_bodyid[soles] == body] for body in bodies]
        above = ~np.isin(model.geom_bodyid[floor.parts], bodies)
        self._others = dict(zip(floor.parts[above].tolist(), gaps[above] - lowest, strict=True))
        self.soles = [geoms[0] for geoms in self._geoms]
        """One geom of each foot."""
        self.home = data.geom_xpos[self.soles] - data.xpos[robot.root_body]
        """From the base to each foot, in the home pose, m, (feet, 3)."""
        chains = {int(body) for body in bodies}
        for body in range(model.nbody - 1, 0, -1):
            chains |= {int(model.body_parentid[body])} if body in chains else set()
        self.in_leg: Bools = np.array([model.joint(j).bodyid[0] in chains for j in robot.joints])
        """Which joints move a foot."""
        self._positions, self._frames = batch.bind("geom_xpos"), batch.bind("geom_xmat")
        mujoco.mj_comPos(model, data)
        self._centres = batch.bind("subtree_com")[:, robot.root_body]
        self._centre_height = (data.subtree_com[robot.root_body] - floor.point)[2] - lowest

    def __len__(self) -> int:
        return len(self._geoms)

    def positions(self) -> Floats:
        """In the world, m, (count, feet, 3), as they were before the last physics step."""
        return np.asarray(self._positions[:, self.soles])

    def balance(self) -> Floats:
        """The centre of mass, from the ground between the feet, in its home height, (count, 3)."""
        middle = self.positions().mean(axis=1) if len(self) else self._centres.copy()
        middle[:, 2] = self._floor.height
        return np.asarray((self._centres - middle) / max(abs(self._centre_height), 1e-3))

    def centre_of_mass(self) -> Floats:
        """In the world, m, (count, 3), as it was before the last physics step."""
        return np.array(self._centres)

    def footprint(self, directions: Floats) -> Floats:
        """How far the support reaches along level unit directions (n, 3), m, (count, n).

        A round foot supports at a point, and a lifted foot or edge not at all.
        """
        probes = np.vstack([_RISE * directions, np.zeros(3)]) - self._floor.normal
        lengths = np.linalg.norm(probes, axis=1)
        farthest = np.full((len(self._positions), len(probes)), -np.inf)
        for geom in np.concatenate(self._geoms):
            own = probes / lengths[:, None] @ self._frames[:, geom].reshape(-1, 3, 3)
            reaches = reach(self._model, geom, own.reshape(-1, 3)).reshape(farthest.shape)
            farthest = np.maximum(farthest, self._positions[:, geom] @ probes.T + lengths * reaches)
        return np.asarray((farthest[:, :-1] - farthest[:, -1:]) / _RISE)

    def sinking(self) -> Floats:
        """The most that any other part has lost of its home height; 1 on the ground, (count,)."""
        left = [self._gap(g, self._positions, self._frames) / h for g, h in self._others.items()]
        return np.asarray(1 - np.min([np.ones(len(self._positions)), *left], axis=0))

    def heights(self) -> Floats:
        """Of each foot's lowest point above the ground, m, (count, feet)."""
        heights = np.empty((len(self._positions), len(self)))
        for foot, geoms in enumerate(self._geoms):
            gaps = [self._gap(geom, self._positions, self._frames) for geom in geoms]
            heights[:, foot] = np.min(gaps, axis=0)
        return heights

    def _gap(self, geom: int, positions: Floats, frames: Floats) -> Floats:
        point, normal = self._floor.point, self._floor.normal
        down = -normal @ frames[:, geom].reshape(-1, 3, 3)
        return np.asarray((positions[:, geom] - point) @ normal - reach(self._model, geom, down))
