"""Scores held-out segments: open loop on a fixed base, and one step ahead on a floating one."""

from collections.abc import Sequence

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.identification import replay_metrics
from trueup.identification.floating_base.supports import is_free, make_predictor, with_fitted_hook
from trueup.identification.problem.one_step import DIVERGED, Candidate
from trueup.identification.replay_metrics import DivergedError, ScoredReplay
from trueup.robot.robot import Robot

_WINDOW_SECONDS = 10.0


def score(robot: Robot, segments: Sequence[ReplayData]) -> ScoredReplay:
    """Score a robot on segments of either kind. Floating-base ones keep only their scored rows."""
    on_stand = [segment for segment in segments if not is_free(segment)]
    if len(on_stand) == len(segments):
        return replay_metrics.score(robot, segments)
    pairs = [_predict_one_step(robot, segment) for segment in segments if is_free(segment)]
    if on_stand:
        pairs += zip(on_stand, replay_metrics.score(robot, on_stand).predicted, strict=True)
    return replay_metrics.compare(robot.joints, *zip(*pairs, strict=True))


def _predict_one_step(robot: Robot, segment: ReplayData) -> tuple[ReplayData, Floats]:
    """Return the scored rows, and their predicted angles in [rad], of shape (rows, joints)."""
    # No model knows where the hook was, so each gets the one that suits it.
    segment = segment if segment.hook is None else with_fitted_hook(robot, segment)
    predictor = make_predictor(robot, cut_windows([segment], _WINDOW_SECONDS) or [segment])
    innovations = predictor.innovations([Candidate()])[0].swapaxes(0, 1)[predictor.scored.T]
    if np.any(innovations == DIVERGED):
        raise DivergedError(
            f"{robot.model.path}: the simulation blows up when it replays {segment.label}. A "
            "smaller timestep or some armature usually cures it."
        )
    rows = np.searchsorted(segment.t, predictor.times.T[predictor.scored.T])
    compared = segment.select(rows)
    return compared, compared.q - innovations[:, : len(robot.joints)]
