import json

import polars as pl
import pytest
import rig
from typer.testing import CliRunner

import trueup
from trueup.cli import app


def fleet(folder, delays):
    (folder / "arm.xml").write_text(rig.arm_xml())
    for seed, (name, delay) in enumerate(delays.items()):
        log = rig.record(rig.arm_xml(), rig.sweep(seed, 6), delay=delay)
        rig.save(log, folder / "fleet" / name / "run.csv")
    return [str(folder / "arm.xml"), str(folder / "fleet")]


def test_each_robot_is_judged_apart_and_a_bad_log_costs_only_its_own(tmp_path):
    arguments, out = fleet(tmp_path, {"well": 0.0, "<b>late#1": 0.06}), tmp_path / "out"
    (tmp_path / "fleet/torn").mkdir()
    (tmp_path / "fleet/torn/run.csv").write_text("t,q0\n")
    run = CliRunner().invoke(app, ["diagnose", *arguments, "--fleet", "--out", str(out)])
    assert run.exit_code == 1 and "1 of 2. 1 more could not be read" in run.stdout
    record = json.loads((out / "fleet.json").read_text())
    assert record["format"] == 1 and record["faults"] == {"timing.latency": ["<b>late#1"]}
    assert record["robots"]["well"]["passed"] and list(record["unread"]) == ["torn"]
    assert [path.name for path in (out / "robots").iterdir()] == ["<b>late#1.html"]
    page = (out / "report.html").read_text()
    assert "<b>late" not in page and 'href="robots/%3Cb%3Elate%231.html"' in page


@pytest.mark.slow
def test_a_fault_of_nearly_all_points_to_the_model(tmp_path):
    result = trueup.diagnose_fleet(*fleet(tmp_path, dict.fromkeys("abc", 0.06)))
    assert "Most have timing.latency" in result.summary


def test_side_files_and_an_earlier_report_are_no_robots(tmp_path):
    robot, folder = fleet(tmp_path, {"a": 0.0, "b": 0.0})
    options = {"quick": True, "out": f"{folder}/report", "force": True}
    for _ in range(2):
        assert list(trueup.diagnose_fleet(robot, folder, **options).robots) == ["a", "b"]
    (tmp_path / "fleet/a/labels.json").write_text('{"run": "fine"}')
    result = trueup.diagnose_fleet(robot, f"{folder}/a/*", quick=True)
    assert result.passed and list(result.robots) == ["run"] and "side file" in result.warnings[-1]


def test_a_fleet_that_could_be_read_two_ways_is_refused(tmp_path):
    robot, folder = fleet(tmp_path, {"a": 0.0, "b": 0.0})
    with pytest.raises(trueup.TrueupError, match="also called 'run'"):
        trueup.diagnose_fleet(robot, [f"{folder}/a/run.csv", f"{folder}/b/run.csv"])
    (tmp_path / "fleet/a/run.csv").rename(tmp_path / "fleet/run.csv")
    with pytest.raises(trueup.TrueupError, match="both folders and logs"):
        trueup.diagnose_fleet(robot, folder)


def test_an_inconclusive_robot_is_not_counted_as_faulty(tmp_path):
    robot, folder = fleet(tmp_path, {"a": 0.0, "b": 0.0})
    path = tmp_path / "fleet/b/run.csv"
    pl.read_csv(path, infer_schema_length=None).select(pl.exclude("^target.*$")).write_csv(path)
    result = trueup.diagnose_fleet(robot, folder, quick=True)
    assert not result.passed and "0 of 2. The logs of b are inconclusive." in result.summary
