"""The variables of a floating-base fit, each a deviation from the nominal model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.problem.one_step import Candidate, OneStepPredictor

_IDLE_BACKLASH = 1e-5
"""A negligible backlash, in [rad], which makes a simulation use the model that has backlash."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Deviation:
    """An optimisation variable that offsets or scales parameters. At zero they are nominal."""

    sizes: Mapping[str, Floats | float]
    """The factor on the variable for each parameter, as a scalar or one value per window."""
    mode: Literal["add", "scale", "limit"] = "add"
    """Whether to add `x * size`, multiply by `exp(x * size)`, or limit to `size * exp(-x)`."""
    prior_std: float
    """The standard deviation between healthy robots."""
    difference_step: float
    bounds: tuple[float, float]
    start_grid: tuple[float, ...] = ()
    """Values to try at the start, where the gradient would not lead to them."""
    along_with: Mapping[str, float] | None = None
    """Parameter values that it needs whenever it is not zero."""
    transform: Callable[[float], Callable[[ReplayData], ReplayData]] | None = None
    """Makes a correction of the logs from its value, if it changes those and no parameter."""

    @property
    def is_backlash(self) -> bool:
        return any(name.endswith(".backlash") for name in self.sizes)

    @property
    def rest(self) -> float:
        """A value that has no effect, but is simulated with the same model as any other value."""
        return _IDLE_BACKLASH * self.is_backlash


def apply_deviations(
    predictor: OneStepPredictor, deviations: Sequence[Deviation], x: Floats
) -> Candidate:
    """Build the candidate in which the deviations take the values `x`, of shape (deviations,)."""
    pairs = zip(deviations, x.tolist(), strict=True)
    transforms = tuple(d.transform(amount) for d, amount in pairs if amount and d.transform)
    return Candidate(deviated_values(predictor.value, deviations, x), transforms)


def deviated_values(
    nominal: Callable[[str], Floats | float], deviations: Sequence[Deviation], x: Floats
) -> dict[str, Floats | float]:
    """Return the parameters that `x` changes, given a function for their `nominal` values."""
    values: dict[str, Floats | float] = {}
    for index in np.flatnonzero(x).tolist():
        deviation, amount = deviations[index], float(x[index])
        for name, size in deviation.sizes.items():
            value = values[name] if name in values else nominal(name)
            if deviation.mode == "add":
                values[name] = value + amount * size
            elif deviation.mode == "scale":
                values[name] = value * np.exp(amount * size)
            else:
                values[name] = np.minimum(
                    np.where(value > 0, value, np.inf), size * np.exp(-amount)
                )
        values |= {name: np.array(value) for name, value in (deviation.along_with or {}).items()}
    return values
