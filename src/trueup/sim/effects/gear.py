"""A belt, linkage or gearbox between a servo and its joint, whose ratio is not as assumed."""

import numpy as np

from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch


def _is_geared(values: ParameterBatch) -> bool:
    return bool(np.any(values.servo.gear != 1))


class GearedEncoder(Effect):
    """Scales the readings, because the servo measures its own side of the gear."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return _is_geared(values)

    def sense(self, signals: Signals) -> None:
        signals.angle = signals.angle * self.servo.gear
        signals.speed = signals.motor_speed = signals.speed * self.servo.gear


class GearedTorque(Effect):
    """Scales the torque. Friction, backlash and the physics follow, on the joint's side."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return _is_geared(values)

    def torque(self, signals: Signals) -> None:
        gear = self.servo.gear
        signals.torque = signals.torque * gear
        signals.motor_damping = signals.motor_damping * gear**2
        signals.motor_speed = signals.motor_speed / gear
