"""How well the model's inverse dynamics explain a log's commands, whatever the servos' gains.

This tells apart readings of a log that its signals alone cannot: in another unit, or with its
columns in another order, the load of gravity falls in the wrong places.
"""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import Discrepancy
from trueup.dataset.trajectory import Trajectory
from trueup.robot.robot import Robot
from trueup.signals.rates import SMOOTHING_SECONDS, smooth

CLEARLY = 0.7
"""The share of a rival's unexplained power under which a reading is the better one."""
_MOST_UNEXPLAINED = 0.4
"""Real Go2s on a stand leave under 0.01, and one on its feet over 0.5."""
_MOST_ROWS, _LEAST_ROWS = 600, 30


def unexplained(recording: Trajectory, joints: Sequence[str], unit: float = 1.0) -> float | None:
    """The share of the servos' effort that a rigid body on a stand, with friction, leaves over.

    The effort is a servo's position error, or its torque if that is its command.

    Args:
        recording: It has a robot.
        joints: The joint that each of its columns is taken to be.
        unit: How many of its angles are taken to make a radian.

    Returns:
        A number from 0 to 1, or None if the log has no commands or is too short.
    """
    robot, q, sent = recording.robot, recording.q, recording.sent
    assert robot is not None and q is not None
    effort = recording.torque if sent is None and robot.law == "torque" else sent
    reach = recording.rows_in(SMOOTHING_SECONDS / 2)
    if effort is None or len(q) < 4 * reach + _LEAST_ROWS:
        return None
    rows = np.unique(np.linspace(2 * reach, len(q) - 1 - 2 * reach, _MOST_ROWS).astype(int))
    effort = smooth(effort if sent is None else effort - q, 2 * reach + 1)[rows]
    angles, step = smooth(q / unit, 2 * reach + 1), reach * recording.period
    before, now, after = (angles[rows + shift] for shift in (-reach, 0, reach))
    speed, acceleration = (after - before) / (2 * step), (after - 2 * now + before) / step**2
    moving = _torques(robot, joints, now, speed, acceleration)
    weight = _torques(robot, joints, now, 0 * speed, 0 * acceleration)
    friction = np.stack([speed, np.sign(speed), acceleration], axis=-1)
    # A robot whose base is free in its model may also have lain on its back.
    loads = [moving] if robot.free_joint is None else [moving, moving - 2 * weight]
    left = min(_residual(effort, load, friction) for load in loads)
    return left / max(float(np.square(effort).sum()), 1e-300)


def carried_weight(recording: Trajectory) -> Iterator[Discrepancy]:
    """Torques of a robot that would be taken to hang on a stand, and that no stand explains."""
    robot = recording.robot
    if robot is None or robot.config.base is not None or not robot.floating:
        return
    is_unseen = recording.quaternion is None and recording.sent is None
    if is_unseen and (unexplained(recording, recording.joints) or 0.0) > _MOST_UNEXPLAINED:
        yield Discrepancy(
            code="body.mass",
            evidence="its torques are not those of a robot on a stand, and it has no targets and "
            "no attitude",
            origin="either",
            settled=False,
            remedy="A robot on its feet can only be fitted with both. This log can still show "
            "faults of its signals, with `trueup diagnose`. If it was on a stand, say "
            'base = "fixed" in robot.toml.',
        )


def _torques(robot: Robot, joints: Sequence[str], q: Floats, dq: Floats, ddq: Floats) -> Floats:
    """Inverse dynamics with the base at rest, N m. All arrays are (rows, joints)."""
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
    """Of a regression for each joint, in which the load may not have a negative coefficient."""
    total = 0.0
    for joint, wanted in enumerate(effort.T):
        table = np.column_stack([load[:, joint], friction[:, joint]])
        coefficients = np.linalg.lstsq(table, wanted)[0]
        if coefficients[0] < 0:
            table = table[:, 1:]
            coefficients = np.linalg.lstsq(table, wanted)[0]
        total += float(np.square(wanted - table @ coefficients).sum())
    return total
