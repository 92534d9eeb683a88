"""Counting the turns of two balls about each other, alike in simulation and in logs."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.selection import object_columns
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.sim.hand_log import LONGEST_HOLE, logged_objects
from trueup.sim.objects import GraspRegion
from trueup.sim.rollout import Episodes

_STACKED = 0.5
"""Closer than this many diameters, as seen from above, one ball lies on the other."""


def wrapped(angle: Floats) -> Floats:
    """Wrap angles into [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def bearing(positions: Floats) -> Floats:
    """Return the first ball's azimuth from the second [rad], for positions (..., 2, 3)."""
    between = positions[..., 0, :] - positions[..., 1, :]
    return np.asarray(np.arctan2(between[..., 1], between[..., 0]))


def in_play(grasp: GraspRegion, positions: Floats) -> Bools:
    """Return whether both balls lie side by side in the hand, for positions (..., 2, 3)."""
    across = np.linalg.norm(positions[..., 0, :2] - positions[..., 1, :2], axis=-1)
    return np.asarray(grasp.has(positions) & (across > _STACKED * grasp.diameter))


def turns(robot: Robot, positions: Floats) -> tuple[Floats, Bools]:
    """Count signed turns until the first drop. Rocking to and fro adds nothing.

    Args:
        robot: The hand.
        positions: The balls' positions in the world frame [m], of shape (ticks, ..., 2, 3).

    Returns:
        The turns since the start, and whether no ball has dropped yet, each of shape (ticks, ...).
    """
    playing = np.logical_and.accumulate(in_play(GraspRegion(robot), positions), axis=0)
    angles = bearing(positions)
    steps = wrapped(np.diff(angles, axis=0, prepend=angles[:1]))
    return np.cumsum(np.where(playing, steps, 0.0), axis=0) / (2 * np.pi), playing


def episode_turns(robot: Robot, episodes: Episodes) -> tuple[Floats, Floats]:
    """Return each episode's turns before a drop and the time until then [s], each (count,)."""
    turned, playing = turns(
        robot, np.where(episodes.standing[..., None, None], episodes.objects, np.nan)
    )
    return turned[-1], playing.sum(axis=0) * episodes.period


def logged_turns(robot: Robot, log: Log) -> tuple[float, float, bool]:
    """Return a log's turns, its time in play [s], and whether it ends in a drop."""
    column = object_columns(robot)[0]
    t = log.channels[column].t if column in log.channels else log.clock
    if (positions := logged_objects(robot, log, t)) is None:
        raise TrueupError(
            f"{log.label}: turns are counted from the balls' positions, {column} and on, which it "
            "lacks."
        )
    played = in_play(GraspRegion(robot), positions)
    rows = slice(played.argmax(), None)
    t, positions, played = t[rows], positions[rows], played[rows]
    turned, playing = turns(robot, positions)
    last, seen = max(playing.sum() - 1, 0), np.asarray(np.isfinite(positions).all(axis=(1, 2)))
    found_again = last + 1 + np.flatnonzero(seen[last + 1 :])[:1]
    if played[found_again].any():
        raise TrueupError(
            f"{log.label}: the balls are out of sight from {t[last]:.2f} to "
            f"{t[found_again[0]]:.2f} s, so their turns cannot be counted. Dropouts of up to "
            f"{LONGEST_HOLE:g} s are interpolated; cut the log at this one."
        )
    return float(turned[-1]), float(t[last] - t[0]), not playing[-1]
