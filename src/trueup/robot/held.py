"""Joints that no log or policy drives, and that a lock or a servo keeps at one angle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import mujoco
import numpy as np

from trueup.errors import TrueupError, suggestion
from trueup.robot.config.robot_config import HeldConfig
from trueup.robot.mjcf.actuators import mimic_joints, powered_joints, scalar_joints
from trueup.robot.mjcf.drives import read_drive
from trueup.robot.mjcf.model import home_key
from trueup.robot.parameters.catalog import STICKY_SOLIMP

_RANGE_TOLERANCE = 1e-3
"""How far in [rad] or [m] a stated angle may pass a limit, which it often rounds."""


@dataclass(frozen=True, kw_only=True)
class HeldJoint:
    """A motorised joint outside `Robot.joints`. A slide has [m] and [N] for [rad] and [N m]."""

    name: str
    angle: float
    """The angle at which it is held, in [rad]."""
    kp: float | None
    """The position gain in [N m/rad], or None if the joint is locked."""
    kd: float
    """The velocity gain in [N m s/rad]."""
    max_torque: float
    """The torque limit of the model's own actuators in [N m], or 0 for none."""


def stated_holds(
    model: mujoco.MjModel, table: Mapping[str, HeldConfig], driven: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Return each joint's keys under `[held]`. Later patterns win, and names win over all."""
    named = scalar_joints(model)
    idle = _idle_motors(model, driven)
    stated: dict[str, dict[str, float]] = {}
    for key in sorted(table, key=lambda key: key in named):
        if key in driven:
            raise TrueupError(f"'{key}' is both in `joints` and under [held]. Remove one.")
        matches = [key] if key in named else [name for name in idle if fnmatchcase(name, key)]
        if not matches:
            raise TrueupError(
                f"[held]: '{key}' matches no joint that has a motor and is not in `joints`. "
                + suggestion(key, idle)
            )
        for name in matches:
            stated[name] = stated.get(name, {}) | table[key].model_dump(exclude_none=True)
    return stated


def held_joints(
    model: mujoco.MjModel, table: Mapping[str, HeldConfig], driven: Sequence[str]
) -> tuple[HeldJoint, ...]:
    """Return the joints under `[held]`, and lock every other motor that is not `driven` at home."""
    stated, home, held = stated_holds(model, table, driven), home_key(model), []
    for name in dict.fromkeys([*_idle_motors(model, driven), *stated]):
        joint, keys = model.joint(name), stated.get(name, {})
        if ("kp" in keys) != ("kd" in keys):
            raise TrueupError(f"[held]: give '{name}' both kp and kd, or neither to lock it.")
        angle, (low, high) = keys.get("angle", float(home[joint.qposadr[0]])), joint.range
        outside = not low - _RANGE_TOLERANCE <= angle <= high + _RANGE_TOLERANCE
        if "angle" in keys and joint.limited[0] and outside:
            raise TrueupError(
                f"[held]: the angle of '{name}' is {angle:g}, and its range is {low:.4g} to "
                f"{high:.4g}. Give it in radians, or in metres for a slide."
            )
        angle = float(np.clip(angle, low, high)) if joint.limited[0] else angle
        limit = read_drive(model, joint.id).values["max_torque"]
        kp, kd = keys.get("kp"), keys.get("kd", 0.0)
        held.append(HeldJoint(name=name, angle=angle, kp=kp, kd=kd, max_torque=limit))
    return tuple(held)


def _idle_motors(model: mujoco.MjModel, driven: Sequence[str]) -> list[str]:
    """List the undriven motors, except those coupled to a driven joint, which they would block."""
    moving = {model.joint(name).id for name in driven}
    pairs = [{*pair} for pair in mimic_joints(model).items() if pair[1] >= 0]
    for _ in pairs:
        moving = moving.union(*(pair for pair in pairs if pair & moving))
    return [model.joint(joint).name for joint in powered_joints(model) if joint not in moving]


def add_lock(spec: mujoco.MjSpec, model: mujoco.MjModel, held: HeldJoint, timestep: float) -> None:
    """Fix a joint at its angle, in a copy of the spec that `model` was compiled from."""
    spec.joint(held.name).frictionloss = 0
    lock = spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        objtype=mujoco.mjtObj.mjOBJ_JOINT,
        name1=held.name,
        active=True,
        solref=[2 * timestep, 1],
        solimp=STICKY_SOLIMP,
    )
    lock.data[:5] = [held.angle - model.joint(held.name).qpos0[0], 0, 0, 0, 0]


def add_servo(spec: mujoco.MjSpec, held: HeldJoint) -> None:
    """Pull a joint to its angle, with an actuator that ignores its control.

    The D term becomes joint damping, which every integrator treats as it does the other servos'.
    """
    servo = spec.add_actuator(target=held.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, group=0)
    servo.set_to_position(kp=held.kp, kv=0)
    servo.dyntype, servo.gear[0], servo.gainprm[0] = mujoco.mjtDyn.mjDYN_NONE, 1, 0
    servo.biasprm[0] = -servo.biasprm[1] * held.angle
    servo.ctrllimited, servo.inheritrange = False, 0
    servo.forcelimited, servo.forcerange = held.max_torque > 0, [-held.max_torque, held.max_torque]
    spec.joint(held.name).damping[0] += held.kd
