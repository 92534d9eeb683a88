"""The errors of joint encoders: offset, noise, spikes in speed, quantisation and stale reads."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.policy.readings import Readings
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import Signals

_SPIKE_SIGMA = 0.7
"""The sigma of the log-normal spike sizes. One spike in twenty is over three times the median."""


class EncoderOffset(Effect):
    """A zero that is not the model's. The servo's loop sees the same reading as the log."""

    enabled_by = ("servo.*.offset",)

    def sense(self, signals: Signals) -> None:
        signals.angle = signals.angle + self.servo.offset


class EncoderNoise(Effect):
    enabled_by = ("encoder.noise", "encoder.speed_noise")

    def read(self, readings: Readings) -> Readings:
        values = self.values
        angle, speed = self.random.standard_normal((2, *readings.q.shape))
        return replace(
            readings,
            q=readings.q + values["encoder.noise"][:, None] * angle,
            dq=readings.dq + values["encoder.speed_noise"][:, None] * speed,
        )


class SpeedSpikes(Effect):
    enabled_by = ("encoder.spike_chance",)

    def read(self, readings: Readings) -> Readings:
        values, shape = self.values, readings.q.shape
        hit = self.random.random(shape) < values["encoder.spike_chance"][:, None]
        sizes = self.random.lognormal(0, _SPIKE_SIGMA, shape) * self.random.choice([-1, 1], shape)
        return replace(readings, dq=readings.dq + hit * sizes * values["encoder.spike"][:, None])


class Quantisation(Effect):
    """Rounds angles to whole counts, and speeds to whole counts a control tick."""

    enabled_by = ("encoder.resolution",)

    def read(self, readings: Readings) -> Readings:
        count, speed = self.values["encoder.resolution"][:, None], readings.dq
        if speed is not None and self.state.tick > 0:
            speed = _rounded(speed, count / self.state.tick)
        return replace(readings, q=_rounded(readings.q, count), dq=speed)


def _rounded(value: Floats, step: Floats) -> Floats:
    coarse = step > 1e-12
    return np.where(coarse, step * np.round(value / np.where(coarse, step, 1.0)), value)


class StaleReads(Effect):
    """Failed reads of the bus, after which the driver returns the last joint readings again."""

    enabled_by = ("encoder.stale_chance",)

    def configure(self) -> None:
        self._last = np.zeros((2, *self.servo.delay.shape))
        self._has_read = np.zeros(self.state.count, dtype=bool)

    def reset(self, ids: Ints, signals: Signals) -> None:
        self._has_read[ids] = False

    def read(self, readings: Readings) -> Readings:
        joints = np.array([readings.q, readings.dq])
        failed = self.random.random(self.state.count) < self.values["encoder.stale_chance"]
        joints[:, failed & self._has_read] = self._last[:, failed & self._has_read]
        self._last, self._has_read[:] = joints.copy(), True
        return replace(readings, q=joints[0], dq=joints[1])
