"""Play between a motor and its link, as a limited passive joint in series with the servo's."""

import mujoco
import numpy as np

from trueup.robot.catalog import STICKY_SOLIMP
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.values import Values

# The play has a little inertia of its own, so that a light link does not rattle between steps.
_ARMATURE_SHARE = 0.02
_DAMPING_RATE = 20.0


class Backlash(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: Values) -> bool:
        return values.any_servo("backlash")

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        for name in robot.joints:
            servo = robot.model.compiled.joint(name)
            spec.joint(name).parent.add_joint(
                name=_play(name),
                type=mujoco.mjtJoint(int(servo.type[0])),
                pos=servo.pos,
                axis=servo.axis,
                limited=mujoco.mjtLimited.mjLIMITED_TRUE,
                range=[-1, 1],
                margin=0,
                ref=0,
                stiffness=0,
                frictionloss=0,
                armature=servo.M0[0],
                solref_limit=[2 * spec.option.timestep, 1],
                solimp_limit=[0.99, *STICKY_SOLIMP[1:]],
            )

    def configure(self) -> None:
        batch = self.sim.batch
        plays = [self.sim.model.joint(_play(name)) for name in self.sim.robot.joints]
        self._qpos = np.array([play.qposadr[0] for play in plays])
        self._dofs = np.array([play.dofadr[0] for play in plays])
        half = self.servo.backlash[..., None] / 2
        batch.expand("jnt_range")[:, [play.id for play in plays]] = half * [-1, 1]
        armature = _ARMATURE_SHARE * self.servo.armature + 1e-9
        batch.expand("dof_armature")[:, self._dofs] = armature
        batch.expand("dof_damping")[:, self._dofs] = _DAMPING_RATE * armature

    def sense(self, signals: Signals) -> None:
        if self.sim.robot.config.servo.encoder == "output":
            signals.angle = signals.angle + self.sim.batch.qpos[:, self._qpos]
            signals.speed = signals.speed + self.sim.batch.qvel[:, self._dofs]


def _play(joint: str) -> str:
    return f"trueup_play_{joint}"
