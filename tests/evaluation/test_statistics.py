import numpy as np
import pytest
from scipy import stats

from trueup.signals.statistics import proportion, ratio, threshold


@pytest.mark.parametrize(("hits", "count"), [(0, 200), (7, 20), (5, 5)])
def test_a_share_has_wilsons_interval(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert proportion(np.arange(count) < hits).interval == pytest.approx(tuple(expected), abs=1e-4)


def test_a_ratio_of_equal_weights_has_students_interval():
    values = np.random.default_rng(0).normal(5, 1, 12)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert ratio(2 * values, np.full(12, 2)).interval == pytest.approx(tuple(expected))
    assert ratio([1.0], [2.0]).interval is None
    assert ratio([0.0], [0.0]) is None


@pytest.mark.parametrize("level", [0.25, 0.5])
def test_a_threshold_is_unbiased_and_mostly_covered(level):
    sizes, truth = np.linspace(0, 2, 80), 1 + 0.1 * np.log(level / (1 - level))
    found = []
    for rng in map(np.random.default_rng, range(30)):
        found.append(threshold(sizes, sizes + rng.logistic(0, 0.1, 80) > 1, level, rng))
    assert np.mean([each.value for each in found]) == pytest.approx(truth, abs=0.04)
    assert np.mean([each.interval[0] <= truth <= each.interval[1] for each in found]) >= 0.75
    assert threshold(sizes, sizes < 0, level, rng) is None
