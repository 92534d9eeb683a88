"""Passive joints that equalities tie to the driven ones start where those demand."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from robot.samples import load, urdf

import trueup

MASS = '<inertial pos="0.05 0 0" mass="0.3" diaginertia="1e-3 1e-3 1e-3"/>'


def body(name, inside="", pos="0 0 0"):
    return (
        f'<body name="{name}" pos="{pos}"><joint name="{name}" axis="0 1 0"/>{MASS}{inside}</body>'
    )


def model(bodies, rest, *driven):
    servos = "".join(f'<position joint="{name}" kp="5" kv="0.2"/>' for name in driven)
    return (
        f'<mujoco><option integrator="implicitfast"/><worldbody>{bodies}</worldbody>{rest}'
        f"<actuator>{servos}</actuator></mujoco>"
    )


def cable(name, **shares):
    parts = "".join(f'<joint joint="{joint}" coef="{x}"/>' for joint, x in shares.items())
    return f'<fixed name="{name}">{parts}</fixed>'


DIFFERENTIAL = model(
    body("a") + body("b") + body("sum", body("difference")),
    f"<tendon>{cable('x', a=-1, sum=1, difference=1)}{cable('y', b=-1, sum=1, difference=-1)}"
    '</tendon><equality><tendon tendon1="x"/><tendon tendon1="y"/></equality>',
    "a",
    "b",
)
CURVED = model(
    body("a") + body("b") + body("c"),
    '<equality><joint joint1="c" joint2="b" polycoef="0.1 2 0 0 0"/>'
    '<joint joint1="b" joint2="a" polycoef="0 0 1 0 0"/></equality>',
    "a",
)
PARALLELOGRAM = model(
    body("a", body("coupler", pos="0 0 0.1")) + body("rocker", pos="0.2 0 0"),
    '<equality><connect body1="coupler" body2="rocker" anchor="0.2 0 0"/></equality>',
    "a",
)
CASES = {
    "differential": (DIFFERENTIAL, lambda a, b: [a, b, (a + b) / 2, (a - b) / 2]),
    "curved chain": (CURVED, lambda a: [a, a**2, 0.1 + 2 * a**2]),
    "closed loop": (PARALLELOGRAM, lambda a: [a, -a, a]),
}


@pytest.mark.parametrize("jacobian", ["dense", "sparse"])
@pytest.mark.parametrize(("text", "pose"), CASES.values(), ids=CASES)
def test_angles_and_speeds_meet_the_equalities(tmp_path, text, pose, jacobian):
    robot = load(tmp_path, text.replace("<option ", f'<option jacobian="{jacobian}" '))
    q, dq = np.random.default_rng(0).uniform(-1.4, 1.4, (2, 6, len(robot.joints)))
    sim = trueup.Simulation(robot, 6)

    def expected(q):
        return np.transpose(pose(*q.T))

    sim.reset(q, dq)
    assert_allclose(sim.batch.qpos, expected(q), atol=1e-6)
    assert_allclose(sim.batch.qvel, (expected(q + 1e-6 * dq) - expected(q)) / 1e-6, atol=1e-4)
    sim.nudge(1e-3 * dq, 0 * dq, np.zeros((6, 3)), np.zeros((6, 3)))
    assert_allclose(sim.batch.qpos, expected(q + 1e-3 * dq), atol=1e-5)
    sim.restart(np.array([4]), q[:1], None)
    assert_allclose(sim.batch.qpos[4], expected(q)[0], atol=1e-6)


@pytest.mark.parametrize(("text", "pose"), CASES.values(), ids=CASES)
def test_a_log_from_plain_mujoco_is_replayed(tmp_path, text, pose):
    plain = mujoco.MjModel.from_xml_string(text)
    data, start, rows = mujoco.MjData(plain), np.array([0.9, 0.4][: plain.nu]), []
    data.qpos = pose(*start)
    for tick in range(150):
        data.ctrl = start + 0.2 * np.sin(tick / 15)
        rows.append([data.time, *data.qpos[: plain.nu], *data.ctrl])
        mujoco.mj_step(plain, data, 5)
    header = ",".join(["t", *(f"{x}.{j}" for x in ("q", "target") for j in "ab"[: plain.nu])])
    np.savetxt(tmp_path / "run.csv", rows, delimiter=",", header=header, comments="")
    assert trueup.replay(load(tmp_path, text), tmp_path / "run.csv").rmse < 0.002


@pytest.mark.parametrize(("settings", "driven"), [("", "hip"), ('joints = ["knee"]', "knee")])
def test_a_mimic_pair_needs_one_motor_on_either_side(tmp_path, settings, driven):
    mimic = '<child link="lower"/><mimic joint="hip" multiplier="-1"/>'
    text = urdf().replace('<child link="lower"/>', mimic)
    robot = load(tmp_path, text, f"{settings}\n[servo]\nkp = 300\nkd = 5", "arm.urdf")
    assert (robot.joints, robot.held, robot.warnings) == ((driven,), (), ())
    sim = trueup.Simulation(robot)
    sim.step(0.5, 500)
    assert_allclose(sim.batch.qpos[0], [0.5, -0.5] if driven == "hip" else [-0.5, 0.5], atol=0.03)
