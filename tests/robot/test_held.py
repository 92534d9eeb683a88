"""Joints outside `joints`, in simulation, in a twin and in the exports."""

import mujoco
import numpy as np
import pytest
from scipy.optimize import brentq

import trueup
from trueup.robot.twin import write_twin

LINK = """<body name="{0}" pos="0 {1} 1"><joint name="{0}" axis="0 1 0" range="-90 90"/>
  <inertial pos="0.2 0 0" mass="1" diaginertia="0.01 0.01 0.01"/></body>"""
NAMES = ("hip", "left_elbow", "right_elbow", "neck")
WEIGHT = 0.2 * 9.81


def robot_with(folder, held, actuator='motor ctrlrange="-5 5"', joints='joints = ["hip"]'):
    bodies = "".join(LINK.format(name, at) for at, name in enumerate((*NAMES, "tail")))
    motors = "".join(f'<{actuator} name="{name}" joint="{name}"/>' for name in NAMES)
    (folder / "arms.xml").write_text(
        f"<mujoco><worldbody>{bodies}</worldbody><actuator>{motors}</actuator>"
        '<keyframe><key qpos="0 0 0 -0.2 0"/></keyframe></mujoco>'
    )
    (folder / "robot.toml").write_text(
        f'model = "arms.xml"\n{joints}\n[servo]\nkp = 10\nkd = 1\n[held]\n{held}\n'
    )
    return trueup.load_robot(folder)


def at_rest(robot):
    sim = trueup.Simulation(robot)
    sim.step(robot.home, 2000)
    return {name: sim.batch.qpos[0, sim.model.joint(name).qposadr[0]] for name in NAMES}


def sagged(angle, kp):
    return brentq(lambda q: kp * (q - angle) - WEIGHT * np.cos(q), -2, 2)


def test_an_angle_locks_gains_sag_and_the_rest_stay_at_the_keyframe(tmp_path):
    held = 'left_elbow = { kp = 20, kd = 3 }\n"*_elbow" = { angle = 0.3 }'
    robot = robot_with(tmp_path, held)
    for each in (robot, write_twin(robot, tmp_path / "twin")):
        rest = at_rest(each)
        assert rest["left_elbow"] == pytest.approx(sagged(0.3, 20), abs=1e-4)
        assert (rest["right_elbow"], rest["neck"]) == pytest.approx((0.3, -0.2), abs=1e-4)


def test_a_held_servo_has_the_torque_limit_of_the_model(tmp_path):
    robot = robot_with(tmp_path, '"*" = { kp = 500, kd = 0.5 }', 'motor ctrlrange="-1 1"')
    assert at_rest(robot)["left_elbow"] == pytest.approx(np.arccos(1 / WEIGHT), abs=1e-3)


def test_without_joints_the_driven_ones_are_those_left_over(tmp_path):
    assert robot_with(tmp_path, '"*_elbow" = {}', joints="").joints == ("hip", "neck")


def test_a_twins_position_actuators_get_the_gains(tmp_path):
    robot = robot_with(tmp_path, "neck = { kp = 20, kd = 3 }", 'position kp="7"')
    model = write_twin(robot, tmp_path / "twin").model.compiled
    assert model.actuator("neck").biasprm[:3].tolist() == [0, -20, -3]


def test_the_twin_of_a_urdf_holds_its_joints_in_plain_mujoco(tmp_path):
    links = "".join(
        f'<link name="{name}"><inertial><origin xyz="0.2 0 0"/><mass value="1"/><inertia ixx="0.01"'
        ' iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        f'<joint name="{name}" type="revolute"><parent link="base"/><child link="{name}"/>'
        '<axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="9" velocity="9"/></joint>'
        for name in NAMES
    )
    (tmp_path / "a.urdf").write_text(f'<robot name="a"><link name="base"/>{links}</robot>')
    (tmp_path / "robot.toml").write_text(
        'model = "a.urdf"\n[servo]\nkp = 9\nkd = 1\n[held]\nneck = {angle = 0.3, kp = 20, kd = 2}'
    )
    model = write_twin(trueup.load_robot(tmp_path), tmp_path / "twin").model.compiled
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 2000)
    assert data.joint("neck").qpos[0] == pytest.approx(sagged(0.3, 20), abs=1e-4)


@pytest.mark.parametrize(
    ("held", "message"),
    [
        ("hip = { angle = 0.1 }", "both in `joints` and under"),
        ("left_elbw = { angle = 0.1 }", "matches no joint.*left_elbow"),
        ('"ta*" = { angle = 0.1 }', "matches no joint that has a motor"),
        ("neck = { angle = 17 }", "its range is -1.571 to 1.571.*radians"),
        ("neck = { kp = 5 }", "both kp and kd"),
        ("neck = { kp = -5, kd = 1 }", "held.neck.kp"),
        ("neck = { angel = 0.1 }", "unknown key `held.neck.angel`.*angle"),
        ("neck = 0.3", "`held.neck`: Input should be a table"),
    ],
)
def test_mistakes_are_named(tmp_path, held, message):
    with pytest.raises(trueup.TrueupError, match=message):
        robot_with(tmp_path, held)
