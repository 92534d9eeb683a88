"""The bodies on which a robot stands, and where they are."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from trueup.arrays import Bools, Floats
from trueup.robot.robot import Robot
from trueup.sim.ground_plane import GroundPlane, reach

_NEAR = 0.08
"""In the home pose, a foot is within this fraction of the base's height of the lowest point."""
_SLOPE = 0.25
"""A point supports the robot as far out as it lies, minus its height divided by this slope."""
_STANCE_HEIGHT = 0.02
"""The height at which a foot has mostly left the ground, relative to the centre of mass's."""


class Feet:
    """The feet of a batch. Each is a body, with its geoms that are near the ground at home."""

    def __init__(self, robot: Robot, batch: Batch, ground: GroundPlane) -> None:
        model, self._ground = batch.model, ground
        self._model, data = model, mujoco.MjData(model)
        data.qpos = model.key_qpos[0]
        data.qpos[[model.joint(joint).qposadr[0] for joint in robot.joints]] = robot.home
        mujoco.mj_kinematics(model, data)
        gaps = np.array(
            [
                self._gap(geom, data.geom_xpos[None], data.geom_xmat[None])[0]
                for geom in ground.parts
            ]
        )
        lowest = gaps.min() if len(gaps) else 0.0
        height = (data.xpos[robot.root_body] - ground.point) @ ground.normal - lowest
        soles = ground.parts[gaps < lowest + _NEAR * height]
        bodies = np.unique(model.geom_bodyid[soles])
        self._geoms = [soles[model.geom_bodyid[soles] == body] for body in bodies]
        above = ~np.isin(model.geom_bodyid[ground.parts], bodies)
        self._others = dict(zip(ground.parts[above].tolist(), gaps[above] - lowest, strict=True))
        self.soles = [geoms[0] for geoms in self._geoms]
        """One geom of each foot."""
        self.home = data.geom_xpos[self.soles] - data.xpos[robot.root_body]
        """The vector from the base to each foot in the home pose, in [m], of shape (feet, 3)."""
        chains = {int(body) for body in bodies}
        for body in range(model.nbody - 1, 0, -1):
            chains |= {int(model.body_parentid[body])} if body in chains else set()
        self.in_leg: Bools = np.array([model.joint(j).bodyid[0] in chains for j in robot.joints])
        """The mask of the joints that move a foot."""
        self._positions, self._frames = batch.bind("geom_xpos"), batch.bind("geom_xmat")
        mujoco.mj_comPos(model, data)
        self._centres = batch.bind("subtree_com")[:, robot.root_body]
        self._axes = batch.bind("cdof")
        self._chains = np.zeros((len(bodies), model.nv))
        """1 for the degrees of freedom between each foot and the world."""
        for chain, body in zip(self._chains, bodies, strict=True):
            while body:
                chain[model.dof_bodyid == body], body = 1.0, model.body_parentid[body]
        self._centre_height = (data.subtree_com[robot.root_body] - ground.point)[2] - lowest

    def __len__(self) -> int:
        return len(self._geoms)

    def positions(self) -> Floats:
        """Return the world positions before the last physics step, in [m], (count, feet, 3)."""
        return np.asarray(self._positions[:, self.soles])

    def balance(self, rise: Floats) -> Floats:
        """Locate the centre of mass over the middle of the feet, in home heights, (count, 3).

        `rise` is the height of any terrain under each robot, in [m], of shape (count,).
        """
        middle = self.positions().mean(axis=1) if len(self) else self._centres.copy()
        middle[:, 2] = self._ground.height + rise
        return np.asarray((self._centres - middle) / max(abs(self._centre_height), 1e-3))

    def centre_of_mass(self) -> Floats:
        """Return its world position before the last physics step, in [m], of shape (count, 3)."""
        return np.array(self._centres)

    def footprint(self, directions: Floats) -> Floats:
        """Measure how far the support polygon reaches along level unit directions (n, 3).

        Returns:
            Distances in [m], of shape (count, n). A round foot supports at a point, and a lifted
            foot or edge not at all.
        """
        probes = np.vstack([_SLOPE * directions, np.zeros(3)]) - self._ground.normal
        lengths = np.linalg.norm(probes, axis=1)
        farthest = np.full((len(self._positions), len(probes)), -np.inf)
        for geom in np.concatenate(self._geoms):
            own = probes / lengths[:, None] @ self._frames[:, geom].reshape(-1, 3, 3)
            reaches = reach(self._model, geom, own.reshape(-1, 3)).reshape(farthest.shape)
            farthest = np.maximum(farthest, self._positions[:, geom] @ probes.T + lengths * reaches)
        return np.asarray((farthest[:, :-1] - farthest[:, -1:]) / _SLOPE)

    def sinking(self) -> Floats:
        """Return the largest fraction of its home height that any other geom has lost, (count,)."""
        left = [self._gap(g, self._positions, self._frames) / h for g, h in self._others.items()]
        return np.asarray(1 - np.min([np.ones(len(self._positions)), *left], axis=0))

    def heights(self) -> Floats:
        """Measure the height of each foot's lowest point in [m], with shape (count, feet)."""
        heights = np.empty((len(self._positions), len(self)))
        for foot, geoms in enumerate(self._geoms):
            gaps = [self._gap(geom, self._positions, self._frames) for geom in geoms]
            heights[:, foot] = np.min(gaps, axis=0)
        return heights

    def stance_motion(self, motions: Floats) -> Floats:
        """Compute how far the feet on the ground move on average, for small changes of the state.

        A foot counts less the higher it is, so the result fades to zero for a robot in the air.

        Args:
            motions: Changes in the layout of `qvel`, of shape (..., count, nv).

        Returns:
            Translations in the world frame, of shape (..., count, 3).
        """
        fall_off = _STANCE_HEIGHT * abs(self._centre_height) + 1e-9
        weights = np.exp(-np.maximum(self.heights(), 0) / fall_off)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        twists = (motions[..., None, :] * self._chains) @ self._axes
        levers = self.positions() - self._centres[:, None]
        moves = twists[..., 3:] + np.cross(twists[..., :3], levers)
        return np.asarray((weights[..., None] * moves).sum(axis=-2))

    def _gap(self, geom: int, positions: Floats, frames: Floats) -> Floats:
        point, normal = self._ground.point, self._ground.normal
        down = -normal @ frames[:, geom].reshape(-1, 3, 3)
        return np.asarray((positions[:, geom] - point) @ normal - reach(self._model, geom, down))
