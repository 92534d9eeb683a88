"""The result of the joint fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.anomalies.spreads import Anomaly
from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.optim.jacobian import Column
from trueup.optim.least_squares import Solution
from trueup.optim.subset_selection import Subset, SubsetModel
from trueup.optim.variables import Variable, values_at

_LEAST_ERROR = 0.02
"""The relative error that rounding to a timestep leaves in any size."""
SAME_ROBOT = 0.15
"""How much one robot varies from day to day, as a fraction of the spread between robots."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AnomalyFit:
    """The joint fit of a robot's parameters, and the posterior over its anomalies."""

    space: AnomalySpace
    problem: ShootingProblem
    values: Mapping[str, float]
    """The fitted values, which `space.values.parameters` converts to the robot's."""
    columns: Mapping[Variable, Column]
    """The derivatives of the residuals, from before the last step."""
    usual: Floats
    """The coordinates without any anomaly, of shape (variables,)."""
    model: SubsetModel
    coarse: SubsetModel
    """The same before the last steps, and at the timestep of the derivatives."""
    selected: Subset
    """The likeliest set, as indices into `space.anomalies`."""
    is_relative: bool
    """Whether anomalies are changes from an earlier fit, rather than from a healthy robot."""

    @property
    def is_poor(self) -> bool:
        """Whether many parts are each further from the model than healthy ones are."""
        chosen = (self.space.anomalies[at] for at in self.selected)
        return any(each.code is None and len(each.terms) > 1 for each in chosen)

    def healthy_stds(self, anomaly: Anomaly) -> Floats:
        """Return the normal spread of each of an anomaly's components."""
        factor = SAME_ROBOT if self.is_relative else 1.0
        return factor * np.array([term.std for term in anomaly.terms])

    def estimate(self, at: int, subset: Subset) -> tuple[Floats, Floats]:
        """Estimate each component of an anomaly, and its standard error, beside some others."""
        anomaly = self.space.anomalies[at]
        means, stds = self.model.estimate(subset, at)
        # The data cannot tell a slab from the healthy term that it adds to, so take their sum.
        healthy, seen = np.square(self.healthy_stds(anomaly) / anomaly.std), 1 - np.square(stds)
        variances = (1 + healthy) * (1 - (1 + healthy) * seen)
        return anomaly.std * (1 + healthy) * means, anomaly.std * np.sqrt(variances.clip(min=0))

    def numerical_errors(self, at: int) -> Floats:
        """Estimate each component's error from the timestep and from an unfinished search."""
        fine, coarse = (each.estimate(self.selected, at)[0] for each in (self.model, self.coarse))
        return self.space.anomalies[at].std * np.hypot(fine - coarse, _LEAST_ERROR * fine)

    def without(self, anomaly: Anomaly, changes: Floats) -> dict[str, float]:
        """Return the fitted values, with a change of an anomaly's components undone."""
        variables, loadings = self.space.variables, self.space.loadings(anomaly)
        point = Solution((), self.values).extended(variables).point - changes @ loadings
        return {**self.values, **_moved_values(variables, point, loadings)}

    def moved(self, anomaly: Anomaly, changes: Floats) -> dict[str, float]:
        """Return the values that an anomaly moves, after a change of each of its components."""
        loadings = self.space.loadings(anomaly)
        return _moved_values(self.space.variables, self.usual + changes @ loadings, loadings)


def _moved_values(
    variables: Sequence[Variable], point: Floats, loadings: Floats
) -> dict[str, float]:
    moved = np.flatnonzero(loadings.any(axis=0))
    return values_at([variables[at] for at in moved.tolist()], point[moved])
