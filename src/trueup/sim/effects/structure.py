"""A flexible mount or frame between the body and its IMU, too light to move the body."""

import numpy as np

from trueup.arrays import Ints
from trueup.signals.rotations import compose, from_rotation_vector
from trueup.sim.effects.effect import Effect
from trueup.sim.effects.signals import ImuState

_MIN_FREQUENCY = 1e-3
"""The lowest resonance, in [Hz]. A lower positive frequency is raised to it."""


class Structure(Effect):
    """About each axis the deflection x obeys x'' + 2 ζ ω x' + ω² x = -(the body's acceleration).

    Each step solves that exactly for a constant acceleration, so it is stable at any frequency.
    """

    enabled_by = ("structure.frequency",)

    def configure(self) -> None:
        from scipy.linalg import expm  # SciPy is slow to import.

        frequency, damping = (self.values[f"structure.{n}"] for n in ("frequency", "damping"))
        self._omega = 2 * np.pi * np.maximum(frequency, _MIN_FREQUENCY)[:, None]
        angle = self._omega * self.state.timestep
        system = np.array([[0, 1], [-1, 0]]) - np.multiply.outer(damping, [[0, 0], [0, 2]])
        self._transition = expm(system * angle[..., None])
        self._sag = (frequency > 0)[:, None] / angle
        self._mode = np.zeros((self.state.count, 2, 3))  # ω x and x'
        self._last_gyro = np.zeros((self.state.count, 3))

    def settle(self, ids: Ints, imu: ImuState) -> None:
        self._mode[ids], self._last_gyro[ids] = 0.0, imu.gyro_body[ids]

    def track(self, imu: ImuState) -> ImuState:
        rest = np.zeros_like(self._mode)
        rest[:, 0] = self._sag * (self._last_gyro - imu.gyro_body)
        self._mode = rest + self._transition @ (self._mode - rest)
        self._last_gyro = imu.gyro_body
        deflection = from_rotation_vector(self._mode[:, 0] / self._omega)
        return ImuState(compose(imu.quaternion, deflection), imu.gyro_body + self._mode[:, 1])
