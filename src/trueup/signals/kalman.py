"""An unscented Kalman filter for the angle and the speed of driven joints."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from trueup.arrays import Floats

# NumPy would take a third of a millisecond a tick for these few numbers.
_compiled = numba.njit(nogil=True, error_model="numpy")
_OUTLIER = 3.0
"""A speed is down-weighted beyond this many standard deviations from its prediction."""
_FRICTION_SPEED = 0.05
"""The speed in [rad/s] below which the modelled dry friction fades."""


@dataclass(frozen=True, eq=False, kw_only=True)
class JointFilter:
    """Estimates each joint's angle, its speed and an acceleration that the servo's model lacks.

    The model is nonlinear, as torque saturates and friction changes sign with the speed. The fields
    that are arrays have shape (joints,), and are per unit of inertia. A memory holds the mean in
    its first column and then the covariance, and has shape (batch, joints, 3, 4).
    """

    period: float
    gain: Floats
    """The acceleration per unit of command, or of tracking error if `follows_angle`."""
    follows_angle: bool
    most: Floats
    damping: Floats
    friction: Floats
    angle_noise: float
    speed_noise: float
    agility: float

    def settled(self, q: Floats, dq: Floats | None) -> Floats:
        """Return the first memory, from angles in [rad] and speeds in [rad/s], (batch, joints)."""
        memory = np.zeros((*q.shape, 3, 4))
        memory[..., 0, 0], memory[..., 1, 0] = q, 0.0 if dq is None else dq
        memory[..., 1:] = np.diag([self.angle_noise, 10 * self.speed_noise, self.agility]) ** 2
        return memory

    def step(self, memory: Floats, q: Floats, dq: Floats | None, command: Floats) -> Floats:
        """Update the memory with readings and the command held since the last, (batch, joints)."""
        following = memory.copy()
        # One layout, as another would be compiled afresh.
        given = [np.array(x, dtype=float, order="C") for x in (q, q if dq is None else dq, command)]
        _step(following, *given, dq is not None, *self._constants)
        return following

    @cached_property
    def _constants(self) -> tuple[Floats, Floats, Floats]:
        powers = np.add.outer([2, 1, 0], [2, 1, 0]) + 1
        # Of an acceleration that takes a random walk.
        noise = self.agility**2 * self.period**powers / (powers * np.outer([2, 1, 1], [2, 1, 1]))
        servos = np.column_stack([self.gain, self.most, self.damping, self.friction])
        shared = [self.period, self.follows_angle, self.angle_noise**2, self.speed_noise**2]
        return servos, np.array(shared, dtype=float), noise

    def __post_init__(self) -> None:
        """Compile the filter now, so that it does not delay a step of the control loop."""
        rest = np.zeros((1, len(self.gain)))
        self.step(self.settled(rest, rest), rest, rest, rest)


@_compiled
def _step(
    memories: Floats,
    q: Floats,
    dq: Floats,
    command: Floats,
    has_speed: bool,
    servos: Floats,
    shared: Floats,
    noise: Floats,
) -> None:
    points = np.empty((6, 3))
    for robot, joint in np.ndindex(q.shape):
        memory = memories[robot, joint]
        _sigma_points(memory, points)
        for point in points:
            _propagate(point, command[robot, joint], servos[joint], shared[0], shared[1])
        _moments(points, noise, memory)
        _update(memory, 0, q[robot, joint], shared[2])
        if has_speed:
            innovation = (dq[robot, joint] - memory[1, 0]) ** 2 / (memory[1, 2] + shared[3])
            _update(
                memory, 1, dq[robot, joint], max(innovation / _OUTLIER**2, 1.0) ** 2 * shared[3]
            )


@_compiled
def _sigma_points(memory: Floats, points: Floats) -> None:
    """Compute the six equally weighted sigma points (kappa = 0), by Cholesky factorisation."""
    root = np.zeros((3, 3))
    for row in range(3):
        for column in range(row + 1):
            rest = memory[row, 1 + column]
            for earlier in range(column):
                rest -= root[row, earlier] * root[column, earlier]
            root[row, column] = (
                max(rest, 1e-30) ** 0.5 if row == column else rest / root[column, column]
            )
        for column in range(3):
            points[column, row] = memory[row, 0] + 3**0.5 * root[row, column]
            points[3 + column, row] = memory[row, 0] - 3**0.5 * root[row, column]


@_compiled
def _propagate(point: Floats, command: float, servo: Floats, step: float, follows: float) -> None:
    """Advance a sigma point by the implicit midpoint rule, which is stable for a stiff servo."""
    angle, speed, other = point
    gain, most, damping, friction = servo
    wanted = gain * (command - follows * angle)
    drive = min(max(wanted, -most), most)
    spring = gain * (drive == wanted) * follows
    drag = damping + friction / np.hypot(speed, _FRICTION_SPEED)
    middle = (speed + step / 2 * (drive + other)) / (1 + step / 2 * drag + step**2 / 4 * spring)
    point[0] += step * middle
    point[1] += (middle - speed) * (1 + 1 / (1 + (step / 2 * drag) ** 2))


@_compiled
def _moments(points: Floats, noise: Floats, memory: Floats) -> None:
    for row in range(3):
        memory[row, 0] = points[:, row].mean()
    for row, column in np.ndindex(3, 3):
        total = 0.0
        for point in points:
            total += (point[row] - memory[row, 0]) * (point[column] - memory[column, 0])
        memory[row, 1 + column] = total / len(points) + noise[row, column]


@_compiled
def _update(memory: Floats, state: int, value: float, variance: float) -> None:
    """Apply the linear Kalman update for a measurement of one state."""
    known = memory[state].copy()
    known[0] -= value
    for row, column in np.ndindex(3, 4):
        memory[row, column] -= known[1 + row] / (known[1 + state] + variance) * known[column]
