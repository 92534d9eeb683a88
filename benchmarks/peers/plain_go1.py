"""Walk a Go1 policy in stock MuJoCo and onnxruntime, with none of trueup's code."""

import os
from collections import deque
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import mujoco
import numpy as np
import onnxruntime

HOME = np.array([0.1, 0.9, -1.8, -0.1, 0.9, -1.8] * 2)
FEET = ("FR", "FL", "RR", "RL")
PERIOD, TICKS, COMMAND_TICKS = 0.02, 1000, 200


def walk(
    model: mujoco.MjModel, policy: onnxruntime.InferenceSession, commands: np.ndarray, delay: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each tick's speed error, m/s, and foot heights, m, up to any fall."""
    data, imu = mujoco.MjData(model), model.site("imu").id
    data.qpos[:3], data.qpos[7:] = (0, 0, 0.29), HOME
    whole, part = divmod(delay / model.opt.timestep, 1)
    queue = deque([HOME] * (int(whole) + 2), maxlen=int(whole) + 2)
    feet = [model.geom(foot).id for foot in FEET]
    action, motion, errors, heights = np.zeros(12), np.zeros(6), [], []
    for command in commands:
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, imu, motion, 1)
        up = data.site_xmat[imu, 6:]
        if up[2] < 0.5 or data.qpos[2] < 0.14:
            break
        own = data.site_xmat[imu].reshape(3, 3).T @ data.qvel[:3]
        errors.append(np.linalg.norm(own[:2] - command[:2]))
        heights.append(data.geom_xpos[feet, 2] - model.geom_size[feet, 0])
        seen = [motion[3:], motion[:3], -up, data.qpos[7:] - HOME, data.qvel[6:], action, command]
        action = policy.run(None, {"obs": np.concatenate(seen, dtype=np.float32)[None]})[0][0]
        for _ in range(round(PERIOD / model.opt.timestep)):
            queue.append(HOME + 0.5 * action)
            data.ctrl = part * queue[0] + (1 - part) * queue[1]
            mujoco.mj_step(model, data)
    return np.array(errors), np.array(heights)


def step_heights(height: np.ndarray) -> list[float]:
    """The peak of each lift of one foot that clears 8 mm."""
    lifts = np.split(height, np.flatnonzero(np.diff(height > 0.002)) + 1)
    return [lift.max() for lift in lifts if lift.max() > 0.008]


def measure(
    scene: Path, policy: Path, ranges: np.ndarray, delay: float, episodes: int = 48
) -> dict[str, float]:
    model, rng = mujoco.MjModel.from_xml_path(str(scene)), np.random.default_rng(0)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(policy, options)
    drawn = rng.uniform(*ranges.T, (episodes, TICKS // COMMAND_TICKS, 3))
    walks = [walk(model, session, each.repeat(COMMAND_TICKS, axis=0), delay) for each in drawn]
    errors = np.concatenate([errors for errors, _ in walks])
    steps = [peak for _, feet in walks for foot in feet.T for peak in step_heights(foot)]
    return {
        "fall_rate": float(np.mean([len(errors) < TICKS for errors, _ in walks])),
        "speed_error": float(errors.mean()),
        "step_height": float(np.mean(steps)),
        "cadence": len(steps) / (len(FEET) * PERIOD * len(errors)),
    }
