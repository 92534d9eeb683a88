import json
from types import SimpleNamespace

import balancer
import numpy as np
import pytest
from pages import NASTY, Page
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.evaluation import gait_comparison
from trueup.evaluation.gait_comparison import GaitComparison, stride_frequency
from trueup.report.pages import render
from trueup.to_json import plain_data


@pytest.fixture(scope="module")
def columns():
    """A drive in stock MuJoCo, whose commands change every second."""
    return balancer.drive(balancer.commands(0, 24)[::4])


@pytest.fixture
def robot(tmp_path):
    return balancer.write(tmp_path / "robot")


def as_log(columns, without=()):
    kept = {name: x for name, x in columns.items() if name not in ("t", *without)}
    return trueup.Log.from_arrays(columns["t"], name="drive", **kept)


def ratios(gait):
    names = ("speed", "joint_range", "joint_speed", "sway", "action_rate")
    return {name: gait.statistics[name]["model"] / gait.statistics[name]["log"] for name in names}


def test_the_true_model_has_the_logged_gait(robot, columns):
    gait = trueup.replay(robot, as_log(columns)).gait
    assert ratios(gait) == pytest.approx(dict.fromkeys(ratios(gait), 1), abs=0.05)
    assert gait.statistics["fall_rate"] == {"log": 0, "model": 0}
    speed = np.hypot(columns["vel_x"], columns["vel_y"])[50:].mean()
    assert gait.statistics["speed"]["log"] == pytest.approx(speed, rel=0.02)


def test_a_wrong_model_has_another_gait(robot, columns):
    gait = trueup.replay(robot, as_log(columns), set={"servo.*.damping": 0.05}).gait
    assert ratios(gait)["speed"] != pytest.approx(1, abs=0.25)
    assert gait.statistics["fall_rate"]["model"] == 0


def test_a_model_that_falls_is_told_from_a_robot_that_does_not(robot, columns):
    result = trueup.replay(robot, as_log(columns), set={"servo.*.delay": 0.2})
    assert result.gait.statistics["fall_rate"] == {"log": 0, "model": 1}
    json.dumps(plain_data(result), allow_nan=False)


def test_a_log_that_falls_is_measured_until_shortly_before(robot, columns):
    toppled = {name: x.copy() for name, x in columns.items()}
    for axis, value in zip("wxyz", (0.5**0.5, 0, 0.5**0.5, 0), strict=True):
        toppled[f"imu_q{axis}"][-25:] = value
    gait = trueup.replay(robot, as_log(toppled)).gait
    assert gait.statistics["fall_rate"] == {"log": 1, "model": 0}
    assert ratios(gait)["sway"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("lacking", [("cmd_vx", "cmd_vy", "cmd_wz"), ("cmd_wz",)])
def test_no_command_is_guessed(robot, columns, lacking):
    result = trueup.replay(robot, as_log(columns, lacking))
    assert "gait" not in plain_data(result)
    assert result.warnings[-1] == (
        f"The gait was not compared: drive lacks the policy's commands ({', '.join(lacking)})."
    )


def test_a_policy_that_cannot_run_is_named(tmp_path, columns):
    robot = balancer.write(tmp_path, policy={"observations": balancer.TERMS[1:]})
    result = trueup.replay(robot, as_log(columns))
    assert result.gait is None
    assert result.warnings[-1].startswith("The gait was not compared: The input tensor")


def test_an_unforeseen_error_loses_only_the_gait(robot, columns, monkeypatch):
    monkeypatch.setattr(gait_comparison, "rollout", lambda *_, **__: 1 / 0)
    result = trueup.replay(robot, as_log(columns))
    assert result.rmse > 0
    assert "not compared: ZeroDivisionError" in result.warnings[-1]


def test_without_a_policy_nothing_is_said(robot, columns):
    settings = robot / "robot.toml"
    settings.write_text(settings.read_text().replace('file = "policy.onnx"\n', ""))
    result = trueup.replay(robot, as_log(columns))
    assert result.gait is None
    assert not any("gait" in warning for warning in result.warnings)


def test_the_command_prints_a_table(robot, columns, tmp_path):
    table, path = np.column_stack([*columns.values()]), tmp_path / "drive.csv"
    np.savetxt(path, table, delimiter=",", header=",".join(columns), comments="")
    printed = CliRunner().invoke(app, ["replay", str(robot), str(path)]).stdout
    assert "under the commands of 6 s of drive" in printed
    assert ["fall", "rate", "0", "0"] in [line.split() for line in printed.splitlines()]


def test_the_page_shows_names_as_text_and_a_dash_for_no_value():
    statistics = {"joint_speed": {"log": 2.091, "original": None, "twin": 2.22}}
    gait = GaitComparison(
        logs=(NASTY,), seconds=16, episodes=6, statistics=statistics, units=gait_comparison.UNITS
    )
    page = Page(render("gait.html", result=SimpleNamespace(gait=gait)))
    assert [text for _, text in page.text[-5:]] == ["Joint speed", "2.09", "-", "2.22", "rad/s"]
    assert "img" not in [tag for tag, _ in page.tags]


@pytest.mark.parametrize("seed", range(10))
def test_a_stride_is_found_although_joints_swing_twice_in_it(seed):
    rng = np.random.default_rng(seed)
    hertz, noise = rng.uniform(0.8, 3), rng.normal(0, 0.3, (600, 4))
    phase = 2 * np.pi * hertz * 0.02 * np.arange(600)[:, None] + rng.uniform(0, 7, 4)
    speeds = np.sin(phase) + 1.3 * np.sin(2 * phase) + noise
    assert stride_frequency(speeds, 0.02) == pytest.approx(hertz, rel=0.02)
    assert stride_frequency(noise, 0.02) is None
    assert stride_frequency(0 * noise, 0.02) is None
