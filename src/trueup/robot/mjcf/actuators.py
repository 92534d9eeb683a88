"""Finding which joints a model's actuators move."""

from collections.abc import Sequence

import mujoco
import numpy as np

_JOINT_TRANSMISSIONS = [int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)]
_SCALAR_JOINTS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
_GROUPS = 31
"""The number of actuator groups that MuJoCo can switch off."""


def driven_joints(model: mujoco.MjModel) -> list[int]:
    """Return the ids of the hinges and slides that actuators drive directly, in their order."""
    direct = np.isin(model.actuator_trntype, _JOINT_TRANSMISSIONS)
    joints = dict.fromkeys(model.actuator_trnid[direct, 0].tolist())
    return [joint for joint in joints if is_scalar(model, joint)]


def powered_joints(model: mujoco.MjModel) -> list[int]:
    """Return the ids of the motorised joints, which a URDF marks with an effort limit."""
    if len(model.actuator_trntype):
        return driven_joints(model)
    followers = mimic_joints(model)
    return [j for j in np.flatnonzero(model.jnt_actfrclimited).tolist() if j not in followers]


def mimic_joints(model: mujoco.MjModel) -> dict[int, int]:
    """Map each joint that a joint equality sets to the joint that it follows, or -1 for a lock."""
    chosen = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0.astype(bool)
    return dict(
        zip(model.eq_obj1id[chosen].tolist(), model.eq_obj2id[chosen].tolist(), strict=True)
    )


def scalar_joints(model: mujoco.MjModel) -> list[str]:
    """Return the names of the named hinges and slides, in the model's depth-first order."""
    names = [model.joint(joint).name for joint in range(model.njnt) if is_scalar(model, joint)]
    return [name for name in names if name]


def is_scalar(model: mujoco.MjModel, joint: int) -> bool:
    """Check whether the joint with this id is a hinge or a slide."""
    return int(model.jnt_type[joint]) in _SCALAR_JOINTS


def direct_actuators(model: mujoco.MjModel, joint: int) -> list[int]:
    """Return the ids of the actuators that act directly on the joint with this id."""
    direct = np.isin(model.actuator_trntype, _JOINT_TRANSMISSIONS)
    return np.flatnonzero(direct & (model.actuator_trnid[:, 0] == joint)).tolist()


def indirect_actuators(model: mujoco.MjModel, joints: Sequence[int]) -> list[int]:
    """Return the ids of the actuators that move these joints through a tendon, site or crank."""
    others = np.flatnonzero(~np.isin(model.actuator_trntype, _JOINT_TRANSMISSIONS)).tolist()
    if not (others and joints):
        return []
    data = mujoco.MjData(model)
    mujoco.mj_fwdKinematics(model, data)
    mujoco.mj_transmission(model, data)
    moments = np.zeros((len(data.moment_rownnz), model.nv))
    sparse = data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind
    mujoco.mju_sparse2dense(moments, *sparse)
    moves = np.abs(moments[:, model.jnt_dofadr[joints]]).max(axis=1) > mujoco.mjMINVAL
    return [at for at in others if moves[model.actuator_outadr[at]]]


def is_enabled(model: mujoco.MjModel, actuator: int) -> bool:
    """Check whether the model's <option> leaves the actuator with this id switched on."""
    group = int(model.actuator_group[actuator])
    grouped_off = 0 <= group < _GROUPS and model.opt.disableactuator >> group & 1
    return not (grouped_off or model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_ACTUATION)


def move_rotors_to_joints(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Give each joint the armature and the damping of its actuators, before those are removed."""
    for joint in driven_joints(model):
        target = spec.joints[joint]
        for at in direct_actuators(model, joint):
            square = model.actuator_gear[model.actuator_outadr[at], 0] ** 2
            target.armature += square * model.actuator_armature[at]
            target.damping += square * np.append(
                model.actuator_damping[at], model.actuator_dampingpoly[at]
            )
