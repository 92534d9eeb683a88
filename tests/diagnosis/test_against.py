"""What `--against` calls a change."""

from dataclasses import replace

import hand
import pytest
import rig
from crawler import as_log, faults, record

from trueup import TrueupError, diagnose, load_robot


@pytest.mark.parametrize(
    ("before", "changes"),
    [({"tendon.MFJ1.slack": 0.25}, []), ({}, ["tendon.slack"])],
)
def test_a_hands_old_faults_are_no_change(before, changes):
    stuck = {"touch.*.noise": 0.004, "touch.palm.stuck_on": 1}
    new = hand.empty(hand.curls(), stuck | {"tendon.MFJ1.slack": 0.25})
    old = hand.empty(hand.curls(), stuck | before, seed=1)
    assert [x.code for x in faults(diagnose("hand", new, against=old, quick=True))] == changes


def test_gains_that_nothing_states_can_still_have_changed(tmp_path):
    (tmp_path / "arm.xml").write_text(rig.arm_xml())
    robot = replace(load_robot(tmp_path / "arm.xml"), guessed=frozenset({"servo.elbow.kp"}))
    new, old = (rig.record(rig.arm_xml(kp=kp), rig.sweep(0, 4)) for kp in (8, 12))
    (finding,) = faults(diagnose(robot, new, against=old))
    assert (finding.code, finding.value) == ("servo.gain", pytest.approx(8 / 12, abs=0.05))


def test_a_column_that_the_earlier_logs_lack_is_warned_of(walker, walk):
    old = as_log(record(seconds=3.0) | {"gyro": None})
    warnings = diagnose(walker, as_log(walk), against=old, quick=True).warnings
    assert any("The earlier logs lack gyro_x, gyro_y, gyro_z, so" in each for each in warnings)


def test_a_stand_is_not_compared_with_a_walk(walker, walk):
    held = as_log({key: walk[key] for key in ("t", "q", "target")}, "held")
    held = replace(held, metadata={"start": "2026-01-01T00:00:00"})
    for new, old in ((held, as_log(walk)), (as_log(walk), held)):
        with pytest.raises(TrueupError, match="from a stand"):
            diagnose(walker, new, against=old, quick=True)
