"""ReplayData: a log's measured angles, its commands on their own clock, and its conditions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError, listing
from trueup.logs.log import JOINT_QUANTITIES, Log
from trueup.logs.options import line
from trueup.logs.units import unit_of
from trueup.robot.parameters.catalog import HEAT
from trueup.robot.robot import Robot
from trueup.signals.sampling import hold, interpolate, slope_at, stale_rows

MAX_GAP = 60.0
"""The longest time without a row that a replayed log may contain, in [s]."""
_GAP, _GAP_ROWS = 0.25, 10
"""A replay restarts after a gap that exceeds both this time in [s] and this many periods."""
MAX_PERIOD = 0.5
_MAX_ANGLE = 1e4
_MEASURED = ("t", "q", "fresh", "quaternion", "gyro_body", "acc_body", "torque", "temperature")


@dataclass(frozen=True, eq=False)
class ReplayData:
    """A log as a replay needs it, with arrays in the order of the robot's joints."""

    name: str
    label: str
    t: Floats
    """The times of the measurements in [s], of shape (rows,)."""
    q: Floats
    """The measured angles in [rad], of shape (rows, joints)."""
    fresh: Bools
    """False for rows that a fit must skip, such as repeats of the last reading."""
    start_dq: Floats
    """The joint speeds at the first row in [rad/s], of shape (joints,)."""
    command_t: Floats
    command: Floats
    """Targets in [rad] or torques in [N m], each held from its `command_t`, (commands, joints)."""
    powered: Floats | None
    """1 where torque is on, of shape (commands, joints), or None if it always is."""
    conditions: dict[str, float]
    """Parameter values that the log states for itself, such as its gains."""
    quaternion: Floats | None = None
    """The IMU's attitude as wxyz, (rows, 4). Only an observer uses it and the next three."""
    gyro_body: Floats | None = None
    acc_body: Floats | None = None
    """The accelerometer's specific force in [m/s²], of shape (rows, 3)."""
    torque: Floats | None = None
    """The motors' measured torques in [N m], of shape (rows, joints)."""
    hook: Floats | None = None
    """The point by which a floating base hung, in its own frame, in [m], of shape (3,)."""
    temperature: Floats | None = None
    """The windings' temperatures in [°C], (rows, joints). A model of heat starts from them."""

    @property
    def duration(self) -> float:
        """The time from the first row to the last, in [s]."""
        return float(self.t[-1] - self.t[0])

    @property
    def period(self) -> float:
        """The median time between rows, in [s]."""
        return float(np.median(np.diff(np.unique(self.t))))

    def command_at_rows(self) -> Floats:
        """Return the command in force at each measurement, of shape (rows, joints)."""
        return hold(self.command_t, self.command, self.t)

    def rows(self, start: int, stop: int) -> "ReplayData":
        """Keep a range of rows, and estimate its starting speed. Earlier commands stay."""
        speed = _speed_at(self.t, self.q, self.fresh, start) if start else self.start_dq
        return replace(self.select(slice(start, stop)), start_dq=speed)

    def between_gaps(self) -> list["ReplayData"]:
        """Split the data wherever nothing was logged for so long that the commands are unknown."""
        gaps = np.flatnonzero(np.diff(self.t) > max(_GAP, _GAP_ROWS * self.period)) + 1
        commands = [np.searchsorted(self.command_t, self.t[gaps - x], "right") for x in (1, 0)]
        unlogged = gaps[commands[1] - commands[0] <= 2].tolist()
        edges = [0, *(row for row in unlogged if 2 <= row <= len(self.t) - 2), len(self.t)]
        if len(edges) == 2 or np.diff(edges).min() < 2:
            return [self]
        first, *others = (self.select(slice(start, stop)) for start, stop in pairwise(edges))
        return [first, *(part._restarted() for part in others)]

    def _restarted(self) -> "ReplayData":
        """Treat the first row as the log's start, because what precedes a gap no longer applies."""
        known = np.searchsorted(self.command_t, self.t[0] - _GAP / 2)
        since = slice(min(int(known), len(self.command_t) - 1), None)
        return replace(
            self,
            start_dq=_speed_at(self.t, self.q, self.fresh, 0),
            command_t=self.command_t[since],
            command=self.command[since],
            powered=None if self.powered is None else self.powered[since],
        )

    def select(self, rows: slice | Ints) -> "ReplayData":
        """Keep only some measurements, and leave everything else as it is."""
        signals = {key: getattr(self, key) for key in _MEASURED}
        return replace(self, **{key: x[rows] for key, x in signals.items() if x is not None})


def make_replay_data(robot: Robot, log: Log) -> ReplayData:
    """Bind a log to a robot that `infer_config` has prepared for it."""
    t, q = _angles(robot, log)
    values = log_conditions(robot, log)
    try:
        stated = robot.with_values(values)
    except TrueupError as error:
        raise TrueupError(f"{log.label}: {error}") from error
    command_t, command = _command(stated, log)
    if command_t[0] > t[-1] or command_t[-1] < t[0]:
        raise TrueupError(
            f"{log.label}: commands ({command_t[0]:.6g} to {command_t[-1]:.6g} s) and readings "
            f"({t[0]:.6g} to {t[-1]:.6g} s) do not overlap. Put both on one clock."
        )
    powered = None
    if columns := log.joint_columns("enabled", robot.joints):
        switch_t, enabled = joint_signal(log, columns, held=True)
        if not np.all(enabled > 0.5):
            clock = np.union1d(command_t, switch_t)
            command = hold(command_t, command, clock)
            if robot.law != "torque":
                command[clock < command_t[0]] = q[0]
            command_t, powered = clock, np.where(hold(switch_t, enabled, clock) > 0.5, 1.0, 0.0)
    fresh = ~stale_rows(q)
    speed = _speed_at(t, q, fresh, 0)
    data = ReplayData(log.name, log.label, t, q, fresh, speed, command_t, command, powered, values)
    return replace(data, temperature=_temperatures(robot, log, t))


def make_uncommanded_data(robot: Robot, log: Log) -> ReplayData:
    """Bind a log that has no commands. Its first pose stands in for them, so never replay it."""
    t, q = _angles(robot, log)
    fresh = ~stale_rows(q)
    speed = _speed_at(t, q, fresh, 0)
    return ReplayData(log.name, log.label, t, q, fresh, speed, t[:1], q[:1], None, {})


def log_conditions(robot: Robot, log: Log) -> dict[str, float]:
    """Return the parameter values that a log states for itself, except those that are pinned."""
    conditions = _gains(robot, log) | (_bench_rig(robot, log) if robot.config.bench else {})
    return {name: value for name, value in conditions.items() if name not in robot.pinned}


def _angles(robot: Robot, log: Log) -> tuple[Floats, Floats]:
    t, q = joint_signal(log, _required(log, "q", robot.joints), held=False)
    _check_clock(log, t)
    _check_size(log, robot.joints, "angle", q)
    return t, q


def _temperatures(robot: Robot, log: Log, t: Floats) -> Floats | None:
    """Read the temperatures, skipping missing or absurd ones, since a replay can do without."""
    try:
        columns = log.joint_columns("temp", robot.joints)
    except TrueupError:
        return None
    read, kind = [], HEAT["temperature"]
    for channel in (log.channels[column] for column in columns or ()):
        valid = (channel.values >= kind.low) & (channel.values <= kind.high)
        if valid.sum() < 2:
            return None
        read.append(np.interp(t, channel.t[valid], channel.values[valid]))
    return np.column_stack(read) if read else None


def _speed_at(t: Floats, q: Floats, fresh: Bools, row: int) -> Floats:
    """Estimate the speed from the angles, because a logged speed is often filtered and so late."""
    near = np.arange(max(row - 64, 0), min(row + 64, len(t)))
    near = near[fresh[near] | (near == row)]
    return slope_at(t[near], q[near], int(np.searchsorted(near, row)))


def _required(log: Log, quantity: str, joints: Sequence[str], remedy: str = "") -> list[str]:
    columns = log.joint_columns(quantity, joints)
    if columns is None:
        raise TrueupError(
            f"{log.label}: has no column of the {JOINT_QUANTITIES[quantity]} ({quantity}0, ... or "
            f"{quantity}.{joints[0]}, ...); its columns are {listing(log.channels)}. "
            + " ".join([remedy or _other_names(log, quantity), *log.warnings[-3:]])
        )
    return columns


def _other_names(log: Log, quantity: str) -> str:
    unknown = (re.sub(r"\d+(?=\D*$)", "*", name) for name in log.channels if not unit_of(name))
    pattern = next((name for name in unknown if "*" in name), "angle_*")
    return f"Map other names, as {line('log.rename', pattern, quantity)}."


def joint_signal(log: Log, columns: Sequence[str], held: bool) -> tuple[Floats, Floats]:
    """Return the times (rows,) and the values (rows, columns) of some columns.

    `held` signals, such as commands, keep every change. Others take the first column's clock.
    """
    channels = [log.finite(column) for column in columns]
    t = channels[0].t
    if all(channel.t is t for channel in channels):
        return _as_decimals(t), _as_decimals(np.column_stack([c.values for c in channels]))
    if held:
        t = np.unique(np.concatenate([channel.t for channel in channels]))
    resample = hold if held else interpolate
    return t, np.hstack([resample(c.t, c.values[:, None], t) for c in channels])


def _as_decimals(values: Floats) -> Floats:
    """Round numbers of up to nine decimals, to remove the last bits that arithmetic has changed.

    Those bits decide on which row a window starts, so the same log, converted in another way,
    would otherwise give another twin.
    """
    rounded = values.round(9)
    return rounded if np.abs(values - rounded).max() < 1e-11 else values


def _command(robot: Robot, log: Log) -> tuple[Floats, Floats]:
    joints = robot.joints
    if robot.law == "torque":
        remedy = 'If the robot takes position commands, set law = "pd" under [servo].'
        return joint_signal(log, _required(log, "tau", joints, remedy), held=True)
    if log.joint_columns("target", joints) is None and log.has_quantity("a"):
        t, targets = _targets_of_actions(robot, log)
    else:
        t, targets = joint_signal(log, _required(log, "target", joints), held=True)
        _check_size(log, joints, "target", targets)
    if robot.law != "pd":
        return t, targets
    # Under a PD law, a commanded speed or torque acts exactly as a shifted target does.
    kp, kd = robot.servo_values("kp"), robot.servo_values("kd")
    for quantity, gain in (("dtarget", kd), ("feedforward", np.ones_like(kd))):
        if columns := log.joint_columns(quantity, joints):
            added_t, added = joint_signal(log, columns, held=True)
            if quantity == "feedforward" and added[:, kp == 0].any():
                raise TrueupError(
                    f"{log.label}: has a feed-forward torque for a joint whose kp is 0. If the "
                    'robot is driven by torques, set law = "torque" under [servo], and map them '
                    'to "tau" under [log.rename].'
                )
            shift = np.divide(gain, kp, out=np.zeros_like(kp), where=kp > 0)
            clock = np.union1d(t, added_t[added_t > t[0]])
            t, targets = clock, hold(t, targets, clock) + shift * hold(added_t, added, clock)
    return t, targets


def _targets_of_actions(robot: Robot, log: Log) -> tuple[Floats, Floats]:
    from trueup.policy.contract import load_action_processor  # onnxruntime is slow to import.

    try:
        processor, home = load_action_processor(robot)
    except TrueupError as error:
        raise TrueupError(f"{log.label}: has actions but no targets. {error}") from error
    columns = _required(log, "a", [robot.joints[index] for index in processor.order])
    t, actions = joint_signal(log, columns, held=True)
    return t, processor.series(actions, home)


def _gains(robot: Robot, log: Log) -> dict[str, float]:
    gains = {}
    for quantity in ("kp", "kd") if robot.law == "pd" else ():
        columns = log.joint_columns(quantity, robot.joints)
        for joint, column in zip(robot.joints, columns, strict=True) if columns else ():
            values = log.finite(column).values
            if np.ptp(values) > 0:
                raise TrueupError(
                    f"{log.label}: {column} changes during the log. Split the log where it does."
                )
            gains[f"servo.{joint}.{quantity}"] = float(values[0])
    return gains


def _bench_rig(robot: Robot, log: Log) -> dict[str, float]:
    header = {key: value for key, value in log.metadata.items() if not isinstance(value, str)}
    missing = [key for key in ("mass", "length", "firmware_kp") if key not in header]
    if missing:
        raise TrueupError(
            f"{log.label}: the bench needs logs in BAM's JSON, whose header states the rig; this "
            f"one lacks {listing(key.removeprefix('firmware_') for key in missing)}."
        )
    # A rod with a mass at its tip swings as a point mass of the same moment and inertia does.
    rod, length = header.get("arm_mass", 0.0), header["length"]
    tip = max(header["mass"], 1e-6)
    reach = (tip + rod / 3) / (tip + rod / 2)
    body = robot.model.compiled.body(robot.root_body).name
    rig = {
        f"body.{body}.mass": (tip + rod / 2) / reach,
        f"body.{body}.com_z": -length * reach,
        f"servo.{robot.joints[0]}.firmware_kp": header["firmware_kp"],
    }
    return rig | ({"supply.voltage": header["supply"]} if "supply" in header else {})


def _check_clock(log: Log, t: Floats) -> None:
    steps = np.diff(t)
    if np.mean(steps == 0) > 0.5:
        raise TrueupError(
            f"{log.label}: most rows repeat the time of the row above. Log the time with more "
            "digits."
        )
    if np.median(steps) > MAX_PERIOD:
        raise TrueupError(
            f"{log.label}: rows are {np.median(steps):.4g} s apart, too slow to replay. If the "
            f"time is in milliseconds, say {line('log.units', 't', 'ms')}. If it counts rows, give "
            "the seconds between them there."
        )
    if steps.max() > MAX_GAP:
        raise TrueupError(
            f"{log.label}: nothing is logged for {steps.max():.4g} s after t = "
            f"{t[steps.argmax()]:.6g}; the limit is {MAX_GAP:.0f} s. Split the log there."
        )


def _check_size(log: Log, joints: Sequence[str], what: str, angles: Floats) -> None:
    """Refuse a stray value, such as a vendor's code for "no target", on which MuJoCo diverges."""
    row, joint = np.unravel_index(np.abs(angles).argmax(), angles.shape)
    if abs(angles[row, joint]) > _MAX_ANGLE:
        raise TrueupError(
            f"{log.label}: the {what} of {joints[int(joint)]} is {angles[row, joint]:.4g} in data "
            f"row {row + 1}, past the limit of {_MAX_ANGLE:g} rad. Remove that row, or state "
            f"the unit, as {line('log.units', 'q', 'deg')}."
        )
