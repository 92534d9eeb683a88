"""The mirror image of a robot's inputs and actions, where its left is like its right."""

from dataclasses import dataclass

import mujoco
import numpy as np

from trueup.arrays import Floats, Ints
from trueup.policy.contract import Contract, Term
from trueup.robot.robot import Robot

_POINT, _AXIS = np.array([1.0, -1.0, 1.0]), np.array([-1.0, 1.0, -1.0])
_COMMAND = np.array([1.0, -1.0, -1.0])
_VECTORS = {
    "base_lin_vel": _POINT,
    "projected_gravity": _POINT,
    "base_ang_vel": _AXIS,
    "command": _COMMAND,
}
_SIGNED = ("joint_pos", "joint_pos_absolute", "joint_pos_error", "joint_vel", "actions")
_SLACK = 0.05
"""Of the robot's height, and in rad."""


@dataclass(frozen=True, eq=False)
class SignedPermutation:
    """The image of `x` is `signs * x[..., source]`."""

    source: Ints
    signs: Floats


@dataclass(frozen=True, eq=False)
class Mirror:
    observations: SignedPermutation
    actions: SignedPermutation
    privileged: SignedPermutation


def find_mirror(contract: Contract, feet: Floats, height: float) -> Mirror | None:
    """`feet` are their places in the home pose, (feet, 3). None unless all has a mirror image."""
    joints = _joint_flip(contract.robot, _SLACK * height)
    gaps = np.linalg.norm(feet[:, None] - _POINT * feet, axis=2)
    if joints is None or not len(feet) or gaps.min(axis=1).max() > _SLACK * height:
        return None
    path, source, signs = contract.actions, np.arange(contract.inputs), np.ones(contract.inputs)
    actions = _among(joints, path.order)
    if actions is None or not np.allclose(path.scale, path.scale[actions.source]):
        return None
    for term in contract.terms:
        if (flip := _term_flip(term, joints)) is None:
            return None
        source[term.inputs], signs[term.inputs] = term.inputs[:, flip.source], flip.signs
    others = [7 + kind * len(feet) + gaps.argmin(axis=1) for kind in range(4)]
    privileged = SignedPermutation(
        np.concatenate([np.arange(7), *others]), np.r_[_POINT, _COMMAND, np.ones(1 + 4 * len(feet))]
    )
    return Mirror(SignedPermutation(source, signs), actions, privileged)


def _term_flip(term: Term, joints: SignedPermutation) -> SignedPermutation | None:
    name, same = term.config.term, np.arange(term.inputs.shape[1])
    if name in _VECTORS:
        return SignedPermutation(same, _VECTORS[name])
    if name == "constant":
        return SignedPermutation(same, np.ones(len(same)))
    flip = _among(joints, term.joints) if np.ptp(term.config.scale) == 0 else None
    if flip and name == "motor_temperature":
        return SignedPermutation(flip.source, np.ones(len(same)))
    return flip if name in _SIGNED else None


def _among(joints: SignedPermutation, chosen: Ints) -> SignedPermutation | None:
    """The flip of some joints, if their images are among them."""
    if set(joints.source[chosen]) != set(chosen):
        return None
    places = [chosen.tolist().index(image) for image in joints.source[chosen]]
    return SignedPermutation(np.array(places), joints.signs[chosen])


def _joint_flip(robot: Robot, slack: float) -> SignedPermutation | None:
    model = robot.model.compiled
    data, ids = mujoco.MjData(model), [model.joint(joint).id for joint in robot.joints]
    data.qpos = robot.rest_pose()
    data.qpos[model.jnt_qposadr[ids]] = robot.home
    mujoco.mj_kinematics(model, data)
    base, site = data.body(robot.root_body), robot.config.imu.site
    turn = base.xmat.reshape(3, 3)
    if site is not None and not np.allclose(data.site(site).xmat, base.xmat, atol=_SLACK):
        return None
    anchors, axes = (data.xanchor[ids] - base.xpos) @ turn, data.xaxis[ids] @ turn
    alike = (_AXIS * axes) @ axes.T
    # A hinge is the same wherever its anchor lies along its axis.
    apart = np.linalg.norm(np.cross(_POINT * anchors[:, None] - anchors, axes), axis=2)
    along = np.linalg.norm(_POINT * anchors[:, None] - anchors, axis=2)
    fits = (np.abs(alike) > 1 - _SLACK) & (apart < slack)
    source, each = np.where(fits, along, np.inf).argmin(axis=1), np.arange(len(ids))
    signs = np.sign(alike[each, source])
    hinges = np.all(model.jnt_type[ids] == mujoco.mjtJoint.mjJNT_HINGE)
    paired = fits.any(axis=1).all() and np.array_equal(source[source], each)
    posed = np.allclose(signs * robot.home[source], robot.home, atol=_SLACK)
    return SignedPermutation(source, signs) if hinges and paired and posed else None
