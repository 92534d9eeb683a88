"""A greedy search over discrete moves, for minima that gradient steps cannot reach."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from trueup.arrays import Floats

Point = TypeVar("Point")


def grid_search(
    cost: Callable[[Sequence[Point]], Floats],
    start: Point,
    moves: Callable[[Point], Iterable[Point]],
    penalty: Callable[[Sequence[float]], float],
    rounds: int = 4,
) -> Point:
    """Take the move of lowest cost in each round, for as long as it gains more than the penalty.

    Args:
        cost: Maps points to costs of shape (points,). It is called once a round, with the present
            point first. A move whose cost is NaN is never taken, and of equal ones the first is.
        start: The first point, which can be of any type.
        moves: Gives the points that are one move away from a point.
        penalty: Gives the gain that a move must exceed, from the cost of each point that the search
            has stood on, the present one last.
        rounds: The greatest number of moves.
    """
    point, path = start, []
    for _ in range(rounds):
        candidates = [point, *moves(point)]
        costs = cost(candidates)
        costs = np.where(np.isnan(costs), np.inf, costs)
        path.append(float(costs[0]))
        best = int(costs.argmin())
        if not costs[best] < path[-1] - penalty(path):
            break
        point = candidates[best]
    return point
