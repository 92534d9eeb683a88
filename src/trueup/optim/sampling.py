"""A search without derivatives, by CMA-ES, that scores a whole population in one call."""

from collections.abc import Callable

import numpy as np
from cmaes import CMA

from trueup.arrays import Floats

Score = Callable[[Floats], Floats]
"""Maps points of shape (population, variables) to costs of shape (population,). NaN is worst."""


class SamplingSearch:
    """A normal distribution that moves towards lower costs, one generation at a time.

    Row `i + population // 2` of a generation mirrors row `i` about the mean, so a score can give
    both the same random conditions. Only the order of the costs within a generation matters.

    Args:
        mean: The first mean, of shape (variables,).
        std: The first standard deviation of each variable, of the same shape.
        seed: The same seed and costs give the same points.
        population: The even number of points in a generation, 8 or more.
        noisy: Whether to lower the learning rates once noise outweighs the differences in cost.
            The mean then settles closer to the minimum, but takes longer to reach a distant one.
    """

    def __init__(
        self, mean: Floats, std: Floats, seed: int, *, population: int, noisy: bool = False
    ) -> None:
        if population < 8 or population % 2:
            raise ValueError(f"The population must be even and 8 or more, not {population}.")
        self._origin, self._unit, self._seed = np.array(mean), np.array(std), seed
        # SepCMA refuses one variable, and its variances turn negative in large populations.
        self._cma = CMA(np.zeros(len(mean)), 1.0, population_size=population, lr_adapt=noisy)

    @property
    def mean(self) -> Floats:
        """The present estimate of the minimum, of shape (variables,)."""
        return np.asarray(self._origin + self._unit * self._cma.mean)

    @property
    def std(self) -> Floats:
        """The standard deviation of this generation's points, of shape (variables,)."""
        return np.asarray(self.ask().std(axis=0))

    def ask(self) -> Floats:
        """Return the points of this generation, of shape (population, variables)."""
        cma = self._cma
        # With a seed for each generation, `tell` alone can bring a new search to where one stopped.
        sequence = np.random.SeedSequence(self._seed, spawn_key=[cma.generation])
        cma.reseed_rng(int(sequence.generate_state(1)[0]))
        half = np.array([cma.ask() for _ in range(cma.population_size // 2)])
        return np.asarray(self._origin + self._unit * np.vstack([half, 2 * cma.mean - half]))

    def tell(self, points: Floats, costs: Floats) -> None:
        """Move on to the next generation, given the points of this one and their costs."""
        costs = np.where(np.isnan(costs), np.inf, costs)
        self._cma.tell(list(zip((points - self._origin) / self._unit, costs, strict=True)))


def minimise(
    score: Score, mean: Floats, std: Floats, seed: int, *, population: int, generations: int
) -> SamplingSearch:
    """Call `score` once for each generation, and return the search, whose `mean` is the result."""
    search = SamplingSearch(mean, std, seed, population=population)
    for _ in range(generations):
        points = search.ask()
        search.tell(points, score(points))
    return search
