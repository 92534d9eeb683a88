import numpy as np
import pytest
from linear import Linear, variable
from scipy.optimize import lsq_linear, minimize
from scipy.stats import norm, t

from trueup.optim.cross_validation import CrossValidation
from trueup.optim.differences import FiniteDifferences
from trueup.optim.least_squares import Solution
from trueup.optim.loss import DIVERGED, RobustLoss
from trueup.optim.prior import Prior
from trueup.optim.quadratic import bounded_minimum
from trueup.optim.variables import PriorTerm, values_at


@pytest.mark.parametrize("seed", range(20))
def test_a_bounded_minimum_is_the_one_that_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 12)
    design = rng.normal(size=(30, count)) * rng.lognormal(0, 2, count)
    design[:, -1] += 5 * design[:, 0]
    target, low = 3 * rng.normal(size=30), -rng.exponential(0.3, count) * rng.integers(0, 2, count)
    high = low + rng.exponential(0.5, count)
    found = bounded_minimum(design.T @ design, -design.T @ target, low, high)
    assert found == pytest.approx(lsq_linear(design, target, (low, high), "bvls").x, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_the_solver_reaches_the_optimum_that_scipy_finds_within_bounds(seed):
    rng = np.random.default_rng(seed)
    variables = [variable(name, mean=0.5, physical=(0.0, 2.0)) for name in "abcd"]
    design = rng.normal(size=(4, 300))
    measured = rng.uniform(-0.5, 2.5, 4) @ design + 0.05 * rng.standard_t(3, 300)
    problem = Linear(dict(zip("abcd", design, strict=True)), measured)
    found = problem.solve(variables)
    loss, prior = RobustLoss(problem.residuals([found.values])[0], problem.kinds), Prior(variables)

    def cost(point):
        return loss(problem.residuals([values_at(variables, point)])[0]) + prior.cost(point)

    best = minimize(cost, np.full(4, 0.5), bounds=[each.bounds for each in variables])
    assert found.point == pytest.approx(best.x, abs=0.02)


def test_outliers_barely_move_the_answer():
    measured = 1 + np.random.default_rng(0).normal(0, 0.01, 400)
    measured[:20] += 1
    found = Linear({"a": np.ones(400)}, measured).solve([variable("a", std=2.0)]).values["a"]
    assert abs(found - 1) < 0.2 * abs(measured.mean() - 1)


def test_channels_of_another_kind_count_by_their_own_noise():
    rng = np.random.default_rng(0)
    measured = np.column_stack([1 + rng.normal(0, 0.01, 400), 1.5 + rng.normal(0, 2.0, 400)])
    problem = Linear({"a": np.ones((400, 2))}, measured)
    problem.kinds = np.array([0, 1])
    assert problem.solve([variable("a")]).values["a"] == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize(("dof", "others"), [(np.inf, -0.2), (2.0, 0.0)])
def test_heavy_tails_prefer_one_large_error_to_many_small_ones(dof, others):
    """The data shows only differences, and those say that `a` exceeds the others by 0.8."""
    rng = np.random.default_rng(0)
    design = rng.normal(size=(4, 300))
    design -= design.mean(axis=0)
    problem = Linear(dict(zip("abcd", design, strict=True)), 0.8 * design[0])
    problem.measured = problem.measured + rng.normal(0, 0.01, (300, 1))
    found = problem.solve([variable(name, std=0.05, dof=dof) for name in "abcd"]).values
    assert found["b"] == pytest.approx(others, abs=0.03)


def test_variables_that_share_a_term_of_their_prior_move_together():
    shared = PriorTerm("both", 1.0)
    variables = [variable(name, prior=(shared, PriorTerm(name, 0.05))) for name in "ab"]
    signal = np.random.default_rng(0).normal(size=300)
    noise = np.random.default_rng(1).normal(0, 0.01, 300)
    found = Linear({"a": signal, "b": 0 * signal}, 0.6 * signal + noise).solve(variables).values
    assert found["b"] == pytest.approx(0.6, abs=0.01)


def test_the_heavy_tailed_cost_is_that_of_students_t():
    prior = Prior([variable("a", std=0.1, dof=3.0), variable("b", std=0.2)])
    exact = -t.logpdf([0.7, 0], 3, scale=0.1) - norm.logpdf([0.3, 0], scale=0.2)
    assert prior.heavy_tailed_cost(np.array([0.7, 0.3])) == pytest.approx(exact[0] - exact[1])


def test_later_differences_find_a_flat_valley_under_a_rough_surface():
    rng = np.random.default_rng(0)
    signal, phases = rng.normal(size=(2, 500))

    def residuals(candidates):
        rough = [np.sin(3e3 * x["a"] + 7e3 * x["b"] + 9 * phases) for x in candidates]
        sums = [(x["a"] + x["b"] - 2) * signal for x in candidates]
        return (0.02 * np.cos(phases) + 0.001 * np.array(rough) + sums)[..., None]

    differences, variables = FiniteDifferences(), [variable("a", std=2.0), variable("b", std=2.0)]
    for _ in range(3):
        a, b = (x[0] for x in differences(residuals, variables, {"a": 1.0, "b": 1.0}).values())
    assert a == pytest.approx(2**0.5 * signal, abs=0.4)
    assert np.std(a - b) < 0.01 * np.std(a)


def test_a_derivative_at_a_bound_or_beside_a_divergence_stays_finite():
    def residuals(candidates):
        assert all(x["a"] >= 0 for x in candidates)
        return np.array([[[3 * x["a"] + 1], [DIVERGED if x["a"] else 0.0]] for x in candidates])

    differences, own = FiniteDifferences(), variable("a", physical=(0.0, 9.0))
    for _ in range(2):
        assert differences(residuals, [own], {"a": 0.0})[own][0] == pytest.approx([3, 0])


def test_cross_validation_equals_refitting_without_each_fold():
    rng = np.random.default_rng(0)
    design, block = rng.normal(size=(3, 240)), np.arange(240) // 20
    problem = Linear(dict(zip("abc", design, strict=True)), 0.01 * rng.normal(size=240))
    start = Solution().extended([variable(name, std=50.0) for name in "abc"])
    residual = problem.residuals([start.values])[0]
    columns = problem.jacobian(start.variables, start.values, residual)
    found = CrossValidation(columns, residual, problem.kinds, block).held_out(start, residual)
    roots = np.sqrt(RobustLoss(residual, problem.kinds).weights(residual))
    for fold in range(4):
        rest = block % 4 != fold
        step = np.linalg.lstsq((roots * design.T)[rest], -(roots * residual)[rest])[0]
        assert found[~rest] == pytest.approx((residual + design.T @ step)[~rest], abs=1e-6)
