"""Recovering sensor readings from a log of the policy's inputs, through its observation terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.logs.log import VECTORS, Channel, Log, quantity_of
from trueup.policy.bound_terms import Term, bind_terms
from trueup.policy.contract import load_contract
from trueup.robot.robot import Robot
from trueup.signals.rotations import from_projected_gravity
from trueup.signals.sampling import hold

_VECTORS = {"base_lin_vel": "vel", "base_ang_vel": "gyro"}
_OF_JOINTS = {"joint_pos_absolute": "q", "joint_vel": "dq", "motor_temperature": "temp"}


def with_decoded_observations(log: Log, robot: Robot) -> Log:
    """Add to a log each quantity that only its `obs` columns hold.

    Each term's newest frame is divided by its scale. The log may hold all of a policy's history,
    or one frame of it.

    Raises:
        TrueupError: If the log has no other angles, and the terms are unknown or do not fit.
    """
    count = sum(quantity_of(name) == "obs" for name in log.channels)
    columns = [f"obs{index}" for index in range(count)]
    if not count or not all(name in log.channels for name in columns):
        return log
    try:
        robot, terms = _terms(robot)
        frames = _newest_frames(terms, count)
    except TrueupError as error:
        if log.has_quantity("q"):
            return log
        raise TrueupError(
            f"{log.label}: its angles are among the policy's {count} inputs. {error}"
        ) from error
    t = log.channels[columns[0]].t
    present = {quantity_of(name) for name in log.channels}
    channels, metadata = dict(log.channels), dict(log.metadata)
    for term, frame in zip(terms, frames, strict=True):
        logged = [log.channels[columns[index]] for index in frame]
        scale = np.broadcast_to(term.config.scale, len(frame))
        if not scale.all():
            continue
        values = np.column_stack([hold(each.t, each.values, t) for each in logged]) / scale
        for name, channel in _readings(robot, term, t, values):
            if quantity_of(name) not in present:
                channels.setdefault(name, channel)
                metadata |= {"yaw": "none"} if name == "imu_qw" else {}
    if count < sum(term.inputs.size for term in terms):
        channels = {name: x for name, x in channels.items() if quantity_of(name) != "obs"}
    return replace(log, channels=channels, metadata=metadata)


def _terms(robot: Robot) -> tuple[Robot, Sequence[Term]]:
    """Return the robot at its policy's home pose, and the terms. The network may be absent."""
    config = robot.config.policy
    if config.file is not None and (robot.folder / config.file).exists():
        contract = load_contract(robot, check_sizes=False)
        return contract.robot, contract.terms
    if config.observations is None:
        raise TrueupError("List their terms as `observations` under [policy] in robot.toml.")
    return robot, bind_terms(robot, config)


def _newest_frames(terms: Sequence[Term], count: int) -> list[Sequence[int]]:
    """Locate each term's newest values among `count` logged ones."""
    widths = [term.inputs.shape[1] for term in terms]
    total = sum(term.inputs.size for term in terms)
    if count == total:
        return [term.inputs[-1].tolist() for term in terms]
    if count == sum(widths):
        return [range(end - x, end) for x, end in zip(widths, np.cumsum(widths), strict=True)]
    parts = listing((f"{term.name} {term.inputs.size}" for term in terms), 16)
    raise TrueupError(f"`policy.observations` in robot.toml makes {total}: {parts}.")


def _readings(robot: Robot, term: Term, t: Floats, values: Floats) -> Iterator[tuple[str, Channel]]:
    """Yield the columns that a term's unscaled `values`, of shape (rows, width), stand for."""
    kind, joints = term.config.term, [robot.joints[index] for index in term.joints]
    if kind == "joint_pos":
        kind, values = "joint_pos_absolute", values + robot.home[term.joints]
    names: Sequence[str] = ()
    if kind in _OF_JOINTS:
        names = [f"{_OF_JOINTS[kind]}.{joint}" for joint in joints]
    elif kind == "command":
        names = robot.config.task.command_columns
    elif kind in _VECTORS:
        names = VECTORS[_VECTORS[kind]]
    elif kind == "projected_gravity":
        names, values = VECTORS["imu_q"], from_projected_gravity(values)
    elif kind == "actions":
        # A tick's action is seen among the inputs of the next.
        names, t, values = [f"a{index}" for index in range(values.shape[1])], t[:-1], values[1:]
    return ((name, Channel(t, column)) for name, column in zip(names, values.T, strict=False))
