"""Finds gravity loads, self-contacts and an unmodelled plane from the measured poses."""

from collections.abc import Iterator

import mujoco
import numpy as np

from trueup.arrays import Floats, Ints
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.robot import Robot
from trueup.signals.rotations import tilt_towards
from trueup.sim.statics import gravity_torques, posed_scenes

_MAX_POSES = 1500
_MAX_VERTICES = 64
_FLATNESS = 0.04
"""How far stalled poses may lie from their plane, as a fraction of the robot's reach."""
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], dtype=float)
_AXES = np.array([(0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, -1)], dtype=float)


def touches_itself(robot: Robot, angles: Floats) -> bool:
    """Return whether the model has a contact in any pose, given in [rad] as (poses, joints)."""
    with quiet_mujoco():
        for model, data in _poses(robot, angles):
            mujoco.mj_collision(model, data)
            if data.ncon:
                return True
    return False


def gravity_loads(robot: Robot, angles: Floats) -> Floats:
    """Compute each joint's largest gravity torque in [N m], over poses of shape (n, joints)."""
    return np.abs(gravity_torques(robot, angles[:: len(angles) // _MAX_POSES + 1])).max(axis=0)


def find_plane(robot: Robot, stalled: Floats, everywhere: Floats) -> dict[str, float] | None:
    """Find a plane that the robot touches whenever it stalls, and never passes through.

    Args:
        robot: The robot whose collision shapes touch the plane.
        stalled: The joint angles at which it stalled, in [rad], of shape (n, joints).
        everywhere: All measured joint angles, in [rad], of shape (m, joints).

    Returns:
        The `obstacle.*` parameters of the plane, or None if no plane fits.
    """
    pressed, radii = _surface(robot, stalled)
    if not len(radii):
        return None
    visited = _surface(robot, everywhere)[0]
    tolerance = _FLATNESS * float(np.ptp(visited.reshape(-1, 3), axis=0).max())
    best, best_fraction = None, 0.25
    for normal in (*_AXES, *_sloped_normals(pressed, tolerance)):
        heights = (pressed @ normal - radii).min(axis=1)
        distance = float(np.quantile(heights, 0.2))
        on_plane = np.abs(heights - distance) < tolerance
        through = (visited @ normal - radii).min(axis=1) < distance - tolerance
        near = (visited @ normal - radii).min(axis=1) < distance + tolerance
        # A plane that the robot is always near touches a part beside the base, and blocks nothing.
        if through.mean() < 0.01 and near.mean() < 0.7 and on_plane.mean() > best_fraction:
            # Later normals must do clearly better: a table is likelier than a slope.
            best, best_fraction = (
                (normal, float(np.median(heights[on_plane]))),
                on_plane.mean() + 0.2,
            )
    if best is None:
        return None
    tilt_x, tilt_y = tilt_towards(best[0])
    return {
        "obstacle.present": 1.0,
        "obstacle.distance": best[1],
        "obstacle.tilt_x": tilt_x,
        "obstacle.tilt_y": tilt_y,
    }


def _sloped_normals(pressed: Floats, tolerance: float) -> list[Floats]:
    """Return both normals of the plane, if any, in which the most mobile point lies."""
    tip = pressed[:, np.argmax(pressed.var(axis=0).sum(axis=1))]
    if len(tip) < 3:
        return []
    _, extents, axes = np.linalg.svd(tip - tip.mean(axis=0), full_matrices=False)
    return [axes[2], -axes[2]] if extents[1] / np.sqrt(len(tip)) > tolerance else []


def _poses(robot: Robot, angles: Floats) -> Iterator[tuple[mujoco.MjModel, mujoco.MjData]]:
    return posed_scenes(robot, angles[:: (len(angles) - 1) // _MAX_POSES + 1])


def _surface(robot: Robot, angles: Floats) -> tuple[Floats, Floats]:
    """Outline the moving shapes by spheres: world centres (poses, n, 3) and radii (n,), in [m]."""
    centres: list[Floats] = []
    for model, data in _poses(robot, angles):
        if not centres:
            geoms, points, radii = _outline(model)
        rotations = data.geom_xmat[geoms].reshape(-1, 3, 3)
        centres.append(data.geom_xpos[geoms] + np.einsum("nij,nj->ni", rotations, points))
    return np.array(centres), radii


def _outline(model: mujoco.MjModel) -> tuple[Ints, Floats, Floats]:
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    spheres = [
        (geom, *point, radius)
        for geom in np.flatnonzero(solid & (model.body_treeid[model.geom_bodyid] >= 0)).tolist()
        for points, radius in [_shape(model, geom)]
        for point in points
    ]
    table = np.array(spheres).reshape(-1, 5)
    return table[:, 0].astype(np.intp), table[:, 1:4], table[:, 4]


def _shape(model: mujoco.MjModel, geom: int) -> tuple[Floats, float]:
    kinds, size = mujoco.mjtGeom, model.geom_size[geom]
    kind = kinds(int(model.geom_type[geom]))
    if kind == kinds.mjGEOM_SPHERE:
        return np.zeros((1, 3)), size[0]
    if kind == kinds.mjGEOM_CAPSULE:
        return _AXES[[0, -1]] * size[1], size[0]
    if kind == kinds.mjGEOM_CYLINDER:
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        rim = [
            (size[0] * np.cos(t), size[0] * np.sin(t), z)
            for t in angles
            for z in (-size[1], size[1])
        ]
        return np.array(rim), 0.0
    if kind == kinds.mjGEOM_ELLIPSOID:
        return np.vstack([_AXES, _CORNERS / np.sqrt(3)]) * size, 0.0
    if kind == kinds.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        directions = np.random.default_rng(0).normal(size=(3, _MAX_VERTICES))
        return vertices[np.unique(np.argmax(vertices @ directions, axis=0))], 0.0
    return _CORNERS * size, 0.0
