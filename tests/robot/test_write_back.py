from difflib import ndiff
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from robot.samples import (
    INERTIAL,
    LAWS,
    MOTOR,
    STL,
    arm,
    attaching,
    load,
    put,
    save,
    settings_of,
    stock,
    urdf,
)

from trueup.robot.load import load_robot
from trueup.robot.twin import write_twin

JOINT = {"servo.hip.armature": 0.03, "servo.hip.damping": 0.4, "servo.hip.friction": 0.0}


@pytest.fixture(autouse=True)
def keep_mujocos_log_out_of_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def servo(model):
    """The first joint's kp, kd, torque per unit of command and stall torque, as measured."""
    torques = []
    for angle, speed, command in [(-1e-3, 0, 0), (0, -1e-3, 0), (0, 0, 1e-3), (-1e6, 0, 0)]:
        data = mujoco.MjData(model)
        data.qpos[0], data.qvel[0], data.ctrl[0] = angle, speed, command
        mujoco.mj_forward(model, data)
        torques.append(data.qfrc_actuator[0])
    return np.array(torques) * [1e3, 1e3, 1e3, 1]


def tensor(body):
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, body.iquat)
    return axes.reshape(3, 3) * body.inertia @ axes.reshape(3, 3).T


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "cp1252")])
def test_only_the_lines_with_new_values_change(tmp_path, newline, encoding):
    before = arm().replace("\n", newline).encode(encoding)
    values = {"servo.hip.friction": 0.3, "servo.knee.damping": 0.25, "body.upper.mass": 3}
    save(load(tmp_path, before), values | {"servo.knee.kp": 12}, tmp_path / "twin")
    after = (tmp_path / "twin/arm.xml").read_bytes()
    diff = list(ndiff(*(text.decode(encoding).split(newline) for text in (before, after))))
    assert [line[2:].strip() for line in diff if line[0] == "+"] == [
        '<inertial pos="0.1 0 0" mass="3" diaginertia="0.03 0.045 0.06"/>',
        'frictionloss="0.3"/>',
        '<joint name="knee" damping="0.25"/>',
        '<position joint="knee" kp="12" kv="0.5"/>',
    ]
    assert sum(line[0] == "-" for line in diff) == 4


def test_new_lines_end_as_the_others_do(tmp_path):
    robot = load(tmp_path, arm().replace("\n", "\r\n"))
    save(robot, {"body.lower.mass": 1, "obstacle.present": 1}, tmp_path / "twin")
    text = (tmp_path / "twin/arm.xml").read_bytes()
    assert text.count(b"\n") == text.count(b"\r\n") == arm().count("\n") + 2


@pytest.mark.parametrize("law", ["pd", "torque"])
@pytest.mark.parametrize("model", [arm(), arm(actuators=MOTOR), urdf()], ids=["pos", "mot", "urdf"])
def test_joint_values_reach_one_joint_and_not_its_class(tmp_path, law, model):
    values = JOINT | {"servo.hip.delay": 0.02}
    written, rest = save(load(tmp_path, model, LAWS[law]), values, tmp_path / "twin")
    assert_allclose([written.dof_armature[0], written.dof_frictionloss[0]], [0.03, 0])
    assert_allclose(written.dof_damping, [0.4, 0.1])
    assert rest == {"servo.hip.delay": 0.02}


@pytest.mark.parametrize(
    ("default", "actuator"),
    [
        ("", 'position joint="hip" kp="20"'),
        ("", 'position joint="hip" kp="20" dampratio="1" inheritrange="1"'),
        ("", 'position joint="hip" kp="20" kv="1" gear="-3" forcerange="-1 1"'),
        ("", 'position jointinparent="hip" kp="20"'),
        ('<position kp="20" dampratio="1" forcelimited="false"/>', 'position joint="hip"'),
        ("", 'general joint="hip" biastype="affine" gainprm="5" biasprm="0 -20 -1" gear="2"'),
        ('<position kp="20" dampratio="1"/>', 'general joint="hip"'),
    ],
)
def test_gains_reach_position_actuators(tmp_path, default, actuator):
    text = arm(actuators=f"<{actuator}/>").replace("<default>", f"<default>{default}")
    values = {"servo.hip.kp": 14, "servo.hip.kd": 0.7, "servo.hip.max_torque": 3}
    written, rest = save(load(tmp_path, text), values, tmp_path / "twin")
    original = mujoco.MjModel.from_xml_string(text)
    kp, _, per_command, _ = servo(original)
    assert_allclose(servo(written), [14, 0.7, 14 * per_command / kp, 3], rtol=1e-5)
    assert_allclose(written.actuator_ctrlrange, original.actuator_ctrlrange)
    assert rest == {}


@pytest.mark.parametrize("name", ["servo.hip.armature", "body.lower.mass"])
def test_a_dampratio_does_not_move_kd_with_the_inertia(tmp_path, name):
    text = arm(actuators='<position joint="hip" kp="20" dampratio="1"/>')
    written, rest = save(load(tmp_path, text), {name: 1}, tmp_path / "twin")
    assert_allclose(servo(written), servo(mujoco.MjModel.from_xml_string(text)), rtol=1e-5)
    assert rest == {}


def test_motors_stay_motors(tmp_path):
    robot = load(tmp_path, arm(actuators=MOTOR), LAWS["pd"])
    written, rest = save(robot, {"servo.*.kp": 14}, tmp_path / "twin")
    assert_allclose(servo(written), [0, 0, 1, 0])
    assert rest == {"servo.*.kp": 14}


def test_a_dc_motor_becomes_the_nearest_position_servo(tmp_path):
    motor = "kt = 0.5\nresistance = 2\npwm_gain = 0.01\nfirmware_kp = 200\nmax_current = 3"
    robot = load(tmp_path, settings=f"[servo]\nlaw = 'dc_motor'\nsupply = 8\n{motor}")
    written, _ = save(robot, {}, tmp_path / "twin")
    assert_allclose(servo(written), [4, 0, 4, 1.5])
    assert_allclose(written.dof_damping, 0.1 + 0.5**2 / 2)
    assert_allclose(written.dof_solimp[:, 0], 0.9999)


def test_stand_ins_reach_the_model_alone(tmp_path):
    twin = write_twin(load(tmp_path), tmp_path / "twin", {"servo.hip.friction": 0.35})
    assert stock(tmp_path / "twin").dof_frictionloss[0] == 0.35
    assert twin["servo.hip.friction"] == 0.2


BODIES = {
    "diagonal": arm(),
    "turned": arm(upper=INERTIAL.replace("mass", 'euler="10 20 30" mass')),
    "full": arm(upper='<inertial pos="0 0 0" mass="2" fullinertia="2 3 4 0.1 0.2 0.3"/>'),
    "thin": arm(upper='<inertial pos="0 0 0" mass="2" diaginertia="0.1 0.25 0.35"/>'),
    "thin urdf": urdf().replace(
        'ixx="0.02" iyy="0.02" izz="0.02"', 'ixx="0.012345644" iyy="0.012345644" izz="0.024691287"'
    ),
    "inertiafromgeom": arm('<compiler inertiafromgeom="true"/>'),
    "settotalmass": arm('<compiler settotalmass="7"/>'),
    "both": arm('<compiler settotalmass="7"/><compiler inertiafromgeom="true"/>'),
    "boundmass": arm('<compiler boundmass="0.01" boundinertia="1e-6"/>', lower='<body name="t"/>'),
    "urdf": urdf(),
}


@pytest.mark.parametrize("names", [["upper"], ["lower"], ["upper", "lower", "t"]], ids="+".join)
@pytest.mark.parametrize("text", BODIES.values(), ids=BODIES)
def test_masses_carry_their_inertias_and_leave_other_bodies_alone(tmp_path, text, names):
    original = mujoco.MjModel.from_xml_string(text)
    bodies = [original.body(index) for index in range(1, original.nbody)]
    values = {f"body.{b.name}.mass": b.mass[0] * 4 / 3 for b in bodies if b.name in names}
    values[f"body.{names[0]}.com_y"] = 0.02
    written, rest = save(load(tmp_path, text), values, tmp_path / "twin")
    for old in bodies:
        new, factor = written.body(old.name), 4 / 3 if old.name in names else 1
        assert_allclose(new.mass, factor * old.mass, rtol=1e-5)
        assert_allclose(tensor(new), factor * tensor(old), atol=3e-5 * old.inertia.max())
        assert_allclose(new.ipos - old.ipos, [0, 0.02 * (old.name == names[0]), 0], atol=1e-6)
    assert rest == {}


@pytest.mark.parametrize(
    "parts",
    [
        {"upper": '<include file="inertial.xml"/>'},
        {"upper": f'<frame pos="0 0 0.1">{INERTIAL}</frame>'},
        {
            "head": '<compiler alignfree="true"/>',
            "world": '<body name="toy"><freejoint/><geom size="0.1" pos="1 0 0"/></body>',
        },
    ],
    ids=["included", "in a frame", "aligned"],
)
def test_an_inertial_that_cannot_be_edited_safely_goes_to_the_toml(tmp_path, parts):
    files = {"arm.xml": arm(**parts), "inertial.xml": f"<mujoco>{INERTIAL}</mujoco>"}
    robot = load_robot(put(tmp_path / "source", files))
    values = {"body.toy.mass" if "world" in parts else "body.upper.mass": 3}
    assert save(robot, values, tmp_path / "twin")[1] == values
    assert (tmp_path / "twin/arm.xml").read_bytes().decode() == arm(**parts)


@pytest.mark.parametrize("prefixes", [["left/"], [""], ["left/", "right/"]], ids=str)
def test_an_attached_model_is_edited_unless_two_limbs_share_it(tmp_path, prefixes):
    files = {"scene.xml": attaching("arm.xml", *prefixes), "arm.xml": arm()}
    at, shared = prefixes[0], len(prefixes) > 1
    values = {f"servo.{at}hip.kp": 14, f"servo.{at}hip.armature": 1, f"body.{at}lower.mass": 3}
    written, rest = save(load_robot(put(tmp_path / "source", files)), values, tmp_path / "twin")
    found = [servo(written)[0], written.dof_armature[0], written.body(f"{at}lower").mass[0]]
    assert_allclose(found, [20, 0.01, 0.5] if shared else [14, 1, 3])
    assert rest == (values if shared else {})


@pytest.mark.parametrize(
    "default",
    ["", 'type="capsule" contype="0" group="3"', 'euler="0 90 0"'],
)
def test_the_obstacle_is_one_plane_through_generations(tmp_path, default):
    text = f"""<mujoco><default><geom {default}/></default><worldbody>
      <body>{INERTIAL}<joint name="hip"/></body></worldbody></mujoco><!-- </mujoco> -->"""
    robot = load(tmp_path, text)
    for generation, (present, tilt) in enumerate([(1, 0.1), (1, -1.5), (0, -1.5)]):
        values = {"present": present, "tilt_y": tilt, "distance": -0.3, "friction": 0.7}
        folder = tmp_path / str(generation)
        written, rest = save(robot, {f"obstacle.{k}": v for k, v in values.items()}, folder)
        data, normal = mujoco.MjData(written), np.array([np.sin(tilt), 0, np.cos(tilt)])
        mujoco.mj_kinematics(written, data)
        assert written.geom_type.tolist() == [mujoco.mjtGeom.mjGEOM_PLANE]
        assert (bool(written.geom_contype[0]), written.geom_friction[0, 0]) == (present, 0.7)
        assert_allclose(data.geom_xmat[0, 2::3], normal, atol=1e-8)
        assert_allclose(data.geom_xpos[0], -0.3 * normal, atol=1e-8)
        assert rest == {}
        robot = load_robot(folder)


@pytest.mark.parametrize("default", ['mesh="part"', 'type="capsule" fromto="0 0 0 0 0 1"'])
def test_an_obstacle_that_the_defaults_would_break_goes_to_the_toml(tmp_path, default):
    text = f"""<mujoco><asset><mesh name="part" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>
      <default><geom {default}/></default>
      <worldbody><body>{INERTIAL}<joint name="hip"/></body></worldbody></mujoco>"""
    written, rest = save(load(tmp_path, text), {"obstacle.present": 1}, tmp_path / "twin")
    assert (written.ngeom, rest) == (0, {"obstacle.present": 1})


def test_a_urdf_twin_is_an_mjcf_with_servos_and_meshes(tmp_path):
    files = {
        "kit/robot.toml": "model = 'urdf/arm.urdf'\njoints = ['knee']\nservo = {kp = 9, kd = 2}",
        "kit/urdf/arm.urdf": urdf("package://kit/meshes/a.stl"),
        "kit/meshes/a.stl": STL,
    }
    write_twin(load_robot(put(tmp_path, files)), tmp_path / "twin")
    (tmp_path / "kit/meshes/a.stl").unlink()
    tree = ElementTree.parse(tmp_path / "twin" / settings_of(tmp_path / "twin")["model"])
    servos = [(e.get("joint"), e.get("kp"), e.get("kv")) for e in tree.iter("position")]
    assert servos == [("knee", "9", "2"), ("hip", "9", "2")]
    assert stock(tmp_path / "twin").nmesh == 1
