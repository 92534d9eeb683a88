"""Files that release 0.1.0 wrote, for a simulated pendulum, must open in every later release."""

import shutil
from pathlib import Path

import pytest

import trueup

RMSE = 0.004659209399755391
"""What that release measured when it replayed the twin, in rad."""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "stored" / "0.1.0", tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")


@pytest.mark.parametrize("log", ["logs", "run.parquet", "run.mcap"])
def test_a_twin_replays_each_kind_of_log_as_it_did(log):
    assert trueup.replay("twin", log).rmse == pytest.approx(RMSE, rel=0.02)


def test_a_posterior_loads():
    draws = trueup.load_posterior("twin").sample(50)
    assert draws["servo.pivot.kp"].mean() == pytest.approx(0.6 * 20, rel=0.3)


def test_the_history_is_whole_and_restores_an_iteration(tmp_path):
    assert trueup.history().passed
    trueup.history(restore="2", out=tmp_path / "restored")
    restored, twin = trueup.load_robot(tmp_path / "restored"), trueup.load_robot("twin")
    assert restored["servo.pivot.kp"] == twin["servo.pivot.kp"]


def test_training_resumes_from_a_checkpoint():
    pytest.importorskip("torch")
    options = {"task": "reach.py:Reach", "scratch": True, "out": "trained", "resume": True}
    assert trueup.train("twin", iterations=2, **options).iterations == 2
