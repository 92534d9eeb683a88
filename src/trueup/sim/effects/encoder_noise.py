"""Noise on joint readings: Gaussian, and rare heavy-tailed spikes in speed."""

from dataclasses import replace

from trueup.policy.readings import Readings
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch

_SPIKE_SPREAD = 0.7
"""Sizes are log-normal: one spike in twenty is over three times the median."""


class EncoderNoise(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return values.any("encoder.noise", "encoder.speed_noise")

    def read(self, readings: Readings) -> Readings:
        values = self.state.values
        angle, speed = self.random.standard_normal((2, *readings.q.shape))
        return replace(
            readings,
            q=readings.q + values["encoder.noise"][:, None] * angle,
            dq=readings.dq + values["encoder.speed_noise"][:, None] * speed,
        )


class SpeedSpikes(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return values.any("encoder.spike_chance")

    def read(self, readings: Readings) -> Readings:
        values, shape = self.state.values, readings.q.shape
        hit = self.random.random(shape) < values["encoder.spike_chance"][:, None]
        sizes = self.random.lognormal(0, _SPIKE_SPREAD, shape) * self.random.choice([-1, 1], shape)
        return replace(readings, dq=readings.dq + hit * sizes * values["encoder.spike"][:, None])
