"""Simulates how a replay responds to torques that a model may lack.

Such a torque is taken to be a function of a joint's angle, of its speed, or of its load, and to be
alike in all joints. Along the logged motion it is a known signal, which a change of the commands
can apply.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.windows import LEAD_SECONDS
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.optim.loss import DIVERGED
from trueup.signals.sampling import hold, interpolate

_ORDERS = 6
_TORQUE_FRACTION = 0.01
"""The size of the added torque under the torque law, relative to the commands."""


def discrepancy_responses(
    problem: ReplayProblem, values: Mapping[str, float], size: float
) -> list[Floats]:
    """Simulate a cosine basis over the range of each joint's angle, speed and load.

    Args:
        problem: The problem that a fit ended on.
        values: Its solution.
        size: The size of its residuals in [rad], by which the targets are shifted.

    Returns:
        For each of the three, the change of the residuals, of shape (orders, samples, channels).
    """
    robot, windows = problem.robot.with_values(problem.parameters(values)), problem.windows
    is_torque = robot.law == "torque"
    states = [_states(window, is_torque) for window in windows]
    low, high = np.quantile(np.concatenate(states, axis=1), [0.01, 0.99], axis=1, keepdims=True)
    fractions = [((each - low) / np.maximum(high - low, 1e-9)).clip(0, 1) for each in states]
    amplitude = _TORQUE_FRACTION * (high - low)[2, 0] if is_torque else size
    delay = float(robot.servo_values("delay").mean())
    changed = [
        _with_added(window, amplitude * np.cos(np.pi * order * own[signal]), delay)
        for signal in range(3)
        for order in range(1, _ORDERS + 1)
        for window, own in zip(windows, fractions, strict=True)
    ]
    found = problem.coarse_on([*windows, *changed]).residuals([values])[0]
    here, *moved = found.reshape(3 * _ORDERS + 1, -1, found.shape[1])
    changes = np.where((np.array(moved) == DIVERGED) | (here == DIVERGED), 0.0, moved - here)
    return list(changes.reshape(3, _ORDERS, *here.shape))


def _states(window: ReplayData, is_torque: bool) -> Floats:
    """Return the angle, the speed and a measure of the load, of shape (3, rows, joints)."""
    reach = max(window.period, 0.01)
    before, after = (interpolate(window.t, window.q, window.t + side * reach) for side in (-1, 1))
    load = window.command_at_rows() - (0 if is_torque else window.q)
    return np.array([window.q, after - before, load])


def _with_added(window: ReplayData, added: Floats, delay: float) -> ReplayData:
    """Add a signal (rows, joints) to the commands, so that it acts at the times of its rows."""
    t, sent = window.t, window.command_t
    sent = sent[max(np.searchsorted(sent, t[0] - 2 * LEAD_SECONDS) - 1, 0) :]
    times = t - delay - window.period / 2
    clock = np.union1d(sent[sent <= max(t[-1], sent[0])], times[times > sent[0]])
    return replace(
        window,
        command_t=clock,
        command=hold(window.command_t, window.command, clock) + hold(times, added, clock),
        powered=None if window.powered is None else hold(window.command_t, window.powered, clock),
    )
