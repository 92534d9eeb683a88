"""The arm is recorded with stock MuJoCo, under a drag that no parameter describes."""

import changing
import numpy as np
import pytest
import rig

from trueup.dataset.splits import cut_windows
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.variables import make_variables
from trueup.identification.uncertainty.estimate import estimate_uncertainty
from trueup.identification.uncertainty.intervals import fitted_parameters
from trueup.optim.least_squares import Solution, least_squares
from trueup.progress import silent


@pytest.mark.parametrize("drag", [0.0, 0.03])
def test_intervals_widen_for_a_lacking_effect_and_only_then(tmp_path, drag):
    def dragged(model, data):
        data.qfrc_applied = -drag * data.qvel * np.abs(data.qvel)

    arm = rig.robot(tmp_path)
    logs = rig.trials(arm, changing.record(rig.sweep(0, 20), dragged))
    problem = OpenLoopProblem(arm, cut_windows(logs, 2.0), arm.model.compiled.opt.timestep)
    names = [f"servo.{joint}.{key}" for key in ("damping", "friction") for joint in arm.joints]
    found = least_squares(problem, Solution().extended(make_variables(arm, names, 4.0)), 5)
    sampled = fitted_parameters(arm, problem, found)[0]
    whole = estimate_uncertainty(arm, problem, found, 0, False, silent).parameters[0]
    truth = rig.TRUE["damping"]
    assert whole.low < truth < whole.high
    assert (sampled.low > truth) if drag else (whole.high - whole.low < 0.05 * truth)
