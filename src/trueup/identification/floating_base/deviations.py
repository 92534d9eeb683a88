"""Knobs: single numbers that each turn one way in which a robot may differ from its model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.problem.one_step import Candidate, OneStepPredictor

_IDLE_BACKLASH = 1e-5
"""Backlash that does nothing but put a simulation among those that have backlash."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Deviation:
    """At 0 the robot is as its model says."""

    sizes: Mapping[str, Floats | float]
    """By parameter: what the knob's setting is multiplied by; one value, or one a window."""
    mode: Literal["add", "scale", "limit"] = "add"
    """Add that product, multiply by its exponential, or set a limit of size x exp(-setting)."""
    prior_std: float
    """How much healthy robots differ in it, as a standard deviation."""
    difference_step: float
    """The step of its finite difference."""
    bounds: tuple[float, float]
    start_grid: tuple[float, ...] = ()
    """Settings to try at the start, where a slope would not lead to them."""
    along_with: Mapping[str, float] | None = None
    """Values that it needs while it is not 0."""
    transform: Callable[[float], Callable[[ReplayData], ReplayData]] | None = None
    """For a knob that changes the log's meaning, and not a parameter."""

    @property
    def is_backlash(self) -> bool:
        return any(name.endswith(".backlash") for name in self.sizes)

    @property
    def rest(self) -> float:
        """A setting without effect, which still runs in the same model as any other does."""
        return _IDLE_BACKLASH * self.is_backlash


def apply_deviations(
    predictor: OneStepPredictor, deviations: Sequence[Deviation], x: Floats
) -> Candidate:
    """The robot with each knob at its setting."""
    pairs = zip(deviations, x.tolist(), strict=True)
    transforms = tuple(
        deviation.transform(amount) for deviation, amount in pairs if amount and deviation.transform
    )
    return Candidate(deviated_values(predictor.value, deviations, x), transforms)


def deviated_values(
    nominal: Callable[[str], Floats | float], deviations: Sequence[Deviation], x: Floats
) -> dict[str, Floats | float]:
    """The parameters that the settings change, given each one's value `nominal`."""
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
