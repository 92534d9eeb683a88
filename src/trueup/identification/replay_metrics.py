"""Measures how closely an open-loop replay follows the logged joint angles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.errors import TrueupError
from trueup.robot.robot import Robot
from trueup.signals.compare import best_shift, power_spectrum, shifted_error, spectral_distance
from trueup.signals.sampling import interpolate
from trueup.sim.replay import replay_logs

_SHIFTS = np.linspace(-0.25, 0.25, 101)
_FINEST_PERIOD = 0.002
_POOR_FRACTION = 0.5
"""An error above this fraction of the motion leaves a quarter of its variance unexplained."""
_MIN_MOTION = 0.02
"""A smaller motion, in [rad], is within the backlash and the stiction of most servos."""


@dataclass(frozen=True, kw_only=True)
class Errors:
    """The differences between predicted and measured joint angles."""

    rmse: float
    """The root mean square error, in [rad]."""
    mae: float
    """The mean absolute error, in [rad]."""
    lag: float
    """How far the prediction trails the measurement, in [s], from -0.25 to 0.25."""
    spectral_distance: float
    """The distance between the amplitude spectra: 0 if they are equal, 1 if one is zero."""
    motion: float = field(default=0.0, repr=False, metadata={"json": False})
    """The root mean square of the measured angles about each log's mean, in [rad]."""


@dataclass(frozen=True, kw_only=True)
class HorizonError:
    """The error of a replay that restarts from the measured state at one interval."""

    seconds: float
    """The interval, which is the furthest that the model predicts."""
    rmse: float
    """The root mean square error of the angles over all rows, in [rad]."""
    baseline: str
    """The best prediction without a model: `holding still`, `constant speed` or `the targets`."""
    baseline_rmse: float
    """Its error on the same rows, in [rad]."""


@dataclass(frozen=True, kw_only=True)
class ReplayMetrics(Errors):
    """The errors pooled over logs, rows and joints, and also for each joint and each log."""

    joints: Mapping[str, Errors] = field(repr=False)
    logs: Mapping[str, Errors] = field(repr=False)
    horizon: float | None = field(default=None, metadata={"json": "if set"})
    """The time between restarts from the measured state in [s], if any log had them."""
    horizons: tuple[HorizonError, ...] = field(default=(), repr=False, metadata={"json": "if set"})
    """The errors of those logs at that horizon and at some others."""

    @property
    def at_horizon(self) -> HorizonError | None:
        return next((each for each in self.horizons if each.seconds == self.horizon), None)

    @property
    def loses_to_baseline(self) -> bool:
        """Whether a prediction that needs no model does as well at the horizon."""
        own, moves = self.at_horizon, self.motion > _MIN_MOTION
        return moves and own is not None and own.rmse >= own.baseline_rmse

    @property
    def missed_joints(self) -> list[str]:
        """The joints whose error is comparable to their own motion and to the robot's."""
        each = self.joints.items()
        return [
            name
            for name, x in each
            if x.rmse > _POOR_FRACTION * max(x.motion, self.motion, _MIN_MOTION)
        ]

    @property
    def is_poor(self) -> bool:
        """Whether the error is of the order of the motion, or no better than without a model."""
        is_large = self.rmse > _POOR_FRACTION * max(self.motion, _MIN_MOTION)
        return is_large or bool(self.missed_joints) or self.loses_to_baseline


@dataclass(frozen=True, eq=False)
class ScoredReplay:
    """One robot's replay of some segments, with its errors and spectra."""

    segments: Sequence[ReplayData]
    predicted: Sequence[Floats]
    """The predicted angles of each segment in [rad], of shape (rows, joints)."""
    metrics: ReplayMetrics
    frequencies: Floats
    """In [Hz], of shape (frequencies,)."""
    measured_power: Floats
    """The spectral density in [rad²/Hz], of shape (frequencies, joints)."""
    predicted_power: Floats


class DivergedError(TrueupError):
    """A simulation became unstable."""


def score(robot: Robot, segments: Sequence[ReplayData]) -> ScoredReplay:
    """Replay whole segments open loop, and compare every row. Their names must differ."""
    parts = [segment.between_gaps() for segment in segments]
    replayed = iter(replay_logs(robot, [part for own in parts for part in own]))
    predicted = [np.concatenate([next(replayed) for _ in own]) for own in parts]
    for segment, angles in zip(segments, predicted, strict=True):
        if not np.isfinite(angles).all():
            raise DivergedError(
                f"{robot.model.path}: the simulation blows up when it replays {segment.label}. "
                "Look for a gain too high for the timestep, a link with almost no inertia, or "
                "shapes that overlap. A smaller timestep or some armature usually cures it."
            )
    return compare(robot.joints, segments, predicted)


def compare(
    joints: Sequence[str], segments: Sequence[ReplayData], predicted: Sequence[Floats]
) -> ScoredReplay:
    """Compare measured angles with predicted ones, given per segment as (rows, joints) in [rad]."""
    period = max(float(np.median([segment.period for segment in segments])), _FINEST_PERIOD)
    sums = [_Sums.of(*pair, period) for pair in zip(segments, predicted, strict=True)]
    total = _Sums.total(sums)
    metrics = ReplayMetrics(
        **vars(total.errors()),
        joints={joint: total.errors(slice(at, at + 1)) for at, joint in enumerate(joints)},
        logs={segment.name: each.errors() for segment, each in zip(segments, sums, strict=True)},
    )
    frequencies = power_spectrum(np.zeros((1, 1)), period)[0]
    powers = (total.measured_power / total.seconds, total.predicted_power / total.seconds)
    return ScoredReplay(segments, predicted, metrics, frequencies, *powers)


@dataclass(frozen=True)
class _Sums:
    """The statistics that add up over segments. The last axis of each array is the joint."""

    rows: int
    seconds: float
    absolute: Floats
    squared: Floats
    variation: Floats
    shifted: Floats
    measured_power: Floats
    predicted_power: Floats

    @classmethod
    def of(cls, segment: ReplayData, predicted: Floats, period: float) -> "_Sums":
        error = predicted - segment.q
        even = np.arange(segment.t[0], segment.t[-1] + period / 2, period)
        signals = [interpolate(segment.t, angles, even) for angles in (segment.q, predicted)]
        seconds = len(even) * period
        return cls(
            len(error),
            seconds,
            np.abs(error).sum(axis=0),
            np.square(error).sum(axis=0),
            len(error) * segment.q.var(axis=0),
            shifted_error(signals[0], signals[1], period, _SHIFTS),
            *(seconds * power_spectrum(signal, period)[1] for signal in signals),
        )

    @classmethod
    def total(cls, sums: Sequence["_Sums"]) -> "_Sums":
        return cls(*map(sum, zip(*(vars(each).values() for each in sums), strict=True)))  # type: ignore[arg-type]

    def errors(self, joints: slice = slice(None)) -> Errors:
        return Errors(
            rmse=float(np.sqrt(self.squared[joints].mean() / self.rows)),
            mae=float(self.absolute[joints].mean() / self.rows),
            lag=best_shift(_SHIFTS, self.shifted[:, joints].sum(axis=1)),
            spectral_distance=spectral_distance(
                self.measured_power[:, joints], self.predicted_power[:, joints]
            ),
            motion=float(np.sqrt(self.variation[joints].mean() / self.rows)),
        )
