"""The joint torques as a linear function of a fixed-base robot's standard parameters.

A body has ten, in its own frame: its inertia about that frame's origin (`ixx` to `izz`, in [kg
m²]), its first moments of mass (`mx`, `my`, `mz`, in [kg m]) and its `mass`.
"""

from copy import copy

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.mjcf.actuators import powered_joints
from trueup.robot.mjcf.inertia import inertia_per_mass, inertia_tensor
from trueup.robot.mjcf.mechanics import fixed_tendons
from trueup.robot.nominal import joint_sizes
from trueup.robot.parameters import catalog
from trueup.robot.robot import Robot
from trueup.signals.rotations import inverse, rotate, tilt_quaternion
from trueup.sim.parameter_batch import ParameterBatch
from trueup.sim.scene import compile_scene

_INERTIAL = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz", "mx", "my", "mz", "mass")
_ROWS, _COLUMNS = np.triu_indices(3)
_UNITS = (*["kg m²"] * 6, *["kg m"] * 3, "kg")


def unlogged_joints(robot: Robot) -> list[str]:
    """Name the unlogged joints that swing freely, whose angles inverse dynamics would need."""
    model = robot.model.compiled
    logged = [model.joint(name).id for name in robot.joints]
    followers = model.eq_obj1id[model.eq_type == mujoco.mjtEq.mjEQ_JOINT].tolist()
    known = {*logged, *powered_joints(model), *followers, robot.free_joint}
    roots = model.body_rootid[model.jnt_bodyid]
    own = np.flatnonzero(np.isin(roots, roots[logged])).tolist()
    return [model.joint(joint).name or f"joint {joint}" for joint in own if joint not in known]


class Regressor:
    """The regressor matrix and the values of one robot's standard parameters.

    The last columns, one per joint, are constant offsets in the logged torque.
    """

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self._model = model = _scene(robot)
        joints = [model.joint(name) for name in robot.joints]
        self._qpos = [joint.qposadr[0] for joint in joints]
        self._dofs = [joint.dofadr[0] for joint in joints]
        carried = np.zeros((model.nbody, len(joints)), dtype=bool)
        for body in range(1, model.nbody):
            own = np.equal([joint.bodyid[0] for joint in joints], body)
            carried[body] = carried[model.body_parentid[body]] | own
        self._bodies = np.flatnonzero(carried.any(axis=1) & (model.body_mass > 0))
        self._carried = carried[self._bodies]
        self._drives = dict(
            zip((f"servo.{j}" for j in robot.joints), np.eye(len(joints)), strict=True)
        )
        for name, factors in fixed_tendons(model).items():
            self._drives[f"tendon.{name}"] = np.array([factors.get(j.id, 0.0) for j in joints])
        self._sprung = [joint for joint in robot.joints if robot[f"spring.{joint}.stiffness"]]
        self._joint_parameters = [
            f"{drive}.{quantity}" for drive in self._drives for quantity in catalog.TENDON
        ]
        self._joint_parameters += [f"spring.{joint}.stiffness" for joint in self._sprung]
        bodies = [f"body.{model.body(body).name or f'#{body}'}" for body in self._bodies]
        self.offsets = [f"tau.{joint}.offset" for joint in robot.joints]
        self.names = (
            [f"{b}.{x}" for b in bodies for x in _INERTIAL] + self._joint_parameters + self.offsets
        )
        self.units = [
            *_UNITS * len(bodies),
            *(robot.parameters[n].unit for n in self._joint_parameters),
        ]
        self.units += [robot.parameters[f"servo.{joint}.friction"].unit for joint in robot.joints]
        quantities = ("mass", "com_x", "com_y", "com_z", *catalog.SHAPE)
        own_names = [f"{body}.{quantity}" for body in bodies for quantity in quantities]
        self.parameters = [
            name for name in own_names if name in robot.parameters
        ] + self._joint_parameters
        """The robot's own parameters on which the standard ones depend."""
        length = joint_sizes(robot.model.compiled, robot.joints)[2]
        each = model.body_mass[self._bodies].mean() * length ** np.repeat([2, 1, 0], [6, 3, 1])
        self.sizes = np.tile(each, len(bodies))
        """A typical magnitude of each of the bodies' parameters."""

    def columns(self, q: Floats, dq: Floats, ddq: Floats, creep: Floats) -> Floats:
        """Compute the torque per unit of each parameter, of shape (n, joints, parameters).

        Args:
            q: The logged angles in [rad], of shape (n, joints).
            dq: The speeds in [rad/s], of the same shape.
            ddq: The accelerations in [rad/s²], of the same shape.
            creep: The speeds over which dry friction builds up, in [rad/s], of shape (joints,).
        """
        gear, units = self.robot.servo_values("gear"), np.eye(len(self._dofs))
        q, dq, ddq = (q - self.robot.servo_values("offset")) / gear, dq / gear, ddq / gear
        joint_columns = []
        for factors in self._drives.values():
            speed, slow = dq @ factors, np.abs(factors) @ np.where(np.isinf(creep), 0, creep)
            sliding = np.clip(speed / slow, -1, 1) if slow else 0 * speed
            joint_columns += [np.outer(each, factors) for each in (ddq @ factors, speed, sliding)]
        for joint in self._sprung:
            at = self.robot.joints.index(joint)
            joint_columns.append(np.outer(q[:, at] - self.robot[f"spring.{joint}.rest"], units[at]))
        physical = np.concatenate(
            [self._inertial(q, dq, ddq), np.stack(joint_columns, axis=2)], axis=2
        )
        return np.concatenate([physical / gear[:, None], np.tile(units, (len(q), 1, 1))], axis=2)

    def standard(self, values: ParameterBatch, count: int) -> Floats:
        """Convert values to standard parameters without the offsets, (count, parameters)."""
        parts = []
        for body in map(self._model.body, self._bodies):
            if (prefix := f"body.{body.name}.") + "mass" in self.robot.parameters:
                mass, centre = values[f"{prefix}mass"], values.vector(f"{prefix}com_")
                shape = np.stack([values[prefix + key] for key in catalog.SHAPE], axis=1)
                inertia = (mass * values[f"{prefix}inertia"])[:, None, None] * inertia_per_mass(
                    shape
                )
            else:
                mass, centre = np.tile(body.mass, count), np.tile(body.ipos, (count, 1))
                inertia = inertia_tensor(body.inertia, body.iquat)
            part = _point_mass(mass, centre)
            part[:, :6] += inertia[..., _ROWS, _COLUMNS]
            if body.id == self.robot.root_body:
                part += _point_mass(values["payload.mass"], centre + values.vector("payload."))
            parts.append(part)
        return np.column_stack([*parts, *(values[name] for name in self._joint_parameters)])

    def of_robot(self, robot: Robot) -> Floats:
        """Return a robot's standard parameters with zero offsets, of shape (parameters,)."""
        return np.append(
            self.standard(ParameterBatch(robot, 1, {}), 1), np.zeros(len(self.offsets))
        )

    def _inertial(self, q: Floats, dq: Floats, ddq: Floats) -> Floats:
        model, bodies, dofs = self._model, self._bodies, self._dofs
        data = mujoco.MjData(model)
        data.qpos = model.key_qpos[0]
        fields = [data.xpos, data.xmat, data.subtree_com, data.cdof, data.cdof_dot]
        kept = [np.empty((len(q), *field.shape)) for field in fields]
        for row in range(len(q)):
            data.qpos[self._qpos], data.qvel[dofs] = q[row], dq[row]
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
                stage(model, data)
            for table, field in zip(kept, fields, strict=True):
                table[row] = field
        origins, frames, centres, axes, axes_rates = kept
        axes, axes_rates = axes[:, dofs], axes_rates[:, dofs]
        falls = not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY
        columns = np.zeros((len(q), len(dofs), len(bodies), len(_INERTIAL)))
        for at, (body, chain) in enumerate(zip(bodies, self._carried, strict=True)):
            frame = frames[:, body].reshape(-1, 3, 3)
            lever = origins[:, body] - centres[:, model.body_rootid[body]]
            axis, rate = (_in_body(x[:, chain], lever, frame) for x in (axes, axes_rates))
            speed, change = dq[:, chain, None], ddq[:, chain, None]
            velocity = (axis * speed).sum(axis=1)
            acceleration = (axis * change + rate * speed).sum(axis=1)
            acceleration[:, 3:] += np.cross(velocity[:, :3], velocity[:, 3:])
            acceleration[:, 3:] -= (
                falls * (1 - model.body_gravcomp[body]) * model.opt.gravity @ frame
            )
            columns[:, chain, at] = axis @ _wrench(velocity[:, :3], acceleration)
        return columns.reshape(len(q), len(dofs), -1)


def _scene(robot: Robot) -> mujoco.MjModel:
    model = copy(compile_scene(robot, [], float(robot.model.compiled.opt.timestep)))
    for body in map(model.body, range(1, model.nbody)):
        if (name := f"body.{body.name}.link_length") in robot.parameters:
            body.pos = body.pos * robot[name] / np.linalg.norm(body.pos)
    tilt = tilt_quaternion(robot["base.tilt_x"], robot["base.tilt_y"])
    model.opt.gravity = rotate(inverse(tilt), model.opt.gravity)
    return model


def _in_body(motions: Floats, lever: Floats, frame: Floats) -> Floats:
    """Move MuJoCo's motion vectors (n, k, 6) to a body's origin, and into its frame."""
    turn, shift = motions[..., :3], motions[..., 3:]
    return np.concatenate([turn @ frame, (shift + np.cross(turn, lever[:, None])) @ frame], axis=2)


def _wrench(spin: Floats, acceleration: Floats) -> Floats:
    """Compute the Newton-Euler torque and force per unit of a body's parameters, (n, 6, 10)."""
    turning, linear, spinning = acceleration[:, :3], acceleration[:, 3:], _skew(spin)
    wrench = np.zeros((len(spin), 6, len(_INERTIAL)))
    wrench[:, :3, :6] = _inertia_columns(turning) + spinning @ _inertia_columns(spin)
    wrench[:, :3, 6:9] = -_skew(linear)
    wrench[:, 3:, 6:9] = _skew(turning) + spinning @ spinning
    wrench[:, 3:, 9] = linear
    return wrench


def _skew(vector: Floats) -> Floats:
    """Return the matrices (n, 3, 3) that take a cross product with `vector` from the left."""
    return np.cross(np.eye(3), vector[:, None])


def _inertia_columns(vector: Floats) -> Floats:
    """Return an inertia tensor times `vector`, per unit of its six entries, (n, 3, 6)."""
    product = np.zeros((len(vector), 3, 6))
    product[:, _ROWS, np.arange(6)] = vector[:, _COLUMNS]
    product[:, _COLUMNS, np.arange(6)] = vector[:, _ROWS]
    return product


def _point_mass(mass: Floats, place: Floats) -> Floats:
    """Return the ten standard parameters of point masses, of shape (count, 10)."""
    square = np.square(place).sum(axis=1, keepdims=True)
    inertia = square * (_ROWS == _COLUMNS) - place[:, _ROWS] * place[:, _COLUMNS]
    return mass[:, None] * np.column_stack([inertia, place, np.ones(len(mass))])
