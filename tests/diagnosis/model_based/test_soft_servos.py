"""The duck's joints stay far from their commands, even when all is well."""

import flawed
import numpy as np
import pytest
from crawler import codes

from trueup import diagnose, load_robot
from trueup.dataset.trajectory import with_columns
from trueup.demos.duck import hidden_differences
from trueup.policy.contract import load_contract
from trueup.sim import fault_injection
from trueup.sim.episode_log import episode_log
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.walking import Walking

JOINTS = np.arange(14)


def walk(fault, seed):
    duck = load_contract(load_robot("duck"))
    commands = Walking.scenario(duck, 1, 20, np.random.default_rng(seed)).commands
    script = Scenario(commands=commands, **vars(fault))
    episodes = rollout([duck.as_deployed()], script, seed, keep_log=True)
    return episode_log(episodes, 0, with_imu=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "fault",
    [
        fault_injection.FaultInjection(),
        fault_injection.FaultInjection(values={"servo.*.firmware_kp": 100}),
        fault_injection.limp_joints(JOINTS == 1, 5.0),
    ],
    ids=["healthy", "soft", "limp"],
)
def test_neither_right_wiring_nor_a_stall_is_blamed(fault, seed):
    found = codes(diagnose("duck", walk(fault, seed), quick=True))
    assert not {"joint.order", "joint.sign", "servo.stall"} & set(found)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (
            fault_injection.crossed_joints(
                np.r_[11, 1:11, 0, 12, 13], np.ones(14), commands_too=False
            ),
            "joint.order",
        ),
        (fault_injection.changed_reading("q", np.degrees), "joint.units"),
    ],
)
def test_wrong_wiring_is_named_once(fault, code):
    assert codes(diagnose("duck", walk(fault, 0), quick=True)) == [code]


@pytest.mark.parametrize("blocked", [False, True])
def test_a_joint_that_sags_under_a_heavy_head_is_stalled_only_if_it_is_blocked(blocked):
    duck = load_robot("duck").on_stand()
    real = duck.with_values(hidden_differences(duck, 0))
    t, joint = np.arange(0, 12, 0.02), duck.joints.index("head_pitch")
    swing = np.where(t < 8, 0.5 * np.sin(2 * t), 0.13 * np.sin(6 * t))
    targets = duck.home + np.outer(swing, joint == JOINTS)
    (log,) = flawed.record(real, targets[None], 0.02, ["stand"], np.random.default_rng(0))
    if blocked:
        t, angle = log.clock, log.channels["q.head_pitch"].values.copy()
        angle[100:300] = angle[100]
        log = with_columns(log, ["q.head_pitch"], t, angle[:, None])
    assert ("servo.stall" in codes(diagnose(duck, log, quick=True))) == blocked
