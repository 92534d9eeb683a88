"""Load an export in mjlab and step it on the CPU, first as fitted and then randomised.

    python run_mjlab.py EXPORT --script IN.npz --trace OUT.npz [--randomise]

The script holds `actions` (ticks, outputs). If it also holds a `command`, the export's policy
makes the actions instead, from mjlab's own observations. The trace holds the fitted robot's `q`,
`position` and `observations` after each tick, with its `joints`, and what the events drew in each
randomised environment. The last line of output is a JSON object.
"""

import argparse
import json
import os
import runpy
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from mjlab.envs import ManagerBasedRlEnv

RANDOMISED = 8


def run(cfg: Any, export: Path, script: Any) -> tuple[ManagerBasedRlEnv, dict[str, np.ndarray]]:
    """The environment after the script, and its arrays, (ticks, environments, ...)."""
    cfg.seed, policy = 0, None
    if "command" in script:
        policy = onnxruntime.InferenceSession(export / "policy.onnx")
        ranges = cfg.commands["twist"].ranges
        ranges.lin_vel_x, ranges.lin_vel_y, ranges.ang_vel_z = (
            (x, x) for x in script["command"].tolist()
        )
    env = ManagerBasedRlEnv(cfg, device="cpu")
    seen, robot, rows = env.reset()[0], env.scene["robot"], []
    for scripted in script["actions"]:
        actions = np.tile(scripted, (env.num_envs, 1))
        if policy:
            name = policy.get_inputs()[0].name
            actions = np.vstack(
                [policy.run(None, {name: x[None]})[0] for x in seen["actor"].numpy()]
            )
        seen = env.step(torch.tensor(actions, dtype=torch.float32))[0]
        row = {
            "q": robot.data.joint_pos_biased,
            "position": robot.data.root_link_pos_w - env.scene.env_origins,
            "observations": seen.get("actor", torch.zeros(env.num_envs, 0)),
        }
        rows.append({key: value.numpy().copy() for key, value in row.items()})
    return env, {key: np.stack([row[key] for row in rows]) for key in rows[0]}


def drawn(env: ManagerBasedRlEnv) -> dict[str, np.ndarray]:
    """What the events and the actuators drew, read from the simulator, by parameter name."""
    robot, model, values = env.scene["robot"], env.sim.model, {}
    for name, body in zip(robot.body_names, robot.indexing.body_ids.tolist(), strict=True):
        values[f"body.{name}.mass"] = model.body_mass[:, body]
        for at, axis in enumerate("xyz"):
            values[f"body.{name}.com_{axis}"] = model.body_ipos[:, body, at]
    for at, name in enumerate(robot.joint_names):
        dof = int(robot.indexing.joint_v_adr[at])
        values[f"servo.{name}.armature"] = model.dof_armature[:, dof]
        values[f"servo.{name}.friction"] = model.dof_frictionloss[:, dof]
        values[f"servo.{name}.offset"] = robot.data.encoder_bias[:, at]
    if ground := env.cfg.events.get("ground"):
        foot = robot.find_geoms(ground.params["asset_cfg"].geom_names)[0][0]
        values["ground.friction"] = model.geom_friction[:, int(robot.indexing.geom_ids[foot]), 0]
    return {name: value.numpy() for name, value in values.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Load an export in mjlab and step it.")
    parser.add_argument("export", type=Path)
    parser.add_argument("--script", type=Path, required=True)
    parser.add_argument("--trace", type=Path, required=True)
    parser.add_argument("--randomise", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    env_cfg = runpy.run_path(str(arguments.export / "mjlab_cfg.py"))["env_cfg"]
    script = np.load(arguments.script)
    env, fitted = run(env_cfg(1, randomise=False), arguments.export, script)
    trace = {key: value[:, 0] for key, value in fitted.items()}
    result = {}
    if arguments.randomise:
        env, varied = run(env_cfg(RANDOMISED), arguments.export, script)
        trace |= drawn(env)
        result = {
            "environments": RANDOMISED,
            "events": sum(event.mode == "startup" for event in env.cfg.events.values()),
            "finite": int(np.isfinite(varied["q"]).all(axis=(0, 2)).sum()),
            "lowest": varied["position"][..., 2].min(axis=0).tolist(),
        }
    np.savez(arguments.trace, joints=env.scene["robot"].joint_names, **trace)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
