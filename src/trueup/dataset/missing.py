"""Removing missing and unusable values from a log, so that the rest can still be checked."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Bools
from trueup.dataset.replay_data import MAX_PERIOD
from trueup.dataset.trajectory import Trajectory, read_trajectory, with_distinct_times
from trueup.errors import TrueupError
from trueup.logs.log import Channel, Log, quantity_of
from trueup.logs.units import unit_of
from trueup.policy.actions import ActionProcessor
from trueup.robot.robot import Robot
from trueup.signals.sampling import hold

_MAX_VALUE = 1e12
_MAX_MISSING_FRACTION = 0.5
_JOINT_QUANTITIES = ("q", "dq", "target", "dtarget", "a", "tau", "enabled", "kp", "kd")


def missing_rows(log: Log) -> dict[str, Bools]:
    """Map each standard column that has gaps to a mask of its NaN, infinite or huge values."""
    known = ((name, channel) for name, channel in log.channels.items() if unit_of(name))
    gaps = {name: ~(np.abs(channel.values) < _MAX_VALUE) for name, channel in known}
    return {name: gap for name, gap in gaps.items() if gap.any()}


def without_missing(log: Log) -> Log:
    """Hold the last value over gaps. Drop a whole quantity if one column is half missing."""
    gaps = missing_rows(log)
    dropped = {
        quantity_of(name) for name, gap in gaps.items() if gap.mean() >= _MAX_MISSING_FRACTION
    }
    channels = {name: x for name, x in log.channels.items() if quantity_of(name) not in dropped}
    for name in gaps.keys() & channels.keys():
        channel, good = channels[name], ~gaps[name]
        channels[name] = Channel(channel.t, hold(channel.t[good], channel.values[good], channel.t))
    return replace(log, channels=channels)


def comparable_signals(
    log: Log, robot: Robot, processor: ActionProcessor | None
) -> Trajectory | None:
    """Return a trajectory without gaps for the consistency checks, or None if there can be none.

    It needs usable angles and a usable clock. Any other quantity whose columns do not match the
    robot's joints is dropped silently, since the code that needs it reports the error.
    """
    kept = {"imu_q", "gyro"}
    for quantity in _JOINT_QUANTITIES:
        indices = processor.order if processor and quantity == "a" else range(len(robot.joints))
        try:
            log.joint_columns(quantity, [robot.joints[index] for index in indices])
        except TrueupError:
            continue
        kept.add(quantity)
    channels = {name: x for name, x in log.channels.items() if quantity_of(name) in kept}
    log = without_missing(replace(log, channels=channels))
    if not log.has_quantity("q") or not 0 < np.median(np.diff(log.clock)) <= MAX_PERIOD:
        return None
    return with_distinct_times(read_trajectory(log, robot, processor))
