"""Inferring which joint each numbered column holds, where robot.toml does not say."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import mujoco
import numpy as np
import tomlkit

from trueup.arrays import Floats
from trueup.dataset.consistency.angles import outside
from trueup.dataset.consistency.dynamics import CLEAR_RATIO, unexplained
from trueup.dataset.infer_config import MAX_STAND_TILT, tilt_swing
from trueup.dataset.missing import comparable_signals
from trueup.dataset.trajectory import Trajectory
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.robot.load import changed_values, reconfigure
from trueup.robot.robot import Robot

Order = tuple[str, ...]
WalkError = Callable[[Robot, Log], float]
"""Gives the mean square error with which a model predicts a log in which its base moves."""

_MAX_LOGS = 3
_RANGE_TOLERANCE = 0.1
"""Two orders tie if the fractions of rows with a joint out of range differ by less than this."""
_MAX_UNEXPLAINED = 0.25
"""If every order leaves more of the effort unexplained, the robot was not on a stand."""


def in_logged_order(robot: Robot, logs: Sequence[Log], walk_error: WalkError) -> Robot:
    """Return the robot with its joints in the order of the logs' numbered columns.

    Without `joints` in robot.toml, the order is that of the actuators unless the logs refute it.
    For a bare model, the logs may choose another order.

    Raises:
        TrueupError: If the logs refute the order of a robot.toml, whose other lists would then be
            wrong too, or if they suit several orders of a bare model.
    """
    orders = suited_orders(robot, logs, walk_error)
    if not orders:
        return robot
    order, description = next(iter(orders.items()))
    is_bare = robot.config.model_fields_set <= {"format", "model"}
    if order == robot.joints and (len(orders) == 1 or not is_bare):
        return robot
    stated = f"joints = {tomlkit.item(list(order)).as_string()}"
    is_usual = order == robot.joints == _by_tree(robot)
    if not is_usual and (len(orders) > 1 or not is_bare):
        clause = "" if order == robot.joints else "do not suit the order of the actuators, but "
        raise TrueupError(
            f"{logs[0].label}: its numbered columns {clause}suit {'; or '.join(orders.values())}. "
            f"State their order in robot.toml, as {stated}. `trueup init MODEL --log LOG` writes "
            "such a file."
        )
    reason = "" if is_usual else ", as only that suits the joints' ranges and the model's dynamics"
    warning = (
        f"Guessed: the numbered columns are in {description}{reason}. To settle it: {stated} in "
        "robot.toml."
    )
    ordered = robot if is_usual else _reordered(robot, order)
    return replace(ordered, warnings=(*robot.warnings, warning))


def _reordered(robot: Robot, order: Order) -> Robot:
    return reconfigure(robot, joints=list(order)).with_values(changed_values(robot))


def _by_tree(robot: Robot) -> Order:
    return tuple(sorted(robot.joints, key=lambda name: robot.model.compiled.joint(name).id))


def usual_orders(robot: Robot) -> dict[Order, str]:
    """List and describe the joint orders that drivers and trainers use, the actuators' first."""
    model, by_tree = robot.model.compiled, _by_tree(robot)
    depths = {name: _depth(model, name) for name in by_tree}
    orders = {robot.joints: "the order of the actuators"}
    orders.setdefault(by_tree, "the order of the model's joints")
    orders.setdefault(tuple(sorted(by_tree, key=depths.__getitem__)), "breadth-first order")
    opposite = _opposite_joints(model, depths)
    for order, description in list(orders.items()) if opposite else ():
        orders.setdefault(
            tuple(map(opposite.__getitem__, order)), f"{description}, with the sides swapped"
        )
    return orders


def suited_orders(robot: Robot, logs: Sequence[Log], walk_error: WalkError) -> dict[Order, str]:
    """Keep those of `usual_orders` that suit the joints' ranges and then the model's dynamics.

    The result is empty if the order is stated, or if no other program numbered the columns.
    """
    numbered = [log for log in logs if "q0" in log.channels and log.as_written]
    if robot.config.joints is not None or not numbered or len(orders := usual_orders(robot)) == 1:
        return {}
    longest = sorted(numbered, key=lambda log: -len(log.clock))[:_MAX_LOGS]
    trajectories = [x for log in longest if (x := comparable_signals(log, robot, None)) is not None]
    if not trajectories:
        return {}
    angles, ranges = np.concatenate([x.q for x in trajectories if x.q is not None]), robot.ranges()
    beyond = {
        order: outside(angles, ranges[:, robot.joint_indices(list(order), "joints")]).max()
        for order in orders
    }
    if min(beyond.values()) > 0.5:
        return {}  # Something else is wrong with these angles, which the other checks name.
    orders = {x: orders[x] for x in orders if beyond[x] <= min(beyond.values()) + _RANGE_TOLERANCE}
    if len(orders) == 1:
        return orders
    errors = np.mean(
        [_errors(robot, each, list(orders), walk_error) for each in trajectories], axis=0
    )
    kept = CLEAR_RATIO * errors <= errors.min()
    return {
        order: description
        for (order, description), x in zip(orders.items(), kept, strict=True)
        if x
    }


def _errors(
    robot: Robot, trajectory: Trajectory, orders: Sequence[Order], walk_error: WalkError
) -> Floats:
    """Return each order's error relative to the least, or all ones if the log cannot tell."""
    ties = np.ones(len(orders))
    if _is_on_a_stand(trajectory):
        errors = np.array([unexplained(trajectory, order) or 1.0 for order in orders])
        return errors / errors.min() if errors.min() < _MAX_UNEXPLAINED else ties
    # A policy's actions have an order of their own, so only logged targets go with the angles.
    if trajectory.target is None or trajectory.quaternion is None:
        return ties
    try:
        errors = np.array([walk_error(_reordered(robot, x), trajectory.log) for x in orders])
    except TrueupError:
        return ties
    return np.asarray(errors / errors.min()) if errors.min() > 0 else ties


def _is_on_a_stand(trajectory: Trajectory) -> bool:
    if not trajectory.free or trajectory.quaternion is None:
        return not trajectory.free or trajectory.action is None
    return tilt_swing(trajectory.quaternion) < MAX_STAND_TILT


def _depth(model: mujoco.MjModel, joint: str) -> int:
    """Count the joints between this one and the world."""
    body = model.joint(joint).bodyid[0]
    depth = model.joint(joint).id - model.body_jntadr[body]
    while body := model.body_parentid[body]:
        depth += model.body_jntnum[body]
    return int(depth)


def _opposite_joints(model: mujoco.MjModel, depths: dict[str, int]) -> dict[str, str]:
    """Map each joint to its mirror image, or return nothing if the robot is not symmetric."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    names, depth = list(depths), np.array(list(depths.values()))
    anchors = np.array([data.joint(name).xanchor for name in names])
    mirrored = anchors * [1, -1, 1] + [0, 2 * anchors[:, 1].mean(), 0]
    distances = np.linalg.norm(anchors[:, None] - mirrored, axis=2)
    distances[depth[:, None] != depth] = np.inf
    nearest = distances.argmin(axis=1)
    is_symmetric = distances.min(axis=1).max() <= 0.05 * np.ptp(anchors, axis=0).max()
    if not is_symmetric or len(set(nearest)) < len(names):
        return {}
    return {name: names[index] for name, index in zip(names, nearest, strict=True)}
