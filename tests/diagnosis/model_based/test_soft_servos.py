"""The duck's joints stay far from their commands, even when all is well."""

import numpy as np
import pytest
from crawler import codes

from trueup import diagnose, load_robot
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
def test_right_wiring_is_not_blamed(fault, seed):
    found = codes(diagnose("duck", walk(fault, seed), quick=True))
    assert not {"joint.order", "joint.sign"} & set(found)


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
