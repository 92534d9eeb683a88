"""Turn the built-in hand's balls in stock MuJoCo, with none of trueup's code.

Each episode draws the balls and a delay, and jolts the balls. Tendons, servos and pads are ideal.
"""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import tomllib

import mujoco
import numpy as np
import onnxruntime

PERIOD, JOLT, JOLT_SECONDS = 0.025, 0.49, 2.0  # s, m/s and s
BALLS = ("ball_a", "ball_b")
Actor = Callable[[list[np.ndarray], int], np.ndarray]
"""Maps the last two frames of angles, errors, actions and contacts, and the tick, to an action."""


def network(policy: Path, touch: bool = True) -> Actor:
    """Without `touch`, the pads read no contact. A network that has no such inputs gets none."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(policy, options)
    given = session.get_inputs()[0]

    def act(terms: list[np.ndarray], _: int) -> np.ndarray:
        seen = np.concatenate([*terms[:3], touch * terms[3]], dtype=np.float32)
        return session.run(None, {given.name: seen[None, : given.shape[1]]})[0][0]

    return act


def drawn_model(folder: Path, ranges: dict, rng: np.random.Generator) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(folder / "hand.xml"))
    start = np.array(spec.key("home").qpos)
    for name, at, outwards in zip(BALLS, (-14, -7), (1, -1), strict=True):
        geom, size = spec.geom(name), rng.uniform(*ranges["object.*.size"])
        start[at : at + 3] += max(size - 1, 0) * geom.size[0] * np.array([outwards, 0, 1])
        geom.size[0] *= size
        geom.mass = rng.uniform(*ranges["body.ball_?.mass"])
        geom.friction[0] = rng.uniform(*ranges["object.*.friction"])
    spec.key("home").qpos = start
    return spec.compile()


def spin(folder: Path, act: Actor, seconds: float, seed: int) -> tuple[float, float]:
    """The turns before a drop, and the time until then in s."""
    config, rng = tomllib.loads((folder / "robot.toml").read_text()), np.random.default_rng(seed)
    model, policy = drawn_model(folder, config["ranges"], rng), config["policy"]
    data, motors = mujoco.MjData(model), model.jnt_qposadr[model.actuator_trnid[:, 0]]
    mujoco.mj_resetDataKeyframe(model, data, 0)
    pads, home = [model.geom(name).id for name in config["touch"]], data.qpos[motors]
    late = round(rng.uniform(*config["ranges"]["servo.*.delay"]) / model.opt.timestep)
    queue, frames = deque([home] * (late + 1), maxlen=late + 1), deque(maxlen=2)
    balls, speeds = data.qpos[-14:].reshape(2, 7)[:, :3], data.qvel[-12:].reshape(2, 6)[:, :2]
    target, action, force, floor, bearings = home, 0 * home, np.zeros(6), balls[0, 2] - 0.04, []
    for tick in range(round(seconds / PERIOD)):
        between = balls[0] - balls[1]
        if balls[:, 2].min() < floor or not 0.019 < np.hypot(*between[:2]) < 0.1:
            break
        bearings.append(np.arctan2(between[1], between[0]))
        loads = np.zeros(model.ngeom)
        for index, pair in enumerate(data.contact.geom):
            mujoco.mj_contactForce(model, data, index, force)
            loads[pair] += force[0]
        q = data.qpos[motors]
        frames.extend([(q - home, target - q, action, loads[pads] > 0.05)] * (1 if tick else 2))
        action = act([np.concatenate(x) for x in zip(*frames, strict=True)], tick)
        action = action.clip(*policy["action_clip"])
        wanted = home + policy["action_scale"] * action
        wanted = wanted.clip(policy["target_low"], policy["target_high"])
        target = target + (wanted - target).clip(-policy["slew"] * PERIOD, policy["slew"] * PERIOD)
        if rng.random() < PERIOD / JOLT_SECONDS:
            speeds += rng.uniform(-JOLT, JOLT, 2)
        for _ in range(round(PERIOD / model.opt.timestep)):
            queue.append(target)
            data.ctrl = queue[0]
            mujoco.mj_step(model, data)
    turned = np.unwrap(bearings)
    return float(turned[-1] - turned[0]) / (2 * np.pi), len(bearings) * PERIOD


def measure(folder: Path, act: Actor, seconds: float, episodes: int) -> dict[str, float]:
    turns, held = np.transpose([spin(folder, act, seconds, seed) for seed in range(episodes)])
    return {
        "mean rotations": turns.mean(),
        "its standard error": turns.std(ddof=1) / np.sqrt(episodes),
        "median rotations": np.median(turns),
        "rotations in 10 s": 10 * turns.sum() / held.sum(),
        "drops, %": 100 * np.mean(held < seconds - PERIOD / 2),
    }
