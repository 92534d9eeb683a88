"""What a log shows of a hand besides its motors: pads, following joints and loose objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from trueup.arrays import Bools, Floats
from trueup.dataset.selection import object_columns
from trueup.errors import TrueupError, listing
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.robot.sites import imu_mounting
from trueup.signals.rotations import compose, inverse
from trueup.signals.sampling import hold, interpolate
from trueup.sim.objects import GraspRegion

_FARTHEST_START = 3.0
"""Diameters, from where the model holds its objects."""
LONGEST_HOLE = 0.25
"""s. A tracker that loses sight for no longer is bridged."""


def logged_touch(log: Log, parts: Sequence[str] | None = None) -> tuple[Floats, Floats] | None:
    """Times, and readings (rows, parts). Without `parts`, as many as there are."""
    found = [name for name in log.channels if name.startswith("touch") and name[5:].isdigit()]
    if not found or (parts is not None and not parts):
        return None
    columns = [f"touch{index}" for index in range(len(parts or found))]
    if set(columns) != set(found):
        raise TrueupError(
            f"{log.label}: has {listing(found)}, where touch0 to {columns[-1]} are needed: one "
            "for each part under `touch` in robot.toml, in that order."
        )
    channels = [log.finite(column) for column in columns]
    t = channels[0].t
    return t, np.column_stack([hold(each.t, each.values, t) for each in channels])


@dataclass(frozen=True, eq=False)
class Poses:
    """Measured, at chosen times. None where the log lacks the columns.

    Followers and objects are NaN while they are out of sight.
    """

    q: Floats
    followers: Floats | None
    """(rows, couplings)."""
    objects: Floats | None
    """In the model's world, m, (rows, objects, 3)."""
    quaternion: Floats | None
    """Of a free base."""

    def __getitem__(self, rows: Any) -> "Poses":
        return replace(self, **{key: x[rows] for key, x in vars(self).items() if x is not None})

    @property
    def seen(self) -> Bools:
        """The rows with nothing out of sight."""
        tables = [x.reshape(len(x), -1) for x in vars(self).values() if x is not None]
        return np.asarray(np.isfinite(np.hstack(tables)).all(axis=1))


def logged_poses(robot: Robot, log: Log, t: Floats, objects: bool = True) -> Poses | None:
    """None without joint angles."""
    if (q := _table(log, log.joint_columns("q", robot.joints) or [], t)) is None:
        return None
    followers = _tracked(log, [f"q.{each.follower}" for each in robot.couplings], t)
    turn = _table(log, [f"imu_q{x}" for x in "wxyz"] * robot.floating, t, held=True)
    if turn is not None:
        turn /= np.linalg.norm(turn, axis=1, keepdims=True).clip(1e-9)
        turn = compose(turn, inverse(imu_mounting(robot)))
    return Poses(q, followers, logged_objects(robot, log, t) if objects else None, turn)


def logged_objects(robot: Robot, log: Log, t: Floats) -> Floats | None:
    columns = object_columns(robot)
    if not any(name in log.channels for name in columns):
        return None
    place = GraspRegion(robot)
    if (table := _tracked(log, columns, t, jump=place.diameter / 2)) is None:
        return None
    positions = table.reshape(len(t), -1, 3)
    if not (np.linalg.norm(place.offsets(positions), axis=-1) <= _FARTHEST_START).any():
        raise TrueupError(
            f"{log.label}: {columns[0]} and on are never near where the model holds its objects. "
            "They must be in m, in the frame of the model's world, and on the log's clock. If the "
            "hand was empty, leave those columns out."
        )
    return positions


def _tracked(log: Log, columns: Sequence[str], t: Floats, jump: float = np.inf) -> Floats | None:
    """(rows, columns), without lone readings that lie further than `jump` from their neighbours."""
    missing = [name for name in columns if name not in log.channels]
    if len(missing) == len(columns):
        return None
    if missing:
        present = next(name for name in columns if name in log.channels)
        raise TrueupError(f"{log.label}: has {present}, but lacks {listing(missing)}.")
    table = np.full((len(t), len(columns)), np.nan)
    for column, name in zip(table.T, columns, strict=True):
        channel = log.channels[name]
        times, values = (x[np.isfinite(channel.values)] for x in (channel.t, channel.values))
        if len(times) < 2:
            continue
        steady = np.abs(values - median_filter(values, 5, mode="mirror")) <= jump
        times, values = times[steady], values[steady]
        period = float(np.median(np.diff(channel.t)))
        after = np.searchsorted(times, t).clip(1, len(times) - 1)
        ends = times[after - 1], times[after]
        bridged = (
            (ends[1] - ends[0] <= max(LONGEST_HOLE, 2 * period)) & (t >= ends[0]) & (t <= ends[1])
        )
        seen = bridged | (np.abs(t - ends).min(axis=0) <= period)
        column[seen] = np.interp(t[seen], times, values)
    return table


def _table(log: Log, columns: Sequence[str], t: Floats, held: bool = False) -> Floats | None:
    if not columns or not all(name in log.channels for name in columns):
        return None
    resample = hold if held else interpolate
    return np.hstack([resample(c.t, c.values[:, None], t) for c in map(log.finite, columns)])
