"""Backlash between a motor and its link, as a limited passive joint in series with the servo's."""

import mujoco
import numpy as np

from trueup.robot.parameters.catalog import STICKY_SOLIMP
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals

BACKLASH_PREFIX = "trueup_play_"
# The passive joint has a little inertia, so that a light link does not rattle between steps.
_ARMATURE_FRACTION = 0.02
_DAMPING_RATE = 20.0
_MIN_ITERATIONS = 8
_LIGHTEST_MOTOR = 0.05
"""The least motor inertia, as a fraction of the link's. A lighter one overshoots the stop."""
_JOINT_FIELDS = (
    "type pos axis ref stiffness springref springdamper limited range margin solref_limit "
    "solimp_limit actfrclimited actfrcrange armature damping frictionloss solref_friction "
    "solimp_friction actgravcomp"
)


class Backlash(Effect):
    enabled_by = ("servo.*.backlash",)

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        # Stiff stops do not hold under a solver that was cut short for training.
        spec.option.iterations = max(spec.option.iterations, _MIN_ITERATIONS)
        for name in robot.joints:
            servo = robot.model.compiled.joint(name)
            joint = spec.joint(name)
            siblings = joint.parent.joints
            joint.parent.add_joint(
                name=_backlash_joint(name),
                type=mujoco.mjtJoint(int(servo.type[0])),
                pos=servo.pos,
                axis=servo.axis,
                limited=mujoco.mjtLimited.mjLIMITED_TRUE,
                range=[-1, 1],
                margin=0,
                ref=0,
                stiffness=[0, 0, 0],
                springdamper=[0, 0],
                damping=[0, 0, 0],
                frictionloss=0,
                armature=servo.M0[0],
                solref_limit=[2 * spec.option.timestep, 1],
                solimp_limit=[0.99, *STICKY_SOLIMP[1:]],
            )
            # A joint between the servo's joint and the passive one would turn the latter's axis.
            for later in siblings[[each.name for each in siblings].index(name) + 1 :]:
                _move_to_end(spec, later)

    def configure(self) -> None:
        batch, robot = self.batch, self.robot
        passive = [self.model.joint(_backlash_joint(name)) for name in robot.joints]
        self._qpos = np.array([joint.qposadr[0] for joint in passive])
        self._dofs = np.array([joint.dofadr[0] for joint in passive])
        half = self.servo.backlash[..., None] / 2
        batch.expand("jnt_range")[:, [joint.id for joint in passive]] = half * [-1, 1]
        servos = [self.model.joint(name) for name in robot.joints]
        links = np.array([servo.M0[0] - servo.armature[0] for servo in servos])
        motors = self.servo.armature
        armature = np.maximum(_ARMATURE_FRACTION * motors, _LIGHTEST_MOTOR * links - motors) + 1e-9
        self._armature = batch.expand("dof_armature")
        self._armature[:, self._dofs] = armature
        batch.expand("dof_damping")[:, self._dofs] = _DAMPING_RATE * armature
        self._cancelling = -self.servo.damping
        self._at_output = robot.config.servo.encoder == "output"
        self._blind = self._at_output and self.values.any_servo("blind_play")

    def restore(self) -> None:
        self._armature[:, self.state.dofs] = self.servo.armature

    def command(self, signals: Signals) -> None:
        if self._blind:
            gap = self.batch.qpos[:, self._qpos]
            signals.command = signals.command + self.servo.blind_play * gap

    def torque(self, signals: Signals) -> None:
        # Implicit damping equals explicit damping with this much more inertia. Only the latter
        # is seen by MuJoCo's constraint solver, which would otherwise make the stops soft.
        inertia = self.state.timestep * (self.servo.damping + signals.motor_damping)
        self._armature[:, self.state.dofs] = self.servo.armature + inertia
        signals.motor_damping = self._cancelling

    def sense(self, signals: Signals) -> None:
        if self._at_output:
            signals.angle = signals.angle + self.batch.qpos[:, self._qpos]
            signals.speed = signals.speed + self.batch.qvel[:, self._dofs]


def _move_to_end(spec: mujoco.MjSpec, joint: mujoco.MjsJoint) -> None:
    """Make a joint the last of its body. A spec can only append, so a copy replaces it."""
    copy = joint.parent.add_joint()
    if joint.frame is not None:
        copy.set_frame(joint.frame)
    name = joint.name
    for field in _JOINT_FIELDS.split():
        setattr(copy, field, getattr(joint, field))
    spec.delete(joint)
    copy.name = name


def _backlash_joint(joint: str) -> str:
    return BACKLASH_PREFIX + joint
