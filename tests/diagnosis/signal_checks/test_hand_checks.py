import hand
import numpy as np
import pytest

import trueup

CODES = {"tendon.slack", "touch.stuck", "touch.drift", "touch.false_contact", "touch.brief"}
QUIET = {"touch.*.noise": 0.004}


def found(logs):
    result = trueup.diagnose("hand", logs, quick=True)
    return {each.code: each for each in result.findings if each.code in CODES}, result


def test_a_healthy_hand_has_none_of_its_own_faults():
    findings, result = found([hand.empty(hand.curls(), QUIET), *hand.holding(QUIET, 5, 1)])
    assert not findings and set(result.ruled_out) >= CODES


@pytest.mark.parametrize(
    ("values", "code", "parts", "size"),
    [
        ({"tendon.MFJ1.slack": 0.25}, "tendon.slack", ["MFJ1"], 0.25),
        ({"touch.palm.stuck_on": 1}, "touch.stuck", ["palm"], 1),
        ({"touch.ff_tip.stuck_off": 1}, "touch.stuck", ["ff_tip"], 1),
        ({"touch.palm.drift": 0.035, "touch.palm.warm_up": 2}, "touch.drift", ["palm"], 0.034),
        ({"touch.th_tip.false_chance": 0.15}, "touch.false_contact", ["th_tip"], 0.15),
    ],
)
def test_each_injected_fault_is_named_alone(values, code, parts, size):
    findings = found(hand.empty(hand.curls(), QUIET | values))[0]
    assert list(findings) == [code] and list(findings[code].joints) == parts
    assert findings[code].value == pytest.approx(size, rel=0.2)


@pytest.fixture(scope="module")
def stated():
    return {x.code: x.value for x in found(hand.empty(hand.curls(), QUIET))[1].resolution}


@pytest.mark.parametrize(
    ("code", "parameter"),
    [
        ("tendon.slack", "tendon.MFJ1.slack"),
        ("touch.drift", "touch.palm.drift"),
        ("touch.false_contact", "touch.th_tip.false_chance"),
    ],
)
def test_half_as_much_again_as_the_stated_size_is_found(stated, code, parameter):
    values = QUIET | {parameter: 1.5 * stated[code], "touch.palm.warm_up": 2}
    assert code in found(hand.empty(hand.curls(), values))[0]


def test_slack_that_is_never_taken_up_is_only_a_lower_bound():
    finding = found(hand.empty(hand.curls(most=1.2), {"tendon.FFJ1.slack": 0.6}))[0]["tendon.slack"]
    assert "at least" in finding.evidence and 0.2 < finding.value < 0.31


def test_a_tendon_that_never_pulls_is_left_open():
    findings, result = found(hand.empty(hand.curls(most=0.7), {"tendon.*.slack": 0.3}))
    assert not findings and "tendon.slack" in [each.code for each in result.unchecked]


def tapping(speed):
    """A finger sweeps to and fro at a speed, and feels something over 0.1 rad of its way."""
    robot, t = hand.robot(), np.arange(4000) / 200
    angle = np.abs((speed * t) % 1.2 - 0.6)
    targets, touch = np.tile(robot.home, (len(t), 1)), np.zeros((len(t), 16))
    targets[:, robot.joints.index("FFJ3")] = angle
    touch[:, 4] = np.abs(angle - 0.3) < 0.05
    return trueup.Log.from_arrays(t, q=targets, target=targets, a=0 * targets, touch=touch)


def test_the_slew_limit_that_is_named_cures_brief_contacts():
    slew = found(tapping(5.0))[0]["touch.brief"].value
    assert slew == pytest.approx(0.1 / (3 / 40), rel=0.25)
    findings, result = found(tapping(slew))
    assert "touch.brief" in result.ruled_out and "touch.brief" not in findings


def test_a_log_with_balls_in_the_hand_is_not_replayed_as_if_it_were_empty():
    logs = hand.holding(seconds=5, count=1)
    result = trueup.diagnose("hand", logs)
    assert result.passed
    assert "hand empty" in next(x.needs for x in result.unchecked if x.code == "servo.weak")
    for command in (trueup.fit, trueup.replay):
        with pytest.raises(trueup.TrueupError, match="needs it empty"):
            command("hand", logs)
