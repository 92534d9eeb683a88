"""The result of `gaps`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from trueup.findings import Unchecked
from trueup.sim.fault_injection import FaultInjection

Kind = Literal["proprioception", "touch", "dynamics"]
OVER_FLOOR = 2.0
"""A figure counts as wrong when it exceeds this many times its floor."""
_MIN_GAIN = 0.1
Values = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class GapPart:
    """The gap of one joint, pad, object or axis of the base."""

    name: str
    figure: float
    floor: float
    wrong: bool
    entered: bool | None = None
    """Whether the task meets this part's error, or None if it has none or that is unknown."""
    region: tuple[float, float] | None = None
    """The angles [rad] at which a joint is wrong. For a follower, they are its driver's."""
    task_share: float | None = None
    """The fraction of the task's time that is spent at those angles, or pressing this pad."""
    task_figure: float | None = None
    """The figure in only those logs that replay the task's own motion."""
    false_share: float | None = None
    """The fraction of the rows with nothing near in which a pad reports contact."""
    missed_share: float | None = None
    """The fraction of the rows in which a pad is pressed but reports no contact."""


@dataclass(frozen=True, kw_only=True)
class Gap:
    """One measured gap between the robot and its model."""

    kind: Kind
    unit: str
    figure: float
    """The root mean square of its parts' figures."""
    floor: float
    """The figure that a perfect model would show, with these logs' noise and rate."""
    open: bool
    """Whether any part is wrong."""
    entered: bool | None
    """Whether the task meets any wrong part."""
    parts: tuple[GapPart, ...]
    logs: tuple[str, ...]
    looks_like: Mapping[str, float] = field(default_factory=dict)
    """The parameter values that best explain the gap. They are a hint, not a fit."""
    explained: float | None = None
    """The fraction of the figure's excess over the floor that those values remove."""
    cost: float | None = None
    """The fraction of the task's score that is lost with the gap injected, if there is a task."""
    cost_interval: tuple[float, float] | None = None
    injection: FaultInjection = field(
        default_factory=FaultInjection, repr=False, metadata={"json": False}
    )

    @classmethod
    def of(cls, kind: Kind, unit: str, parts: Sequence[GapPart], logs: Sequence[str]) -> "Gap":
        """Combine the parts into a gap."""
        met = [part.entered for part in parts if part.wrong]
        return cls(
            kind=kind,
            unit=unit,
            figure=rms([part.figure for part in parts]),
            floor=rms([part.floor for part in parts]),
            open=bool(met),
            entered=True if any(met) else None if None in met or not met else False,
            parts=tuple(parts),
            logs=tuple(dict.fromkeys(logs)),
        )

    def min_gain(self, errors: Sequence[float]) -> float:
        """Return how much one more changed value must gain, given the errors so far in order."""
        return _MIN_GAIN * max(errors[-1], max(errors) / 3, 2 * self.floor)

    def fraction_explained(self, remaining: float) -> float:
        """Return the fraction of the excess over the floor that is gone if this error remains."""
        return float(np.clip((self.figure - remaining) / max(self.figure - self.floor, 1e-9), 0, 1))


@dataclass(frozen=True, kw_only=True)
class GapsResult:
    """The gaps in proprioception, touch and dynamics between a robot and its model."""

    passed: bool
    """Whether no gap that was measured is both open and met by the task."""
    summary: str
    gaps: tuple[Gap, ...]
    """The gaps by falling cost, and then by how far each exceeds its floor."""
    unchecked: tuple[Unchecked, ...]
    warnings: tuple[str, ...]


def rms(figures: Sequence[float] | np.ndarray) -> float:
    """Return the root mean square of all the values."""
    return float(np.sqrt(np.mean(np.square(figures))))
