import json

import arm
import balancer
import pytest
import rig
from pages import NASTY, Page, drawn_lines
from typer.testing import CliRunner

import trueup
from trueup import TrueupError
from trueup.cli import app
from trueup.tasks import scenarios


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scenarios, "SECONDS", 4.0)
    monkeypatch.setattr(scenarios, "EPISODES", 40)
    (tmp_path / "experiments").mkdir()


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.mark.slow
def test_a_fit_goes_on_record_and_comes_out_the_same_without_its_files(project, tmp_path):
    result = trueup.fit(project / "arm.xml", project / "train", validate=project / "test", out="a")
    first, second = trueup.history(restore="fit", out="back").iterations
    assert (first.step, result.iteration, second.parent) == ("start", "002-fit", first.name)
    for name, restored in (
        ("a/arm.xml", "arm.xml"),
        (project / "test/c.csv", "inputs/validate/0/c.csv"),
    ):
        assert (tmp_path / name).read_bytes() == (tmp_path / "back" / restored).read_bytes()
    again = trueup.history(rerun=2).rerun
    assert again.same and again.steps == ("fit",)
    compared = trueup.compare(1, 2).simulated["rmse"]
    assert compared.clear
    assert compared.after.value == pytest.approx(result.validation.after.rmse, rel=0.02)


def test_a_rerun_tells_when_the_record_says_otherwise(tmp_path):
    trueup.history(add=balancer.write(tmp_path / "a"))
    assert command("history", "--rerun", 1).exit_code == 0
    path = tmp_path / "experiments/001-baseline/iteration.json"
    entry = json.loads(path.read_text())
    entry["simulated"]["speed_error"]["value"] *= 0.5
    path.write_text(json.dumps(entry))
    answer = command("history", "--rerun", 1)
    assert answer.exit_code == 1 and "DIFFERENT speed_error" in answer.stdout


@pytest.mark.slow
def test_training_goes_on_record_and_repeats(tmp_path):
    trained = trueup.train(balancer.write(tmp_path / "a"), out="b", iterations=11, adversarial=True)
    entry = trueup.history().iterations[-1]
    assert entry.name == trained.iteration == "002-retrain"
    assert "randomisation" in entry.changes and not entry.warnings
    again = trueup.history(rerun=2).rerun
    assert again.same and again.steps == ("train", "evaluate")


def test_runs_join_their_iteration_and_set_its_stage(tmp_path):
    robot = balancer.write(tmp_path / "a")
    options = {"override": "a test", "seconds": 2, "command": (0.3, 0, 0)}
    assert trueup.run(robot, "virtual", tier="suspended", **options).iteration == "001-baseline"
    assert trueup.history().iterations[0].stage == "constrained"
    trueup.run(robot, "virtual", **options)
    trueup.run(robot, "virtual", faults=["timing.latency=0.2"], **options)
    assert trueup.run(robot, "virtual", keep=False, **options).iteration is None
    (entry,) = trueup.history().iterations
    assert (entry.stage, entry.virtual, entry.runs, len(entry.tests)) == ("free", True, 2, 3)
    assert entry.measured["fall_rate"].value == 0.5


def test_a_damaged_record_loses_no_result(tmp_path):
    robot = arm.write(tmp_path / "a")
    trueup.history(add=robot)
    (tmp_path / "experiments/001-baseline/iteration.json").write_text("")
    result = trueup.run(robot, "virtual", override="a test", seconds=0.2)
    assert result.passed and result.log.exists() and "not stored" in result.warnings[-1]


@pytest.mark.slow
def test_two_changes_at_once_are_named_and_their_effect_shared_out(tmp_path):
    trueup.history(add=balancer.write(tmp_path / "a"))
    values = {"servo.*.delay": 0.2, "body.trunk.mass": 2.1}
    result = trueup.history(add=balancer.write(tmp_path / "b", parameters=values), name=NASTY)
    assert "the body model and the servo model at once" in result.warnings[0]
    compared = trueup.compare(1, 2)
    assert [each.key for each in compared.changes["servo model"]] == ["servo.*.delay"]
    whole = compared.simulated["fall_rate"]
    body, servo = (compared.shares[name]["fall_rate"] for name in ("body model", "servo model"))
    assert whole.difference.value > 0.9 and servo.clear and not body.clear
    assert body.difference.value + servo.difference.value == pytest.approx(whole.difference.value)
    assert "Swapped in" in command("compare", 1, "b").stdout
    assert json.loads(command("history", "--json").stdout)["baseline"] == "001-baseline"
    assert drawn_lines(result.page, tmp_path / "profile") == 4


def test_names_stay_text_on_the_page(tmp_path):
    trueup.history(add=arm.write(tmp_path / "a"))
    page = trueup.history(add=arm.write(tmp_path / "b", log={"rename": {NASTY: "elbow"}})).page
    parsed = Page(page.read_text())
    assert "img" not in dict(parsed.tags) and any(NASTY in text for _, text in parsed.text)


def test_two_policies_are_compared_on_one_robot(tmp_path):
    deaf = balancer.GAINS.copy()
    deaf[11] = 0
    balancer.save_linear(tmp_path / "deaf.onnx", deaf, balancer.MEAN, balancer.DEVIATION)
    compared = trueup.compare(balancer.write(tmp_path / "a"), "deaf.onnx")
    error = compared.simulated["speed_error"]
    assert [*compared.changes] == ["policy"] and error.clear and error.difference.value > 0


def test_two_units_are_compared_from_their_logs(tmp_path):
    (tmp_path / "arm.xml").write_text(rig.arm_xml())
    for unit, damping in (("one", 0.6), ("two", 1.2)):
        log = rig.record(rig.arm_xml(damping=damping), rig.sweep(0), delay=0.01)
        rig.save(log, tmp_path / unit / "a.csv")
    compared = trueup.compare("one", "two", robot="arm.xml")
    dampings = [x for x in compared.changes["servo model"] if x.key.endswith((".damping", ".kd"))]
    assert sum(x.after - x.before for x in dampings) == pytest.approx(0.6, rel=0.1)
    assert {x.key for x in dampings} & set(compared.distinct)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: trueup.history(), "has no iterations"),
        (lambda: trueup.history(restore=1), "go together"),
        (lambda: trueup.compare(1, 2), "No iteration '1'"),
        (lambda: trueup.compare("duck", "nowhere"), "no such iteration"),
        (lambda: trueup.compare("duck", "bench"), "different joints"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(TrueupError, match=words):
        call()
