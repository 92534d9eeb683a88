"""Knobs: single numbers that each turn one way in which a robot may differ from its model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.problem.one_step import Candidate, OneStepPredictor

_IDLE_PLAY = 1e-5
"""Backlash that does nothing but put a simulation among those that have backlash."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Knob:
    """At 0 the robot is as its model says."""

    sizes: Mapping[str, Floats | float]
    """By parameter: what the knob's setting is multiplied by; one value, or one a window."""
    how: Literal["add", "scale", "limit"] = "add"
    """Add that product, multiply by its exponential, or set a limit of size x exp(-setting)."""
    usual: float
    """How much healthy robots differ in it, as a standard deviation."""
    probe: float
    """The step of its finite difference."""
    bounds: tuple[float, float]
    ladder: tuple[float, ...] = ()
    """Settings to try at the start, where a slope would not lead to them."""
    along_with: Mapping[str, float] | None = None
    """Values that it needs while it is not 0."""
    reread: Callable[[float], Callable[[ReplayData], ReplayData]] | None = None
    """For a knob that changes the log's meaning, and not a parameter."""

    @property
    def is_play(self) -> bool:
        return any(name.endswith(".backlash") for name in self.sizes)

    @property
    def rest(self) -> float:
        """A setting without effect, which still runs in the same model as any other does."""
        return _IDLE_PLAY * self.is_play


def turned(replay: OneStepPredictor, knobs: Sequence[Knob], settings: Floats) -> Candidate:
    """The robot with each knob at its setting."""
    pairs = zip(knobs, settings.tolist(), strict=True)
    rereads = tuple(knob.reread(setting) for knob, setting in pairs if setting and knob.reread)
    return Candidate(turned_values(replay.value, knobs, settings), rereads)


def turned_values(
    at_rest: Callable[[str], Floats | float], knobs: Sequence[Knob], settings: Floats
) -> dict[str, Floats | float]:
    """The parameters that the settings change, given each one's value `at_rest`."""
    values: dict[str, Floats | float] = {}
    for index in np.flatnonzero(settings).tolist():
        knob, setting = knobs[index], float(settings[index])
        for name, size in knob.sizes.items():
            value = values[name] if name in values else at_rest(name)
            if knob.how == "add":
                values[name] = value + setting * size
            elif knob.how == "scale":
                values[name] = value * np.exp(setting * size)
            else:
                values[name] = np.minimum(
                    np.where(value > 0, value, np.inf), size * np.exp(-setting)
                )
        values |= {name: np.array(value) for name, value in (knob.along_with or {}).items()}
    return values
