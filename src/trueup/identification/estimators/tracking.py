"""Tracks some of a twin's parameters through logs, segment by segment.

Each segment is fitted on its own under one wide prior, so that a change is not smoothed away and
the scatter between segments can be trusted.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows, travel
from trueup.errors import TrueupError, listing
from trueup.identification.estimators.drift import MIN_ESTIMATES, Shape, find_trend
from trueup.identification.estimators.estimates import interval_estimate
from trueup.identification.problem.training_data import TrainingData
from trueup.identification.problem.variables import make_variables, widened
from trueup.identification.uncertainty.intervals import Z95, FittedParameter, fitted_parameters
from trueup.optim.least_squares import Solution, least_squares
from trueup.optim.variables import Variable
from trueup.progress import Progress
from trueup.robot.config.section import Number, Section
from trueup.robot.parameters.parameter import match_names
from trueup.robot.robot import Robot

FORMAT = 1
FILE = "track.json"
SEGMENT_SECONDS, HELD_OUT_SECONDS = 10.0, 2.0
"""The length of a segment, and of the end of the newest log that is kept for validation."""
_PRIOR_WIDENING, _MAX_PRIOR_STD, _REACH = 6.0, 2.0, 6.0
_WINDOW = 1.0
"""In [s]. Ten windows in a segment are enough to bootstrap its intervals."""
_FALSE_ALARMS = 0.01
_MIN_CHANGE = 0.1
"""As a coordinate, and so about 10%. Half the prior's width applies if that is less."""

_Bounded = Annotated[Number, Field(ge=-1e12, le=1e12)]


class Segment(Section):
    """The stored estimates from one segment of a log."""

    log: str
    start: Number
    """On the log's clock, in [s]."""
    end: Number
    values: dict[str, tuple[_Bounded, _Bounded, _Bounded]]
    """The value and the ends of its 95% interval, for each parameter that is determined."""


class _Cursor(Section):
    """How far a log has been tracked. A digest of the earlier rows identifies the log."""

    until: Number
    digest: str


class TrackerState(Section):
    """The contents of track.json, from which a later call continues."""

    format: Literal[1] = 1
    baseline: dict[str, _Bounded]
    """The tracked parameters' values when tracking began."""
    places: tuple[_Cursor, ...] = ()
    stretches: tuple[Segment, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Drift:
    """A significant change of one parameter."""

    name: str
    unit: str
    shape: Shape
    before: float
    after: float
    """The final value. After a change that was undone, it is near `before`."""
    extreme: float
    """The value furthest from `before`."""
    log: str
    since: float
    """When it begins on that log's clock, in [s]. A step is located to within one segment."""

    @property
    def summary(self) -> str:
        way = dict.fromkeys(f"{x:.3g}" for x in (self.before, self.extreme, self.after))
        if len(way) == 2 and self.extreme != self.after and self.shape == "step":
            way[f"{self.after:.3g} again"] = None
        when = "gradually from" if self.shape == "gradual" else "first near"
        values = f"{' to '.join(way)} {self.unit}".rstrip()
        return f"{self.name} went from {values}, {when} {self.since:.0f} s of {self.log}."


@dataclass(frozen=True, kw_only=True)
class Point:
    """The estimate of one parameter from one segment, with its 95% interval."""

    name: str
    log: str
    start: float
    end: float
    value: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Tracking:
    """The drifts that were found, and the estimates that they rest on."""

    drifts: tuple[Drift, ...]
    points: tuple[Point, ...]
    stretches: int
    """The number of segments, including those of earlier calls."""
    new_stretches: int


def tracked_names(
    robot: Robot, patterns: Sequence[str], segments: Sequence[ReplayData]
) -> list[str]:
    """Expand patterns to parameter names, and refuse those that are pinned or logged."""
    chosen = {name for pattern in patterns for name in match_names(pattern, robot.parameters)}
    if fixed := sorted(chosen & robot.pinned):
        raise TrueupError(
            f"Cannot track {listing(fixed, 4)}: it is set by --set or under `pinned`."
        )
    if stated := sorted(chosen & {name for segment in segments for name in segment.conditions}):
        raise TrueupError(
            f"Cannot track {listing(stated, 4)}: the logs state it. For a servo that weakens, "
            "track servo.*.strength."
        )
    return [name for name in robot.parameters if name in chosen]


def new_segments(
    state: TrackerState, segments: Sequence[ReplayData]
) -> tuple[list[ReplayData], ReplayData, list[_Cursor]]:
    """Return the untracked segments, the end of the last log, and the updated cursors."""
    new, places = [], list(state.places)
    for segment in segments:
        known = [cursor for cursor in places if cursor == _cursor(segment, cursor.until)]
        places = [cursor for cursor in places if cursor not in known]
        edge = max((cursor.until for cursor in known), default=float(segment.t[0]))
        # An older log will not grow, so its remainder makes a short segment.
        needed = SEGMENT_SECONDS + HELD_OUT_SECONDS if segment is segments[-1] else HELD_OUT_SECONDS
        while segment.t[-1] - edge >= needed:
            start, stop = np.searchsorted(segment.t, [edge, edge + SEGMENT_SECONDS]).tolist()
            new += [segment.rows(start, stop)] if stop - start > 1 else []
            edge = min(edge + SEGMENT_SECONDS, float(segment.t[-1]))
        places += [_cursor(segment, edge)] if edge > segment.t[0] else []
    start = int(np.searchsorted(segment.t, min(edge, segment.t[-1] - HELD_OUT_SECONDS)))
    start = max(min(start, len(segment.t) - 4), 0)
    name = f"{segment.name}, from {segment.t[start] - segment.t[0]:.1f} s"
    return new, replace(segment.rows(start, len(segment.t)), name=name), places


def _cursor(segment: ReplayData, until: float) -> _Cursor:
    rows = slice(np.searchsorted(segment.t, until))
    digest = hashlib.sha256(segment.t[rows].tobytes() + segment.q[rows].tobytes())
    return _Cursor(until=until, digest=digest.hexdigest()[:16])


class Tracker:
    """Fits the tracked parameters to each new segment, and tests their history for drift."""

    def __init__(self, twin: Robot, state: TrackerState, seed: int) -> None:
        self._twin, self._seed = twin, seed
        self._baseline = twin.with_values(state.baseline)
        self._variables = [
            widened(each, float(np.clip(_MAX_PRIOR_STD / each.prior_std, 1, _PRIOR_WIDENING)))
            for each in make_variables(self._baseline, state.baseline, _REACH, tied=False)
        ]
        self.segments = list(state.stretches)
        self._earlier = len(self.segments)

    def follow(self, segments: Sequence[ReplayData], progress: Progress) -> None:
        for at, segment in enumerate(segments):
            progress(f"Tracking {segment.name}", at / len(segments))
            moves = travel(segment).any() and cut_windows([segment], HELD_OUT_SECONDS)
            values = {p.name: (p.value, p.low, p.high) for p in self._fit(segment)} if moves else {}
            start, end = segment.t[[0, -1]].tolist()
            self.segments.append(Segment(log=segment.name, start=start, end=end, values=values))

    def _fit(self, segment: ReplayData) -> list[FittedParameter]:
        rng = np.random.default_rng([self._seed, len(self.segments)])
        start = Solution().extended(self._variables)
        last = next((each.values for each in self.segments[::-1] if each.values), {})
        start = replace(start, values={**start.values, **{n: x[0] for n, x in last.items()}})
        data = TrainingData(self._baseline, [segment], rng)
        problem = data.native_problem(cut_windows([segment], _WINDOW))
        found = least_squares(problem, start, 2)
        return [p for p in fitted_parameters(self._baseline, problem, found) if p.identified]

    def conclusions(self) -> tuple[list[FittedParameter], Tracking, list[str]]:
        """Return each parameter's latest value, the tracking result, and warnings."""
        latest, drifts, points, undetermined, brief = [], [], [], [], []
        for variable in self._variables:
            (name,) = variable.names
            own = [
                Point(name=name, log=s.log, start=s.start, end=s.end, value=x, low=low, high=high)
                for s in self.segments
                for x, low, high in ([s.values[name]] if name in s.values else [])
            ]
            points += own
            if not own:
                undetermined.append(name)
                continue
            brief += [name] if len(own) < MIN_ESTIMATES else []
            state, drift = self._conclude(variable, own)
            latest.append(state)
            drifts += [drift] if drift else []
        warnings = []
        if undetermined:
            warnings.append(
                f"No segment determines {listing(undetermined, 6)}, so it was not changed."
            )
        if brief:
            warnings.append(
                f"Fewer than {MIN_ESTIMATES} segments of {SEGMENT_SECONDS:g} s determine "
                f"{listing(brief, 6)}, too few to tell drift from scatter."
            )
        count = len(self.segments)
        tracking = Tracking(
            drifts=tuple(drifts),
            points=tuple(points),
            stretches=count,
            new_stretches=count - self._earlier,
        )
        return latest, tracking, warnings

    def _conclude(
        self, variable: Variable, points: Sequence[Point]
    ) -> tuple[FittedParameter, Drift | None]:
        parameter = self._twin.parameters[variable.names[0]]
        table = np.array([(point.value, point.low, point.high) for point in points])
        values, low, high = np.arcsinh(table.T / variable.scale)
        trend = find_trend(
            values,
            np.maximum(high - values, values - low) / Z95,
            min(_MIN_CHANGE, parameter.spread / 2),
            _FALSE_ALARMS / len(self._variables),
        )
        level = trend.level
        ends = (variable.value(level[-1] + side * Z95 * trend.sigma) for side in (0, -1, 1))
        state = interval_estimate(self._twin, parameter.name, *ends)
        if trend.shape == "steady":
            return state, None
        return state, Drift(
            name=parameter.name,
            unit=parameter.unit,
            shape=trend.shape,
            before=variable.value(level[0]),
            after=state.value,
            extreme=variable.value(level[np.abs(level - level[0]).argmax()]),
            log=points[trend.since].log,
            since=points[trend.since].start,
        )
