"""A log as the Controller would have seen it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.errors import TrueupError, listing
from trueup.logs.log import Log
from trueup.policy.contract import Contract, Term
from trueup.policy.controller import Controller
from trueup.policy.readings import Readings
from trueup.signals.sampling import hold

COLUMNS = {
    "quaternion": tuple(f"imu_q{axis}" for axis in "wxyz"),
    "gyro_body": tuple(f"gyro_{axis}" for axis in "xyz"),
    "velocity_body": tuple(f"vel_{axis}" for axis in "xyz"),
    "command": ("cmd_vx", "cmd_vy", "cmd_wz"),
}
_PER_JOINT = {"q": "q", "dq": "dq", "temperature": "temp", "torque": "tau", "current": "current"}
_MOST_TICKS = 5_000_000
_ACTION_TERMS = ("actions", "joint_pos_error")


@dataclass(frozen=True, eq=False)
class Ticks:
    """A log's channels at each run of the policy."""

    log: Log
    t: Floats
    signals: dict[str, Floats]
    """By the names of Readings' fields, and `command`, `action`, `torque`, `current`, `voltage`
    and `observation`, where the log has them. Each is (ticks, width)."""


def read_ticks(contract: Contract, log: Log) -> Ticks:
    """Rows that come faster than the policy are thinned to its rate."""
    joints = contract.robot.joints
    if (angles := log.joint_columns("q", joints)) is None:
        raise TrueupError(
            f"{log.label}: has no joint angles (q0, ...), only {listing(log.channels)}."
        )
    t = np.unique(log.channels[angles[0]].t)
    if len(t) < 2 or (t[-1] - t[0]) * contract.rate > _MOST_TICKS or np.median(np.diff(t)) > 0.5:
        raise TrueupError(f"{log.label}: its times do not suit a policy's log. They must be in s.")
    if np.median(np.diff(t)) < 0.75 / contract.rate:
        t = np.arange(t[0], t[-1], 1 / contract.rate)
    wanted: dict[str, Sequence[str] | None] = {
        **COLUMNS,
        **{name: log.joint_columns(quantity, joints) for name, quantity in _PER_JOINT.items()},
        "action": log.joint_columns("a", contract.joints),
        "voltage": ["vbat"],
        "touch": [f"touch{index}" for index in range(len(contract.robot.config.touch))],
        "observation": [f"obs{index}" for index in range(contract.inputs)],
    }
    # Loggers fill the columns of sensors that the robot lacks with NaN.
    present = {name for name, c in log.channels.items() if not np.isnan(c.values).all()}
    signals = {
        name: np.column_stack([hold(c.t, c.values, t) for c in map(log.finite, columns)])
        for name, columns in wanted.items()
        if columns and (name == "q" or present.issuperset(columns))
    }
    if "quaternion" in signals:
        sizes = np.linalg.norm(signals["quaternion"], axis=1, keepdims=True)
        if np.abs(sizes - 1).max() > 0.1:
            raise TrueupError(f"{log.label}: imu_qw to imu_qz are not always a unit quaternion.")
        signals["quaternion"] /= sizes
    return Ticks(log, t, signals)


def missing_columns(term: Term, ticks: Ticks) -> str | None:
    """The columns without which a log cannot show this term, if it lacks them."""
    needed = {"command": "command", **dict.fromkeys(_ACTION_TERMS, "action")}.get(term.config.term)
    needed = needed or term.kind.reading
    if "observation" in ticks.signals or needed is None or needed in ticks.signals:
        return None
    stem = {"action": "a"}.get(needed) or _PER_JOINT.get(needed, needed)
    return ", ".join(COLUMNS.get(needed, (f"{stem}0", "...")))


def logged_observations(contract: Contract, ticks: Ticks) -> tuple[Floats, Bools]:
    """The policy's inputs, (ticks, inputs), and which of them the log shows, (inputs,)."""
    shown = np.ones(contract.inputs, dtype=bool)
    if "observation" in ticks.signals:
        return ticks.signals["observation"], shown
    for term in contract.terms:
        shown[term.inputs] = missing_columns(term, ticks) is None
    joints = len(contract.robot.joints)
    widths = {
        "q": joints,
        "dq": joints,
        "temperature": joints,
        "touch": len(contract.robot.config.touch),
    }
    widths |= {"quaternion": 4, "gyro_body": 3, "velocity_body": 3, "command": 3}
    signals = {
        name: ticks.signals.get(name, np.zeros((len(ticks.t), width)))
        for name, width in (widths | {"action": len(contract.joints)}).items()
    }
    commands, actions = signals.pop("command"), signals.pop("action")
    readings, controller = Readings(**signals), Controller(contract)
    observations = np.empty((len(ticks.t), contract.inputs))
    for row in range(len(ticks.t)):
        observations[row] = controller.observe(readings[row : row + 1], commands[row])[0]
        controller.advance(actions[row : row + 1])
    return observations, shown
