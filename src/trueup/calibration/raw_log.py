"""Recovers from a log the readings that the devices reported, before any calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.errors import TrueupError, listing
from trueup.logs.log import VECTORS, Log
from trueup.policy.calibration import Calibration
from trueup.robot.config.runtime_config import CalibrationConfig
from trueup.robot.robot import Robot

_IMU = {"acc": VECTORS["acc"], "gyro": VECTORS["gyro"], "quaternion": VECTORS["imu_q"]}
_MAX_PERIOD = 0.25
_MAX_READING = 1e10
"""No sensor counts this high, so a larger value means a damaged log."""


def longest_gap(t: Floats) -> float:
    """Return the time between readings beyond which some must be missing, in [s]."""
    return max(0.1, 5 * float(np.median(np.diff(t)))) if len(t) > 1 else 0.0


def imu_trajectories(logs: Sequence[Log], robot: Robot | None) -> list[Trajectory]:
    """Return the IMU's readings in its own frame, and in the logs' units."""
    trajectories = [_imu_trajectory(log, robot) for log in _paired(logs)]
    first = trajectories[0]
    for other in trajectories:
        if other.readings.keys() != first.readings.keys():
            raise TrueupError(
                f"{other.log.label}: has {listing(other.readings)}, but {first.log.label} has "
                f"{listing(first.readings)}. Give logs of one IMU, with the same columns."
            )
    return trajectories


def joint_trajectory(log: Log, robot: Robot) -> Trajectory:
    """Return the encoders' readings `q`, with their own signs and zeros."""
    columns = log.joint_columns("q", robot.joints)
    if columns is None:
        raise TrueupError(f"{log.label}: has no joint angles. Record columns q0, q1 and so on.")
    return _resampled(log, {"q": columns}, robot)


def _sensors(log: Log) -> dict[str, Sequence[str]]:
    found: dict[str, Sequence[str]] = {}
    for sensor, columns in _IMU.items():
        missing = [
            column
            for column in columns
            if column not in log.channels or not np.isfinite(log.channels[column].values).any()
        ]
        if missing and len(missing) < len(columns):
            raise TrueupError(f"{log.label}: has no numbers for {listing(missing)}. Add them.")
        # Recorders fill in zeros for a sensor that is not there.
        if not missing and any(np.nan_to_num(log.channels[name].values).any() for name in columns):
            found[sensor] = columns
    if not found.keys() & {"acc", "gyro"}:
        raise TrueupError(
            f"{log.label}: has neither an accelerometer nor a gyro. Record acc_x, acc_y and acc_z, "
            "or gyro_x, gyro_y and gyro_z."
        )
    return found


def _paired(logs: Sequence[Log]) -> Sequence[Log]:
    """Join separate files of an accelerometer and a gyro into logs, in the order given."""
    accs, gyros = ([log for log in logs if [*_sensors(log)] == [key]] for key in ("acc", "gyro"))
    if not len(accs) == len(gyros) == len(logs) / 2:
        return logs
    for acc, gyro in zip(accs, gyros, strict=True):
        spans = np.array([acc.channels["acc_x"].t[[0, -1]], gyro.channels["gyro_x"].t[[0, -1]]])
        if np.ptp(spans, axis=0).max() > 0.1 * np.ptp(spans) or acc.metadata != gyro.metadata:
            raise TrueupError(
                f"{acc.label} and {gyro.label} do not cover the same times. Give the two files of "
                "one recording, on one clock."
            )
    return [
        replace(acc, channels={**acc.channels, **gyro.channels})
        for acc, gyro in zip(accs, gyros, strict=True)
    ]


def _imu_trajectory(log: Log, robot: Robot | None) -> Trajectory:
    sensors = _sensors(log)
    columns = dict(sensors)
    if robot is not None and robot.config.imu.mounted_at and "calibration" in log.metadata:
        # The joints between the IMU and the body frame went into what was logged.
        joints = {key: log.joint_columns(key, robot.joints) for key in ("q", "dq")}
        columns |= {key: names for key, names in joints.items() if names}
    trajectory = _resampled(log, columns, robot)
    readings = dict(trajectory.readings)
    if robot is not None:
        imu = robot.config.imu.model_copy(update={"mounted_at": None})
        bare = robot.config.model_copy(update={"calibration": CalibrationConfig(), "imu": imu})
        readings = Calibration(replace(robot, config=bare)).correct(readings)
    if sensors.keys() - readings.keys():
        raise TrueupError(
            f'{log.label}: has no attitude, which an IMU with frame = "world" needs. Record imu_qw '
            "to imu_qz too."
        )
    return Trajectory.of_readings(log, trajectory.t, {key: readings[key] for key in sensors})


def _resampled(log: Log, columns: Mapping[str, Sequence[str]], robot: Robot | None) -> Trajectory:
    """Put readings on the first column's clock. Short gaps are held, and long ones dropped."""
    t = np.unique(log.channels[next(iter(columns.values()))[0]].t)
    fresh, readings = np.ones(len(t), dtype=bool), {}
    for key, names in columns.items():
        held = []
        for channel in (log.channels[name] for name in names):
            finite = np.abs(channel.values) < _MAX_READING
            times = np.append(-np.inf, channel.t[finite])
            latest = np.searchsorted(times, t, side="right") - 1
            fresh &= t - times[latest] <= longest_gap(times[1:])
            held.append(np.append(np.nan, channel.values[finite])[latest])
        readings[key] = np.column_stack(held)
    if "quaternion" in readings:
        length = np.linalg.norm(readings["quaternion"], axis=1, keepdims=True)
        fresh &= length[:, 0] > 0
        readings["quaternion"] /= np.where(length > 0, length, 1.0)
    if fresh.sum() < 2:
        raise TrueupError(f"{log.label}: has no rows with every reading. Record it again.")
    readings = _uncorrected(log, {key: x[fresh] for key, x in readings.items()}, robot)
    trajectory = Trajectory.of_readings(log, t[fresh], readings)
    if trajectory.period > _MAX_PERIOD:
        raise TrueupError(
            f"{log.label}: its rows are {trajectory.period:.3g} s apart. Give times in "
            f"seconds, and record at {1 / _MAX_PERIOD:g} Hz or more."
        )
    return trajectory


def _uncorrected(log: Log, readings: dict[str, Floats], robot: Robot | None) -> dict[str, Floats]:
    stated = log.metadata.get("calibration", "none")
    if stated == "none":
        return readings
    if robot is None or (calibration := Calibration(robot)).fingerprint != stated:
        raise TrueupError(
            f"{log.label}: was recorded through the calibration {stated}, which must be undone "
            "first. Give the robot that it was recorded with as --robot, or record it again."
        )
    return calibration.distort(readings)
