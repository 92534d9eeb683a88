"""Diagnosis with a policy, and what it writes and prints."""

import importlib
import json
import shutil

import balancer
import numpy as np
import pytest
import rig
from crawler import codes, faults
from pages import NASTY, Page, drawn_lines
from typer.testing import CliRunner

import trueup
from trueup import Log, TrueupError, diagnose
from trueup.cli import app


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return balancer.write(tmp_path_factory.mktemp("balancer"))


@pytest.fixture(scope="module")
def ride():
    return balancer.drive(balancer.commands(0, 12))


def as_log(columns, name="ride"):
    return Log.from_arrays(name=name, **columns)


def acting_on(ride, on_observations):
    """The ride, with the actions that the policy gives for other observations."""
    up = np.array([ride[f"imu_q{axis}"] for axis in "wxyz"])
    w, x, y, z = up
    gravity = -np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
    names = [f"{kind}_{axis}" for kind in ("vel", "gyro") for axis in "xyz"]
    commands = [ride[f"cmd_{axis}"] for axis in ("vx", "vy", "wz")]
    seen = np.column_stack([*map(ride.get, names), *gravity, 0 * w, 0 * w, *commands])
    actions = on_observations(seen) @ balancer.GAINS
    return ride | {"a0": actions[:, 0], "a1": actions[:, 1]}


TAMPERS = {
    "observation.scale": lambda x: x * np.r_[1, 1, 1, 0.25, 0.25, 0.25, np.ones(8)],
    "observation.layout": lambda x: x[:, np.r_[3:6, 0:3, 6:14]],
    "observation.mismatch": lambda x: x + np.random.default_rng(0).normal(0, 0.05, x.shape),
}


def test_a_policy_that_saw_what_it_should_is_cleared(folder, ride):
    result = diagnose(folder, as_log(acting_on(ride, lambda x: x)), quick=True)
    assert result.passed
    assert {*TAMPERS, "observation.range", "action.rough", "timing.rate"} <= set(result.ruled_out)


@pytest.mark.parametrize("code", TAMPERS)
def test_running_the_policy_again_shows_what_it_saw(folder, ride, code):
    (finding,) = faults(diagnose(folder, as_log(acting_on(ride, TAMPERS[code])), quick=True))
    assert finding.code == code
    assert code != "observation.scale" or finding.value == pytest.approx(0.25, rel=0.05)


def test_commands_far_outside_training_are_noted(folder, ride):
    wild = acting_on(ride | {"cmd_vy": ride["cmd_vy"] + 2}, lambda x: x)
    found = {f.code: f for f in diagnose(folder, as_log(wild), quick=True).findings}
    assert "command" in found["observation.range"].evidence


def test_a_policy_run_at_the_wrong_rate(tmp_path, ride):
    folder = balancer.write(tmp_path, policy={"rate": 100})
    (finding,) = faults(diagnose(folder, as_log(ride), quick=True))
    assert (finding.code, finding.value) == ("timing.rate", pytest.approx(50))


@pytest.fixture
def servo_arm(project, tmp_path):
    settings = f"model = {json.dumps(str(project / 'arm.xml'))}\n[policy]\naction_scale = 0.5\n"
    (tmp_path / "robot.toml").write_text(settings + "rate = 50\n")
    return tmp_path


def test_the_action_scale_is_checked_without_a_policy_file(servo_arm):
    t = np.arange(0, 8, 0.02)
    actions = np.sin(np.outer(t, [2, 3]))

    def run(scale):
        log = Log.from_arrays(t, q=scale * actions, target=scale * actions, a=actions)
        return diagnose(servo_arm, log, quick=True)

    assert "action.scale" in run(0.5).ruled_out
    (finding,) = faults(run(1.0))
    assert (finding.code, finding.value) == ("action.scale", pytest.approx(2))


def test_rough_actions_that_shake_the_joints(servo_arm):
    t = np.arange(0, 8, 0.02)
    actions = 0.1 * np.sin(np.outer(t, [2, 3])) + 0.1 * np.sin(np.outer(t, [70, 90]))
    result = diagnose(servo_arm, Log.from_arrays(t, q=actions / 2, a=actions), quick=True)
    assert codes(result) == ["action.rough"]
    assert "low_pass" in faults(result)[0].fix
    assert ("rough actions", "confirmed") in [
        (s.name, s.status) for s in result.symptoms[0].suspects
    ]


@pytest.fixture(scope="module")
def toppled(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("toppled") / "diagnosis"
    columns = balancer.drive(balancer.commands(0, 4), delay_steps=9)
    down = np.flatnonzero(np.abs(columns["imu_qy"]) > 0.55)[0]
    columns = {name: values[: down + 10] for name, values in columns.items()}
    return diagnose(folder, as_log(columns, NASTY), out=out), out


def test_the_cause_of_a_fall_brings_it_back_in_simulation(toppled):
    result, _ = toppled
    first = result.findings[0]
    assert "fall" in [symptom.code for symptom in result.symptoms]
    assert (first.code, first.reproduced) == ("timing.latency", True)
    low, high = first.interval
    assert 0.02 < low < 0.09 < high < 0.2


def test_the_record_has_a_format_and_the_page_keeps_names_as_text(toppled):
    result, out = toppled
    record = json.loads((out / "diagnosis.json").read_text())
    assert (record["format"], record["findings"][0]["code"]) == (1, "timing.latency")
    page = Page((out / "report.html").read_text())
    assert ("h1", result.summary) in page.text
    assert "img" not in [tag for tag, _ in page.tags]


def test_a_browser_draws_the_timeline_and_the_evidence(toppled, tmp_path):
    result, out = toppled
    assert drawn_lines(out / "report.html", tmp_path) >= 3 + len(result.findings)


def test_an_absent_policy_file_costs_only_its_own_checks(folder, ride, tmp_path):
    shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.onnx"))
    result = diagnose(tmp_path / "copy", as_log(ride), quick=True)
    assert "no such file" in result.warnings[0]
    assert "observation.scale" in [each.code for each in result.unchecked]
    assert "imu.units" in result.ruled_out


def test_a_csv_without_times_takes_the_policys_rate(folder, ride, tmp_path):
    columns = {name: values for name, values in ride.items() if name != "t"}
    path = tmp_path / "untimed.csv"
    np.savetxt(
        path, np.transpose([*columns.values()]), "%.7f", ",", header=",".join(columns), comments=""
    )
    result = diagnose(folder, path, quick=True)
    assert [(f.code, f.severity) for f in result.findings] == [("timing.clock", "note")]
    with pytest.raises(TrueupError, match="time"):
        diagnose(None, path)


def test_a_diagnosis_that_skipped_the_model_asks_for_that_before_another_log(folder):
    columns = balancer.drive(balancer.commands(0, 4), delay_steps=12)
    rows = np.flatnonzero(np.abs(columns["imu_qy"]) > 0.55)[0] + 1
    log = as_log({name: values[:rows] for name, values in columns.items()})
    *_, fall = diagnose(folder, log, quick=True).symptoms
    assert (fall.code, fall.record_next) == ("fall", "Diagnose again without --quick.")


def test_a_log_with_nothing_to_check_is_refused_and_nothing_is_written(folder, tmp_path):
    (tmp_path / "odd.csv").write_text("t,speed\n0,1\n0.02,2\n0.04,3\n")
    with pytest.raises(TrueupError, match="none of the columns"):
        diagnose(folder, tmp_path / "odd.csv", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_another_simulators_go1_with_a_weak_servo(shared):
    runs = shared / "faults" / "go1"
    labels = json.loads((runs / "labels.json").read_text())
    name, label = next(each for each in labels.items() if each[1]["fault"] == "servo.weak")
    (finding,) = faults(trueup.diagnose(shared / "robots" / "go1", runs / name))
    assert (finding.code, list(finding.joints)) == ("servo.weak", label["joints"])
    assert finding.value == pytest.approx(label["value"], rel=0.25)


def test_links_that_overlap_only_in_the_model_are_no_load(tmp_path):
    base = '<body name="base"><geom type="cylinder" size=".05 .05" euler="1.57 0 0" pos="0 .03 0"/>'
    text = rig.arm_xml(world="").replace('<body name="upper">', base + '<body name="upper">')
    (tmp_path / "arm.xml").write_text(text.replace("</worldbody>", "</body></worldbody>"))
    rig.save(rig.record(rig.arm_xml(), rig.sweep(0)), tmp_path / "run.csv")
    result = diagnose(tmp_path / "arm.xml", tmp_path / "run.csv")
    assert any("overlap" in warning for warning in result.warnings)
    assert not [f for f in faults(result) if f.code.startswith(("body.", "servo."))]


@pytest.fixture
def before_and_after(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(project / "arm.xml", ".")
    shutil.copytree(project / "train", "old")
    (tmp_path / "new").mkdir()
    shutil.copy(project / "test/c.csv", "new/a.csv")


@pytest.mark.usefixtures("before_and_after")
def test_all_the_paths_after_against_are_earlier_logs_with_names_of_their_own(monkeypatch):
    workflow, given = importlib.import_module("trueup.workflows.diagnose"), []
    original = workflow.diagnose_dataset
    monkeypatch.setattr(workflow, "diagnose_dataset", lambda *x: given.extend(x) or original(*x))
    words = "diagnose arm.xml new --against old/a.csv old/b.csv --quick"
    assert CliRunner().invoke(app, words).stdout
    assert [[log.name for log in given[at].logs] for at in (1, -1)] == [["new-a"], ["old-a", "b"]]


@pytest.mark.usefixtures("before_and_after")
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("arm.xml new old/b.csv --against old", "b.csv: is also given to --against."),
        ("arm.xml copy.csv --against old", "copy.csv: is also given to --against, as old"),
        ("new --against old", "name the ROBOT"),
        ("arm.xml new --against old --fleet", "leave out --fleet"),
        ("arm.xml new --against old --out old --force", "holds the input"),
        ("arm.xml new --against older", "older: no such file"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(tmp_path, words, cause):
    shutil.copy("old/b.csv", "copy.csv")
    ran = CliRunner().invoke(app, f"diagnose {words}")
    assert ran.exit_code == 2 and cause in ran.stderr
    assert sorted(path.name for path in (tmp_path / "old").iterdir()) == ["a.csv", "b.csv"]
