from itertools import product

import numpy as np
import pytest

from trueup.optim.grid_search import grid_search


def walk(costs, penalty, **options):
    """Search along a row of costs, in which the only move is one step to the right."""
    table = np.array(costs, dtype=float)
    return grid_search(
        lambda points: table[points],
        0,
        lambda at: range(len(table))[at + 1 : at + 2],
        penalty,
        **options,
    )


@pytest.mark.parametrize("seed", range(5))
def test_it_matches_an_exhaustive_search_where_the_variables_are_independent(seed):
    table, calls = np.random.default_rng(seed).random((3, 5)), []

    def cost(points):
        calls.append(len(points))
        return table[np.arange(3), np.array(points)].sum(axis=1)

    def moves(point):
        return ((*point[:at], x, *point[at + 1 :]) for at in range(3) for x in range(5))

    found = grid_search(cost, (0, 0, 0), moves, lambda _: 0.0)
    assert calls == [16] * (np.count_nonzero(found) + 1)
    everything = list(product(range(5), repeat=3))
    assert found == everything[cost(everything).argmin()]


@pytest.mark.parametrize(("penalty", "end"), [(0, 3), (1, 2), (3, 1), (4, 0)])
def test_a_move_must_gain_more_than_the_penalty(penalty, end):
    assert walk([10, 6, 4, 3], lambda _: penalty) == end


def test_the_penalty_sees_the_costs_so_far_and_the_rounds_are_limited():
    seen = []
    assert walk([10, 6, 4, 3], lambda path: seen.append(list(path)) or 0, rounds=2) == 2
    assert seen == [[10], [10, 6]]


def test_a_move_that_costs_nan_hides_no_other():
    costs = np.array([5, np.nan, 2, 2])
    assert grid_search(lambda points: costs[points], 0, lambda _: [1, 2, 3], lambda _: 0) == 2
