"""Findings of different checks and logs are merged by fault, and effects follow their causes."""

from fnmatch import filter as matching
from graphlib import TopologicalSorter

import numpy as np
import pytest

from trueup.diagnosis.check_output import CheckOutput, combined
from trueup.diagnosis.merging import merge_findings, without_known
from trueup.diagnosis.plots import Plot
from trueup.faults import FAULTS


def one(code, evidence="Seen.", log="a", **keys):
    output = CheckOutput()
    output.report(code, evidence, Plot(np.zeros(1), {}, ""), **keys)
    return output.of_logs(log)


def merged(*methods, only_notes=None):
    return [each.finding for each in merge_findings(methods, only_notes)]


def test_two_estimates_of_a_fault_give_the_fitted_size_and_both_pieces_of_evidence():
    hot = one("servo.thermal", "It is hot.", joints=["knee"])
    faded = one("servo.thermal", "It fades.", value=0.2, interval=(0.1, 0.3))
    (finding,) = merged(hot, faded)
    assert (finding.value, finding.evidence) == (0.2, "It fades. It is hot.")


def test_a_bias_that_was_corrected_is_not_sized_by_what_the_fit_has_left():
    left = one("imu.bias", value=0.03, interval=(0.025, 0.035))
    assert [x.value for x in merged(one("imu.bias", value=0.15), left)] == [0.15]


def test_joints_with_their_own_sizes_stay_apart():
    hip = one("servo.backlash", joints=["hip"], value=0.03)
    knee = one("servo.backlash", log="b", joints=["knee"], value=0.07)
    for methods in ([hip, knee], [combined(hip, knee)]):
        assert {x.joints: x.value for x in merged(*methods)} == {("hip",): 0.03, ("knee",): 0.07}


def test_logs_are_matched_by_joint_and_not_by_order():
    sizes = [("a", "hip", 0.03), ("a", "knee", 0.07), ("b", "knee", 0.08)]
    output = combined(*(one("servo.backlash", log=x, joints=[j], value=v) for x, j, v in sizes))
    found = [(x.joints, x.value, x.logs) for x in merged(output)]
    assert found == [(("knee",), 0.08, ("b", "a")), (("hip",), 0.03, ("a",))]


def test_two_mistakes_of_one_code_keep_their_own_fixes():
    gyro, mounting = one("imu.axes", fix="Mirror it."), one("imu.axes", fix="Turn it.")
    for methods in ([gyro, mounting], [combined(gyro, mounting)]):
        assert [x.fix for x in merged(*methods)] == ["Mirror it.", "Turn it."]


def test_an_effect_is_a_note_that_names_its_cause_in_whatever_order_they_come():
    skew, stale = one("timing.skew"), one("timing.stale")
    for methods in ([skew, stale], [stale, skew]):
        cause, effect = merged(*methods)
        assert (cause.code, cause.severity, effect.severity) == ("timing.stale", "fault", "note")
        assert effect.evidence == "Seen (it can follow from timing.stale)."
    assert merged(skew, one("timing.stale", fault=False))[0].code == "timing.skew"
    assert skew.details[0].finding.severity == "fault"


def test_a_servo_accounts_only_for_its_own_joint():
    stall = one("servo.stall", joints=["knee"])
    for joint, severity in (("knee", "note"), ("hip", "fault")):
        found = merged(stall, one("servo.weak", joints=[joint]))
        assert {x.code: x.severity for x in found}["servo.stall"] == severity


def test_a_stall_misleads_a_regression_but_not_a_clock():
    stall, inferred = one("servo.stall"), one("timing.jitter", mimicked_by=["servo.stall"])
    assert [x.severity for x in merged(inferred, stall)] == ["fault", "note"]
    assert [x.severity for x in merged(one("timing.jitter"), stall)] == ["fault", "fault"]


def test_what_nothing_states_is_no_fault_and_causes_none():
    found = merged(
        one("servo.gain", "Seen. Sized."),
        one("servo.limit_cycle"),
        only_notes={"servo.gain": "a guess"},
    )
    assert [(x.severity, x.evidence) for x in found] == [
        ("fault", "Seen."),
        ("note", "Seen (a guess). Sized."),
    ]


def test_no_faults_can_make_notes_of_each_other():
    causes = {
        code: {x for pattern in fault.caused_by for x in matching(FAULTS, pattern)} - {code}
        for code, fault in FAULTS.items()
    }
    assert all(matching(FAULTS, x) for fault in FAULTS.values() for x in fault.caused_by)
    assert set(TopologicalSorter(causes).static_order()) == set(FAULTS)


@pytest.mark.parametrize(
    ("code", "before", "now", "severity"),
    [
        ("imu.bias", {"value": 0.1}, {"value": 0.12}, "note"),
        ("imu.bias", {"value": 0.1}, {"value": 0.04}, "note"),
        ("imu.bias", {"value": 0.1}, {"value": 0.25}, "fault"),
        ("timing.skew", {"value": 0.03}, {"value": -0.03}, "fault"),
        ("action.scale", {"value": 0.5}, {"value": 0.51}, "note"),
        ("action.scale", {"value": 2.0}, {"value": 0.5}, "fault"),
        ("timing.rate", {"value": 42.0}, {"value": 20.0}, "fault"),
        ("structure.resonance", {"value": 7.0}, {"value": 13.0}, "fault"),
        ("servo.thermal", {}, {}, "note"),
        ("servo.thermal", {"fault": False}, {}, "fault"),
    ],
)
def test_only_the_same_fault_in_the_earlier_logs_makes_a_note(code, before, now, severity):
    (detail,) = without_known(one(code, **now).details, one(code, **before).details)
    assert detail.finding.severity == severity
