"""What a model's own actuators say about its servos, in joint units."""

from dataclasses import dataclass

import mujoco
import numpy as np

from trueup.errors import TrueupError
from trueup.robot.catalog import GEAR_NOTE, JOINT


@dataclass(frozen=True)
class JointDrive:
    """The sum of the actuators on one joint."""

    actuators: tuple[int, ...]
    readable: bool
    """Whether they are plain motors or position servos, which a servo law can stand in for."""
    values: dict[str, float]
    """Servo parameters by their last name. Limits of 0 are no limit."""
    target_range: tuple[float, float]


def driven_joints(model: mujoco.MjModel) -> list[int]:
    """The hinges and slides that an actuator drives directly, in the actuators' order."""
    direct = np.isin(model.actuator_trntype, _JOINT_TRANSMISSIONS)
    joints = dict.fromkeys(model.actuator_trnid[direct, 0].tolist())
    return [joint for joint in joints if is_scalar(model, joint)]


def powered_joints(model: mujoco.MjModel) -> list[int]:
    """The joints with a motor. A URDF has no actuators, and marks them with an effort limit."""
    if len(model.actuator_trntype):
        return driven_joints(model)
    followers = mimic_joints(model)
    return [j for j in np.flatnonzero(model.jnt_actfrclimited).tolist() if j not in followers]


def mimic_joints(model: mujoco.MjModel) -> dict[int, int]:
    """By each joint that a joint equality sets: the joint that it follows, or -1 for a lock."""
    chosen = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0.astype(bool)
    return dict(
        zip(model.eq_obj1id[chosen].tolist(), model.eq_obj2id[chosen].tolist(), strict=True)
    )


def scalar_joints(model: mujoco.MjModel) -> list[str]:
    """The names of the hinges and slides that have one."""
    names = [model.joint(joint).name for joint in range(model.njnt) if is_scalar(model, joint)]
    return [name for name in names if name]


def is_scalar(model: mujoco.MjModel, joint: int) -> bool:
    return int(model.jnt_type[joint]) in _SCALAR_JOINTS


def read_drive(model: mujoco.MjModel, joint: int) -> JointDrive:
    direct = np.isin(model.actuator_trntype, _JOINT_TRANSMISSIONS)
    actuators = np.flatnonzero(direct & (model.actuator_trnid[:, 0] == joint)).tolist()
    dof, ratio = model.jnt_dofadr[joint], _noted_gear(model, joint)
    values = dict.fromkeys(("kp", "kd", "delay", "smoothing"), 0.0) | {
        "gear": ratio,
        "armature": model.dof_armature[dof],
        "damping": model.dof_damping[dof],
        "friction": model.dof_frictionloss[dof],
        "stick": float(
            model.dof_solimp[dof, 0] >= 0.999
            and 0 < model.dof_solref[dof, 0] <= 2.0001 * model.opt.timestep
        ),
    }
    for quantity, flag in _SWITCHED_OFF_BY.items():
        if model.opt.disableflags & flag:
            values[quantity] = 0.0
    target_range, torque_limit = (-np.inf, np.inf), 0.0 if actuators else np.inf
    for actuator in actuators:
        output, control = model.actuator_outadr[actuator], model.actuator_ctrladr[actuator]
        gear, gain = model.actuator_gear[output, 0], model.actuator_gainprm[actuator, 0]
        affine = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
        stiffness, damping = -model.actuator_biasprm[actuator, 1:3] if affine else (0.0, 0.0)
        values["armature"] += gear**2 * model.actuator_armature[actuator]
        values["damping"] += gear**2 * model.actuator_damping[actuator]
        gear /= ratio
        values["kp"] += gear**2 * stiffness
        values["kd"] += gear**2 * damping
        values["delay"] = model.actuator_delay[actuator]
        if int(model.actuator_dyntype[actuator]) in _FILTERS:
            values["smoothing"] = model.actuator_dynprm[actuator, 0]
        limit = np.inf
        if model.actuator_forcelimited[actuator]:
            limit = np.abs(model.actuator_forcerange[actuator]).max()
        if model.actuator_ctrllimited[control]:
            commands = model.actuator_ctrlrange[control] * gain
            if stiffness > 0:
                low, high = sorted(commands / (stiffness * gear))
                target_range = (low, high)
            elif not affine:
                limit = min(limit, np.abs(commands).max())
        torque_limit += abs(gear) * limit
    if model.jnt_actfrclimited[joint]:
        torque_limit = min(torque_limit, np.abs(model.jnt_actfrcrange[joint]).max() / ratio)
    values["max_torque"] = torque_limit if np.isfinite(torque_limit) else 0.0
    velocity_servo = values["kp"] == 0 and values["kd"] > 0
    readable = all(_is_plain(model, actuator) for actuator in actuators) and not velocity_servo
    if not readable:
        values |= {"kp": 0.0, "kd": 0.0}
        target_range = (-np.inf, np.inf)
    values = {name: float(value) + 0.0 for name, value in values.items()}
    return JointDrive(tuple(actuators), readable, values, target_range)


def _noted_gear(model: mujoco.MjModel, joint: int) -> float:
    note = mujoco.mj_name2id(
        model, mujoco.mjtObj.mjOBJ_NUMERIC, GEAR_NOTE + model.joint(joint).name
    )
    ratio = float(model.numeric_data[model.numeric_adr[note]]) if note >= 0 else 1.0
    if not JOINT["gear"].low <= ratio <= JOINT["gear"].high:
        raise TrueupError(f"<numeric> '{model.numeric(note).name}' cannot be {ratio:g}. Remove it.")
    return ratio


def _is_plain(model: mujoco.MjModel, actuator: int) -> bool:
    return (
        model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED
        and int(model.actuator_biastype[actuator]) in _PLAIN_BIASES
        and int(model.actuator_dyntype[actuator]) in (int(mujoco.mjtDyn.mjDYN_NONE), *_FILTERS)
        and model.actuator_plugin[actuator] < 0
    )


_SWITCHED_OFF_BY = {
    "damping": int(mujoco.mjtDisableBit.mjDSBL_DAMPER),
    "friction": int(mujoco.mjtDisableBit.mjDSBL_FRICTIONLOSS)
    | int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT),
}
_JOINT_TRANSMISSIONS = [int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)]
_SCALAR_JOINTS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
_FILTERS = (int(mujoco.mjtDyn.mjDYN_FILTER), int(mujoco.mjtDyn.mjDYN_FILTEREXACT))
_PLAIN_BIASES = (int(mujoco.mjtBias.mjBIAS_NONE), int(mujoco.mjtBias.mjBIAS_AFFINE))
