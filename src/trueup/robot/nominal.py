"""A robot's parameters at their nominal values, which are those that its model gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np

from trueup.arrays import Floats, Ints
from trueup.robot.config.robot_config import RobotConfig
from trueup.robot.mjcf.couplings import find_couplings
from trueup.robot.mjcf.drives import JointDrive
from trueup.robot.mjcf.model import Model
from trueup.robot.parameters import catalog
from trueup.robot.parameters.parameter import Parameter, split_name
from trueup.signals.rotations import rotate, tilt_towards

_SLIDE_UNITS = {"kg m²": "kg", "N m": "N", "rad": "m"}
_MIXED = ("priority", "condim", "friction", "solref", "solimp", "margin", "gap", "adhesion")


def model_parameters(
    loaded: Model,
    joints: Sequence[str],
    drives: Sequence[JointDrive],
    law: catalog.Law,
    config: RobotConfig,
) -> dict[str, Parameter]:
    """Build every parameter of the robot, with priors scaled to its joints and bodies."""
    model, mechanics = loaded.compiled, loaded.mechanics
    parameters = {}

    def add(
        prefix: str,
        specs: Mapping[str, catalog.ParameterSpec],
        values: Mapping[str, float],
        sizes: Mapping[str, float],
        units: Mapping[str, str],
    ) -> None:
        for quantity, spec in specs.items():
            unit = spec.unit
            for rotary, linear in units.items():
                unit = unit.replace(rotary, linear)
            parameters[f"{prefix}.{quantity}"] = Parameter(
                name=f"{prefix}.{quantity}",
                unit=unit,
                value=float(values.get(quantity, spec.default)),
                low=spec.low,
                high=spec.high,
                scale=spec.scale * (float(sizes[spec.per]) if spec.per else 1.0),
                spread=spec.spread,
            )

    torques, inertias, length = joint_sizes(model, joints)
    for joint, drive, torque, inertia in zip(joints, drives, torques, inertias, strict=True):
        slides = model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        sizes = {"torque": torque, "inertia": inertia}
        add(
            f"servo.{joint}",
            catalog.SERVO[law],
            drive.values,
            sizes,
            _SLIDE_UNITS if slides else {},
        )
    for body in map(model.body, range(1, model.nbody)):
        if body.name and body.mass[0] > 0:
            values = dict(zip(catalog.BODY, [body.mass[0], *body.ipos, 1.0], strict=True))
            add(
                f"body.{body.name}",
                catalog.BODY,
                values,
                {"mass": body.mass[0], "length": length},
                {},
            )
    typical = {"torque": torques.mean(), "inertia": inertias.mean(), "length": length}
    for name, value in mechanics.items():
        family, owner, quantity = split_name(name)
        spreads = [mechanics.get(f"{family}.{owner}.spread_{axis}", 0.0) for axis in "xyz"]
        slides = family == "spring" and model.joint(owner).type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        add(
            f"{family}.{owner}",
            {quantity: catalog.MECHANICS[family][quantity]},
            {quantity: value},
            typical | {"size": max(*spreads, 0.01 * length)},
            _SLIDE_UNITS if slides else {},
        )
    root = int(model.body_rootid[model.joint(joints[0]).bodyid[0]])
    stated = {"obstacle": _obstacle(model), "ground": {"friction": ground_friction(model, root)}}
    sizes = {"length": length, "mass": model.body_subtreemass[root]}
    for family, specs in catalog.FAMILIES.items():
        if family != "supply" or law == "dc_motor":
            add(family, specs, stated.get(family, {}), sizes, {})
    for coupling in find_couplings(model, joints):
        slides = model.joint(coupling.follower).type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        add(f"tendon.{coupling.follower}", catalog.SLACK, {}, {}, _SLIDE_UNITS if slides else {})
    for index, part in enumerate(config.touch):
        add(f"touch.{part}", catalog.TOUCH, _calibrated_pad(config, index), {}, {})
    for name in config.objects:
        add(f"object.{name}", catalog.OBJECT, {"friction": object_friction(model, name)}, {}, {})
    removable = (1 - catalog.MIN_MASS_FRACTION) * float(model.body_mass[root])
    parameters["payload.mass"] = replace(parameters["payload.mass"], low=-removable)
    return parameters


def _calibrated_pad(config: RobotConfig, index: int) -> dict[str, float]:
    """Return the gain and offset with which a simulated pad reads in the calibration's counts."""
    if (table := config.calibration.touch) is None:
        return {}
    rest = table.rest[index]
    return {"offset": rest, "gain": (table.on[index] - rest) / config.contact_force}


def object_friction(model: mujoco.MjModel, name: str) -> float:
    """Return the sliding friction of an object's first shape, as mixed with another shape's."""
    solid = model.geom_contype | model.geom_conaffinity != 0
    own = model.geom_bodyid == model.body(name).id
    shape, others = np.flatnonzero(own & solid)[0], np.flatnonzero(solid & ~own)
    other = int(others[-1]) if len(others) else None
    return max(float(mixed_contact(model, shape, other)["friction"][0]), 0.01)


def joint_sizes(model: mujoco.MjModel, joints: Sequence[str]) -> tuple[Floats, Floats, float]:
    """Estimate typical magnitudes for a robot, by which priors and thresholds are scaled.

    Small joints often carry the same servo as large ones, so no joint counts as less than half the
    mean.

    Returns:
        Torques in [N m] and inertias in [kg m²], each of shape (joints,), and the robot's length in
        [m].
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    ids = [model.joint(joint).id for joint in joints]
    bodies = model.jnt_bodyid[ids]
    levers = np.linalg.norm(data.subtree_com[bodies] - data.xanchor[ids], axis=1)
    arms = np.where(model.jnt_type[ids] == mujoco.mjtJoint.mjJNT_SLIDE, 1.0, levers)
    inertias = model.dof_M0[model.jnt_dofadr[ids]]
    typical_acceleration = 20.0
    torques = np.maximum(
        9.81 * model.body_subtreemass[bodies] * arms, typical_acceleration * inertias
    )
    length = max(2 * float(levers.max()), 0.02)
    return (
        np.maximum(torques, torques.mean() / 2),
        np.maximum(inertias, inertias.mean() / 2),
        length,
    )


def scenery_contacts(model: mujoco.MjModel, root: int) -> Ints:
    """Find which geoms of the tree under the body `root` can touch which fixed geoms.

    Returns:
        Ids of shape (contacts, 3): the robot's geom, the fixed geom, and their `<pair>` or -1.
    """
    own = model.body_rootid[model.geom_bodyid] == root
    fixed = ~own & (model.body_weldid[model.geom_bodyid] == 0)
    obstacle = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, catalog.OBSTACLE_GEOM)
    fixed &= np.arange(model.ngeom) != obstacle
    kind, affinity = model.geom_contype, model.geom_conaffinity
    found = {
        (part, scenery): -1
        for scenery in np.flatnonzero(fixed)
        for part in np.flatnonzero(own & (kind & affinity[scenery] | affinity & kind[scenery] != 0))
    }
    for pair, geoms in enumerate(zip(model.pair_geom1, model.pair_geom2, strict=True)):
        found |= {(a, b): pair for a, b in (geoms, geoms[::-1]) if own[a] and fixed[b]}
    return np.array([(*geoms, pair) for geoms, pair in found.items()], np.intp).reshape(-1, 3)


def mixed_contact(model: mujoco.MjModel, first: int, second: int | None) -> dict[str, Any]:
    """Return the `<pair>` attributes that MuJoCo derives for two geoms. None is a default geom."""
    settings = tuple(
        tuple(tuple(getattr(model, f"geom_{name}")[geom].ravel().tolist()) for name in _MIXED)
        for geom in (first, second)
        if geom is not None
    )
    return dict(_mix(settings, int(model.opt.fricmix), int(model.opt.solmix)))


@lru_cache(maxsize=256)
def _mix(settings: tuple[Any, ...], fricmix: int, solmix: int) -> dict[str, Any]:
    """Collide two spheres to read the mixed settings, as MuJoCo's rules change between releases."""
    spec = mujoco.MjSpec()
    spec.option.fricmix, spec.option.solmix = fricmix, solmix
    moving = spec.worldbody.add_body(pos=[0, 0, 1])
    moving.add_freejoint()
    balls = [body.add_geom(size=[1, 0, 0]) for body in (moving, spec.worldbody)]
    for ball, values in zip(balls, settings, strict=False):
        for name, value in zip(_MIXED, values, strict=True):
            setattr(ball, name, value if len(value) > 1 else value[0])
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    contact = data.contact[0]
    shared = ("friction", "solref", "solreffriction", "solimp", "adhesion")
    return {name: np.array(getattr(contact, name)).tolist() for name in shared} | {
        "condim": contact.dim,
        "margin": model.geom_margin.sum(),
        "gap": model.geom_gap.sum(),
    }


def ground_friction(model: mujoco.MjModel, root: int) -> float:
    """Return the sliding friction of the robot's lowest shape in the home keyframe."""
    data = mujoco.MjData(model)
    if model.nkey:
        key = max(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home"), 0)
        data.qpos = model.key_qpos[key]
    mujoco.mj_kinematics(model, data)
    up, centre, half = data.geom_xmat[:, 6:], model.geom_aabb[:, :3], model.geom_aabb[:, 3:]
    bottoms = data.geom_xpos[:, 2] + (up * centre - np.abs(up) * half).sum(axis=1)
    # A box around a sphere has corners far below it.
    bottoms = np.maximum(bottoms, data.geom_xpos[:, 2] - model.geom_rbound)
    contacts = scenery_contacts(model, root)
    if len(contacts):
        foot, floor, pair = min(contacts, key=lambda row: (bottoms[row[0]], bottoms[row[1]]))
        if pair >= 0:
            return float(model.pair_friction[pair, 0] * (model.pair_dim[pair] > 1))
    else:
        own = model.body_rootid[model.geom_bodyid] == root
        solid = np.flatnonzero(own & (model.geom_contype | model.geom_conaffinity != 0))
        if not len(solid):
            return 1.0
        # A Simulation then adds a plane with MuJoCo's defaults.
        foot, floor = solid[bottoms[solid].argmin()], None
    contact = mixed_contact(model, foot, floor)
    return float(contact["friction"][0] * (contact["condim"] > 1))


def _obstacle(model: mujoco.MjModel) -> dict[str, float]:
    geom = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, catalog.OBSTACLE_GEOM)
    if geom < 0:
        return {}
    normal = rotate(model.geom_quat[geom], [0, 0, 1])
    tilt_x, tilt_y = tilt_towards(normal)
    return {
        "present": float(model.geom_contype[geom] != 0),
        "distance": float(normal @ model.geom_pos[geom]),
        "tilt_x": tilt_x,
        "tilt_y": tilt_y,
        "friction": model.geom_friction[geom, 0],
        "softness": model.geom_solref[geom, 0],
    }
