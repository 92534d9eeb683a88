"""The sentences for fitted faults, on changes that are written by hand."""

import shlex
from dataclasses import replace

import pytest
from crawler import as_log

from trueup.dataset.replay_data import make_replay_data
from trueup.diagnosis.model_based.descriptions import Change, describe
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.anomalies.spreads import Anomaly


@pytest.fixture
def described(walker, walk):
    def run(code, before, after, *, joints=(), is_relative=False, policy="policy.onnx"):
        policy = walker.config.policy.model_copy(update={"file": policy})
        robot = replace(walker, config=walker.config.model_copy(update={"policy": policy}))
        space = AnomalySpace(robot, [make_replay_data(walker, as_log(walk))], False)
        anomaly = Anomaly(code=code, terms=(), std=1.0, joints=joints)
        return describe(Change(anomaly, space, before, after, is_relative), None)

    return run


def test_a_servo_that_has_lost_a_little_is_compared_with_itself_and_not_replaced(walker, described):
    name, joints = f"servo.{walker.joints[0]}.kp", walker.joints[:1]
    weak = described("servo.weak", {name: 10}, {name: 9.4}, joints=joints, is_relative=True)
    assert weak.claim.endswith("gives 94% of the torque that it gave before")
    assert "with what they were" in weak.fix
    stiff = described("servo.weak", {name: 10}, {name: 10.7}, joints=joints, is_relative=True)
    assert "1.07 times the kp that the robot had" in stiff.claim


def test_margins_is_advised_only_with_a_policy_and_with_each_joints_own_value(walker, described):
    before = {f"servo.{joint}.kp": 20 for joint in walker.joints}
    halved = dict.fromkeys(before, 10)
    command = described("servo.gain", before, halved).extra_fix.partition(": ")[2]
    assert shlex.split(command) == ["trueup", "margins", "ROBOT", "--set", "servo.*.kp=10"]
    assert not described("servo.gain", before, halved, policy=None).extra_fix
    assert not described("servo.gain", before, halved | {next(iter(before)): 40}).extra_fix


def test_a_limit_that_was_lifted_can_be_described(described):
    lifted = described("servo.saturation", {"max_torque": 0.7}, {"max_torque": 0}, is_relative=True)
    assert lifted.value == 1
