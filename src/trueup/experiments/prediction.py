"""How well simulation predicted the robot's metrics, over the iterations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.experiments.iteration import Iteration

_MIN_PAIRS = 3


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """The agreement between the simulated and the measured values of one metric."""

    pairs: int
    """The number of iterations that have both values."""
    correlation: float | None
    """Pearson's correlation. It is None with under three pairs, or if either side is constant."""
    gap: float
    """The mean absolute difference, in the metric's unit."""


def predictions(iterations: Sequence[Iteration]) -> dict[str, Prediction]:
    """Compare simulated with measured values, for each metric that has both."""
    pairs: dict[str, list[tuple[float, float]]] = {}
    for iteration in iterations:
        for name, measured in iteration.measured.items():
            if name in iteration.simulated:
                pairs.setdefault(name, []).append((iteration.simulated[name].value, measured.value))
    return {name: _prediction(np.array(values)) for name, values in pairs.items()}


def _prediction(pairs: np.ndarray) -> Prediction:
    defined = len(pairs) >= _MIN_PAIRS and np.ptp(pairs, axis=0).all()
    return Prediction(
        pairs=len(pairs),
        correlation=float(np.corrcoef(pairs.T)[0, 1]) if defined else None,
        gap=float(np.abs(np.diff(pairs)).mean()),
    )
