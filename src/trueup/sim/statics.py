"""Forward kinematics and gravity torques of a robot at rest."""

from collections.abc import Iterator

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.robot import Robot
from trueup.sim.scene import compile_scene


def posed_scenes(robot: Robot, angles: Floats) -> Iterator[tuple[mujoco.MjModel, mujoco.MjData]]:
    """Yield the robot's scene after forward kinematics at each pose, reusing one `MjData`.

    Args:
        robot: The robot, whose encoder offsets are subtracted from the angles.
        angles: Measured joint angles in [rad], of shape (poses, joints).
    """
    model = compile_scene(robot, [], float(robot.model.compiled.opt.timestep))
    data = mujoco.MjData(model)
    data.qpos = model.key_qpos[0]
    positions = [model.joint(joint).qposadr[0] for joint in robot.joints]
    for pose in angles - robot.servo_values("offset"):
        data.qpos[positions] = pose
        mujoco.mj_kinematics(model, data)
        yield model, data


def gravity_torques(robot: Robot, angles: Floats) -> Floats:
    """Compute the torque that gravity exerts on each joint.

    Args:
        robot: The robot, with its base as in the home keyframe.
        angles: Measured joint angles in [rad], of shape (poses, joints).

    Returns:
        Torques in [N m], of shape (poses, joints).
    """
    torques, dofs = [], None
    for model, data in posed_scenes(robot, angles):
        dofs = dofs or [model.joint(joint).dofadr[0] for joint in robot.joints]
        mujoco.mj_comPos(model, data)
        mujoco.mj_rne(model, data, 0, data.qfrc_bias)
        torques.append(-data.qfrc_bias[dofs])
    return np.array(torques)
