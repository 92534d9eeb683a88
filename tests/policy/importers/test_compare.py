from dataclasses import replace

import pytest

from trueup.policy.importers import ImportedConfig, disagreements
from trueup.robot.config.policy_config import TermConfig


def terms(**speeds):
    keys = {"scale": 0.05, "history": 3} | speeds
    return TermConfig(term="base_ang_vel"), TermConfig(term="joint_vel", **keys)


OURS = ImportedConfig(
    source="robot.toml",
    rate=60.0,
    joints=("hip", "knee"),
    observations=terms(),
    history_layout="term",
    home={"hip": 0.12345, "knee": -1.2345},
    action_scale={"hip": 0.54755, "knee": 0.25},
    action_offset={"hip": 0.12345, "knee": -1.2345},
    servo={"kp": {"hip": 140.179, "knee": 20.0}, "kd": {"hip": 2.5579, "knee": 0.5}},
)
ROUNDED = ImportedConfig(
    source="deploy.yaml",
    significant_digits=3,
    rate=1 / 0.0167,
    joints=("hip", "knee"),
    observations=terms(scale=[0.05, 0.05]),
    history_layout="term",
    home={"hip": 0.123, "knee": -1.23},
    action_scale={"hip": 0.548, "knee": 0.25},
    action_offset={"hip": 0.123, "knee": -1.23},
    servo={"kp": {"hip": 140.0, "knee": 20.0}, "kd": {"hip": 2.56, "knee": 0.5}},
)
BENT = {"hip": 0.123, "knee": -1.25}
FAULTS = [
    ("joint.order", {"joints": ("knee", "hip")}, '["knee", "hip"]'),
    ("joint.home", {"home": BENT, "action_offset": BENT}, "-1.25 for knee"),
    ("action.scale", {"action_scale": {"hip": 0.548, "knee": 0.5}}, "0.5 for knee"),
    ("action.scale", {"action_offset": {"hip": 0.0, "knee": 0.0}}, "`action_offset`"),
    ("servo.gain", {"servo": {"kp": {"hip": 141.0}}}, "`kp` under [servo] to 141"),
    ("servo.gain", {"servo": {"kd": {"knee": 1.0}}}, "`kd`"),
    ("timing.rate", {"rate": 50.0}, "`rate` under [policy] to 50"),
    ("observation.layout", {"observations": terms()[::-1]}, '["joint_vel", "base_ang_vel"]'),
    ("observation.layout", {"observations": terms(history=5)}, "`history` of the term joint_vel"),
    ("observation.layout", {"observations": terms(joints=["knee", "hip"])}, "`joints` of the term"),
    ("observation.layout", {"history_layout": "time"}, '`history_layout` under [policy] to "time"'),
    ("observation.scale", {"observations": terms(scale=1.0)}, "`scale` of the term joint_vel"),
    ("observation.scale", {"observations": terms(clip=(-5, 5))}, "[-5, 5]"),
]


def test_rounding_and_silence_are_no_disagreement():
    metadata = ImportedConfig(source="metadata", decimals=3, home={"hip": 0.123, "knee": -1.234})
    assert disagreements([OURS, metadata, ROUNDED]) == []


@pytest.mark.parametrize(("code", "changes", "fix"), FAULTS)
def test_one_difference_is_one_fault(code, changes, fix):
    wrong = replace(ROUNDED, **changes)
    (finding,) = disagreements([OURS, replace(OURS, source="env.yaml"), wrong])
    assert (finding.code, finding.severity) == (code, "fault")
    assert "robot.toml" in finding.evidence and "deploy.yaml" in finding.evidence
    assert fix in finding.fix


@pytest.mark.parametrize(("code", "changes", "fix"), FAULTS)
def test_a_difference_from_a_guess_is_a_note(code, changes, fix):
    guessed = replace(ROUNDED, **changes, guesses=dict.fromkeys(changes, "a hunch"))
    (finding,) = disagreements([OURS, guessed])
    assert (finding.code, finding.severity) == (code, "note")
    assert "a hunch" in finding.evidence


def test_a_finding_has_the_joints_and_both_values():
    (finding,) = disagreements([OURS, replace(ROUNDED, action_scale={"knee": 0.5})])
    assert (finding.joints, finding.value) == (("knee",), 0.5)
    assert "knee 0.25 against 0.5" in finding.evidence


def test_a_guess_does_not_hide_a_fault():
    guessed = replace(ROUNDED, source="env.yaml", rate=100.0, guesses={"rate": "a hunch"})
    (finding,) = disagreements([OURS, guessed, replace(ROUNDED, rate=50.0)])
    assert finding.severity == "fault"
