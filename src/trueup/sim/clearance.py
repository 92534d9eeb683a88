"""Whether each touch part is in contact or clear, judged from the model's geometry alone."""

from copy import copy
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.ndimage import binary_erosion

from trueup.arrays import Bools, Floats
from trueup.dataset.infer_config import base_moves
from trueup.dataset.selection import holds_objects
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.sim.hand_log import Poses, logged_poses
from trueup.sim.simulation import Simulation

_BATCH_ROWS = 256
_MARGIN = 0.5
"""Within this fraction of its thinnest half-width, angles cannot tell whether a part touches."""


@dataclass(frozen=True, eq=False)
class ContactDistances:
    """Masks of shape (rows, parts). In some rows a part is neither pressed nor clear."""

    pressed: Bools
    clear: Bools


def logged_contact_distances(robot: Robot, log: Log, t: Floats) -> ContactDistances | None:
    """Classify the touch parts at times in [s], from a log's poses.

    Returns:
        None if the log lacks angles or its objects' positions, or a floating base does not walk.
    """
    poses = logged_poses(robot, log, t)
    if poses is None or (poses.objects is None and holds_objects(robot, log)):
        return None
    angles = log.channels[(log.joint_columns("q", robot.joints) or [])[0]].t
    if t[0] > angles[-1] or t[-1] < angles[0]:
        raise TrueupError(
            f"{log.label}: its touch readings, from {t[0]:.1f} to {t[-1]:.1f} s, share no time "
            f"with its angles, from {angles[0]:.1f} to {angles[-1]:.1f} s. Use one clock."
        )
    # A base that is still may be standing, or hanging.
    walks = poses.quaternion is not None and base_moves(log)
    return contact_distances(robot, poses) if walks or not robot.floating else None


def contact_distances(robot: Robot, poses: Poses) -> ContactDistances:
    """Classify the touch parts in consecutive poses. A floating base stands on its lowest geom."""
    sim = Simulation(robot.with_objects(poses.objects is not None), _BATCH_ROWS)
    model, members = copy(sim.model), _members(robot, sim.model)
    for field in ("geom_size", "geom_pos", "geom_rbound", "geom_aabb", "body_pos"):
        getattr(model, field)[:] = sim.batch.expand(field)[0]
    widths = np.where(model.geom_size > 0, model.geom_size, np.inf).min(axis=1)
    margin = _MARGIN * np.array([widths[own].min(initial=model.stat.extent) for own in members.T])
    model.geom_margin[:] = model.pair_margin[:] = margin.max()
    model.body_margin[:] = margin.max()
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    data, gaps = mujoco.MjData(model), np.full((len(poses.q), len(margin)), np.nan)
    seen = np.flatnonzero(poses.seen)
    for start in range(0, len(seen), _BATCH_ROWS):
        reset_to_poses(sim, poses[seen.take(np.arange(start, start + _BATCH_ROWS), mode="clip")])
        for row, qpos in zip(seen[start:], sim.batch.qpos, strict=False):
            data.qpos = qpos
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            involved = members[data.contact.geom].any(axis=1)
            distances = np.where(involved, data.contact.dist[:, None], np.inf)
            gaps[row] = distances.min(axis=0, initial=np.inf)
    # In one row alone, noise can make an overlap of a near miss.
    pressed = binary_erosion(gaps < 1e-3 * margin, np.ones((3, 1), dtype=bool))
    return ContactDistances(pressed, gaps > margin)


def reset_to_poses(
    sim: Simulation, poses: Poses, dq: Floats | float = 0.0, spin_world: Floats | None = None
) -> None:
    """Reset each simulation to one row of the poses, with speeds as `Simulation.reset` has them."""
    sim.reset(poses.q, dq, attitude=poses.quaternion, spin_world=spin_world)
    if poses.followers is not None:
        places = [sim.model.joint(each.follower).qposadr[0] for each in sim.robot.couplings]
        sim.batch.qpos[:, places] = poses.followers
    if poses.objects is not None:
        sim.objects.put(poses.objects)


def _members(robot: Robot, model: mujoco.MjModel) -> Bools:
    """Mask each part's geoms, with shape (geoms, parts). A geom's name wins over a body's."""
    geoms = np.array([model.geom(geom).name for geom in range(model.ngeom)])
    bodies = np.array([model.body(body).name for body in model.geom_bodyid])
    return np.transpose(
        [(geoms if part in geoms else bodies) == part for part in robot.config.touch]
    )
