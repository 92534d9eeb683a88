"""One gap, as measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from trueup.sim.fault_injection import FaultInjection

Kind = Literal["proprioception", "touch", "dynamics"]
OVER_FLOOR = 2.0
"""A figure counts as wrong from this many times its floor."""


@dataclass(frozen=True, kw_only=True)
class GapPart:
    """A joint, a pad, an object or an axis of the base."""

    name: str
    figure: float
    floor: float
    wrong: bool
    entered: bool | None = None
    """If it is wrong: whether the task meets that. None where that cannot be told."""
    region: tuple[float, float] | None = None
    """For a joint: the angles at which it is wrong, rad; for a follower, its driver's."""
    task_share: float | None = None
    """Of the task's time, spent at those angles, or pressing this pad."""
    task_figure: float | None = None
    """The figure in those logs alone that replay the task's own motion."""
    false_share: float | None = None
    """For a pad: of the rows with nothing near, those in which it reports contact."""
    missed_share: float | None = None
    """Of the rows in which it is pressed, those in which it reports none."""


@dataclass(frozen=True, kw_only=True)
class Gap:
    kind: Kind
    unit: str
    figure: float
    """The root mean square of its parts' figures."""
    floor: float
    """What a perfect model would show, with these logs' noise and rate."""
    open: bool
    """Whether any part is wrong."""
    entered: bool | None
    """Whether the task meets any of those."""
    parts: tuple[GapPart, ...]
    logs: tuple[str, ...]
    looks_like: Mapping[str, float] = field(default_factory=dict)
    """The parameter values that best account for it. They are a hint, and no fit."""
    explained: float | None = None
    """The share of the figure's excess over the floor that they take away."""
    cost: float | None = None
    """The share of the task's score that is lost with it planted; None without a task."""
    cost_interval: tuple[float, float] | None = None
    injection: FaultInjection = field(
        default_factory=FaultInjection, repr=False, metadata={"json": False}
    )

    @classmethod
    def of(cls, kind: Kind, unit: str, parts: Sequence[GapPart], logs: Sequence[str]) -> "Gap":
        met = [part.entered for part in parts if part.wrong]
        return cls(
            kind=kind,
            unit=unit,
            figure=pooled([part.figure for part in parts]),
            floor=pooled([part.floor for part in parts]),
            open=bool(met),
            entered=True if any(met) else None if None in met or not met else False,
            parts=tuple(parts),
            logs=tuple(dict.fromkeys(logs)),
        )

    def share_explained(self, remaining: float) -> float:
        return float(np.clip((self.figure - remaining) / max(self.figure - self.floor, 1e-9), 0, 1))


def pooled(figures: Sequence[float] | np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(figures))))
