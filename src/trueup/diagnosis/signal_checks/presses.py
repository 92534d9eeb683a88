"""A joint of an arm that rests short of its command, where no load of its own explains it."""

import numpy as np
from scipy.ndimage import binary_opening, uniform_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.robot.robot import Robot
from trueup.sim.statics import gravity_torques

_SAMPLE_SECONDS, _LEAST_SAMPLES = 0.1, 5
_STILL, _SLOW = 0.04, 0.4
"""rad/s."""
_LEAST_SHORTFALL, _TIMES_USUAL = 0.05, 3.0


def find_presses(recording: Trajectory, robot: Robot, q: Floats, sent: Floats) -> Bools:
    """By row and joint. A compliant arm that presses on a table never stops dead, but falls short.

    Only moves that gravity does not oppose count. Friction alone holds those back, and by much the
    same angle each time.
    """
    stride = recording.rows_in(_SAMPLE_SECONDS)
    # Unsmoothed, a swing at the rate of these samples would look like standing still.
    q, sent = (uniform_filter1d(x, stride, axis=0, mode="nearest") for x in (q, sent))
    t, angles, error = recording.t[::stride], q[::stride], (sent - q)[::stride]
    pressed = np.zeros(angles.shape, dtype=bool)
    if len(t) > 2 * _LEAST_SAMPLES:
        speed, asked = (np.gradient(x, t, axis=0) for x in (angles, sent[::stride]))
        gravity = gravity_torques(robot, angles)
        powered = True if recording.enabled is None else recording.enabled[::stride] > 0.5
        for way in (1, -1):
            helped = powered & (way * gravity >= -0.1 * np.abs(gravity).max(axis=0) - 1e-9)
            creeping = (
                helped & (way * speed > _STILL) & (way * speed < _SLOW) & (way * asked > _STILL)
            )
            for joint in np.flatnonzero(creeping.sum(axis=0) >= _LEAST_SAMPLES):
                shortfall = way * error[:, joint]
                usual = np.quantile(shortfall[creeping[:, joint]], 0.25)
                short = shortfall > max(_LEAST_SHORTFALL, _TIMES_USUAL * usual)
                resting = helped[:, joint] & short & (np.abs(speed[:, joint]) < _STILL)
                pressed[:, joint] |= binary_opening(resting, np.ones(_LEAST_SAMPLES))
    return np.repeat(pressed, stride, axis=0)[: len(q)]
