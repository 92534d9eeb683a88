import numpy as np
import pytest
import rig
from flawed import record

from trueup.dataset.splits import cut_windows
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.variables import make_variables, shared_variable, untied
from trueup.optim.prior import Prior
from trueup.robot.load import load_robot

DAMPINGS = ["servo.shoulder.damping", "servo.elbow.damping"]


def test_like_servos_share_a_prior_and_unlike_ones_do_not(tmp_path):
    arm = rig.robot(tmp_path)
    (tied,) = make_variables(arm, DAMPINGS, 4.0)
    covariance = Prior(untied(tied)).covariance
    assert 0.95 < covariance[0, 1] / covariance[0, 0] < 1
    unlike = make_variables(arm.with_values({"servo.elbow.kp": 3}), DAMPINGS, 4.0)
    assert Prior(unlike).covariance[0, 1] == 0


def test_a_shared_variable_scales_unlike_values_alike(tmp_path):
    arm = rig.robot(tmp_path).with_values({DAMPINGS[0]: 1.0, DAMPINGS[1]: 3.0})
    shared = shared_variable(arm, DAMPINGS, 4.0)
    doubled = shared.values(shared.prior_mean + np.log(2))
    assert [doubled[name] for name in DAMPINGS] == pytest.approx([2.0, 6.0], rel=0.01)


@pytest.mark.parametrize("supply_resistance", [0.0, 1.0])
def test_derivatives_that_share_a_simulation_equal_those_taken_alone(supply_resistance):
    duck = load_robot("duck").on_stand().without_contacts()
    duck = duck.with_values({"supply.resistance": supply_resistance})
    motion = duck.home + 0.2 * np.sin(np.arange(30) / 4)[None, :, None]
    logs = record(duck, motion, 0.02, ["a"], np.random.default_rng(0))
    windows = cut_windows(rig.trials(duck, *logs), 1.0)
    names = ["servo.left_knee.kt", "servo.right_knee.kt", "body.head.mass"]
    variables = make_variables(duck, names, 4.0, tied=False)
    values = {name: duck[name] for name in names}
    problem = OpenLoopProblem(duck, windows, 0.005)
    residual = problem.residuals([values])[0]
    together = problem.jacobian(variables, values, residual)
    for variable in variables:
        name, at = variable.names[0], variable.prior_mean
        ahead, behind = problem.residuals([{name: variable.value(at + x)} for x in (0.03, -0.03)])
        found = np.zeros_like(residual)
        found[:, list(together[variable])] = np.transpose(list(together[variable].values()))
        assert np.linalg.norm(found - (ahead - behind) / 0.06) < 0.2 * np.linalg.norm(found)
