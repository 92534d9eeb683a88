"""Servos that deliver the torque they are asked for: a PD loop, or plain torque control."""

import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.laws import outside_deadband
from trueup.sim.values import Values


class TorqueServo(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: Values) -> bool:
        return robot.law == "torque"

    def configure(self) -> None:
        self._high = np.where(self.servo.max_torque > 0, self.servo.max_torque, np.inf)
        self._low = -self._high
        self._undamped = np.zeros_like(self._high)

    def torque(self, signals: Signals) -> None:
        self._deliver(signals, signals.command)

    def _deliver(self, signals: Signals, wanted: Floats, damping: Floats | None = None) -> None:
        strength = self.servo.strength
        if signals.powered is not None:
            strength = strength * signals.powered
        limited = np.minimum(np.maximum(wanted, self._low), self._high)
        signals.torque = strength * limited
        if damping is None:
            signals.motor_damping = self._undamped
        else:
            signals.motor_damping = strength * damping * (limited == wanted)


class PdServo(TorqueServo):
    @classmethod
    def needed(cls, robot: Robot, values: Values) -> bool:
        return robot.law == "pd"

    def configure(self) -> None:
        super().configure()
        self._feeds_forward = self.sim.values.any_servo("feedforward")
        self._has_deadband = self.sim.values.any_servo("deadband")

    def torque(self, signals: Signals) -> None:
        error = signals.command - signals.angle
        if self._has_deadband:
            error = outside_deadband(self.servo, error)
        speed = signals.motor_speed
        if self._feeds_forward:
            speed = speed - self.servo.feedforward * signals.command_speed
        wanted = self.servo.kp * error - self.servo.kd * speed
        self._deliver(signals, wanted, self.servo.kd)
