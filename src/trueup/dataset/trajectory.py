"""The Trajectory: a log as arrays on one clock, which checks correct as they find mistakes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.errors import TrueupError, listing
from trueup.logs.log import VECTORS as COLUMNS
from trueup.logs.log import Channel, Log
from trueup.policy.actions import ActionProcessor
from trueup.robot.robot import Robot
from trueup.signals.sampling import hold

VECTORS = {
    "quaternion": COLUMNS["imu_q"],
    "gyro_body": COLUMNS["gyro"],
    "velocity_body": COLUMNS["vel"],
    "command": COLUMNS["cmd"],
    "acc_body": COLUMNS["acc"],
    "position": COLUMNS["pos"],
    "voltage": ("vbat",),
}
_PER_JOINT = {
    "q": "q",
    "dq": "dq",
    "target": "target",
    "torque": "tau",
    "current": "current",
    "temperature": "temp",
    "enabled": "enabled",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Trajectory:
    """Arrays are (rows, width), in the log's own units until corrected, or else None."""

    log: Log
    robot: Robot | None
    path: ActionProcessor | None
    joints: tuple[str, ...]
    t: Floats
    """From the first row, s."""
    start: float
    """The first row's time on the log's clock."""
    q: Floats | None = None
    dq: Floats | None = None
    target: Floats | None = None
    action: Floats | None = None
    """In the policy's order."""
    torque: Floats | None = None
    current: Floats | None = None
    temperature: Floats | None = None
    enabled: Floats | None = None
    quaternion: Floats | None = None
    gyro_body: Floats | None = None
    acc_body: Floats | None = None
    velocity_body: Floats | None = None
    position: Floats | None = None
    command: Floats | None = None
    voltage: Floats | None = None

    @classmethod
    def of_times(cls, log: Log, robot: Robot | None) -> "Trajectory":
        """With no signals, for a log that shows only when things happened."""
        t = max((channel.t for channel in log.channels.values()), key=len)
        return cls(log=log, robot=robot, path=None, joints=(), t=t - t[0], start=t[0])

    @cached_property
    def period(self) -> float:
        """The usual time between rows, s."""
        return float(np.median(np.diff(self.t)))

    @cached_property
    def is_even(self) -> bool:
        """Whether rows are so evenly spaced that their times were counted, and not measured."""
        # Times that were stored in single precision are uneven by that alone.
        rounding = 2.5e-7 * abs(self.t[-1] + self.start) * (abs(self.start) < 1e4)
        uneven = np.abs(np.diff(self.t) - self.period)
        return bool(uneven.max() <= max(1e-4 * self.period, rounding))

    @property
    def has_yaw(self) -> bool:
        """False for an attitude that was made from the direction of gravity alone."""
        return self.log.metadata.get("yaw") != "none"

    @property
    def free(self) -> bool:
        """Whether this is of a robot that stands on the ground, as far as is known."""
        return self.robot.floating if self.robot else self.q is not None

    @property
    def limits(self) -> Floats | None:
        """The model's ranges, (2, joints)."""
        return self.robot.ranges() if self.robot else None

    @cached_property
    def intended(self) -> Floats | None:
        """The targets that the actions should have made."""
        if self.action is None or self.path is None or self.robot is None:
            return None
        return self.path.series(self.action, self.robot.home)

    @property
    def sent(self) -> Floats | None:
        """The commanded angles, logged or worked out."""
        if self.target is None and self.robot and self.robot.law == "torque":
            return None
        return self.intended if self.target is None else self.target

    @property
    def target_shares_clock(self) -> bool:
        """Whether targets were logged in the rows of the readings."""
        columns = self.log.joint_columns("target", self.joints)
        return columns is not None and self.log.channels[columns[0]].t[0] == self.start

    def rows_in(self, seconds: float) -> int:
        return max(round(seconds / self.period), 1)

    def names(self, chosen: Bools | Sequence[int]) -> list[str]:
        """Of some joints, by mask or index."""
        return np.array(self.joints)[chosen].tolist()

    def columns(self, names: Sequence[str]) -> Floats | None:
        """Other columns of the log, (rows, columns), if it has them all."""
        if not all(name in self.log.channels for name in names):
            return None
        return np.nan_to_num(read_table(self.log, names, self.t + self.start + 1e-6 * self.period))

    def until(self, time: float) -> "Trajectory":
        """Cut short, to two rows at the least."""
        rows = max(int(np.searchsorted(self.t, time, side="right")), 2)
        arrays = {name: getattr(self, name) for name in ("t", "action", *_PER_JOINT, *VECTORS)}
        return replace(self, **{name: x[:rows] for name, x in arrays.items() if x is not None})

    def rewritten(self, quantity: str, change: Callable[[Floats], Floats]) -> "Trajectory":
        """With a quantity of the joints changed, (rows, joints), here and in the log itself."""
        if (columns := self.log.joint_columns(quantity, self.joints)) is None:
            return self
        t = self.log.channels[columns[0]].t
        values = change(read_table(self.log, columns, t))
        channels = {name: Channel(t, x) for name, x in zip(columns, values.T, strict=True)}
        log = replace(self.log, channels={**self.log.channels, **channels})
        return read_trajectory(log, self.robot, self.path)

    def with_commands(self, targets: Floats) -> "Trajectory":
        """With these as the log's targets, (rows, joints), and no actions."""
        kept = {
            n: c
            for n, c in self.log.channels.items()
            if not re.fullmatch(r"(a|target)(\d+|\..+)", n)
        }
        t = self.t + self.start
        kept |= {f"target{index}": Channel(t, x) for index, x in enumerate(targets.T)}
        return read_trajectory(replace(self.log, channels=kept), self.robot, self.path)

    def retimed(self, change: Callable[[Floats], Floats]) -> "Trajectory":
        """With every clock of the log changed."""
        return self.with_log(retimed(self.log, change))

    def with_log(self, log: Log) -> "Trajectory":
        """The recording of another log, of the same robot."""
        return read_trajectory(log, self.robot, self.path)


def retimed(log: Log, change: Callable[[Floats], Floats]) -> Log:
    """The log with each of its clocks passed through a function."""
    clocks = {id(channel.t): channel.t for channel in log.channels.values()}
    clocks = {key: change(t) for key, t in clocks.items()}
    channels = {name: Channel(clocks[id(c.t)], c.values) for name, c in log.channels.items()}
    return replace(log, channels=channels)


def with_distinct_times(recording: Trajectory) -> Trajectory:
    """With rows that share a time set slightly apart, so that rates can be taken between them."""
    if np.all(np.diff(recording.t) > 0):
        return recording
    nudge = 1e-3 * recording.period
    return recording.retimed(lambda x: x + nudge * (np.arange(len(x)) - np.searchsorted(x, x)))


def normalised(recording: Trajectory) -> Trajectory:
    """With unit quaternions; rows of zeros, which some IMUs start with, become upright."""
    if recording.quaternion is None:
        return recording
    sizes = np.linalg.norm(recording.quaternion, axis=1, keepdims=True)
    unit = np.where(sizes > 0, recording.quaternion / np.maximum(sizes, 1e-300), [1.0, 0, 0, 0])
    return replace(recording, quaternion=unit)


def read_trajectory(log: Log, robot: Robot | None, path: ActionProcessor | None) -> Trajectory:
    """Put a log that has no NaN on the clock of its angles, or else of its first known column."""
    joints = robot.joints if robot else _logged_joints(log, "q")
    wanted: dict[str, Sequence[str] | None] = {
        name: log.joint_columns(quantity, joints) if joints else None
        for name, quantity in _PER_JOINT.items()
    }
    acting = [joints[index] for index in path.order] if path else _logged_joints(log, "a")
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
        log=log, robot=robot, path=path, joints=joints, t=t - t[0], start=t[0], **signals
    )


def read_table(log: Log, columns: Sequence[str], t: Floats) -> Floats:
    """The latest value of each column at each of the times `t`, (len(t), columns)."""
    channels = [log.channels[column] for column in columns]
    return np.column_stack([c.values if c.t is t else hold(c.t, c.values, t) for c in channels])


def _logged_joints(log: Log, quantity: str) -> tuple[str, ...]:
    named = [name.partition(".")[2] for name in log.channels if name.startswith(f"{quantity}.")]
    count = sum(bool(re.fullmatch(rf"{quantity}\d+", name)) for name in log.channels)
    return tuple(named or (f"{quantity}{index}" for index in range(count)))
