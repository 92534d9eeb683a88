"""The torque that a fit's network adds to the physical model's."""

import numpy as np

from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals
from trueup.sim.parameter_batch import ParameterBatch


class ResidualTorque(Effect):
    """Acts on the joint as a load does, so it neither heats a winding nor shows as motor torque."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return robot.residual is not None

    def torque(self, signals: Signals) -> None:
        assert self.robot.residual is not None
        features = np.array([signals.angle, signals.speed, signals.torque]).T
        signals.extra_torque = self.robot.residual.torque(features).T
