"""A robot's parameters, at the values that its model gives them."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot import catalog
from trueup.robot.actuators import JointDrive
from trueup.robot.parameter import Parameter
from trueup.signals.rotations import rotate, tilt_towards

_SLIDE_UNITS = {"kg m²": "kg", "N m": "N", "rad": "m"}


def model_parameters(
    model: mujoco.MjModel, joints: Sequence[str], drives: Sequence[JointDrive], law: catalog.Law
) -> dict[str, Parameter]:
    """Every parameter of the robot, with priors sized to its joints and bodies."""
    parameters = {}

    def add(
        prefix: str,
        kinds: Mapping[str, catalog.Kind],
        values: Mapping[str, float],
        sizes: Mapping[str, float],
        units: Mapping[str, str],
    ) -> None:
        for quantity, kind in kinds.items():
            unit = kind.unit
            for rotary, linear in units.items():
                unit = unit.replace(rotary, linear)
            parameters[f"{prefix}.{quantity}"] = Parameter(
                name=f"{prefix}.{quantity}",
                unit=unit,
                value=float(values.get(quantity, kind.default)),
                low=kind.low,
                high=kind.high,
                scale=kind.scale * (float(sizes[kind.per]) if kind.per else 1.0),
                spread=kind.spread,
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
            values = dict(zip(catalog.BODY, [body.mass[0], *body.ipos], strict=True))
            add(
                f"body.{body.name}",
                catalog.BODY,
                values,
                {"mass": body.mass[0], "length": length},
                {},
            )
    for family, kinds in catalog.FAMILIES.items():
        if family != "supply" or law == "dc_motor":
            values = _obstacle(model) if family == "obstacle" else {}
            add(family, kinds, values, {"length": length}, {})
    return parameters


def joint_sizes(model: mujoco.MjModel, joints: Sequence[str]) -> tuple[Floats, Floats, float]:
    """Each joint's typical torque (N m) and inertia (kg m²), and the robot's length (m).

    A robot's small joints often carry the same servo as its large ones, so none counts as much
    smaller than the mean.
    """
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    ids = [model.joint(joint).id for joint in joints]
    bodies = model.jnt_bodyid[ids]
    levers = np.linalg.norm(data.subtree_com[bodies] - data.xanchor[ids], axis=1)
    arms = np.where(model.jnt_type[ids] == mujoco.mjtJoint.mjJNT_SLIDE, 1.0, levers)
    inertias = model.dof_M0[model.jnt_dofadr[ids]]
    brisk_acceleration = 20.0
    torques = np.maximum(
        9.81 * model.body_subtreemass[bodies] * arms, brisk_acceleration * inertias
    )
    length = max(2 * float(levers.max()), 0.02)
    return (
        np.maximum(torques, torques.mean() / 2),
        np.maximum(inertias, inertias.mean() / 2),
        length,
    )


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
