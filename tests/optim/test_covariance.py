import numpy as np
import pytest
from linear import Linear, variable
from scipy.signal import lfilter

from trueup.optim.covariance import covariance

SPEED = np.sin(np.arange(1200) / 9)
BASIS = np.cos(np.pi * np.arange(1, 7)[:, None] * (SPEED + 1) / 2)[..., None]


def noise(seed):
    return lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(0, 0.0013, len(SPEED)))


def errors_and_sigmas(lacking, discrepancies, seeds=60):
    for seed in range(seeds):
        measured = 0.5 * SPEED + lacking(np.random.default_rng([seed, 1])) + noise(seed)
        fit = Linear({"a": SPEED}, measured).linearised([variable("a")])
        yield fit.point[0] - np.arcsinh(0.5), covariance(fit, (), discrepancies)[0, 0] ** 0.5


def coverage(*arguments):
    errors, sigmas = np.transpose(list(errors_and_sigmas(*arguments)))
    return np.mean(np.abs(errors) < 1.96 * sigmas), np.median(sigmas) / errors.std()


def test_the_jackknife_covers_the_truth_under_slow_noise():
    covered, width = coverage(lambda rng: 0, ())
    assert covered > 0.88 and width < 1.6


def test_only_stochastic_embedding_covers_the_bias_from_a_lacking_function():
    def brownian(rng):
        walk = np.cumsum(rng.normal(0, 0.003, 100))
        shape = np.interp(SPEED, np.linspace(-1, 1, 100), walk)
        return shape - shape.mean()

    assert coverage(brownian, ())[0] < 0.5
    covered, width = coverage(brownian, [BASIS])
    assert covered > 0.85 and width < 2.5


def test_groups_that_disagree_widen_the_interval_where_their_blocks_alone_would_not():
    measured = (0.5 + np.repeat([-0.03, 0.03, -0.03, 0.03], 300)) * SPEED + noise(0)
    fit = Linear({"a": SPEED}, measured).linearised([variable("a")])
    assert covariance(fit, [np.arange(1200) // 300]) > 1.7 * covariance(fit)


def test_what_the_data_does_not_show_keeps_its_prior():
    problem = Linear({"a": SPEED, "b": 0 * SPEED}, 0.5 * SPEED + noise(0))
    fit = problem.linearised([variable("a"), variable("b", mean=0.3, std=0.7)])
    assert fit.point[1] == pytest.approx(0.3)
    assert covariance(fit, (), [BASIS])[1, 1] == pytest.approx(0.49)
