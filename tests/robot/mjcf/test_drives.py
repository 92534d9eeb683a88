import mujoco
import numpy as np
import pytest
from robot.samples import arm

from trueup.robot.mjcf.actuators import driven_joints
from trueup.robot.mjcf.drives import read_drive


def compiled(actuators, head=""):
    return mujoco.MjModel.from_xml_string(arm(head, actuators))


def torque(model, angle=0.0, speed=0.0, command=0.0):
    data = mujoco.MjData(model)
    data.qpos[0], data.qvel[0], data.ctrl[:] = angle, speed, command
    mujoco.mj_forward(model, data)
    return data.qfrc_actuator[0]


@pytest.mark.parametrize(
    "actuators",
    [
        '<motor joint="hip" gear="5" ctrlrange="-2 2"/>',
        '<motor joint="hip" gear="-5" ctrlrange="-2 2" forcerange="-1 1"/>',
        '<position joint="hip" kp="20" kv="1" forcerange="-8 8"/>',
        '<position jointinparent="hip" kp="20" dampratio="1" gear="-3" forcerange="-80 80"/>',
        '<general joint="hip" biastype="affine" gainprm="9" biasprm="0 -9 -2" forcerange="-8 8"/>',
        '<position joint="hip" kp="20" forcerange="-8 8"/>'
        '<velocity joint="hip" kv="3" forcerange="-4 4"/>',
    ],
)
def test_gains_and_limit_are_those_that_mujoco_applies(actuators):
    model = compiled(actuators)
    drive = read_drive(model, 0)
    assert drive.problem is None
    assert drive.values["kp"] == pytest.approx(torque(model, angle=-0.01) / 0.01)
    assert drive.values["kd"] == pytest.approx(torque(model, speed=-0.01) / 0.01)
    assert drive.values["max_torque"] == pytest.approx(abs(torque(model, command=1e6)))


@pytest.mark.parametrize(
    ("attributes", "limits"),
    [
        ("", (-np.inf, np.inf)),
        ('inheritrange="1"', (-np.pi / 2, np.pi / 2)),
        ('ctrlrange="-1 4" gear="-2"', (-2, 0.5)),
    ],
)
def test_target_range_is_in_joint_radians(attributes, limits):
    drive = read_drive(compiled(f'<position joint="hip" kp="5" {attributes}/>'), 0)
    assert drive.target_range == pytest.approx(limits)
    assert drive.values["max_torque"] == 0


@pytest.mark.parametrize(
    "actuator",
    ['velocity kv="2"', 'intvelocity kp="2" actrange="-1 1"', 'damper kv="1" ctrlrange="0 1"'],
)
def test_other_actuators_give_no_gains(actuator):
    drive = read_drive(compiled(f'<{actuator} joint="hip"/>'), 0)
    assert (bool(drive.problem), drive.values["kp"], drive.values["kd"]) == (True, 0, 0)


def test_driven_joints_come_once_in_the_actuators_order():
    tendon = '<tendon><fixed name="t"><joint joint="hip" coef="1"/></fixed></tendon>'
    actuators = '<motor tendon="t"/><motor joint="knee"/><motor joint="hip"/><motor joint="knee"/>'
    assert driven_joints(compiled(actuators, tendon)) == [1, 0]
