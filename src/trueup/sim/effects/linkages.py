"""Joints that equalities tie to the driven ones: mimic joints, differentials and closed loops."""

from math import ceil

import mujoco
import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.robot.robot import Robot
from trueup.sim.effects.backlash import BACKLASH_PREFIX
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch

_STRIDE = 0.25
"""The largest move at once, in [rad]. After a longer one, a loop may close in its mirror image."""
_ITERATIONS = 20
_TOLERANCE = 1e-7
"""The step at which the solver has converged, in [rad] or [m]."""
_RANK_CUTOFF = 1e-6
"""A planar loop has more equations than it needs, and rounding keeps them from being equal."""


class Linkages(Effect):
    """Starts the passive joints at the angles and speeds that the equalities demand.

    A log holds only the driven joints. Left at home, the others would snap those out of place.
    """

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return bool(robot.model.compiled.eq_active0.any())

    def configure(self) -> None:
        self._closure = LoopClosure(self.model, self.robot)
        self._jacobians = np.tile(self._closure.home_jacobian, (self.state.count, 1, 1))

    def place(self, ids: Ints) -> None:
        closure, batch = self._closure, self.batch
        passive = closure.passive_qpos
        if not len(closure.passive):
            return
        if closure.linear:
            poses = batch.qpos[ids]
            away = poses[:, closure.driven_qpos] - closure.home[closure.driven_qpos]
            poses[:, passive] = closure.home[passive] + away @ closure.home_jacobian.T
            batch.qpos[ids] = poses
        else:
            angles = batch.qpos[np.ix_(ids, closure.driven_qpos)]
            starts, which = np.unique(angles, axis=0, return_inverse=True)
            poses, jacobians = map(np.array, zip(*map(closure.solve, starts), strict=True))
            batch.qpos[np.ix_(ids, passive)] = poses[np.ix_(which.ravel(), passive)]
            self._jacobians[ids] = jacobians[which.ravel()]
        speeds = batch.qvel[np.ix_(ids, closure.driven)]
        batch.qvel[np.ix_(ids, closure.passive)] = _to_passive(self._jacobians[ids], speeds)

    def nudge(self, q: Floats, dq: Floats) -> None:
        closure, batch = self._closure, self.batch
        turns = _to_passive(self._jacobians, q)[:, closure.scalar]
        batch.qpos[:, closure.scalar_qpos] += turns
        batch.qvel[:, closure.passive] += _to_passive(self._jacobians, dq)


class LoopClosure:
    """Solves a scene's equalities for its passive joints, by Gauss-Newton from the home pose."""

    def __init__(self, model: mujoco.MjModel, robot: Robot) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        driven = [model.joint(name).id for name in robot.joints]
        self.driven, self.driven_qpos = model.jnt_dofadr[driven], model.jnt_qposadr[driven]
        self.home = model.key_qpos[0].copy()
        given = {*robot.joints, *(each.name for each in robot.held)}
        names = [model.joint(joint).name for joint in range(model.njnt)]
        free = np.array([x not in given and not x.startswith(BACKLASH_PREFIX) for x in names])
        free &= model.jnt_type != mujoco.mjtJoint.mjJNT_FREE
        free &= _tied_joints(model)
        self.passive = np.flatnonzero(free[model.dof_jntid])
        """The degrees of freedom that are solved for."""
        self.passive_qpos = np.flatnonzero(np.repeat(free, np.diff([*model.jnt_qposadr, model.nq])))
        """Their index in `qpos`."""
        joints = model.dof_jntid[self.passive]
        self.scalar = model.jnt_type[joints] != mujoco.mjtJoint.mjJNT_BALL
        self.scalar_qpos = model.jnt_qposadr[joints[self.scalar]]
        active = np.flatnonzero(model.eq_active0).tolist()
        self.linear = all(_is_linear(model, equality) for equality in active)
        self.home_jacobian = self._close(self.home)
        """The passive speeds for a unit speed of each driven joint, of shape (passive, driven)."""

    def solve(self, angles: Floats) -> tuple[Floats, Floats]:
        """Return `qpos` and the Jacobian, with the driven joints at these angles in [rad]."""
        pose, start = self.home.copy(), self.home[self.driven_qpos]
        # A hinge repeats itself, so further strides would only cost time.
        distance = min(np.nan_to_num(np.abs(angles - start).max()), 4 * np.pi)
        for between in np.linspace(start, angles, max(ceil(distance / _STRIDE), 1) + 1)[1:]:
            pose[self.driven_qpos] = between
            jacobian = self._close(pose)
        return pose, jacobian

    def _close(self, pose: Floats) -> Floats:
        """Solve for the passive joints of a pose, in place, and return the Jacobian there."""
        model, data, step = self._model, self._data, np.zeros(self._model.nv)
        for _ in range(_ITERATIONS):
            data.qpos = pose
            jacobian = _equality_jacobian(model, data)
            inverse = np.linalg.pinv(np.nan_to_num(jacobian[:, self.passive]), _RANK_CUTOFF)
            step[self.passive] = -inverse @ data.efc_pos[: data.ne]
            size = np.abs(step).max()
            if not size > _TOLERANCE:
                break
            fraction = 1 if self.linear else min(1, 2 * _STRIDE / size)
            mujoco.mj_integratePos(model, pose, step, fraction)
        return -inverse @ jacobian[:, self.driven]


def _equality_jacobian(model: mujoco.MjModel, data: mujoco.MjData) -> Floats:
    """Return the Jacobian (equations, nv) at `data.qpos`. The errors then lead `data.efc_pos`."""
    mujoco.mj_fwdKinematics(model, data)
    mujoco.mj_makeConstraint(model, data)
    if not (mujoco.mj_isSparse(model) and data.nefc):
        return data.efc_J.reshape(-1, model.nv)[: data.ne]
    dense = np.empty((data.nefc, model.nv))
    mujoco.mju_sparse2dense(
        dense, data.efc_J, data.efc_J_rownnz, data.efc_J_rowadr, data.efc_J_colind
    )
    return dense[: data.ne]


def _to_passive(jacobians: Floats, driven: Floats) -> Floats:
    return np.einsum("spd,sd->sp", jacobians, driven)


def _tied_joints(model: mujoco.MjModel) -> Bools:
    """Mask the joints that an active equality can move, with shape (njnt,)."""
    data = mujoco.MjData(model)
    # In the home pose a Jacobian may have zeros that it has nowhere else.
    data.qpos = model.key_qpos[0]
    mujoco.mj_integratePos(model, data.qpos, np.random.default_rng(0).normal(size=model.nv), 0.1)
    moved = _equality_jacobian(model, data).any(axis=0)
    return np.isin(np.arange(model.njnt), model.dof_jntid[moved])


def _is_linear(model: mujoco.MjModel, equality: int) -> bool:
    kind, kinds = model.eq_type[equality], mujoco.mjtEq
    ends = [end for end in (model.eq_obj1id[equality], model.eq_obj2id[equality]) if end >= 0]
    fixed_tendons = kind == kinds.mjEQ_TENDON and all(
        model.wrap_type[model.tendon_adr[end]] == mujoco.mjtWrap.mjWRAP_JOINT for end in ends
    )
    return (kind == kinds.mjEQ_JOINT or fixed_tendons) and not model.eq_data[equality, 2:5].any()
