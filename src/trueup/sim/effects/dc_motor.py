"""A geared DC motor under a firmware position loop, on a supply that all servos share."""

from copy import copy

from trueup.robot.robot import Robot
from trueup.sim import actuator_models
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.heat import heat_factors
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch


class DcMotor(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return robot.law == "dc_motor"

    def configure(self) -> None:
        self._voltage = self.values["supply.voltage"][:, None]
        self._resistance = self.values["supply.resistance"][:, None]
        self._sags = bool(self._resistance.any())

    def torque(self, signals: Signals) -> None:
        servo, speed = self.servo, signals.motor_speed
        if signals.temperature is not None:
            servo, (resistance, kt) = copy(servo), heat_factors(signals.temperature, servo.fade)
            servo.resistance, servo.kt = resistance * servo.resistance, kt * servo.kt
        powered = 1.0 if signals.powered is None else signals.powered
        error = signals.command - signals.angle + servo.loop_lag * speed
        error = actuator_models.outside_deadband(servo, error)
        duty = powered * actuator_models.firmware_duty(servo, error, speed, signals.command_speed)
        voltage = self._voltage
        if self._sags:
            load = [
                part.sum(axis=1, keepdims=True)
                for part in actuator_models.supply_load(servo, duty, speed)
            ]
            voltage = actuator_models.sagged_voltage(voltage, self._resistance, *load)
        signals.torque, signals.motor_damping = actuator_models.motor_torque(
            servo, duty * voltage, speed, powered
        )
