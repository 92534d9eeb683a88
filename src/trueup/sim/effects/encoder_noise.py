"""Noise on joint readings: Gaussian, and rare heavy-tailed spikes in speed."""

from dataclasses import replace

from trueup.policy.readings import Readings
from trueup.sim.effects.effect import Effect

_SPIKE_SIGMA = 0.7
"""The sigma of the log-normal spike sizes. One spike in twenty is over three times the median."""


class EncoderNoise(Effect):
    enabled_by = ("encoder.noise", "encoder.speed_noise")

    def read(self, readings: Readings) -> Readings:
        values = self.state.values
        angle, speed = self.random.standard_normal((2, *readings.q.shape))
        return replace(
            readings,
            q=readings.q + values["encoder.noise"][:, None] * angle,
            dq=readings.dq + values["encoder.speed_noise"][:, None] * speed,
        )


class SpeedSpikes(Effect):
    enabled_by = ("encoder.spike_chance",)

    def read(self, readings: Readings) -> Readings:
        values, shape = self.state.values, readings.q.shape
        hit = self.random.random(shape) < values["encoder.spike_chance"][:, None]
        sizes = self.random.lognormal(0, _SPIKE_SIGMA, shape) * self.random.choice([-1, 1], shape)
        return replace(readings, dq=readings.dq + hit * sizes * values["encoder.spike"][:, None])
