"""Variable selection, against the marginal likelihood of the data written out in full."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from trueup.optim.subset_selection import Slab, SubsetModel


def problem(seed, planted=(1, 4)):
    rng = np.random.default_rng(seed)
    design, root = rng.normal(size=(30, 6)), 0.05 * rng.normal(size=(6, 6))
    slabs = [Slab(2 * np.eye(6)[[at]], 0.02) for at in range(5)] + [Slab(np.eye(6)[4:], 0.001)]
    truth = root @ rng.normal(size=6) + 2.5 * np.isin(np.arange(6), planted)
    data = design @ truth + rng.normal(size=30)
    model = SubsetModel(design.T @ design, design.T @ data, root @ root.T, slabs)
    return model, design, data, root @ root.T, slabs


def prior_of(subset, covariance, slabs):
    return covariance + sum(slabs[at].directions.T @ slabs[at].directions for at in subset)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_set_with_the_greatest_exact_posterior(seed):
    model, design, data, covariance, slabs = problem(seed)

    def exact(subset):
        spread = design @ prior_of(subset, covariance, slabs) @ design.T + np.eye(30)
        odds = sum(np.log(slabs[at].odds) for at in subset)
        return multivariate_normal.logpdf(data, cov=spread) + odds

    subsets = [frozenset(x) for count in range(7) for x in combinations(range(6), count)]
    scores = [exact(each) - exact(()) for each in subsets]
    assert [model.log_posterior(each) for each in subsets] == pytest.approx(scores)
    assert model.best() == subsets[np.argmax(scores)] == {1, 4}


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_selected_where_nothing_is_planted(seed):
    assert not problem(seed, planted=())[0].best()


def test_the_posterior_is_that_of_bayesian_regression():
    model, design, data, covariance, slabs = problem(0)
    precision = design.T @ design + np.linalg.inv(prior_of({1, 4}, covariance, slabs))
    mean, found = model.posterior(frozenset({1, 4}))
    assert found == pytest.approx(np.linalg.inv(precision))
    assert mean == pytest.approx(np.linalg.solve(precision, design.T @ data))


@pytest.mark.parametrize(("pull", "expected"), [(40.0, {0}), (-40.0, set())])
def test_a_positive_effect_cannot_explain_a_negative_change(pull, expected):
    slab = Slab(np.eye(1), 0.1, positive=True)
    assert (
        SubsetModel(40 * np.eye(1), np.array([pull]), 1e-4 * np.eye(1), [slab]).best() == expected
    )
