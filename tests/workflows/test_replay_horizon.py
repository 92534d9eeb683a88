"""Replays that restart from the measured state. The walks are recorded with stock MuJoCo."""

import json

import crawler
import numpy as np
import pytest
import rig
from crawler import as_log, record
from typer.testing import CliRunner

import trueup
from trueup import TrueupError
from trueup.cli import app
from trueup.dataset.infer_config import MAX_STAND_TILT, tilt_swing
from trueup.logs.writer import write_csv


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return crawler.robot(tmp_path_factory.mktemp("crawler")).with_values({"servo.*.delay": 0.005})


@pytest.fixture(scope="module")
def walk():
    signals = record(seconds=4)
    return {key: signals[key] for key in ("t", "q", "target", "quaternion")}


def test_a_true_model_predicts_a_walk_and_a_wrong_one_does_worse_further_ahead(robot, walk):
    true = trueup.replay(robot, as_log(walk))
    wrong = trueup.replay(robot, as_log(walk), set={"body.trunk.mass": 5.0})
    assert true.horizon == 0.2 and [each.seconds for each in true.horizons] == [0.05, 0.1, 0.2, 0.5]
    assert true.rmse < 0.005 < 0.02 < wrong.rmse and not true.is_poor
    assert true.at_horizon.rmse == pytest.approx(true.rmse)
    assert np.all(np.diff([each.rmse for each in wrong.horizons[:3]]) > 0)


def test_the_baseline_is_the_best_of_the_predictions_that_need_no_model(robot, walk):
    result = trueup.replay(robot, as_log(walk))
    q, rows = walk["q"], np.arange(26, 200)
    starts = 25 + (rows - 26) // 10 * 10
    assert result.predicted[0].channels["q0"].t == pytest.approx(walk["t"][rows])
    errors = {
        "holding still": q[starts],
        "constant speed": q[starts] + (q[starts] - q[starts - 1]) * (rows - starts)[:, None],
        "the targets": walk["target"][rows],
    }
    errors = {name: np.sqrt(np.mean((x - q[rows]) ** 2)) for name, x in errors.items()}
    assert result.at_horizon.baseline == min(errors, key=errors.get)
    assert result.at_horizon.baseline_rmse == pytest.approx(min(errors.values()), rel=0.01)


def test_a_prediction_sees_no_measurement_after_its_restart(robot, walk):
    changed = {**walk, "q": walk["q"] + 0.01 * (np.arange(200) > 105)[:, None]}
    one, other = (
        rig.column(trueup.replay(robot, as_log(each)).predicted[0], "q") for each in (walk, changed)
    )
    assert one[:90] == pytest.approx(other[:90], abs=1e-9)
    assert np.abs(one[90] - other[90]).max() > 0.002


def test_a_model_that_loses_to_the_baseline_is_poor(robot, walk):
    result = trueup.replay(robot, as_log(walk), set={"servo.*.delay": 0.2})
    assert result.loses_to_baseline and result.is_poor


def test_a_short_walk_that_hardly_tilts_is_not_taken_for_a_stand(robot):
    def shuffle(t):
        return crawler.HOME + 0.25 * (crawler.trot(t) - crawler.HOME)

    signals = record(seconds=2.5, motion=shuffle)
    assert 0.01 < tilt_swing(signals["quaternion"]) < MAX_STAND_TILT
    log = as_log({key: signals[key] for key in ("t", "q", "target", "quaternion")})
    assert trueup.replay(robot, log).horizon == 0.2
    with pytest.raises(TrueupError, match="needs 3 s upright"):
        trueup.fit(robot, log)


def test_every_row_is_compared_although_a_timestep_spans_several(tmp_path, walk):
    (tmp_path / "coarse.xml").write_text(crawler.xml().replace('"0.004"', '"0.025"'))
    (predicted,) = trueup.replay(tmp_path / "coarse.xml", as_log(walk)).predicted
    assert np.abs(rig.column(predicted, "q") - walk["q"][26:, :2]).max(axis=1).min() > 1e-7


def test_a_stand_restarts_only_when_asked(tmp_path):
    arm, log = rig.robot(tmp_path, friction=0.5), rig.record(rig.arm_xml(), rig.sweep(0))
    whole, short = trueup.replay(arm, log), trueup.replay(arm, log, horizon=0.04)
    assert (whole.horizon, whole.horizons) == (None, ())
    assert short.rmse < whole.rmse / 3 and short.horizons[0].seconds == 0.04


def test_the_command_prints_the_horizons_and_writes_the_predictions(robot, walk, tmp_path):
    write_csv(as_log(walk), path := tmp_path / "walk.csv")
    words = ["replay", str(robot.model.path), str(path), "--horizon", "0.1"]
    printed = CliRunner().invoke(app, [*words, "--out", str(tmp_path / "out")]).stdout
    assert "no model" in printed and "0.5 s" in printed and (tmp_path / "out/walk.csv").exists()
    assert json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)["horizon"] == 0.1


@pytest.mark.parametrize("horizon", [0.0, -1.0, float("nan"), 1e9])
def test_an_impossible_horizon_is_refused(robot, walk, horizon):
    with pytest.raises(TrueupError, match="--horizon must be"):
        trueup.replay(robot, as_log(walk), horizon=horizon)


def test_a_horizon_below_one_row_predicts_one_row_ahead(tmp_path):
    log = rig.record(rig.arm_xml(), rig.sweep(0)[:100])
    assert len(trueup.replay(rig.robot(tmp_path), log, horizon=1e-6).predicted[0].clock) == 99
