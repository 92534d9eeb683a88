"""The check for a servo that dies partway through a log, while the ground moves its joint."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.diagnosis.model_based.wiring_comparison import start_candidate
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate
from trueup.identification.problem.usable_segments import WINDOW_SECONDS, UsableSegments

_WEAK_STRENGTH, _MAX_ERROR_RATIO = 0.3, 0.5
_MIN_ERROR = 0.15
"""A joint that is closer to its target than this [rad] may only be crossing its backlash."""
_SEARCHED_SECONDS, _STEP_SECONDS = 20.0, 0.7


class DeadServo(NamedTuple):
    """A log's name, a joint's index, and the time from the log's start [s] at which it died."""

    log: str
    joint: int
    since: float


def find_dead_servo(segments: UsableSegments, start: Mapping[str, float]) -> DeadServo | None:
    """Replay the end of the longest segment with each servo dead in turn, from `start` values."""
    segment = max(segments.segments, key=lambda each: each.t[-1] - each.t[0])
    joints = segments.robot.joints
    if not (ends := cut_windows([_last(segment, WINDOW_SECONDS / 1.5)], WINDOW_SECONDS)):
        return None
    names = [f"servo.{joint}.strength" for joint in joints]
    predictor = segments.predictor(ends[-1:])
    base = start_candidate(segments.robot, start)
    candidates = [
        base,
        *(base | Candidate({name: x}) for x in (0.0, _WEAK_STRENGTH) for name in names),
    ]
    as_is, *others = (
        channel_errors(predictor, x[predictor.scored])[: len(joints)]
        for x in predictor.innovations(candidates)
    )
    limp, weak = np.diagonal(np.reshape(others, (2, len(joints), -1)), axis1=1, axis2=2)
    ratios = np.where(limp < weak, limp / as_is, 1.0)
    joint = int(ratios.argmin())
    far_off = np.abs(ends[-1].command_at_rows() - ends[-1].q)[:, joint].max() > _MIN_ERROR
    if not far_off or ratios[joint] > _MAX_ERROR_RATIO or as_is[joint] < 2 * np.median(as_is):
        return None
    predictor = segments.predictor(cut_windows([_last(segment, _SEARCHED_SECONDS)], _STEP_SECONDS))
    working, dead = np.abs(
        predictor.innovations([base, base | Candidate({names[joint]: 0.0})])[..., joint]
    )
    gains = np.cumsum((working - dead).T.ravel()[::-1])[::-1]
    onset = float(predictor.times.T.ravel()[gains.argmax()])
    return DeadServo(segment.name, joint, onset - segments.trajectories[segment.name].start)


def _last(segment: ReplayData, seconds: float) -> ReplayData:
    return segment.rows(int(np.searchsorted(segment.t, segment.t[-1] - seconds)), len(segment.t))
