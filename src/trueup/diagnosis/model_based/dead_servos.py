"""The check for a servo that dies partway through a log, while the ground moves its joint."""

from collections.abc import Callable

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.tracking_checks import report_dead
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.problem.usable_segments import WINDOW_SECONDS, UsableSegments

_WEAK_STRENGTH, _MAX_ERROR_RATIO = 0.3, 0.5
_MIN_ERROR = 0.15
"""A joint that is closer to its target than this [rad] may only be crossing its backlash."""
_SEARCHED_SECONDS, _STEP_SECONDS = 20.0, 0.7


def find_dead_servo(
    output: CheckOutput, segments: UsableSegments, rewired: Callable[[OneStepPredictor], Candidate]
) -> None:
    """Replay the end of the longest segment with each servo dead in turn.

    If one fits, report it and cut the segment at the onset. `rewired` gives the candidate that
    corrects the wiring.
    """
    segment = max(segments.segments, key=lambda each: each.t[-1] - each.t[0])
    joints = segments.robot.joints
    if not (ends := cut_windows([_last(segment, WINDOW_SECONDS / 1.5)], WINDOW_SECONDS)):
        return
    names = [f"servo.{joint}.strength" for joint in joints]
    predictor = segments.predictor(ends[-1:])
    base = rewired(predictor)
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
        return
    predictor = segments.predictor(cut_windows([_last(segment, _SEARCHED_SECONDS)], _STEP_SECONDS))
    base = rewired(predictor)
    working, dead = np.abs(
        predictor.innovations([base, base | Candidate({names[joint]: 0.0})])[..., joint]
    )
    gains = np.cumsum((working - dead).T.ravel()[::-1])[::-1]
    onset = float(predictor.times.T.ravel()[gains.argmax()])
    trajectory = segments.trajectories[segment.name]
    # Its signals may show it only once it has sunk far.
    output.withdraw("servo.dead", [joints[joint]])
    if not any(joints[joint] in finding.joints for finding in output.faults("servo.dead")):
        report_dead(
            output,
            trajectory,
            np.where(np.arange(len(joints)) == joint, onset - trajectory.start, np.inf),
        )
    segments.segments.remove(segment)
    if (rows := int(np.searchsorted(segment.t, onset - _STEP_SECONDS / 2))) > 1:
        segments.segments.append(segment.rows(0, rows))


def _last(segment: ReplayData, seconds: float) -> ReplayData:
    return segment.rows(int(np.searchsorted(segment.t, segment.t[-1] - seconds)), len(segment.t))
