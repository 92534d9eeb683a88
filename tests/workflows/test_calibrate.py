import json
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from imu_rig import FACES, RATE, as_log, flawed, free_poses, handle
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from trueup import Log, TrueupError, calibrate, load_robot
from trueup.cli import app
from trueup.logs.writer import write_csv
from trueup.policy.calibration import Calibration
from trueup.robot.config.robot_config import parse_config

MODEL = """<mujoco><worldbody><body><freejoint/><geom size="0.1"/>
<site name="body"/><site name="board" euler="0 0 90"/>
<body><joint name="hip"/><geom size="0.02"/>
<body><joint name="knee"/><geom size="0.02"/></body></body></body></worldbody></mujoco>"""
SETTINGS = """# My robot.
model = "robot.xml"
home = [0.2, -0.4]

[imu]
site = "body"
{imu}
[calibration]
zero = 0.25  # From the jig.

[parameters]
"servo.*.offset" = 0.05
"imu.bias_x" = 0.03
"imu.tilt_y" = 0.1
"imu.delay" = 0.01

[ranges]
"imu.tilt_y" = [0.08, 0.12]
"imu.bias_*" = [-0.05, 0.05]
"""
POSES = Rotation.concatenate([FACES[:2], free_poses(1, 12)])


def make_robot(folder, imu=""):
    folder.mkdir()
    (folder / "robot.xml").write_text(MODEL)
    (folder / "robot.toml").write_text(SETTINGS.format(imu=imu))
    return load_robot(folder)


def turned_imu():
    return replace(flawed(2), mounting=Rotation.from_euler("xz", [176, 95], degrees=True))


def hip_log(sign=-1, zero=1.0):
    t = np.arange(0, 5, 1 / RATE)
    q = np.column_stack([np.interp(t, [2, 3, 4], [0.2, 0.8, 0.2]), np.full_like(t, -0.4)])
    return Log.from_arrays(t, q=zero + sign * q)


def run(*arguments):
    return CliRunner().invoke(app, ["calibrate", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("imu_settings", ["", 'mounted_at = "board"'])
def test_the_twin_turns_raw_readings_into_the_truth(tmp_path, imu_settings):
    robot, imu = make_robot(tmp_path / "robot", imu_settings), turned_imu()
    log = as_log(imu.read(handle(POSES)))
    calibrate("imu", log, robot=robot, out=tmp_path / "twin", upright=True)
    twin, truth = load_robot(tmp_path / "twin"), handle(free_poses(7, 4))
    raw = imu.read(truth, seed=1)
    corrected = Calibration(twin).correct({"acc": raw["acc"], "gyro": raw["gyro"]})
    assert np.std(corrected["acc"] - truth["acc"]) < 0.025
    assert np.std(corrected["gyro"] - truth["gyro"]) < 0.006
    assert [twin[f"imu.{name}"] for name in ("bias_x", "tilt_y", "delay")] == [0, 0, 0.01]
    assert twin["imu.noise"] == pytest.approx(0.003, rel=0.15)
    assert twin["servo.hip.offset"] == 0.05
    assert twin.config.ranges == {"imu.tilt_y": (-0.02, 0.02), "imu.bias_*": (-0.05, 0.05)}


@pytest.mark.parametrize("frame", ["own", "world"])
def test_a_fused_imu_is_calibrated_again_through_its_own_calibration(tmp_path, frame):
    robot, truth = make_robot(tmp_path / "robot", f'frame = "{frame}"'), handle(POSES)
    raw = turned_imu().read(truth)
    if frame == "world":
        raw["gyro"] = Rotation.from_quat(raw["quaternion"], scalar_first=True).apply(raw["gyro"])
    sensors = ("quaternion", "gyro")
    first = calibrate("imu", as_log(raw, sensors), robot=robot, out=tmp_path / "a", upright=True)
    calibration = Calibration(load_robot(tmp_path / "a"))
    corrected = calibration.correct(raw)
    assert np.std(corrected["gyro"] - truth["gyro"]) < 0.006
    assert np.abs(np.sum(corrected["quaternion"] * truth["quaternion"], axis=1)).min() > 1 - 1e-6

    path = tmp_path / "recorded.csv"
    write_csv(as_log(corrected, sensors), path)
    notes = f"# trueup format 1\n# start 12.5\n# calibration {calibration.fingerprint}\n"
    path.write_text(notes + path.read_text())
    again = calibrate("imu", path, robot=tmp_path / "a", upright=True)
    assert again.gyro.bias == pytest.approx(first.gyro.bias, abs=1e-6)
    assert again.mounting.quaternion == pytest.approx(first.mounting.quaternion, abs=1e-6)
    for other in (robot, None):
        with pytest.raises(TrueupError, match="must be undone"):
            calibrate("imu", path, robot=other, out=tmp_path / "b")
    assert not (tmp_path / "b").exists()


def test_a_mounting_from_two_poses_uses_the_accelerometers_earlier_calibration(tmp_path):
    robot, imu = make_robot(tmp_path / "robot"), turned_imu()
    calibrate("imu", as_log(imu.read(handle(POSES))), robot=robot, out=tmp_path / "a")
    truth = handle(FACES[:2])
    raw = imu.read(truth)
    calibrate("imu", as_log(raw), robot=tmp_path / "a", out=tmp_path / "b", upright=True)
    corrected = Calibration(load_robot(tmp_path / "b")).correct(raw)
    assert np.std(corrected["acc"] - truth["acc"]) < 0.025


def test_each_kind_keeps_the_other_and_the_comments(tmp_path):
    robot = make_robot(tmp_path / "robot")
    calibrate("imu", as_log(flawed(3).read(handle(FACES))), robot=robot, out=tmp_path / "a")
    calibrate("joints", hip_log(), robot=tmp_path / "a", out=tmp_path / "b")
    calibrate(
        "imu", as_log(flawed(4).read(handle(FACES[:1]))), robot=tmp_path / "b", out=tmp_path / "c"
    )
    first, twin = load_robot(tmp_path / "a").config.calibration, load_robot(tmp_path / "c")
    last = twin.config.calibration
    assert (last.sign, last.zero) == ([-1, 1], [1.0, 0.25])
    assert Calibration(twin).correct({"q": [1.0 - 0.7, 0.0]})["q"][0] == pytest.approx(0.7)
    assert (last.accelerometer, last.gyro.matrix) == (first.accelerometer, first.gyro.matrix)
    assert last.gyro.bias == pytest.approx(flawed(4).gyro_bias, abs=1e-3)
    assert twin.servo_values("offset").tolist() == [0, 0.05]
    assert twin["imu.tilt_y"] == 0.1
    assert "# My robot." in twin.config_text
    assert "# From the jig." in twin.config_text
    assert json.loads((tmp_path / "b/calibration.json").read_text())["format"] == 1


@pytest.mark.parametrize(
    "table",
    [
        "calibration.zero = 0.25\ncalibration.gyro.bias = [0, 0, 1]",
        "calibration = {zero = 0.25}",
        "[calibration.gyro]\nbias = [0, 0, 1]\n[imu]\n[calibration]\nzero = 0.25",
    ],
)
def test_an_earlier_calibration_may_be_spelled_in_any_way(tmp_path, table):
    (tmp_path / "robot.xml").write_text(MODEL)
    (tmp_path / "robot.toml").write_text(f'model = "robot.xml"\n{table}\n')
    log = as_log(flawed(3).read(handle(FACES)))
    result = calibrate("imu", log, robot=tmp_path, out=tmp_path / "twin", upright=True)
    written = load_robot(tmp_path / "twin").config.calibration
    assert written.zero == 0.25
    assert written.gyro.bias == pytest.approx(result.gyro.bias)
    assert written.accelerometer.bias == pytest.approx(result.accelerometer.bias)
    assert written.mounting == pytest.approx(result.mounting.quaternion)


def test_joints_recorded_through_a_calibration_give_the_devices_own_signs(tmp_path):
    robot = make_robot(tmp_path / "robot")
    log = replace(hip_log(zero=1 - 0.25), metadata={"calibration": Calibration(robot).fingerprint})
    hip = calibrate("joints", log, robot=robot).joints[0]
    assert (hip.sign, hip.zero) == (-1, pytest.approx(1.0))


def test_the_command_without_a_robot_writes_a_table_to_paste(tmp_path):
    imu = flawed(5, acc_unit=200, gyro_unit=900)
    write_csv(as_log(imu.read(handle(POSES))), tmp_path / "log.csv")
    result = run("imu", tmp_path / "log.csv", "--json", "--out", tmp_path / "out")
    answer = json.loads(result.stdout)
    assert answer["accelerometer"]["bias"] == pytest.approx(imu.acc_bias, abs=2)
    assert answer["gyro"]["bias"] == pytest.approx(imu.gyro_bias, abs=0.5)
    assert "not in SI units" in result.stderr
    table = (tmp_path / "out/calibration.toml").read_text()
    assert list(tomllib.loads(table)) == ["calibration"]
    pasted = parse_config(f'model = "m.xml"\n{table}', "robot.toml").calibration
    assert np.diag(pasted.gyro.matrix) == pytest.approx([1 / 900] * 3, rel=0.04)
    assert "left out of the fit" in run("imu", tmp_path / "log.csv", "--upright").stdout
    assert run("imu", tmp_path / "log.csv", "--out", tmp_path / "out").exit_code == 2


def test_the_command_gives_the_protocol_and_status_1_for_an_undetermined_joint(tmp_path):
    make_robot(tmp_path / "robot")
    assert "anticlockwise" in run("joints", "--robot", tmp_path / "robot").stdout
    write_csv(hip_log(), tmp_path / "log.csv")
    result = run("joints", tmp_path / "log.csv", "--robot", tmp_path / "robot")
    assert result.exit_code == 1
    assert "knee: It did not move" in result.stdout
    assert "Did you mean 'joints'" in run("joint", tmp_path / "log.csv").stderr
