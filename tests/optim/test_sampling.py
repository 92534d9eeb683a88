import numpy as np
import pytest

from trueup.optim.sampling import SamplingSearch, minimise


def bowl(points):
    return np.square(points - 1).sum(axis=1)


@pytest.mark.parametrize(("size", "population"), [(1, 8), (3, 96), (6, 24)])
def test_it_solves_a_linear_system_whose_variables_differ_in_scale(size, population):
    rng, std, shapes = np.random.default_rng(size), np.geomspace(1e-3, 1e3, size), []
    matrix, wanted = rng.normal(size=(3 * size, size)) / std, rng.normal(size=3 * size)

    def score(points):
        shapes.append(points.shape)
        return np.square(points @ matrix.T - wanted).sum(axis=1)

    start = 3 * std
    found = minimise(score, start, std, 0, population=population, generations=70)
    np.testing.assert_allclose(
        found.mean / std, np.linalg.lstsq(matrix * std, wanted)[0], atol=1e-3
    )
    assert shapes == [(population, size)] * 70 and np.array_equal(start, 3 * std)


def test_the_first_points_are_mirrored_pairs_from_the_given_distribution():
    mean, std = np.array([5.0, -2.0]), np.array([0.1, 30.0])
    search = SamplingSearch(mean, std, 0, population=2000)
    first, second = np.split(search.ask(), 2)
    np.testing.assert_allclose(first - mean, mean - second, atol=1e-9)
    np.testing.assert_allclose([first.std(axis=0), search.std], [std, std], rtol=0.1)


def test_the_seed_alone_decides_the_result():
    first, again, other = (
        minimise(bowl, np.zeros(3), np.ones(3), seed, population=8, generations=3).mean
        for seed in (2**40, 2**40, 0)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_points_that_score_nan_are_avoided():
    def score(points):
        return np.where(points[:, 0] > 0.5, np.nan, bowl(points))

    found = minimise(score, np.zeros(2), np.ones(2), 0, population=24, generations=60)
    np.testing.assert_allclose(found.mean, [0.5, 1], atol=0.02)


def test_a_noisy_search_settles_closer_to_the_minimum_of_a_noisy_score():
    def error(seed, noisy):
        rng = np.random.default_rng(seed)
        search = SamplingSearch(np.zeros(8), np.ones(8), seed, population=32, noisy=noisy)
        for _ in range(60):
            points = search.ask()
            search.tell(points, bowl(points) + rng.normal(0, 3, 32))
        return bowl(search.mean[None])[0]

    settled, plain = (np.mean([error(seed, x) for seed in range(4)]) for x in (True, False))
    assert settled < 0.7 * plain


@pytest.mark.parametrize("population", [2, 9])
def test_a_population_that_is_odd_or_too_small_is_refused(population):
    with pytest.raises(ValueError, match="even and 8 or more"):
        SamplingSearch(np.zeros(2), np.ones(2), 0, population=population)
