"""The errors of an IMU: delay, misalignment, bias and noise."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Ints
from trueup.policy.readings import Readings
from trueup.signals.rotations import compose, from_rotation_vector, inverse, rotate, tilt_quaternion
from trueup.sim.effects.delay import DelayLine
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import ImuState


class ImuDelay(Effect):
    enabled_by = ("imu.delay",)

    def configure(self) -> None:
        steps = self.values["imu.delay"][:, None] / self.state.timestep
        self._line = DelayLine(np.repeat(steps, 7, axis=1))

    def settle(self, ids: Ints, imu: ImuState) -> None:
        self._line.fill(ids, np.concatenate([imu.quaternion, imu.gyro_body], axis=1))

    def track(self, imu: ImuState) -> ImuState:
        now = np.concatenate([imu.quaternion, imu.gyro_body], axis=1)
        late = self._line(now)
        quaternion = late[:, :4]
        return ImuState(
            quaternion / np.sqrt(np.vecdot(quaternion, quaternion))[:, None], late[:, 4:]
        )


class ImuMounting(Effect):
    """Rotates the whole sensor by its tilt, and its attitude estimate by its drift as well."""

    enabled_by = ("imu.tilt_x", "imu.tilt_y", "imu.tilt_z", "imu.drift_x", "imu.drift_y")

    def configure(self) -> None:
        values = self.values
        self._mounting = from_rotation_vector(values.vector("imu.tilt_"))
        drift = tilt_quaternion(values["imu.drift_x"], values["imu.drift_y"])
        self._estimated = compose(self._mounting, drift)

    def read(self, readings: Readings) -> Readings:
        if readings.quaternion is None or readings.gyro_body is None:
            return readings
        return replace(
            readings,
            quaternion=compose(readings.quaternion, self._estimated),
            gyro_body=rotate(inverse(self._mounting), readings.gyro_body),
        )


class GyroError(Effect):
    enabled_by = ("imu.bias_x", "imu.bias_y", "imu.bias_z", "imu.noise")

    def configure(self) -> None:
        self._bias = self.values.vector("imu.bias_")
        self._noise = self.values["imu.noise"][:, None]

    def read(self, readings: Readings) -> Readings:
        if readings.gyro_body is None:
            return readings
        error = self._bias + self._noise * self.random.standard_normal(self._bias.shape)
        return replace(readings, gyro_body=readings.gyro_body + error)
