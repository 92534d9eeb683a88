"""Welds a robot's locked joints, which halves the cost of a step for a humanoid's legs."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import mujoco
import numpy as np

from trueup.robot.held import HeldJoint
from trueup.robot.mjcf.model import Model
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, from_rotation_vector

_welded: WeakKeyDictionary[Model, dict[tuple[HeldJoint, ...], Model]] = WeakKeyDictionary()


def with_welded_locks(robot: Robot) -> Robot:
    """Return a robot that moves in the same way, but whose model lacks the locked hinges.

    A model with tendons or equalities stays as it is, since those may refer to any joint.
    """
    model = robot.model.compiled
    locks = tuple(each for each in robot.held if each.kp is None and _is_plain(model, each.name))
    if not locks or model.ntendon or model.neq:
        return robot
    models = _welded.setdefault(robot.model, {})
    if locks not in models:
        models[locks] = robot.model.edited(partial(_weld, model, locks))
    return replace(robot, model=models[locks], held=tuple(x for x in robot.held if x not in locks))


def _is_plain(model: mujoco.MjModel, name: str) -> bool:
    """Return whether a joint is its body's only one, and a hinge through that body's origin."""
    joint = model.joint(name)
    is_hinge = joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE
    return bool(is_hinge and model.body_jntnum[joint.bodyid[0]] == 1 and not joint.pos.any())


def _weld(model: mujoco.MjModel, locks: tuple[HeldJoint, ...], spec: mujoco.MjSpec) -> None:
    names = {lock.name for lock in locks}
    driving = np.isin(model.actuator_trnid[:, 0], [model.joint(name).id for name in names])
    driving &= model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    gone = [model.joint(name).qposadr[0] for name in names]
    keys = [(key.name, np.delete(model.key_qpos[at], gone)) for at, key in enumerate(spec.keys)]
    actuators = [each for each, drives in zip(spec.actuators, driving, strict=True) if drives]
    for element in (*spec.keys, *spec.sensors, *actuators):
        spec.delete(element)
    for lock in locks:
        joint, body = model.joint(lock.name), spec.joint(lock.name).parent
        turn = from_rotation_vector((lock.angle - joint.qpos0[0]) * joint.axis)
        compiled = model.body(joint.bodyid[0])
        # The compiled pose is in the parent body's frame, whatever frames lay between.
        body.set_frame(body.parent.add_frame())
        body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.pos, body.quat = compiled.pos, compose(compiled.quat, turn)
        spec.delete(spec.joint(lock.name))
    for name, qpos in keys:
        spec.add_key(name=name, qpos=qpos)
