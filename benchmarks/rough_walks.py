"""Walks of a Go1 that differs from its model in everything, simulated with stock MuJoCo alone."""

from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime

from trueup import Log

TIMESTEP, STEPS_A_TICK, ACTION_SCALE = 0.001, 20, 0.5
COMMAND_SECONDS = 2.5


@dataclass(frozen=True)
class Walk:
    log: Log
    truth: dict[str, float]
    """The true values, under the names of trueup's parameters."""
    total_mass: float


def nominal_model(folder: Path) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_path(str(folder / "scene.xml"))


def rough_model(folder: Path, rng: np.random.Generator, payload: float) -> mujoco.MjModel:
    model = nominal_model(folder)
    model.opt.timestep, model.opt.iterations, model.opt.ls_iterations = TIMESTEP, 20, 20

    def factors(low: float, high: float, own: float) -> np.ndarray:
        return np.exp(rng.uniform(np.log(low), np.log(high)) + rng.normal(0, own, model.nu))

    model.actuator_gainprm[:, 0] *= factors(0.87, 1.13, 0.04)
    model.dof_damping[6:] *= factors(0.65, 1.4, 0.1)
    model.dof_armature[6:] *= factors(0.7, 2.5, 0.05)
    model.dof_frictionloss[6:] *= factors(0.5, 1.8, 0.15)
    masses = rng.uniform(0.92, 1.08, model.nbody)
    masses[1] = (
        1 + (payload + rng.uniform(-0.06, 0.06) * model.body_mass.sum()) / model.body_mass[1]
    )
    model.body_mass *= masses
    model.body_inertia[2:] *= masses[2:, None]
    model.body_ipos[1] += rng.uniform(-0.008, 0.008, 3)
    model.geom_friction[:, 0] *= rng.uniform(0.7, 1.2)
    model.geom_solref[:, 0] *= rng.uniform(0.7, 1.4)
    return model


def make_walk(
    folder: Path,
    seed: int,
    seconds: float = 20.0,
    payload: float = 0.0,
    weak: float = 1.0,
    drag: float = 0.0,
) -> Walk:
    """Record a walk.

    `payload` is in kg, `weak` is a factor on one joint's gain, and `drag` is a torque per squared
    speed, which no parameter of trueup describes.
    """
    rng = np.random.default_rng(seed)
    model = rough_model(folder, rng, payload)
    nominal = nominal_model(folder)
    growth = model.body_mass[1] / nominal.body_mass[1]
    model.actuator_gainprm[3 * rng.integers(4) + rng.integers(1, 3), 0] *= weak
    model.actuator_biasprm[:, 1] = -model.actuator_gainprm[:, 0]
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    home, site = data.qpos[7:].copy(), model.site("imu").id
    offsets, late, imu_late = rng.normal(0, 0.005, 12), rng.integers(4, 11), rng.integers(1, 8)
    policy = onnxruntime.InferenceSession(folder / "policy.onnx")
    commands = rng.uniform([-0.5, -0.4, -0.8], [1.0, 0.4, 0.8], (int(seconds), 3))
    action, target, rows, imu, motion = np.zeros(12), home, [], [], np.empty(6)
    for step in range(round(seconds / TIMESTEP)):
        mujoco.mj_step1(model, data)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, site, motion, 1)
        imu.append(np.concatenate([data.qpos[3:7], motion, -data.site_xmat[site, 6:]]))
        if step % STEPS_A_TICK == 0:
            quaternion, gyro, velocity, down = np.split(imu[max(step - imu_late, 0)], [4, 7, 10])
            q = data.qpos[7:] + offsets + rng.normal(0, 5e-4, 12)
            dq, gyro = data.qvel[6:] + rng.normal(0, 0.03, 12), gyro + rng.normal(0, 0.005, 3)
            command = commands[int(data.time / COMMAND_SECONDS)]
            seen = np.concatenate([velocity, gyro, down, q - home, dq, action, command])
            feed = {policy.get_inputs()[0].name: seen[None].astype(np.float32)}
            action = policy.run(None, feed)[0][0]
            target = home + ACTION_SCALE * action
            rows.append(np.concatenate([[data.time], q, dq, target, quaternion, gyro, command]))
        if step % STEPS_A_TICK == late:
            data.ctrl = target - offsets
        data.qfrc_applied[6:] = -drag * data.qvel[6:] * np.abs(data.qvel[6:])
        mujoco.mj_step2(model, data)
    t, q, dq, targets, rest = np.hsplit(np.array(rows), [1, 13, 25, 37])
    names = [f"imu_q{a}" for a in "wxyz"] + [f"gyro_{a}" for a in "xyz"]
    columns = dict(zip([*names, "cmd_vx", "cmd_vy", "cmd_wz"], rest.T, strict=True))
    log = Log.from_arrays(t[:, 0], name=f"walk{seed}", q=q, dq=dq, target=targets, **columns)
    truth = {f"body.{model.body(at).name}.mass": model.body_mass[at] for at in range(1, 14)}
    truth |= {"imu.delay": imu_late * TIMESTEP, "body.trunk.inertia": 1 / growth}
    truth["ground.softness"] = model.geom_solref[0, 0] / nominal.geom_solref[0, 0]
    truth["ground.friction"] = model.geom_friction[0, 0]
    truth |= {f"body.trunk.com_{a}": x for a, x in zip("xyz", model.body_ipos[1], strict=True)}
    for at in range(12):
        servo = f"servo.{model.joint(at + 1).name}"
        truth |= {
            f"{servo}.kp": model.actuator_gainprm[at, 0],
            f"{servo}.damping": model.dof_damping[6 + at],
            f"{servo}.armature": model.dof_armature[6 + at],
            f"{servo}.friction": model.dof_frictionloss[6 + at],
            f"{servo}.offset": offsets[at],
            # A twin's delay suits its own timestep, at which MuJoCo runs half a step early.
            f"{servo}.delay": late * TIMESTEP + (nominal.opt.timestep - TIMESTEP) / 2,
        }
    return Walk(log, {name: float(x) for name, x in truth.items()}, float(model.body_mass.sum()))
