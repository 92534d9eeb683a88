import json

import numpy as np
import pytest
import saved

from trueup import TrueupError
from trueup.logs.loading import load_logs
from trueup.logs.options import ReadOptions

JOINTS = ["shoulder_pan", "elbow_flex", "gripper"]
LOW, HIGH = np.array([700, 900, 2000]), np.array([3400, 3100, 3300])
TICKS = np.round(2300 + [400, 500, 250] * np.sin(np.outer(np.arange(300) / 30, [1, 2, 3])))
ANGLES = np.radians((TICKS - [*(LOW + HIGH)[:2] / 2, LOW[2]]) * saved.TICK)
SHARES = (TICKS - LOW) / (HIGH - LOW)
IN_RANGE = SHARES * [200, 200, 100] - [100, 100, 0]
IN_DEGREES = np.column_stack([np.degrees(ANGLES[:, :2]), IN_RANGE[:, 2]])
BLURRED = IN_RANGE + np.random.default_rng(0).normal(0, 0.01, TICKS.shape)


@pytest.fixture(autouse=True)
def no_calibration_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_CALIBRATION", str(tmp_path / "home"))


def load(tmp_path, values, version="v3.0", **options):
    episodes = [(values[:100], values[1:101]), (values[100:-1], values[101:])]
    saved.lerobot(tmp_path / "set", episodes, JOINTS, 30, version)
    return load_logs(tmp_path / "set", ReadOptions(**options))


def angles(logs, quantity="q"):
    return np.vstack(
        [np.transpose([x.channels[f"{quantity}.{j}"].values for j in JOINTS]) for x in logs]
    )


def calibration(path, turned=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    ends = zip(JOINTS, LOW.tolist(), HIGH.tolist(), (0, turned, 0), strict=True)
    motors = {name: {"range_min": a, "range_max": b, "drive_mode": x} for name, a, b, x in ends}
    path.write_text(json.dumps(motors))
    return path


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.parametrize(("values", "unit"), [(IN_DEGREES, "deg"), (IN_RANGE, "range")])
def test_the_encoders_steps_show_the_unit_without_any_calibration(tmp_path, version, values, unit):
    logs = load(tmp_path, values, version)
    np.testing.assert_allclose(angles(logs), ANGLES[:-1], atol=2e-5)
    np.testing.assert_allclose(angles(logs, "target"), ANGLES[1:], atol=2e-5)
    assert [log.name for log in logs] == ["episode_000000", "episode_000001"]
    np.testing.assert_array_equal(logs[1].clock, np.arange(199) / 30)
    assert [guess.value for guess in logs[0].guesses] == [unit]


def test_values_that_show_no_unit_are_refused_with_the_line_that_settles_it(tmp_path):
    with pytest.raises(TrueupError, match=r'q = "deg" under \[log.units\]'):
        load(tmp_path, BLURRED)
    with pytest.raises(TrueupError, match=r"calibration = .* under \[log\]"):
        load_logs(tmp_path / "set", ReadOptions(units={"q": "range"}))


@pytest.mark.parametrize("place", ["elsewhere/a.json", "home/robots/so101_follower/mine.json"])
def test_a_calibration_gives_each_motors_travel_and_direction(tmp_path, place):
    file = calibration(tmp_path / place, turned=1)
    named = file if "elsewhere" in place else None
    logs = load(tmp_path, BLURRED * [1, -1, 1], units={"q": "range"}, calibration=named)
    np.testing.assert_allclose(angles(logs), ANGLES[:-1], atol=1e-3)
    assert [guess.value for guess in logs[0].guesses] == ([] if named else [str(file)])


def test_another_robots_calibration_is_not_believed(tmp_path):
    file = calibration(tmp_path / "a.json")
    file.write_text(file.read_text().replace("3400", "3000"))
    logs = load(tmp_path, IN_RANGE, calibration=file)
    np.testing.assert_allclose(angles(logs), ANGLES[:-1], atol=2e-5)
    assert "does not suit the values of shoulder_pan" in logs[0].warnings[0]


@pytest.mark.parametrize("units", [{}, {"q": "deg"}])
@pytest.mark.parametrize(
    ("kind", "middle"), [("openarm_follower", -32), ("mine", -32), ("mine", 32)]
)
def test_a_gripper_in_degrees_keeps_its_travel(tmp_path, kind, middle, units):
    step = 25 / 65535
    true = np.radians(middle + 30 * np.sin(np.outer(np.arange(3000) / 300, [1, 2, 3])))
    true = (np.round(true / step) + 0.5) * step
    saved.lerobot(tmp_path / "set", [(np.degrees(true),) * 2], JOINTS, 30, kind=kind)
    logs = load_logs(tmp_path / "set", ReadOptions(units=units))
    np.testing.assert_allclose(angles(logs), true, atol=1e-6)


def test_unitrees_joints_are_in_radians_and_get_the_models_names(tmp_path):
    names, joints = ["kLeftKnee", "kLeftWristyaw"], ("left_wrist_yaw_joint", "left_knee_joint")
    episode = ANGLES[:, :2], -ANGLES[:, :2]
    saved.lerobot(tmp_path / "set", [episode], names, 30, ending=".q", kind="unitree_g1")
    (log,) = load_logs(tmp_path / "set", ReadOptions(joints=joints))
    for quantity, true in zip(("q", "target"), episode, strict=True):
        read = [log.channels[x].values for x in log.joint_columns(quantity, joints)]
        np.testing.assert_allclose(np.transpose(read), true[:, ::-1], atol=1e-6)


def test_a_data_set_without_joints_says_what_it_has(tmp_path):
    saved.lerobot(tmp_path / "set", [(ANGLES[:, :2],) * 2], ["x", "y"], 30, ending=".vel")
    with pytest.raises(TrueupError, match=r"names no joint.* but x.vel, y.vel"):
        load_logs(tmp_path / "set", ReadOptions())
