"""The example bench's failures are injected in MuJoCo, which shares nothing with the detectors."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from trueup import diagnose, load_robot, read_logs
from trueup.diagnosis.check_output import combined
from trueup.diagnosis.inputs import DiagnosisInput
from trueup.diagnosis.signal_checks.run import run_signal_checks
from trueup.diagnosis.signal_checks.single_joint_checks import check_single_joint
from trueup.robot.config.robot_config import parse_config

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples/can_bench/five_failures.py"))
FAILURES, ARCMIN = EXAMPLE["FAILURES"], EXAMPLE["ARCMIN"]


@pytest.fixture(scope="module")
def bench():
    with EXAMPLE["set_up"](seed=5) as bench:
        yield bench


def chirped(bench, *faults):
    """Check a chirp without the slow replay, and also return the latency's deviation."""
    robot = load_robot(bench.folder / "robot.toml")
    (log,) = read_logs(bench.play("chirp", faults))
    signals, checked = run_signal_checks(log, DiagnosisInput(robot, None, None, None))
    output, jitter = check_single_joint(checked.trajectory, checked.excluded)
    return combined(signals, output), jitter


def faults(output):
    return [each.finding for each in output.details if each.finding.severity == "fault"]


def assert_fix_is_valid(fix):
    entry = fix.partition("entry in robot.toml: ")[2].partition(". ")[0].removesuffix(".")
    keys = entry.replace(", and ", ", ").replace(", ", "\n")
    assert len(parse_config(f'model = "a.xml"\n[[filters]]\n{keys}', "robot.toml").filters) == 1


def test_a_healthy_joint_has_no_fault_and_its_frame_is_cleared(bench):
    output, jitter = chirped(bench)
    assert (faults(output), jitter) == ([], None)
    assert "structure.resonance" in output.checked


@pytest.mark.slow
def test_two_milliseconds_of_jitter_are_measured(bench):
    output, jitter = chirped(bench, "timing.jitter=0.002", "servo.*.delay=0.005")
    (finding,) = faults(output)
    assert finding.code == "timing.jitter"
    assert jitter == pytest.approx(0.002, rel=0.35)
    assert_fix_is_valid(output.details[-1].advice.words())


@pytest.mark.slow
def test_a_whole_tick_of_jitter_is_not_taken_for_noise(bench):
    output, jitter = chirped(replace(bench, seed=1), "timing.jitter=0.005", "servo.*.delay=0.005")
    assert [finding.code for finding in faults(output)] == ["timing.jitter"]
    assert 0.003 < jitter < 0.009


@pytest.mark.slow
def test_two_arcminutes_of_backlash_are_measured(bench):
    output, _ = chirped(bench, f"servo.backlash={2 * ARCMIN}")
    (finding,) = faults(output)
    assert (finding.code, finding.joints) == ("servo.backlash", ("joint",))
    assert 1 < finding.value / ARCMIN < 3
    assert_fix_is_valid(output.details[-1].advice.words())


@pytest.mark.slow
def test_a_springy_frame_is_named_with_its_frequency(bench):
    (finding,) = bench.diagnose(["chirp"], FAILURES["resonance"].faults)
    assert finding.code == "structure.resonance"
    assert finding.value == pytest.approx(np.sqrt(1990 / 0.35) / (2 * np.pi), abs=0.5)
    assert_fix_is_valid(finding.fix)


def test_steps_in_speed_are_seen_among_spikes(bench):
    log = bench.play("slow", FAILURES["speed"].faults)
    found = {f.code: f for f in diagnose(bench.folder / "robot.toml", log, quick=True).findings}
    assert found["sensor.quantisation"].value == pytest.approx(2 * np.pi / 4096 * 200, rel=0.05)
    assert found["sensor.spikes"].value == pytest.approx(0.02, rel=0.4)
    assert_fix_is_valid(found["sensor.quantisation"].fix)
    assert_fix_is_valid(found["sensor.spikes"].fix)


@pytest.mark.slow
def test_the_notch_gains_ten_decibels(bench):
    failure = FAILURES["resonance"]
    before, after = (bench.measure(failure, failure.faults, x)[0] for x in ("", failure.remedy))
    assert 20 * np.log10(before / after) > 10
