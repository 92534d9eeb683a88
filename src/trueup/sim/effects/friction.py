"""Dry friction. Its limit is computed at each step, and MuJoCo's solver handles the sticking."""

import mujoco
import numpy as np

from trueup.arrays import Floats, Ints
from trueup.robot.parameters.catalog import STICKY_SOLIMP
from trueup.sim import actuator_models
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals

_SOLVER_ITERATIONS = 20
_LOAD_TERMS = ("friction_load", "stribeck_load", "stribeck_motor_quad", "stribeck_load_quad")


class Friction(Effect):
    def configure(self) -> None:
        state, batch, dofs = self.state, self.batch, self.state.dofs
        self._limit = batch.expand("dof_frictionloss")
        self._limit[:, dofs] = self.servo.friction
        sticks = self.servo.stick[..., None] > 0.5
        self._solimp = np.where(sticks, STICKY_SOLIMP, state.model.dof_solimp[dofs])
        self._solref = np.where(sticks, (2 * state.timestep, 1), state.model.dof_solref[dofs])
        if sticks.any():
            batch.expand("dof_solimp")[:, dofs] = self._solimp
            batch.expand("dof_solref")[:, dofs] = self._solref
            # Models tuned for a GPU may allow a single iteration, too few for so stiff a row.
            for option in ("iterations", "ls_iterations"):
                if getattr(state.model.opt, option) < _SOLVER_ITERATIONS:
                    batch.expand(f"opt.{option}")[:] = _SOLVER_ITERATIONS
        self._stribeck = state.values.any_servo(*actuator_models.STRIBECK_TERMS)
        self._ripple = state.values.any_servo(*actuator_models.RIPPLE_TERMS)
        self._varies = (
            self._stribeck
            or self._ripple
            or state.values.any_servo("friction_motor", "friction_load")
        )
        if state.values.any_servo(*_LOAD_TERMS):
            # Either option changes the law of a friction row, on which `_load` relies.
            batch.expand("opt.noslip_iterations")[:] = 0
            batch.expand("opt.enableflags")[:] &= ~int(mujoco.mjtEnableBit.mjENBL_DIAGEXACT)
        if self._varies:
            self._bias, self._constraint, self._acceleration = map(
                batch.bind, ("qfrc_bias", "qfrc_constraint", "qacc")
            )
            self._last_speed = np.zeros_like(self.servo.friction)

    def restore(self) -> None:
        self._limit[:, self.state.dofs] = self.servo.friction

    def reset(self, ids: Ints, signals: Signals) -> None:
        if not self._varies:
            return
        self._last_speed = self._last_speed.copy()
        self._last_speed[ids] = signals.motor_speed[ids]
        weights = self.batch.expand("dof_invweight0")[:, self.state.dofs]
        softness = (1 - self._solimp[..., 0]) / self._solimp[..., 0]
        self._compliance = np.maximum(softness * weights, 1e-15)
        time_constant, direct_rate = np.moveaxis(self._solref, -1, 0)
        rate = 2 / np.maximum(time_constant, 2 * self.state.timestep)
        self._stopping_rate = np.where(time_constant > 0, rate, -direct_rate) / self._solimp[..., 1]

    def torque(self, signals: Signals) -> None:
        if self._varies:
            self._limit[:, self.state.dofs] = actuator_models.dry_friction(
                self.servo,
                signals.torque,
                self._load(),
                signals.motor_speed,
                signals.angle,
                self._stribeck,
                self._ripple,
            )
            self._last_speed = signals.motor_speed

    def _load(self) -> Floats:
        """Compute the last step's external torque in [N m], without the joint's own friction.

        A batch does not expose constraint rows, so that friction is rebuilt from its row's law.
        """
        dofs = self.state.dofs
        limit = self._limit[:, dofs]
        slip = self._acceleration[:, dofs] + self._stopping_rate * self._last_speed
        own = np.minimum(np.maximum(-slip / self._compliance, -limit), limit)
        return self._constraint[:, dofs] - own - self._bias[:, dofs]
