"""Bayesian variable selection in a linear-Gaussian model with a spike-and-slab prior.

The coordinates are a normal prior's draw plus a few large effects. The evidence for each set of
effects has a closed form, in which all that is not selected is marginalised.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.optim.grid_search import grid_search

Subset = frozenset[int]
"""The indices of some slabs."""


@dataclass(frozen=True, eq=False)
class Slab:
    """An effect that is usually absent, and otherwise large."""

    directions: Floats
    """One standard deviation along each of its components, of shape (components, variables)."""
    odds: float
    """The prior odds that it is present."""
    positive: bool = False
    """Whether it can only act along its directions, and never against them."""


class SubsetModel:
    """The posterior over sets of slabs.

    Args:
        information: The Hessian of the data's cost, of shape (variables, variables).
        pull: Minus that cost's gradient at the prior's mean, of shape (variables,).
        covariance: That of the prior without any slab, of shape (variables, variables).
        slabs: The effects to choose from.
    """

    def __init__(
        self, information: Floats, pull: Floats, covariance: Floats, slabs: Sequence[Slab]
    ) -> None:
        self._information, self._pull, self._covariance = information, pull, covariance
        self._slabs = slabs
        self._owners = np.repeat(np.arange(len(slabs)), [len(x.directions) for x in slabs])
        self._rows = [np.flatnonzero(self._owners == at).tolist() for at in range(len(slabs))]
        self._directions = np.vstack([np.zeros((0, len(pull))), *(x.directions for x in slabs)])
        marginal = np.linalg.solve(np.eye(len(pull)) + covariance @ information, self._directions.T)
        self._gram, self._scores = self._directions @ information @ marginal, pull @ marginal

    def best(self, bonus: float = 0.0) -> Subset:
        """Find the likeliest set, by adding, dropping and exchanging slabs.

        A `bonus` raises each slab's log odds, but never so far that it needs no evidence.
        """
        bonuses = np.array([np.clip(-np.log(slab.odds) - 1, 0, bonus) for slab in self._slabs])

        def costs(subsets: Sequence[Subset]) -> Floats:
            return -np.array([self.log_posterior(x) + bonuses[list(x)].sum() for x in subsets])

        # Slabs that help only together are missed from the empty set, and kept from a wide one.
        owners, means, covariance = self._coefficients(Subset(range(len(self._slabs))))
        wide = Subset(owners[means**2 > np.diag(covariance)].tolist())
        ends = [
            grid_search(costs, start, self._neighbours, lambda _: 0.0, len(self._slabs))
            for start in (Subset(), wide - {at for at in wide if self._slabs[at].positive})
        ]
        return ends[int(costs(ends).argmin())]

    def log_posterior(self, subset: Subset) -> float:
        """Compute the log of a set's probability over that of the empty set."""
        own, means, covariance = self._coefficients(subset)
        if any(x < 0 and self._slabs[at].positive for at, x in zip(own, means, strict=True)):
            return -np.inf
        scores = self._scores[self._rows_of(subset)]
        odds = sum(np.log(self._slabs[at].odds) for at in subset)
        return float((scores @ means + np.linalg.slogdet(covariance)[1]) / 2 + odds)

    def estimate(self, subset: Subset, slab: int) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation of each of a slab's components.

        They are in units of its directions, given that it and the slabs of `subset` are present.
        """
        own, means, covariance = self._coefficients(subset | {slab})
        return means[own == slab], np.sqrt(np.diag(covariance))[own == slab]

    def posterior(self, subset: Subset) -> tuple[Floats, Floats]:
        """Return the coordinates' mean, relative to the prior's, and their covariance."""
        directions = self._directions[self._rows_of(subset)]
        prior = self._covariance + directions.T @ directions
        covariance = np.linalg.solve(np.eye(len(prior)) + prior @ self._information, prior)
        return covariance @ self._pull, covariance

    def _rows_of(self, subset: Subset) -> list[int]:
        return [row for at in sorted(subset) for row in self._rows[at]]

    def _coefficients(self, subset: Subset) -> tuple[Ints, Floats, Floats]:
        own = self._rows_of(subset)
        covariance = np.linalg.inv(np.eye(len(own)) + self._gram[own][:, own])
        return self._owners[own], covariance @ self._scores[own], covariance

    def _neighbours(self, subset: Subset) -> Iterator[Subset]:
        absent = [at for at in range(len(self._slabs)) if at not in subset]
        for fewer in (subset, *(subset - {at} for at in sorted(subset))):
            yield fewer
            yield from (fewer | {at} for at in absent)
