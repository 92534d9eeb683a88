"""On problems that are nearly linear, so that the answer is known and many seeds are cheap."""

import numpy as np
import pytest
import rig
from linear import Linear
from scipy.signal import lfilter

from trueup.identification.problem.variables import make_variables
from trueup.identification.uncertainty import estimate
from trueup.identification.uncertainty.intervals import fitted_parameters
from trueup.progress import silent

WINDOWS, ROWS = 12, 100
WINDOW = np.arange(WINDOWS * ROWS) // ROWS
SPEED, LOAD = np.sin(np.arange(WINDOWS * ROWS) / 9), np.cos(np.arange(WINDOWS * ROWS) / 23)
DAMPING, KD, FRICTION = (f"servo.elbow.{name}" for name in ("damping", "kd", "friction"))


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return rig.robot(tmp_path_factory.mktemp("arm")).with_values({KD: 0.3})


@pytest.fixture(autouse=True)
def nothing_is_lacking(monkeypatch):
    monkeypatch.setattr(estimate, "discrepancy_responses", lambda *_: [])


class Sum(Linear):
    def estimate_uncertainty(self, arm, bayes=False, progress=silent):
        found = self.solve(make_variables(arm, self.signals, 4.0))
        return estimate.estimate_uncertainty(arm, self, found, 0, bayes, progress)


def noise(seed, size=0.003):
    white = np.random.default_rng(seed).normal(0, size * 0.44, len(WINDOW))
    return lfilter([1], [1, -0.9], white)


def test_a_bound_is_named_only_where_it_holds_a_value_back(arm):
    names = ["body.lower.mass", "body.upper.mass", "servo.elbow.delay"]
    design = np.random.default_rng(0).normal(size=(3, 400))
    problem = Linear(dict(zip(names, design, strict=True)), np.array([0.5, 0.41, -0.01]) @ design)
    found = fitted_parameters(arm, problem, problem.solve(make_variables(arm, names, 2.5)))
    assert [parameter.at_bound for parameter in found] == [True, False, False]


def test_logs_that_disagree_widen_the_interval_where_their_windows_alone_would_not(arm):
    measured = (0.5 + np.repeat([-0.03, 0.03, -0.03, 0.03], 3 * ROWS)) * SPEED + noise(0)
    (apart,), (together,) = (
        Sum({DAMPING: SPEED}, measured, labels).estimate_uncertainty(arm).parameters
        for labels in (np.repeat(list("abcd"), 3), ["a"] * WINDOWS)
    )
    assert apart.high - apart.low > 1.3 * (together.high - together.low)


def test_only_what_trades_off_is_named(arm):
    measured = 0.9 * SPEED + 0.2 * LOAD + noise(0)
    (found,) = (
        Sum({DAMPING: SPEED, KD: SPEED, FRICTION: LOAD}, measured)
        .estimate_uncertainty(arm)
        .inseparable
    )
    assert {found.rising, found.falling} == {(DAMPING,), (KD,)}
    (found,) = (
        Sum({DAMPING: SPEED, KD: -SPEED}, 0.3 * SPEED + noise(0, 0.03))
        .estimate_uncertainty(arm)
        .inseparable
    )
    assert set(found.rising) == {DAMPING, KD} and "together" in str(found)
    assert (
        not Sum({DAMPING: SPEED, KD: 0 * SPEED, FRICTION: LOAD}, measured)
        .estimate_uncertainty(arm)
        .inseparable
    )


def test_draws_follow_the_curve_along_which_values_trade_off(arm):
    problem = Sum({DAMPING: SPEED, KD: SPEED}, 0.9 * SPEED + noise(0))
    draws = problem.estimate_uncertainty(arm, bayes=True).posterior.sample(100)
    assert draws[KD].std() > 0.2
    assert np.quantile(np.abs(draws[DAMPING] + draws[KD] - 0.9), 0.95) < 0.01


def test_draws_of_a_determined_value_fill_its_interval(arm):
    found = Sum({DAMPING: SPEED}, 0.5 * SPEED + noise(0)).estimate_uncertainty(arm, bayes=True)
    (damping,), draws = found.parameters, found.posterior.sample(100)[DAMPING]
    assert 2 * 1.96 * draws.std() == pytest.approx(damping.high - damping.low, rel=0.2)


def test_an_interrupt_while_drawing_loses_only_the_draws(arm):
    def press_ctrl_c(step, done):
        raise KeyboardInterrupt

    found = Sum({DAMPING: SPEED}, 0.5 * SPEED + noise(0)).estimate_uncertainty(
        arm, True, press_ctrl_c
    )
    assert found.posterior is None and found.ranges and "interrupted" in found.warnings[0]


def test_a_range_does_not_spread_along_a_trade_off(arm):
    found = Sum({DAMPING: SPEED, KD: SPEED}, 0.9 * SPEED + noise(0)).estimate_uncertainty(arm)
    assert all(p.high - p.low > 0.5 > 10 * np.ptp(found.ranges[p.name]) for p in found.parameters)


@pytest.mark.parametrize(
    ("labels", "dampings"),
    [
        ([f"logs/{n}" for n in range(WINDOWS)], np.linspace(0.42, 0.58, WINDOWS)),
        ([f"{'ab'[n == 0]}/{n}" for n in range(WINDOWS)], [0.7] + [0.5] * (WINDOWS - 1)),
    ],
    ids=["runs", "one log of another unit"],
)
def test_ranges_hold_every_run_and_unit_and_leave_alone_what_does_not_vary(arm, labels, dampings):
    measured = np.repeat(dampings, ROWS) * SPEED + 0.2 * LOAD + noise(0)
    ranges = (
        Sum({DAMPING: SPEED, FRICTION: LOAD}, measured, labels).estimate_uncertainty(arm).ranges
    )
    low, high = ranges[DAMPING]
    assert low < min(dampings) + 0.01 and high > max(dampings) - 0.02
    assert high - low < 3.5 * np.ptp(dampings) and np.ptp(ranges[FRICTION]) < (high - low) / 3
