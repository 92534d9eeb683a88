"""Checks of the targets' size, timing and origin, against the angles that should follow them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.signal import correlate, correlation_lags

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import Discrepancy, rescaled, unit_like, unit_line
from trueup.dataset.trajectory import Trajectory
from trueup.logs.options import line
from trueup.robot.parameters.catalog import JOINT

_LARGER_UNITS = {"in turns": 2 * np.pi, "converted to radians twice": 180 / np.pi}
_MIN_MOTION = 0.05
"""The least standard deviation of a joint that counts as moving, in [rad]."""
_COPY_TOLERANCE = 0.01
"""The fraction of the motion by which angles may differ from targets that they only repeat."""


def small_targets(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find targets that every joint overshoots by one factor, which is that of a larger unit."""
    q, target = trajectory.q, trajectory.target
    if q is None or target is None or not (moving := q.std(axis=0) > _MIN_MOTION).any():
        return
    ratios = q.std(axis=0)[moving] / (target.std(axis=0)[moving] + 1e-300)
    units = {unit_like(ratio, _LARGER_UNITS) for ratio in ratios}
    unit = units.pop() if len(units) == 1 else None
    # A lone joint may resonate, or be thrown about by another.
    if unit is None or (len(ratios) == 1 and not _are_correlated(q, target)):
        return
    columns = trajectory.log.joint_columns("target", trajectory.joints)
    yield Discrepancy(
        code="joint.units",
        evidence=f"the targets are {unit[1]:.3g} times too small for the angles, as if {unit[0]}",
        origin="logger",
        correct=partial(rescaled, columns=columns or (), factors=1 / unit[1]),
        lines=[unit_line(trajectory.robot, "target", 1 / unit[1])],
        quantity="target",
        factors=np.array([1 / unit[1]]),
    )


def _are_correlated(q: Floats, target: Floats) -> bool:
    joint = q.std(axis=0).argmax()
    return bool(np.corrcoef(q[:, joint], target[:, joint])[0, 1] > 0.9)


def copied_targets(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find targets that a converter filled with the measured angles of the same or a nearby row."""
    q, target = trajectory.q, trajectory.target
    if q is None or target is None or len(q) < 20:
        return
    # A servo can match a steady ramp exactly, but not each change of speed.
    moves = np.abs(np.diff(q, 2, axis=0))[1:-1] > 1e-9
    if trajectory.enabled is not None:
        moves &= trajectory.enabled[2:-2] > 0.5
    moving = moves.sum(axis=0) >= 10
    same = [target[2:-2] == q[2 + shift : len(q) - 2 + shift] for shift in range(-2, 3)]
    copied = np.any([(each | ~moves).all(axis=0) for each in same], axis=0)
    if not moving.any() or not copied[moving].all():
        return
    yield Discrepancy(
        code="action.scale",
        evidence="the targets are copies of the measured angles, and so are not the commands",
        origin="logger",
        settled=False,
        remedy="A model fitted to them would be far too stiff. Log what was sent to the servos, "
        "such as the angles of a leader arm. If the log also has actions or torques, leave the "
        f"targets out, as {line('log.rename', 'target*', '')}.",
    )


def shifted_targets(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find angles that repeat the targets exactly, but earlier or later than any servo could."""
    q, target, longest = trajectory.q, trajectory.target, JOINT["delay"].high
    if q is None or target is None or q.std(axis=0).max() < _MIN_MOTION:
        return
    joint = q.std(axis=0).argmax()
    angle, sent = (x[:, joint] - q[:, joint].mean() for x in (q, target))
    ones, lags = np.ones(len(q)), correlation_lags(len(q), len(q))
    squares = correlate(angle**2, ones) + correlate(ones, sent**2) - 2 * correlate(angle, sent)
    errors = np.sqrt(squares.clip(0) / (len(q) - np.abs(lags))) / angle.std()
    errors[np.abs(lags) > len(q) / 3] = np.inf
    seconds = lags * trajectory.period
    possible = (seconds > -longest / 4) & (seconds <= longest)
    best = int(errors.argmin())
    if errors[best] < _COPY_TOLERANCE and errors[possible].min() > 10 * _COPY_TOLERANCE:
        yield Discrepancy(
            code="timing.latency",
            evidence=f"the angles repeat the targets {abs(seconds[best]):.2f} s "
            f"{'later' if seconds[best] > 0 else 'earlier'}, so the two are not on one clock",
            origin="logger",
            settled=False,
            remedy="Log each target in the row in which it is sent. If the log has torques, they "
            f"can be fitted without the targets: {line('log.rename', 'target*', '')}.",
        )
