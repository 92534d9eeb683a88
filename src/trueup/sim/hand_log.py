"""Reading what a log shows besides its motors: touch pads, following joints and loose objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from trueup.arrays import Bools, Floats
from trueup.dataset.selection import object_columns
from trueup.errors import TrueupError, listing
from trueup.logs.log import VECTORS, Log
from trueup.robot.robot import Robot
from trueup.robot.sites import imu_mounting
from trueup.signals.rotations import compose, inverse
from trueup.signals.sampling import hold, interpolate
from trueup.sim.objects import GraspRegion

_MAX_OFFSET = 3.0
"""How near objects must come to where the model holds them, in diameters."""
LONGEST_HOLE = 0.25
"""The longest gap in a tracker's readings that is interpolated, in [s]."""


def logged_touch(log: Log, parts: Sequence[str] | None = None) -> tuple[Floats, Floats] | None:
    """Return the times in [s] and the pads' readings (rows, parts), of all pads by default."""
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
    """Measured poses at chosen times. A field is None if the log lacks its columns.

    Followers and objects are NaN while they are out of sight.
    """

    q: Floats
    followers: Floats | None
    """The angles of the following joints in [rad], of shape (rows, couplings)."""
    objects: Floats | None
    """The positions in the model's world frame in [m], of shape (rows, objects, 3)."""
    quaternion: Floats | None
    """The rotation from a floating base to the world, as wxyz, of shape (rows, 4)."""

    def __getitem__(self, rows: Any) -> "Poses":
        return replace(self, **{key: x[rows] for key, x in vars(self).items() if x is not None})

    @property
    def seen(self) -> Bools:
        """The mask of the rows with nothing out of sight."""
        tables = [x.reshape(len(x), -1) for x in vars(self).values() if x is not None]
        return np.asarray(np.isfinite(np.hstack(tables)).all(axis=1))


def logged_poses(robot: Robot, log: Log, t: Floats, objects: bool = True) -> Poses | None:
    """Read the poses at times in [s], or return None if the log has no joint angles."""
    if (q := _table(log, log.joint_columns("q", robot.joints) or [], t)) is None:
        return None
    followers = _tracked(log, [f"q.{each.follower}" for each in robot.couplings], t)
    attitude = _table(log, VECTORS["imu_q"] * robot.floating, t, held=True)
    if attitude is not None:
        attitude /= np.linalg.norm(attitude, axis=1, keepdims=True).clip(1e-9)
        attitude = compose(attitude, inverse(imu_mounting(robot)))
    return Poses(q, followers, logged_objects(robot, log, t) if objects else None, attitude)


def logged_objects(robot: Robot, log: Log, t: Floats) -> Floats | None:
    """Read the objects' world positions in [m] at times in [s], with shape (times, objects, 3)."""
    columns = object_columns(robot)
    if not any(name in log.channels for name in columns):
        return None
    region = GraspRegion(robot)
    if (table := _tracked(log, columns, t, jump=region.diameter / 2)) is None:
        return None
    positions = table.reshape(len(t), -1, 3)
    if not (np.linalg.norm(region.offsets(positions), axis=-1) <= _MAX_OFFSET).any():
        raise TrueupError(
            f"{log.label}: {columns[0]} and on are never near where the model holds its objects. "
            "They must be in m, in the frame of the model's world, and on the log's clock. If the "
            "hand was empty, leave those columns out."
        )
    return positions


def _tracked(log: Log, columns: Sequence[str], t: Floats, jump: float = np.inf) -> Floats | None:
    """Read a table (times, columns), without lone readings over `jump` from their neighbours."""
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
