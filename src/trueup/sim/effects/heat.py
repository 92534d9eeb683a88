"""Windings that warm with the square of their current, and weaken as they do."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.policy.readings import Readings
from trueup.robot.parameters.catalog import MAX_TEMPERATURE, ROOM_TEMPERATURE
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch

_COPPER_PER_KELVIN = 0.0039


def heat_factors(temperature: Floats, fade: Floats) -> tuple[Floats, Floats]:
    """Compute the factors on resistance and on the torque constant at a temperature in [°C]."""
    rise = temperature - ROOM_TEMPERATURE
    return 1 + _COPPER_PER_KELVIN * rise, 1 - fade * rise


class Heat(Effect):
    """Models each winding as one thermal mass. DcMotor applies the factors itself.

    The other laws control current, and the drive makes up for resistance with more voltage. So
    their torque falls with the torque constant alone, and resistance only adds to the heating.
    """

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return bool(_is_on(values).any())

    def configure(self) -> None:
        values = self.values
        self._on, self._air = _is_on(values), values["air.temperature"][:, None]
        self._ambient = np.where(self._on, self._air, ROOM_TEMPERATURE)
        self._step_fraction = -np.expm1(-self.state.timestep / self.servo.cooling)
        self._rise_per_load = self.servo.heating * self.servo.cooling
        self._temperature = self.servo.temperature
        self._controls_current = self.robot.law != "dc_motor"

    def reset(self, ids: Ints, signals: Signals) -> None:
        signals.temperature = self._temperature = self._temperature.copy()
        self._temperature[ids] = self.servo.temperature[ids]

    def torque(self, signals: Signals) -> None:
        resistance, kt = heat_factors(self._temperature, self.servo.fade)
        if self._controls_current:
            signals.torque, signals.motor_damping = kt * signals.torque, kt * signals.motor_damping
        steady = self._ambient + self._rise_per_load * resistance * (signals.torque / kt) ** 2
        warmed = self._temperature + self._step_fraction * (steady - self._temperature)
        signals.temperature = self._temperature = np.minimum(warmed, MAX_TEMPERATURE)

    def read(self, readings: Readings) -> Readings:
        return replace(readings, temperature=np.where(self._on, self._temperature, self._air))


def _is_on(values: ParameterBatch) -> Bools:
    return (values.servo.heating > 0) | (values.servo.temperature != ROOM_TEMPERATURE)
