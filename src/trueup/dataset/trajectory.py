"""The Trajectory: the signals of a log as arrays on one clock."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError, listing
from trueup.logs.log import VECTORS as LOG_VECTORS
from trueup.logs.log import Channel, Log
from trueup.policy.actions import ActionProcessor
from trueup.policy.readings import driver_key
from trueup.robot.robot import Robot
from trueup.signals.sampling import hold

VECTORS = {
    "quaternion": LOG_VECTORS["imu_q"],
    "gyro_body": LOG_VECTORS["gyro"],
    "velocity_body": LOG_VECTORS["vel"],
    "command": LOG_VECTORS["cmd"],
    "acc_body": LOG_VECTORS["acc"],
    "position": LOG_VECTORS["pos"],
    "voltage": ("vbat",),
}
"""The log columns of each field that has a fixed width."""
PER_JOINT = {
    "q": "q",
    "dq": "dq",
    "target": "target",
    "torque": "tau",
    "current": "current",
    "temperature": "temp",
    "enabled": "enabled",
}
"""The log quantity of each field that has a column for each joint."""
_SIGNALS = (*PER_JOINT, *VECTORS, "action", "touch", "observation")


def vector_columns(robot: Robot) -> dict[str, tuple[str, ...]]:
    """Return `VECTORS` with the columns of the robot's own command."""
    return {**VECTORS, "command": robot.config.task.command_columns}


@dataclass(frozen=True, eq=False, kw_only=True)
class Trajectory:
    """The signals of a log on one clock, under the field names of `Readings`.

    Each signal has shape (rows, width), or is None if the log lacks it. Signals are in SI units,
    unless the log has a wrong unit that no check has corrected yet.
    """

    log: Log
    robot: Robot | None = None
    processor: ActionProcessor | None = None
    """Turns the policy's actions into targets."""
    joints: tuple[str, ...] = ()
    t: Floats
    """The time of each row since `start`, in [s], of shape (rows,)."""
    start: float = 0.0
    """The time on the log's own clock at which `t` is zero, in [s]."""
    q: Floats | None = None
    dq: Floats | None = None
    target: Floats | None = None
    action: Floats | None = None
    """The policy's outputs, in its own order."""
    observation: Floats | None = None
    """The policy's inputs."""
    torque: Floats | None = None
    current: Floats | None = None
    temperature: Floats | None = None
    enabled: Floats | None = None
    quaternion: Floats | None = None
    """The rotation from the body frame to the world, as wxyz."""
    gyro_body: Floats | None = None
    acc_body: Floats | None = None
    velocity_body: Floats | None = None
    position: Floats | None = None
    touch: Floats | None = None
    command: Floats | None = None
    voltage: Floats | None = None

    @classmethod
    def of_times(cls, log: Log, robot: Robot | None) -> "Trajectory":
        """Make a trajectory without signals, for a log that shows only when things happened."""
        t = max((channel.t for channel in log.channels.values()), key=len)
        return cls(log=log, robot=robot, t=t - t[0], start=t[0])

    @classmethod
    def of_readings(cls, log: Log, t: Floats, readings: Mapping[str, Floats]) -> "Trajectory":
        """Make a trajectory from signals that are named by the keys of `Driver.read`."""
        fields = {driver_key(name): name for name in _SIGNALS}
        return cls(log=log, t=t).with_signals({fields[key]: x for key, x in readings.items()})

    @cached_property
    def signals(self) -> dict[str, Floats]:
        """The signals that are present, by field name."""
        return {name: x for name in _SIGNALS if (x := getattr(self, name)) is not None}

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The signals that are present, by the keys of `Driver.read`."""
        return {driver_key(name): x for name, x in self.signals.items()}

    @cached_property
    def period(self) -> float:
        """The median time between rows, in [s]."""
        return float(np.median(np.diff(self.t)))

    @cached_property
    def is_even(self) -> bool:
        """Whether rows are so evenly spaced that their times were counted and not measured."""
        # Times that were stored in single precision are uneven for that reason alone.
        rounding = 2.5e-7 * abs(self.t[-1] + self.start) * (abs(self.start) < 1e4)
        uneven = np.abs(np.diff(self.t) - self.period)
        return bool(uneven.max() <= max(1e-4 * self.period, rounding))

    @property
    def has_yaw(self) -> bool:
        """Whether the attitude has a heading, which one derived from gravity alone lacks."""
        return self.log.metadata.get("yaw") != "none"

    @property
    def free(self) -> bool:
        """Whether the robot has a floating base. An unknown robot with joints is assumed to."""
        return self.robot.floating if self.robot else self.q is not None

    @property
    def limits(self) -> Floats | None:
        """The model's joint ranges in [rad], of shape (2, joints)."""
        return self.robot.ranges() if self.robot else None

    @cached_property
    def intended(self) -> Floats | None:
        """The targets that the actions should have produced, of shape (rows, joints)."""
        if self.action is None or self.processor is None or self.robot is None:
            return None
        return self.processor.series(self.action, self.robot.home)

    @property
    def sent(self) -> Floats | None:
        """The commanded angles in [rad]: the logged targets, or else those of the actions."""
        if self.target is None and self.robot and self.robot.law == "torque":
            return None
        return self.intended if self.target is None else self.target

    @property
    def target_shares_clock(self) -> bool:
        """Whether the targets were logged in the same rows as the readings."""
        columns = self.log.joint_columns("target", self.joints)
        return columns is not None and self.log.channels[columns[0]].t[0] == self.start

    def rows_in(self, seconds: float) -> int:
        """Count the rows in a duration. The count is at least 1."""
        return max(round(seconds / self.period), 1)

    def names(self, chosen: Bools | Sequence[int]) -> list[str]:
        """Name the joints that a mask or a list of indices selects."""
        return np.array(self.joints)[chosen].tolist()

    def columns(self, names: Sequence[str]) -> Floats | None:
        """Read other columns of the log, of shape (rows, columns), if it has them all."""
        if not all(name in self.log.channels for name in names):
            return None
        return np.nan_to_num(read_table(self.log, names, self.t + self.start + 1e-6 * self.period))

    def with_signals(self, signals: Mapping[str, Floats | None]) -> "Trajectory":
        """Replace some signals, by field name. The log stays as it is."""
        return replace(self, **signals)  # type: ignore[arg-type]

    def select(self, rows: slice | Ints) -> "Trajectory":
        """Keep only some rows."""
        signals = {name: x[rows] for name, x in self.signals.items()}
        return replace(self, t=self.t[rows]).with_signals(signals)

    def until(self, time: float) -> "Trajectory":
        """Keep the rows up to a time in [s], and at least two."""
        return self.select(slice(max(int(np.searchsorted(self.t, time, side="right")), 2)))

    def rewritten(self, quantity: str, change: Callable[[Floats], Floats]) -> "Trajectory":
        """Pass a joint quantity, of shape (rows, joints), through a function, in the log too."""
        if (columns := self.log.joint_columns(quantity, self.joints)) is None:
            return self
        t = self.log.channels[columns[0]].t
        values = change(read_table(self.log, columns, t))
        return self.with_log(with_columns(self.log, columns, t, values))

    def with_commands(self, targets: Floats) -> "Trajectory":
        """Replace the log's targets and actions by these targets, of shape (rows, joints)."""
        kept = {
            name: channel
            for name, channel in self.log.channels.items()
            if not re.fullmatch(r"(a|target)(\d+|\..+)", name)
        }
        t = self.t + self.start
        kept |= {f"target{index}": Channel(t, x) for index, x in enumerate(targets.T)}
        return self.with_log(replace(self.log, channels=kept))

    def retimed(self, change: Callable[[Floats], Floats]) -> "Trajectory":
        """Pass every clock of the log through a function."""
        return self.with_log(retimed(self.log, change))

    def with_log(self, log: Log) -> "Trajectory":
        """Read another log of the same robot."""
        return read_trajectory(log, self.robot, self.processor)


def read_trajectory(log: Log, robot: Robot | None, processor: ActionProcessor | None) -> Trajectory:
    """Put a log without NaNs on the clock of its angles, or else of its first known column.

    Times count from the first row. `touch` and `observation` are left out, because their widths
    depend on a policy.
    """
    joints = robot.joints if robot else _logged_joints(log, "q")
    wanted: dict[str, Sequence[str] | None] = {
        name: log.joint_columns(quantity, joints) if joints else None
        for name, quantity in PER_JOINT.items()
    }
    acting = [joints[i] for i in processor.order] if processor else _logged_joints(log, "a")
    wanted |= {"action": log.joint_columns("a", acting), **VECTORS}
    found = {n: c for n, c in wanted.items() if c and all(each in log.channels for each in c)}
    if not found:
        raise TrueupError(
            f"{log.label}: has none of the columns that can be checked, such as q0 or imu_qw; its "
            f"columns are {listing(log.channels)}. [log.rename] in robot.toml maps other names."
            + "".join(f" {warning}" for warning in log.warnings[-3:])
        )
    t = log.channels[next(iter(found.values()))[0]].t
    signals = {name: read_table(log, columns, t) for name, columns in found.items()}
    return Trajectory(
        log=log, robot=robot, processor=processor, joints=joints, t=t - t[0], start=t[0], **signals
    )


def read_table(log: Log, columns: Sequence[str], t: Floats) -> Floats:
    """Read the latest value of each column at each time, as an array of shape (times, columns)."""
    channels = [log.channels[column] for column in columns]
    return np.column_stack([c.values if c.t is t else hold(c.t, c.values, t) for c in channels])


def with_columns(log: Log, columns: Sequence[str], t: Floats, values: Floats) -> Log:
    """Replace columns of a log by values of shape (times, columns)."""
    channels = {name: Channel(t, x) for name, x in zip(columns, values.T, strict=True)}
    return replace(log, channels={**log.channels, **channels})


def retimed(log: Log, change: Callable[[Floats], Floats]) -> Log:
    """Pass each clock of a log through a function. Channels that shared a clock still do."""
    clocks = {id(channel.t): channel.t for channel in log.channels.values()}
    clocks = {key: change(t) for key, t in clocks.items()}
    channels = {name: Channel(clocks[id(c.t)], c.values) for name, c in log.channels.items()}
    return replace(log, channels=channels)


def with_distinct_times(trajectory: Trajectory) -> Trajectory:
    """Move rows that share a time slightly apart, so that signals can be differentiated."""
    if np.all(np.diff(trajectory.t) > 0):
        return trajectory
    step = 1e-3 * trajectory.period
    return trajectory.retimed(lambda x: x + step * (np.arange(len(x)) - np.searchsorted(x, x)))


def normalised(trajectory: Trajectory) -> Trajectory:
    """Scale the quaternions to unit length. Zeros, which some IMUs start with, become upright."""
    if trajectory.quaternion is None:
        return trajectory
    norms = np.linalg.norm(trajectory.quaternion, axis=1, keepdims=True)
    unit = np.where(norms > 0, trajectory.quaternion / np.maximum(norms, 1e-300), [1.0, 0, 0, 0])
    return replace(trajectory, quaternion=unit)


def _logged_joints(log: Log, quantity: str) -> tuple[str, ...]:
    named = [name.partition(".")[2] for name in log.channels if name.startswith(f"{quantity}.")]
    count = sum(bool(re.fullmatch(rf"{quantity}\d+", name)) for name in log.channels)
    return tuple(named or (f"{quantity}{index}" for index in range(count)))
