import pytest
from robot.samples import MOTOR, POSITION, arm, load, put, urdf, values_of

from trueup.errors import TrueupError
from trueup.robot.load import load_robot, reconfigure

VELOCITY = '<velocity joint="hip" kv="1"/>'
KEYS = '<keyframe><key qpos="0.1 0.2"/><key name="{}" qpos="0.3 0.4"/></keyframe>'


def test_a_folder_its_toml_and_its_model_are_the_same_robot(tmp_path):
    robot = load(tmp_path)
    expected = {
        "servo.hip.kp": 20,
        "servo.knee.kd": 0.5,
        "servo.hip.friction": 0.2,
        "servo.knee.armature": 0.01,
        "servo.knee.damping": 0.1,
        "body.upper.mass": 2,
        "body.lower.mass": 0.5,
        "body.lower.com_x": 0.1,
    }
    assert {name: robot[name] for name in expected} == pytest.approx(expected)
    for source in (tmp_path / "source", str(tmp_path / "source/arm.xml"), robot):
        assert values_of(load_robot(source)) == values_of(robot)


@pytest.mark.parametrize(("name", "joints", "floating"), [("duck", 14, True), ("bench", 1, False)])
def test_built_in_robots(name, joints, floating):
    robot = load_robot(name)
    assert (len(robot.joints), robot.floating, robot.law) == (joints, floating, "dc_motor")


@pytest.mark.parametrize(
    ("actuators", "settings", "law"),
    [
        (POSITION, "", "pd"),
        (MOTOR, "", "torque"),
        ("", "", "torque"),
        (MOTOR, "servo.kp = 5", "pd"),
        (VELOCITY, "servo.law = 'pd'", "pd"),
        (POSITION, "servo.law = 'torque'", "torque"),
        (POSITION, "servo.preset = 'xl330'", "dc_motor"),
    ],
)
def test_the_law_is_stated_or_read_from_the_model(tmp_path, actuators, settings, law):
    assert load(tmp_path, arm(actuators=actuators), settings).law == law


@pytest.mark.parametrize(
    ("head", "settings", "home"),
    [
        ("", "", [0, 0]),
        (KEYS.format("other"), "", [0.1, 0.2]),
        (KEYS.format("home"), "joints = ['knee', 'hip']", [0.4, 0.3]),
        (KEYS.format("home"), "home = 1", [1, 1]),
    ],
)
def test_home(tmp_path, head, settings, home):
    assert load(tmp_path, arm(head), settings).home.tolist() == home


def test_set_wins_over_parameters_and_those_over_servo(tmp_path):
    load(tmp_path, settings="servo = {kp = [1, 2], kd = 3}\n[parameters]\n'servo.hip.k?' = 4")
    robot = load_robot(tmp_path / "source", {"servo.hip.kd": 5})
    assert [*robot.servo_values("kp"), *robot.servo_values("kd")] == [4, 2, 5, 3]
    fresh = reconfigure(robot, parameters={})
    assert (fresh["servo.hip.kp"], fresh["servo.hip.kd"]) == (1, 5)
    assert fresh.pinned == robot.pinned == {"servo.hip.kd"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_toml_saved_on_windows(tmp_path, encoding):
    text = '# Zoë\r\nmodel = "m\\\\bräs.xml"\r\nhome = 1\r\n'.encode(encoding)
    assert load_robot(put(tmp_path, {"robot.toml": text, "m/bräs.xml": arm()})).home[0] == 1


def test_a_slide_has_linear_units(tmp_path):
    robot = load(tmp_path, arm().replace('name="knee"', 'name="knee" type="slide"'))
    units = [robot.parameters[f"servo.knee.{key}"].unit for key in ("kp", "armature", "friction")]
    assert units == ["N/m", "kg", "N"]


def test_a_urdf_keeps_its_joints_and_dynamics(tmp_path):
    robot = load(tmp_path, urdf(), name="arm.urdf")
    assert (robot.joints, robot.law, robot.floating) == (("hip", "knee"), "torque", False)
    found = [robot[f"servo.knee.{key}"] for key in ("damping", "friction", "max_torque")]
    assert found == [0.1, 0.2, 30]


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (None, "joints = ['kne']", "Did you mean 'knee'?"),
        (None, "joints = ['hip', 'hip']", "lists 'hip' twice"),
        (None, "home = [1, 2, 3]", "`home` has 3 values, but there are 2 joints"),
        (None, "servo.kp = [1]", "`servo.kp` has 1 values"),
        (None, "servo.kp = -1", "servo.hip.kp = -1 is outside"),
        (None, "servo.kt = 1", 'unknown key `servo.kt` for law "pd"'),
        (None, "servo.supply = 12", 'belongs to law = "dc_motor"'),
        (None, "servo.preset = 'xl33'", "Did you mean 'xl330'?"),
        (None, "servo = {law = 'pd', preset = 'xl330'}", "preset describes"),
        (None, "servo.law = 'dc_motor'", "a dc_motor needs supply.voltage"),
        (None, "imu.site = 'imu'", "no site 'imu'"),
        (None, "pinned = ['servo.toe.kp']", "No parameter matches"),
        (None, "ranges.'body.uper.mass' = [1, 2]", "Did you mean 'body.upper.mass'?"),
        pytest.param(arm(actuators=VELOCITY), "", "has a velocity servo", id="velocity"),
        ("<mujoco/>", "", "no named hinge or slide"),
    ],
)
def test_settings_that_do_not_suit_the_model(tmp_path, model, settings, message):
    with pytest.raises(TrueupError, match=r"robot\.toml: ") as error:
        load(tmp_path, model, settings)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("duk", r"no such file, folder or built-in robot \(.*duck"),
        (".", "holds no robot.toml"),
        ("lost.toml", r"lost\.toml: .*gone\.xml"),
        ("lost.toml/robot.toml", "no such file"),
        pytest.param("x" * 300, "too long|no such file", id="long"),
    ],
)
def test_sources_that_are_not_there(tmp_path, source, message):
    put(tmp_path, {"lost.toml": "model = 'gone.xml'"})
    with pytest.raises(TrueupError, match=message):
        load_robot(tmp_path / source)
