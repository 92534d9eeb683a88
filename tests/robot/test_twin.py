import json
import os
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from robot.samples import (
    LAWS,
    MOTOR,
    arm,
    contents_of,
    load,
    put,
    renamed,
    save,
    settings_of,
    stock,
    urdf,
    values_of,
)

from trueup.errors import TrueupError
from trueup.robot.load import load_robot
from trueup.robot.twin import bare_conditions, bare_model, write_twin

MODELS = {
    "position": arm(),
    "motor": arm(actuators=MOTOR),
    "mixed": arm(
        '<compiler settotalmass="3" inertiafromgeom="true"/>',
        '<position joint="hip" kp="5" dampratio="1" gear="2" inheritrange="1"/>'
        '<general joint="knee" biastype="affine" gainprm="9" biasprm="0 -9 -1"/>',
    ),
    "urdf": urdf(),
}


@pytest.fixture(autouse=True)
def keep_mujocos_log_out_of_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shaken(robot, rng):
    """About half of the parameters redrawn from their priors, and a few of them pinned."""
    for parameter in robot.parameters.values():
        if rng.random() < 0.5:
            at = np.arcsinh(parameter.value / parameter.scale) + parameter.spread * rng.normal()
            value = np.clip(parameter.scale * np.sinh(at), parameter.low, parameter.high)
            robot = robot.with_values({parameter.name: value}, pin=rng.random() < 0.2)
    return robot


def assert_same(twin, robot):
    assert values_of(twin) == pytest.approx(values_of(robot), rel=2e-5, abs=1e-12)
    assert (twin.joints, twin.law, twin.pinned) == (robot.joints, robot.law, robot.pinned)
    assert {name: twin[name] for name in twin.pinned} == {n: robot[n] for n in robot.pinned}
    assert_allclose(twin.home, robot.home)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("model", MODELS)
def test_random_twins_of_twins_load_back_as_they_were(tmp_path, law, model):
    rng = np.random.default_rng(list(f"{law}{model}".encode()))
    robot = load(tmp_path, MODELS[model], LAWS[law])
    for generation in "abc":
        wanted = shaken(robot, rng)
        write_twin(wanted, tmp_path / "new")
        moved = (tmp_path / "new").rename(tmp_path / generation)
        robot = load_robot(moved)
        assert_same(robot, wanted)
        assert_allclose(stock(moved).dof_armature, wanted.servo_values("armature"), rtol=2e-5)
        assert_allclose(stock(moved).body("lower").mass, wanted["body.lower.mass"], rtol=2e-5)


@pytest.mark.parametrize("law", LAWS)
def test_saving_a_twin_again_changes_nothing(tmp_path, law):
    robot = shaken(load(tmp_path, settings=LAWS[law]), np.random.default_rng(0))
    write_twin(write_twin(robot, tmp_path / "a"), tmp_path / "b")
    assert contents_of(tmp_path / "b") == contents_of(tmp_path / "a")


@pytest.mark.parametrize("values", [{"servo.*.kp": 0}, {"servo.*.kp": 0, "servo.*.kd": 0}])
def test_zero_gains_do_not_change_the_law(tmp_path, values):
    robot = load(tmp_path).with_values(values)
    assert_same(write_twin(robot, tmp_path / "twin"), robot)


@pytest.mark.parametrize("name", ["a\"b'c", "<R&D>", "a.kp", "*", "k*", "j[0]", "膝 ü", "a\\b#"])
@pytest.mark.parametrize("model", ["position", "urdf"])
def test_names_stay_text(tmp_path, name, model):
    robot = load(tmp_path, renamed(MODELS[model], hip=name, lower=name), LAWS["dc_motor"])
    values = {f"servo.{name}.armature": 0.5, f"body.{name}.mass": 3}
    values |= {f"servo.{joint}.delay": 0.02 for joint in (name, "knee")}
    robot = robot.with_values(values | {f"servo.{name}.backlash": 0.01}, pin=True)
    written, rest = save(robot, {}, tmp_path / "twin")
    assert (written.joint(name).armature, written.body(name).mass) == (0.5, 3)
    assert rest[f"servo.{name}.backlash"] == 0.01
    assert robot.servo_values("stick").tolist() == [1, 1]
    assert_same(load_robot(tmp_path / "twin"), robot)


@pytest.mark.parametrize(
    "settings",
    [
        "# Mine\nhome = 0.5\n\n[servo]\nkp = 5  # Mine\n\n[log.rename]\nPitch = 'hip'",
        "servo.kp = 5  # Mine\nparameters.servo.knee.delay = 0.1\nservo.kd = 1",
        "servo = {kp = 5}\nparameters = {'servo.*.delay' = 0.1}\npinned = ['*.kp']  # Mine",
        "[parameters.servo.knee]\ndelay = 0.1\n[imu]  # Mine\n[parameters.body.upper]\nmass = 4",
        "[parameters]\n'servo.*.delay' = 0.1\n\n# Mine\n[ranges]\n'servo.*.delay' = [0, 0.2]",
    ],
    ids=["tables", "dotted", "inline", "split", "parameters first"],
)
def test_the_users_toml_is_kept_however_it_is_laid_out(tmp_path, settings):
    robot = load(tmp_path, settings=settings).without_contacts()
    robot = robot.with_values({"servo.hip.kp": 8, "servo.hip.delay": 0.02}, pin=True)
    assert_same(write_twin(robot, tmp_path / "twin"), robot)
    before, after = settings_of(tmp_path / "source"), settings_of(tmp_path / "twin")
    assert all(after[key] == before[key] for key in before.keys() - {"parameters", "pinned"})
    assert after["contacts"] is False
    assert (tmp_path / "twin/robot.toml").read_text().count("# Mine") == settings.count("# Mine")


def test_the_policy_comes_along(tmp_path):
    robot = load(tmp_path, settings="policy.file = '../runs/walk.onnx'")
    with pytest.raises(TrueupError, match=r"walk\.onnx: no such file"):
        write_twin(robot, tmp_path / "twin")
    put(tmp_path, {"runs/walk.onnx": b"weights"})
    write_twin(robot, tmp_path / "twin")
    policy = tmp_path / "twin" / settings_of(tmp_path / "twin")["policy"]["file"]
    assert (policy.parent, policy.read_bytes()) == (tmp_path / "twin", b"weights")


@pytest.mark.parametrize("model", ["arm.xml", "models/arm.xml"])
def test_a_twin_is_never_written_over_its_source(tmp_path, model):
    robot = load(tmp_path, name=model).with_values({"servo.hip.kp": 1})
    before = contents_of(tmp_path)
    for folder in (tmp_path / "source", (tmp_path / "source" / model).parent):
        with pytest.raises(TrueupError, match="already exists"):
            write_twin(robot, folder)
    assert contents_of(tmp_path) == before


def test_the_working_folder_may_change_between_loading_and_saving(tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path, {"source/arm.xml": arm()}).parent)
    robot = load_robot("arm.xml")
    monkeypatch.chdir(tmp_path)
    assert_same(write_twin(robot, tmp_path / "twin"), robot)


@pytest.mark.parametrize("model", ["position", "motor"])
def test_the_bare_model_has_the_gains_and_none_of_the_effects(tmp_path, model):
    values = {"servo.*.kp": 14, "servo.*.delay": 0.02, "servo.*.friction": 0.3}
    twin = write_twin(load(tmp_path, MODELS[model], LAWS["pd"]).with_values(values), tmp_path / "t")
    bare = bare_model(twin)
    assert [bare[f"servo.hip.{key}"] for key in ("kp", "delay", "friction")] == [14, 0, 0.3]


def test_a_logs_voltage_scales_the_bare_gain(tmp_path):
    twin = load(tmp_path, settings=LAWS["dc_motor"] + "supply = 8")
    conditions = bare_conditions(twin, {"supply.voltage": 4, "body.lower.mass": 1})
    assert conditions["servo.hip.kp"] == pytest.approx(twin.stiffness()[0] / 2)
    assert conditions["body.lower.mass"] == 1


@pytest.mark.parametrize(
    "source", ["go1", "go2", "so101", "z1/z1.xml", "hand-lite/hand_lite_right.urdf"]
)
def test_published_robots(shared, tmp_path, source):
    values = {"servo.*.armature": 0.02, "servo.*.friction": 0.3, "body.*.com_z": 0.01}
    robot = load_robot(shared / "robots" / source).with_values(values)
    written, rest = save(robot, {}, tmp_path)
    assert {written.joint(joint).frictionloss[0] for joint in robot.joints} == {0.3}
    assert rest == {}
    assert_same(load_robot(tmp_path), robot)


@pytest.mark.skipif(
    not os.environ.get("TRUEUP_MUJOCO3_PYTHON"),
    reason="TRUEUP_MUJOCO3_PYTHON names no interpreter with MuJoCo 3",
)
def test_twins_load_in_mujoco_3(tmp_path):
    script = """
import json, sys, mujoco
assert mujoco.__version__.startswith("3.")
models = map(mujoco.MjModel.from_xml_path, sys.argv[1:])
print(json.dumps([{field: getattr(m, field).tolist() for field in %r} for m in models]))
"""
    fields = ["dof_armature", "dof_damping", "dof_frictionloss", "body_mass", "geom_pos"]
    rng, paths, folders = np.random.default_rng(3), [], []
    robots = [load(tmp_path / m / law, MODELS[m], LAWS[law]) for m in MODELS for law in LAWS]
    for index, robot in enumerate([*robots, load_robot("duck"), load_robot("bench")]):
        folders.append(tmp_path / str(index))
        robot = shaken(robot, rng).with_values({"obstacle.present": 1})
        paths.append(write_twin(robot, folders[-1]).model.path)
    command = [os.environ["TRUEUP_MUJOCO3_PYTHON"], "-c", script % fields, *paths]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=tmp_path).stdout
    for folder, old in zip(folders, json.loads(output), strict=True):
        new = stock(folder)
        for field in fields:
            assert_allclose(old[field], getattr(new, field), atol=1e-9)
