"""Conversion of episodes to shapes and poses, for the player in templates/animation.html."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError
from trueup.report.poses import episode_qpos, resting_qpos
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, inverse, rotate
from trueup.sim.rollout import Episodes
from trueup.sim.simulation import Simulation

_FRAME_RATE = 25
_SECONDS_AFTER_A_FALL = 1.5
_STEPS = 1000
"""Poses are rounded to one part in this many of the robot's size, and of a unit quaternion."""
_UNSET_COLOUR = (0.5, 0.5, 0.5, 1.0)
_GEOM = mujoco.mjtGeom


def animation(
    robot: Robot, panels: Mapping[str, Episodes], episode: int, seconds: float = np.inf
) -> dict[str, Any]:
    """Build the data with which the `player` macro shows episodes side by side.

    Args:
        robot: The robot to draw. Its encoder offsets give the true joint angles.
        panels: A batch of episodes for each panel, by title.
        episode: The index of the episode to show from each batch.
        seconds: The longest time to show [s].

    Returns:
        JSON data with lengths in [m] and the ground at z = 0. A panel's `steps` have one row a
        frame, with seven integers a body and the base first. Their running sum times `units` is
        each body's position and wxyz quaternion in the world frame. A fixed base also gets a
        `focus` for the camera.
    """
    if not (robot.floating or robot.config.objects):
        raise TrueupError(f"{robot.name} has a fixed base, so there is no walk to animate.")
    if not panels:
        raise TrueupError("An animation needs at least one panel.")
    for title, episodes in panels.items():
        if not 0 <= episode < len(episodes.broken):
            raise TrueupError(f"'{title}' has no episode {episode}: it has {len(episodes.broken)}.")
    model = robot.model.compiled
    geoms = _visible_geoms(robot)
    bodies = list(dict.fromkeys([robot.root_body, *model.geom_bodyid[geoms].tolist()]))
    home = _at_home(robot)
    centres, radii = home.geom_xpos[geoms], model.geom_rbound[geoms, None]
    corners = np.vstack([centres - radii / 2, centres + radii / 2])
    size = float(np.linalg.norm(np.ptp(corners, axis=0)))
    units = np.array([size] * 3 + [1.0] * 4) / _STEPS
    sim = Simulation(robot)
    sim.reset()
    above_base = (corners[:, 2].max() - home.xpos[robot.root_body, 2]).item()
    ground, focus = sim.ground_height, None
    if not robot.floating:
        ground = float(corners[:, 2].min()) - size / 3
        focus = (corners.mean(axis=0) - [0, 0, ground]).round(4).tolist()
    shown = []
    for title, episodes in panels.items():
        ticks, fell = _shown_ticks(episodes, episode)
        ticks = ticks[ticks * episodes.period <= seconds]
        fell = None if fell is None or fell > seconds else fell
        poses = _body_poses(robot, bodies, episodes, episode, ticks)
        poses[..., 2] -= ground
        if fell is not None:
            # Where only the feet collide, a fallen robot would drop through the ground.
            sunk = _geom_heights(model, geoms, bodies, poses).min(axis=1) < -size / 10
            visible = np.logical_and.accumulate(~sunk | (ticks * episodes.period <= fell))
            ticks, poses = ticks[visible], poses[visible]
        # Differences have fewer digits than the poses themselves.
        steps = np.diff(np.rint(poses / units).astype(int), axis=0, prepend=0)
        shown.append(
            {
                "title": title,
                "fell": fell,
                "steps": steps.reshape(len(ticks), -1).tolist(),
                "commands": episodes.command[ticks, episode].round(2).tolist(),
            }
        )
    return {
        "rate": _FRAME_RATE,
        "size": size,
        "focus": focus,
        "height": float(sim.base.position[0, 2] - sim.ground_height + above_base),
        "units": units.tolist(),
        "bodies": [model.body(body).name for body in bodies],
        "shapes": [_shape(model, g) | {"body": bodies.index(model.geom_bodyid[g])} for g in geoms],
        "panels": shown,
    }


def _shown_ticks(episodes: Episodes, index: int) -> tuple[Ints, float | None]:
    """Return the tick of each frame, of shape (frames,), and the time of any fall [s]."""
    count, standing = len(episodes.q), int(episodes.standing[:, index].sum())
    # The state of a simulation that has diverged is meaningless.
    after = 0 if episodes.broken[index] else round(_SECONDS_AFTER_A_FALL / episodes.period)
    state = np.hstack([x[:, index] for x in (episodes.position, episodes.quaternion, episodes.q)])
    finite = int(np.logical_and.accumulate(np.isfinite(state).all(axis=1)).sum())
    if not finite:
        raise TrueupError(f"Episode {index} diverged at once, so there is nothing to animate.")
    last = max(min(standing + after, finite) - 1, 0)
    ticks = np.rint(np.arange(0, last + 0.25, 1 / (_FRAME_RATE * episodes.period)))
    return ticks.astype(int), round(standing * episodes.period, 3) if standing < count else None


def _at_home(robot: Robot) -> mujoco.MjData:
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = resting_qpos(robot)
    for joint, angle in zip(robot.joints, robot.home, strict=True):
        data.joint(joint).qpos = angle
    mujoco.mj_kinematics(model, data)
    return data


def _body_poses(
    robot: Robot, bodies: list[int], episodes: Episodes, index: int, ticks: Ints
) -> Floats:
    """Return world positions [m] and wxyz quaternions, (ticks, bodies, 7), with the base first."""
    model = robot.model.compiled
    data, poses = mujoco.MjData(model), np.empty((len(ticks), len(bodies), 7))
    for row, qpos in enumerate(episode_qpos(robot, model, episodes, index)[ticks]):
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        poses[row] = np.hstack([data.xpos[bodies], data.xquat[bodies]])
    # The base is moved here and not in `qpos`, as the model may have no free joint of its own.
    turn = compose(episodes.quaternion[ticks, index, None], inverse(poses[:, :1, 3:]))
    offsets = rotate(turn, poses[..., :3] - poses[:, :1, :3])
    positions = episodes.position[ticks, index, None] + offsets
    return np.concatenate([positions, compose(turn, poses[..., 3:])], axis=-1)


def _geom_heights(model: mujoco.MjModel, geoms: Ints, bodies: list[int], poses: Floats) -> Floats:
    """Return the heights of the geoms' centres [m], of shape (ticks, geoms)."""
    carriers = poses[:, [bodies.index(body) for body in model.geom_bodyid[geoms]]]
    return carriers[..., 2] + rotate(carriers[..., 3:], model.geom_pos[geoms])[..., 2]


def _visible_geoms(robot: Robot) -> Ints:
    model = robot.model.compiled
    roots = [robot.root_body, *(model.body(name).id for name in robot.config.objects)]
    own = np.flatnonzero(np.isin(model.body_rootid[model.geom_bodyid], roots))
    solid = (model.geom_type[own] != _GEOM.mjGEOM_PLANE) & (
        model.geom_type[own] != _GEOM.mjGEOM_HFIELD
    )
    own = own[solid & (np.array([_colour(model, geom)[3] for geom in own.tolist()]) > 0)]
    if not len(own):
        raise TrueupError(f"{robot.name} has no visible shape to animate.")
    shown = model.geom_group[own] < 3
    # A model without its meshes has only collision shapes, which MuJoCo hides by default.
    return own if shown.mean() < 0.2 else own[shown]


def _colour(model: mujoco.MjModel, geom: int) -> Floats:
    """Return a geom's RGBA. As in MuJoCo, its own wins over its material's, unless it is unset."""
    own, material = model.geom_rgba[geom], model.geom_matid[geom]
    return model.mat_rgba[material] if material >= 0 and tuple(own) == _UNSET_COLOUR else own


def _shape(model: mujoco.MjModel, geom: int) -> dict[str, Any]:
    """Describe a geom as a polyhedron, or an ellipsoid with each half moved by `half_length`."""
    kind, size = _GEOM(model.geom_type[geom]), model.geom_size[geom].round(5)
    radius, half = size[:2].tolist()
    form: dict[str, Any]
    if kind == _GEOM.mjGEOM_SPHERE:
        form = {"radii": [radius] * 3, "half_length": 0}
    elif kind == _GEOM.mjGEOM_ELLIPSOID:
        form = {"radii": size.tolist(), "half_length": 0}
    elif kind == _GEOM.mjGEOM_CAPSULE:
        form = {"radii": [radius] * 3, "half_length": half}
    elif kind == _GEOM.mjGEOM_CYLINDER:
        form = {"radii": [radius, radius, 0], "half_length": half}
    elif kind == _GEOM.mjGEOM_BOX:
        form = _hull(size * np.array(list(product((-1, 1), repeat=3))))
    else:
        mesh = model.mesh(model.geom_dataid[geom])
        form = _hull(_outermost(model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]))
    return form | {
        "pose": np.r_[model.geom_pos[geom], model.geom_quat[geom]].round(5).tolist(),
        "colour": np.rint(255 * _colour(model, geom)[:3].clip(0, 1)).astype(int).tolist(),
    }


def _outermost(points: Floats) -> Floats:
    """Reduce points of shape (n, 3) to those that reach farthest along a fan of directions."""
    fan = np.array([d for d in product(range(-2, 3), repeat=3) if np.gcd.reduce(d) == 1])
    scaled = points / np.maximum(np.ptp(points, axis=0), 1e-9)
    return points[np.unique([np.argmax(scaled @ direction) for direction in fan])].astype(float)


def _hull(points: Floats) -> dict[str, Any]:
    """Return the convex hull of points (n, 3), with triangles anticlockwise from outside."""
    hull = ConvexHull(points, qhull_options="QJ")  # QJ lets a flat mesh through.
    a, b, c = np.moveaxis(points[hull.simplices], 1, 0)
    outward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1, keepdims=True) > 0
    faces = np.where(outward, hull.simplices, hull.simplices[:, ::-1])
    return {"vertices": points.round(4).tolist(), "faces": faces.tolist()}
