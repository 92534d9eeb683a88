"""Files that release 0.1.0 wrote, for a simulated pendulum, must open in every later release."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import made_up
import pytest
from pydantic import TypeAdapter

import trueup
from trueup.diagnosis.result import DiagnoseResult
from trueup.experiments.project import Project
from trueup.to_json import record_text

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


def test_a_finding_without_the_later_keys_opens():
    path = Path("experiments/002-fit/iteration.json")
    stored = {"code": "servo.gain", "severity": "fault", "joints": [], "value": 0.6, "unit": ""}
    stored |= {"evidence": "It is soft.", "fix": "Fit it.", "logs": ["run"]}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"findings": [stored]}))
    (finding,) = trueup.history().iterations[1].findings
    assert (finding.value, finding.interval, finding.alternatives) == (0.6, None, ())


def test_the_released_diagnosis_and_findings_keep_their_keys_and_values(shared):
    project, adapter = shared / "stored-68bc2c9/project", TypeAdapter(DiagnoseResult)
    stored = json.loads((project / "why/diagnosis.json").read_text())
    again = json.loads(record_text(adapter.validate_python(stored), 1))
    pairs = zip(stored.pop("findings"), again["findings"], strict=True)
    assert all(old.items() <= new.items() for old, new in [*pairs, (stored, again)])
    (first, *_) = Project(project).read("002-servo-model").findings
    assert (first.code, first.separation) == ("servo.gain", None)


def test_the_later_keys_survive_a_store_and_a_load():
    project = Project(Path.cwd())
    project.work.mkdir()
    added = project.add(replace(project.read("002-fit"), findings=(made_up.LATE,)), "again")
    assert Project(Path.cwd()).read(added.name).findings == (made_up.LATE,)
    fall = made_up.symptom("fall", "timing.latency", simulation="The twin falls too.")
    result = made_up.result([fall], [made_up.LATE], against=("old",))
    assert TypeAdapter(DiagnoseResult).validate_json(record_text(result, 1)) == result


def test_training_resumes_from_a_checkpoint():
    pytest.importorskip("torch")
    options = {"task": "reach.py:Reach", "scratch": True, "out": "trained", "resume": True}
    assert trueup.train("twin", iterations=2, **options).iterations == 2
