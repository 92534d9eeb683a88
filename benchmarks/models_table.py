"""Whether models move in trueup as they do in plain MuJoCo, on a folder such as MuJoCo Menagerie.

python benchmarks/models_table.py path/to/mujoco_menagerie
"""

import argparse
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np

import trueup

SECONDS, RATE = 1.0, 50
SWING = 0.1
"""rad, or this share of a slide's range."""
TOLERANCE = 0.002
"""rad or m, for every hinge and slide at every tick."""
BANDWIDTH = 20.0
"""rad/s, of the PD loop that drives bare motors."""


def controls(
    model: mujoco.MjModel, robot: trueup.Robot, rest: np.ndarray, command: np.ndarray
) -> np.ndarray:
    """The `ctrl` that asks for these angles or torques. Other actuators keep theirs at `rest`."""
    ctrl = rest.copy()
    for at in np.flatnonzero(model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT):
        name = model.joint(model.actuator_trnid[at, 0]).name
        if name in robot.joints:
            asked, gain = command[robot.joints.index(name)], model.actuator_gainprm[at, 0]
            gear = model.actuator_gear[model.actuator_outadr[at], 0]
            bias, slope = model.actuator_biasprm[at, :2] * bool(model.actuator_biastype[at])
            force = asked / gear if robot.law == "torque" else -slope * gear * asked
            ctrl[model.actuator_ctrladr[at]] = (force - bias * (gain != -slope)) / gain
    return ctrl


def difference(robot: trueup.Robot, model: mujoco.MjModel) -> tuple[float, float]:
    """The most by which any joint differs between the two, and the most that any moves."""
    sim, data = trueup.Simulation(robot), mujoco.MjData(model)
    if model.nkey:
        home = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home")
        mujoco.mj_resetDataKeyframe(model, data, max(home, 0))
    data.qpos = start = sim.batch.qpos[0].copy()
    rest, joints = data.ctrl.copy(), [model.joint(name) for name in robot.joints]
    places, dofs = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints]).T
    slides = np.array([joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE for joint in joints])
    swing = SWING * np.where(slides, np.minimum(np.ptp(robot.ranges(), axis=0), 1), 1)
    paces = np.random.default_rng(0).uniform(3, 9, len(joints))
    scalar = model.jnt_qposadr[model.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE)]
    inertia, steps = 1 / model.dof_invweight0[dofs], max(round(1 / RATE / sim.timestep), 1)
    # A filter in MuJoCo starts wherever `act` is, and one in trueup at the first pose.
    if robot.law != "torque":
        held = controls(model, robot, rest, robot.home)
        for at in np.flatnonzero(model.actuator_actnum * (held != rest)[model.actuator_ctrladr]):
            data.act[model.actuator_actadr[at]] = held[model.actuator_ctrladr[at]]

    def command(t: float, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        target = robot.home + swing * np.sin(paces * t)
        if robot.law != "torque":
            return target
        return inertia * BANDWIDTH * (BANDWIDTH * (target - q) - dq)

    apart, moved = [], []
    for tick in range(round(SECONDS * RATE)):
        sent = command(tick / RATE, data.qpos[places], data.qvel[dofs])
        data.ctrl = controls(model, robot, rest, sent)
        mujoco.mj_step(model, data, steps)
        sim.step(command(tick / RATE, sim.q[0], sim.dq[0]), steps)
        apart.append(np.abs(sim.batch.qpos[0] - data.qpos)[scalar].max())
        moved.append(np.abs(data.qpos - start)[scalar].max())
    return float(np.max(apart)), float(np.max(moved))


def judge(path: Path) -> tuple[str, str]:
    try:
        robot = trueup.load_robot(path)
        # Plain MuJoCo cannot do without a mesh, so it then gets the model without those shapes.
        lacking = any("left out" in warning.lower() for warning in robot.warnings)
        model = robot.model.compiled if lacking else mujoco.MjModel.from_xml_path(str(path))
        apart, moved = difference(robot, model)
    except trueup.TrueupError as error:
        return "refused", str(error).removeprefix(f"{path}: ").split(". ")[0]
    detail = f"{apart * 1e3:.3f} mrad apart, in {moved * 1e3:.0f} of motion"
    return "agrees" if apart < TOLERANCE else "DISAGREES", detail + "; meshes missing" * lacking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds one folder a robot")
    parser.add_argument("--only", default="*", help="a pattern for the robots' folders")
    options = parser.parse_args()
    paths = sorted(options.folder.glob(f"{options.only}/*scene*.xml"))
    if not paths:
        parser.error(f"{options.folder} holds no ROBOT/scene.xml")
    print("| Scene | Outcome | Detail |\n|---|---|---|")
    outcomes = Counter[str]()
    for path in paths:
        outcome, detail = judge(path)
        outcomes[outcome] += 1
        print(f"| {path.relative_to(options.folder)} | {outcome} | {detail} |", flush=True)
    print(f"\n{len(paths)} scenes: " + ", ".join(f"{n} {name}" for name, n in outcomes.items()))


if __name__ == "__main__":
    main()
