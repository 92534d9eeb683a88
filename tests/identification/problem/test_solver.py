import numpy as np
import pytest
import rig
from flawed import record
from scipy.optimize import minimize

from trueup.dataset.splits import cut_windows
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.solver import Cost, Solution, differentiate, levenberg_marquardt
from trueup.identification.problem.variables import (
    Variable,
    coordinates,
    make_variables,
    prior_covariance,
    values_at,
)
from trueup.identification.uncertainty.intervals import fitted_parameters
from trueup.robot.load import load_robot


class Linear:
    """An objective whose residuals are `design @ values - target`."""

    cheap = False

    def __init__(self, names, design, target):
        self.names, self.design, self.target = names, design, target

    def residuals(self, candidates):
        points = np.array([[candidate[name] for name in self.names] for candidate in candidates])
        return (points @ self.design.T - self.target)[..., None]

    def reached_joints(self, variable, values):
        return np.ones(1, dtype=bool)


def solve(problem, variables, seed=0):
    start = Solution(tuple(variables), values_at(variables, [v.prior_mean for v in variables]))
    return levenberg_marquardt(problem, start, 12, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(6))
def test_descend_reaches_the_optimum_that_scipy_finds_within_bounds(seed):
    rng = np.random.default_rng(seed)
    variables = [Variable((n,), (n,), 1.0, 0.5, 1.0, 4.0, (0.0, 2.0)) for n in "abcd"]
    design = rng.normal(size=(300, 4))
    target = design @ rng.uniform(-0.5, 2.5, 4) + 0.05 * rng.standard_t(3, 300)
    problem = Linear("abcd", design, target)
    found = solve(problem, variables, seed).values
    posterior = Cost(variables, problem.residuals([found])[0])

    def cost(point):
        values = values_at(variables, point)
        return posterior.cost(values, problem.residuals([values])[0])

    best = minimize(cost, np.full(4, 0.5), bounds=[v.bounds for v in variables])
    assert coordinates(variables, found) == pytest.approx(best.x, abs=0.02)


def test_outliers_barely_move_the_answer():
    variable = Variable(("a",), ("a",), 1.0, 0.0, 2.0, 4.0, (-9.0, 9.0))
    target = 1 + np.random.default_rng(0).normal(0, 0.01, 400)
    target[:20] += 1
    found = solve(Linear("a", np.ones((400, 1)), target), [variable]).values["a"]
    assert abs(found - 1) < 0.2 * abs(target.mean() - 1)


def test_intervals_cover_the_truth_under_slow_noise_and_name_what_is_unseen(tmp_path):
    arm = rig.robot(tmp_path)
    names = ["servo.elbow.damping", "servo.elbow.armature"]
    variables = make_variables(arm, names, 4.0)
    slow = np.sin(np.arange(1200) / 25)
    covered = 0
    for seed in range(40):
        white = np.random.default_rng(seed).normal(0, 0.01, 1400)
        noise = np.convolve(white, 0.9 ** np.arange(201), "valid")
        problem = Linear(names, np.column_stack([slow, 0 * slow]), 0.8 * slow + noise)
        found = solve(problem, variables, seed)
        residual = problem.residuals([found.values])[0]
        seen, unseen = fitted_parameters(arm, found, residual, np.arange(1200) // 100)
        covered += seen.low <= 0.8 <= seen.high
        assert seen.identified and not unseen.identified
        assert unseen.value == pytest.approx(rig.TRUE["armature"])
    assert covered >= 35


def test_a_bound_is_named_only_where_it_holds_a_value_back(tmp_path):
    arm = rig.robot(tmp_path)
    names = ["body.lower.mass", "body.upper.mass", "servo.elbow.delay"]
    design = np.random.default_rng(0).normal(size=(400, 3))
    problem = Linear(names, design, design @ [0.5, 0.41, -0.01])
    found = solve(problem, make_variables(arm, names, 2.5))
    parameters = fitted_parameters(
        arm, found, problem.residuals([found.values])[0], np.arange(400) // 40
    )
    assert [parameter.at_bound for parameter in parameters] == [True, False, False]


def test_like_servos_share_a_prior_and_unlike_ones_do_not(tmp_path):
    arm = rig.robot(tmp_path)
    names = ["servo.shoulder.damping", "servo.elbow.damping"]
    (tied,) = make_variables(arm, names, 4.0)
    covariance = prior_covariance(tied.untied())
    assert 0.95 < covariance[0, 1] / covariance[0, 0] < 1
    unlike = make_variables(arm.with_values({"servo.elbow.kp": 3}), names, 4.0)
    assert prior_covariance(unlike)[0, 1] == 0


@pytest.mark.parametrize("supply_resistance", [0.0, 1.0])
def test_derivatives_that_share_a_simulation_equal_those_taken_alone(supply_resistance):
    duck = load_robot("duck").on_stand().without_contacts()
    duck = duck.with_values({"supply.resistance": supply_resistance})
    motion = duck.home + 0.2 * np.sin(np.arange(30) / 4)[None, :, None]
    logs = record(duck, motion, 0.02, ["a"], np.random.default_rng(0))
    problem = OpenLoopProblem(duck, cut_windows(rig.trials(duck, *logs), 1.0), 0.005)
    names = ["servo.left_knee.damping", "servo.right_knee.damping", "body.head.mass"]
    variables = make_variables(duck, names, 4.0, tied=False)
    values = {name: duck[name] for name in names}
    residual = problem.residuals([values])[0]
    together = differentiate(problem, values, residual, variables, np.random.default_rng(0))
    for variable, side in zip(variables, np.random.default_rng(0).choice([-1, 1], 3), strict=True):
        name, step = variable.names[0], side * variable.difference_step
        moved = variable.value(variable.coordinate(values[name]) + step)
        alone = (problem.residuals([{name: moved}])[0] - residual) / step
        assert together[variable] == pytest.approx(alone, abs=1e-3 * np.abs(alone).max())
