"""A servo that goes limp part-way through a log, and that the ground keeps moving."""

from collections.abc import Callable

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.tracking_checks import report_dead
from trueup.identification.problem.likelihood import channel_errors
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.problem.usable_segments import WINDOW_SECONDS, UsableSegments

_WEAK, _BETTER = 0.3, 0.5
_LEAST_ERROR = 0.15
"""rad. Within less than this, a joint may only be crossing its backlash."""
_SEARCHED_SECONDS, _STEP_SECONDS = 20.0, 0.7


def find_dead_servo(
    output: CheckOutput, segments: UsableSegments, screened: Callable[[OneStepPredictor], Candidate]
) -> None:
    """Try each servo limp at the end of the longest log. If one fits, cut the log at the onset."""
    trial = max(segments.segments, key=lambda each: each.t[-1] - each.t[0])
    joints = segments.robot.joints
    if not (ends := cut_windows([_last(trial, WINDOW_SECONDS / 1.5)], WINDOW_SECONDS)):
        return
    names = [f"servo.{joint}.strength" for joint in joints]
    replay = segments.predictor(ends[-1:])
    base = screened(replay)
    candidates = [base, *(base | Candidate({name: x}) for x in (0.0, _WEAK) for name in names)]
    as_is, *others = (
        channel_errors(replay, x[replay.scored])[: len(joints)]
        for x in replay.innovations(candidates)
    )
    limp, weak = np.diagonal(np.reshape(others, (2, len(joints), -1)), axis1=1, axis2=2)
    shares = np.where(limp < weak, limp / as_is, 1.0)
    joint = int(shares.argmin())
    astray = np.abs(ends[-1].command_at_rows() - ends[-1].q)[:, joint].max() > _LEAST_ERROR
    if not astray or shares[joint] > _BETTER or as_is[joint] < 2 * np.median(as_is):
        return
    replay = segments.predictor(cut_windows([_last(trial, _SEARCHED_SECONDS)], _STEP_SECONDS))
    base = screened(replay)
    working, dead = np.abs(
        replay.innovations([base, base | Candidate({names[joint]: 0.0})])[..., joint]
    )
    gains = np.cumsum((working - dead).T.ravel()[::-1])[::-1]
    onset = float(replay.times.T.ravel()[gains.argmax()])
    trajectory = segments.trajectories[trial.name]
    # Its signals may show it only once it has sunk far.
    output.withdraw("servo.dead", [joints[joint]])
    if not any(joints[joint] in finding.joints for finding in output.faults("servo.dead")):
        report_dead(
            output,
            trajectory,
            np.where(np.arange(len(joints)) == joint, onset - trajectory.start, np.inf),
        )
    segments.segments.remove(trial)
    if (rows := int(np.searchsorted(trial.t, onset - _STEP_SECONDS / 2))) > 1:
        segments.segments.append(trial.rows(0, rows))


def _last(trial: ReplayData, seconds: float) -> ReplayData:
    return trial.rows(int(np.searchsorted(trial.t, trial.t[-1] - seconds)), len(trial.t))
