import numpy as np
import pytest
from scipy import ndimage

from trueup.signals.sampling import held_means, hold, interpolate, runs, slope_at, stale_rows

T = np.array([1.0, 2, 4])
VALUES = np.array([[10.0, 0], [20, -1], [40, -5]])
ENCODER_STEP = 2 * np.pi / 4096


def encoder(angles):
    return np.round(angles / ENCODER_STEP) * ENCODER_STEP


def test_interpolation_is_linear_inside_and_constant_outside():
    assert interpolate(T, VALUES, np.array([0, 3, 9])).tolist() == [[10, 0], [30, -3], [40, -5]]


def test_a_held_value_changes_exactly_at_its_time():
    assert hold(T, VALUES, np.array([0, 1.99, 2, 9]))[:, 0].tolist() == [10, 10, 20, 40]


@pytest.mark.parametrize("seed", range(10))
def test_held_means_weigh_each_value_by_the_time_it_acts(seed):
    rng = np.random.default_rng(seed)
    t, values = np.sort(rng.integers(0, 20, 12)) / 20, rng.normal(size=(12, 2))
    edges = np.sort(rng.uniform(-0.5, 1.5, 6))
    starts, stops = np.r_[-np.inf, t[1:]], np.r_[t[1:], np.inf]
    overlap = np.minimum(stops, edges[1:, None]) - np.maximum(starts, edges[:-1, None])
    expected = overlap.clip(0) @ values / np.diff(edges)[:, None]
    np.testing.assert_allclose(held_means(t, values, edges), expected)


@pytest.mark.parametrize("row", [0, 1, 25, 49])
def test_the_slope_of_a_parabola_is_exact_on_an_uneven_clock(row):
    t = np.cumsum(np.random.default_rng(0).uniform(0.002, 0.006, 50))
    slope = slope_at(t, np.column_stack([3 * t**2 - t, 5 + 0 * t]), row)
    assert slope == pytest.approx([6 * t[row] - 1, 0], abs=1e-9)


def test_the_slope_on_a_slow_clock_comes_from_the_next_two_rows():
    from_rest = np.column_stack([10 * T, (T - 1) ** 2])
    assert slope_at(T, from_rest, 0) == pytest.approx([10, 0], abs=1e-9)


def test_repeats_in_mid_motion_are_stale():
    q = encoder(np.sin(np.arange(300)[:, None] * 0.02 + [0, 1.5]))
    for row in (40, 100, 101, 102):
        q[row] = q[row - 1]
    assert np.flatnonzero(stale_rows(q)).tolist() == [40, 100, 101, 102]


HEALTHY = {
    "fast": encoder(np.sin(np.arange(300) * 0.02)),
    "slow": encoder(np.arange(300) * ENCODER_STEP / 3),
    "still": np.zeros(50),
    "flickering": np.random.default_rng(0).integers(0, 2, 300) * ENCODER_STEP,
    "long pause": np.r_[0, 1, 10, [20] * 12, 30, 40] * ENCODER_STEP,
    "one row": np.zeros(1),
}


@pytest.mark.parametrize("q", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_encoder_has_no_stale_rows(q):
    assert not stale_rows(q[:, None]).any()


def test_one_joint_that_repeats_while_another_moves_is_not_stale():
    q = np.array([[0.0, 0], [1, 1], [10, 10], [10, 20], [20, 30]])
    assert stale_rows(q[:, :1]).tolist() == [False, False, False, True, False]
    assert not stale_rows(q).any()


@pytest.mark.parametrize("share", [0, 0.3, 0.7, 1])
def test_runs_match_scipys_labels(share):
    mask = np.random.default_rng(0).random(60) < share
    found = ndimage.find_objects(ndimage.label(mask)[0])
    assert runs(mask) == [(span.start, span.stop) for (span,) in found]
