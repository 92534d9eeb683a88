"""How well the model's inverse dynamics explain a log's commands, whatever the servos' gains.

This separates interpretations of a log that its signals alone cannot. With the wrong unit or the
wrong order of columns, the load of gravity falls in the wrong places.
"""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import Discrepancy
from trueup.dataset.trajectory import Trajectory
from trueup.robot.robot import Robot
from trueup.signals.rates import SMOOTHING_SECONDS, smooth

CLEAR_RATIO = 0.7
"""An interpretation wins if its unexplained power is below this fraction of another's."""
_MAX_UNEXPLAINED = 0.4
"""Real Go2s leave under 0.01 unexplained on a stand, and over 0.5 on the ground."""
_MAX_ROWS, _MIN_ROWS = 600, 30


def unexplained(trajectory: Trajectory, joints: Sequence[str], unit: float = 1.0) -> float | None:
    """Compute the fraction of the servos' effort that a model on a stand does not explain.

    The effort is a servo's position error, or its torque if that is its command. The model is a
    rigid body with friction.

    Args:
        trajectory: A trajectory that has a robot.
        joints: The joint that each column is assumed to hold.
        unit: How many of the logged angle's units are assumed to make a radian.

    Returns:
        A number from 0 to 1, or None if the log has no commands or is too short.
    """
    robot, q, sent = trajectory.robot, trajectory.q, trajectory.sent
    assert robot is not None and q is not None
    effort = trajectory.torque if sent is None and robot.law == "torque" else sent
    span = trajectory.rows_in(SMOOTHING_SECONDS / 2)
    if effort is None or len(q) < 4 * span + _MIN_ROWS:
        return None
    rows = np.unique(np.linspace(2 * span, len(q) - 1 - 2 * span, _MAX_ROWS).astype(int))
    effort = smooth(effort if sent is None else effort - q, 2 * span + 1)[rows]
    angles, step = smooth(q / unit, 2 * span + 1), span * trajectory.period
    before, now, after = (angles[rows + shift] for shift in (-span, 0, span))
    speed, acceleration = (after - before) / (2 * step), (after - 2 * now + before) / step**2
    moving = _torques(robot, joints, now, speed, acceleration)
    weight = _torques(robot, joints, now, 0 * speed, 0 * acceleration)
    friction = np.stack([speed, np.sign(speed), acceleration], axis=-1)
    # A robot whose base is free in its model may also have lain on its back.
    loads = [moving] if robot.free_joint is None else [moving, moving - 2 * weight]
    left = min(_residual(effort, load, friction) for load in loads)
    return left / max(float(np.square(effort).sum()), 1e-300)


def carried_weight(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find torques that no stand explains, in a log that would be assumed to be from a stand."""
    robot = trajectory.robot
    if robot is None or robot.config.base is not None or not robot.floating:
        return
    is_ambiguous = trajectory.quaternion is None and trajectory.sent is None
    if is_ambiguous and (unexplained(trajectory, trajectory.joints) or 0.0) > _MAX_UNEXPLAINED:
        yield Discrepancy(
            code="body.mass",
            evidence="its torques are not those of a robot on a stand, and it has no targets and "
            "no attitude",
            origin="either",
            settled=False,
            remedy="A floating base can only be fitted with both. This log can still show "
            "faults of its signals, with `trueup diagnose`. If it was on a stand, say "
            'base = "fixed" in robot.toml.',
        )


def _torques(robot: Robot, joints: Sequence[str], q: Floats, dq: Floats, ddq: Floats) -> Floats:
    """Compute inverse dynamics in [N m] with the base at rest. All arrays are (rows, joints)."""
    model = robot.model.compiled
    data = mujoco.MjData(model)
    data.qpos = robot.rest_pose()
    positions = [model.joint(joint).qposadr[0] for joint in joints]
    dofs = [model.joint(joint).dofadr[0] for joint in joints]
    torques = np.empty((len(q), model.nv))
    for row, torque in enumerate(torques):
        data.qpos[positions], data.qvel[dofs], data.qacc[dofs] = q[row], dq[row], ddq[row]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, torque)
    return torques[:, dofs]


def _residual(effort: Floats, load: Floats, friction: Floats) -> float:
    """Sum the squared residuals of a regression for each joint, with no negative load factor."""
    total = 0.0
    for joint, wanted in enumerate(effort.T):
        table = np.column_stack([load[:, joint], friction[:, joint]])
        coefficients = np.linalg.lstsq(table, wanted)[0]
        if coefficients[0] < 0:
            table = table[:, 1:]
            coefficients = np.linalg.lstsq(table, wanted)[0]
        total += float(np.square(wanted - table @ coefficients).sum())
    return total
