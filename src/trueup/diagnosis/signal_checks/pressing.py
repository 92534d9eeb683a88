"""Detecting an arm's joint that rests short of its target because it presses on something."""

import numpy as np
from scipy.ndimage import binary_opening, uniform_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.robot.robot import Robot
from trueup.sim.statics import gravity_torques

_SAMPLE_SECONDS, _MIN_SAMPLES = 0.1, 5
_STILL_SPEED, _SLOW_SPEED = 0.04, 0.4
"""Joint speeds [rad/s]."""
_MIN_SHORTFALL, _TIMES_USUAL = 0.05, 3.0


def find_presses(trajectory: Trajectory, robot: Robot, q: Floats, sent: Floats) -> Bools:
    """Find where a compliant joint falls short of its target without ever stopping dead.

    Only moves that gravity does not oppose count. Friction alone holds those back, and by much the
    same angle each time.

    Returns:
        A mask of shape (samples, joints), like the angles `q` and the targets `sent` [rad].
    """
    stride = trajectory.rows_in(_SAMPLE_SECONDS)
    # Unsmoothed, a swing at the rate of these samples would look like standing still.
    q, sent = (uniform_filter1d(x, stride, axis=0, mode="nearest") for x in (q, sent))
    t, angles, error = trajectory.t[::stride], q[::stride], (sent - q)[::stride]
    pressed = np.zeros(angles.shape, dtype=bool)
    if len(t) > 2 * _MIN_SAMPLES:
        speed, commanded = (np.gradient(x, t, axis=0) for x in (angles, sent[::stride]))
        gravity = gravity_torques(robot, angles)
        powered = True if trajectory.enabled is None else trajectory.enabled[::stride] > 0.5
        for direction in (1, -1):
            unopposed = powered & (direction * gravity >= -0.1 * np.abs(gravity).max(axis=0) - 1e-9)
            creeping = (
                unopposed
                & (direction * speed > _STILL_SPEED)
                & (direction * speed < _SLOW_SPEED)
                & (direction * commanded > _STILL_SPEED)
            )
            for joint in np.flatnonzero(creeping.sum(axis=0) >= _MIN_SAMPLES):
                shortfall = direction * error[:, joint]
                usual = np.quantile(shortfall[creeping[:, joint]], 0.25)
                short = shortfall > max(_MIN_SHORTFALL, _TIMES_USUAL * usual)
                resting = unopposed[:, joint] & short & (np.abs(speed[:, joint]) < _STILL_SPEED)
                pressed[:, joint] |= binary_opening(resting, np.ones(_MIN_SAMPLES))
    return np.repeat(pressed, stride, axis=0)[: len(q)]
