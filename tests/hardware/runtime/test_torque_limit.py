import balancer
import numpy as np
import pytest

from trueup import load_robot
from trueup.hardware.runtime.command_sources import policy_plan
from trueup.policy.contract import load_contract


def share(tmp_path, footing="tethered", peak=2.0, **options):
    model = balancer.write(tmp_path, balancer.XML.replace("-2 2", f"-{peak} {peak}"), **options)
    contract = load_contract(load_robot(model)).as_deployed()
    return policy_plan(contract, footing, lambda t: np.zeros(3), 1.0, 0).torque_fraction


@pytest.mark.parametrize("gains", [balancer.GAINS, -balancer.GAINS])
def test_a_policy_that_more_torque_would_not_help_gets_the_usual_share(tmp_path, gains):
    assert share(tmp_path, gains=gains) == 0.75


def test_a_policy_that_the_limit_would_fell_gets_more(tmp_path):
    assert share(tmp_path, peak=0.12) > 0.75
    assert share(tmp_path, "suspended", peak=0.12) == 0.5
