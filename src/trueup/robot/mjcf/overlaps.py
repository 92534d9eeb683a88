"""Finding links whose collision shapes overlap at rest, which real links cannot do."""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.mjcf.xml_text import XmlText, empty_tag

Pair = tuple[str, str]


def overlapping_bodies(model: mujoco.MjModel, pose: Floats, least: float = 0.0) -> list[Pair]:
    """List the pairs of bodies in one tree that overlap by more than `least` in [m].

    `pose` is a `qpos`, and is first clipped to the joint limits. An explicit `<pair>` is intended,
    and does not count.
    """
    data = mujoco.MjData(model)
    data.qpos = pose
    ranged = model.jnt_limited.astype(bool) & (model.jnt_type != mujoco.mjtJoint.mjJNT_BALL)
    places = model.jnt_qposadr[ranged]
    data.qpos[places] = np.clip(pose[places], *model.jnt_range[ranged].T)
    mujoco.mj_fwdKinematics(model, data)
    mujoco.mj_collision(model, data)
    explicit = {frozenset(pair) for pair in zip(model.pair_geom1, model.pair_geom2, strict=True)}
    found = set()
    for geoms in data.contact.geom[data.contact.dist < -least]:
        bodies = np.sort(model.geom_bodyid[geoms])
        one_tree = len(set(model.body_rootid[bodies])) == 1
        if geoms.min() >= 0 and one_tree and frozenset(geoms) not in explicit:
            found.add((model.body(bodies[0]).name, model.body(bodies[1]).name))
    return sorted(pair for pair in found if all(pair))


def bodies_at_a_fixed_base(model: mujoco.MjModel) -> list[Pair]:
    """List the pairs of bodies across a first joint. MuJoCo skips contacts across all others."""
    solid = np.unique(model.geom_bodyid[model.geom_contype | model.geom_conaffinity != 0])
    welds = model.body_weldid[solid]
    first = solid[(welds != 0) & (model.body_weldid[model.body_parentid[welds]] == 0)]
    return [
        (model.body(base).name, model.body(link).name)
        for base in solid[welds == 0]
        for link in first
        if model.body_rootid[base] == model.body_rootid[link]
    ]


def exclude_contacts(document: XmlText, pairs: list[Pair]) -> None:
    """Add an `<exclude>` for each pair to the main file of an MJCF."""
    tags = [empty_tag("exclude", {"body1": first, "body2": second}) for first, second in pairs]
    if tags:
        lines = "".join(f"\n    {tag}" for tag in tags)
        document.append_to(document.root, f"<contact>{lines}\n  </contact>")
