import balancer
import numpy as np

from trueup import load_robot
from trueup.evaluation.counterfactual import counterfactual
from trueup.policy.contract import load_contract
from trueup.sim.fault_injection import FaultInjection
from trueup.tasks.walking import Walking


def test_a_harmful_fault_shows_and_an_empty_one_changes_no_episode(tmp_path):
    def measure(episodes, injected):
        return {"upright": episodes.standing.mean(axis=0), "x": episodes.position[-1, :, 0]}

    contract = load_contract(load_robot(balancer.write(tmp_path), {"imu.noise": 0.01}))
    variants = [FaultInjection(), FaultInjection(values={"servo.*.delay": 0.2})]
    same, late = counterfactual(contract, Walking, variants, measure, count=12, seconds=4.0)
    assert np.ptp(same["x"].baseline) > 0.5 and same["x"].change().interval == (0, 0)
    change = late["upright"].change()
    assert change.interval[0] < change.value < change.interval[1] < -0.2
