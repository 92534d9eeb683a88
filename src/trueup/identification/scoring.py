"""Scores a model on segments of logs: whole on a fixed base, and over a horizon on a free one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.errors import TrueupError
from trueup.identification import replay_metrics
from trueup.identification.floating_base.supports import is_free, with_fitted_hook
from trueup.identification.replay_metrics import DivergedError, HorizonError, ScoredReplay
from trueup.identification.restarts import Restart, predict_from, restart_rows, restartable
from trueup.robot.robot import Robot

WALK_HORIZON = 0.2
"""The default time between restarts on a floating base, in [s]."""
_SHOWN_HORIZONS = (0.05, 0.1, 0.2, 0.5)
_SHOWN_RESTARTS = 40
"""The most restarts on which the error at those other horizons is measured."""


def score(
    robot: Robot,
    segments: Sequence[ReplayData],
    horizon: float | None = None,
    *,
    curve: bool = True,
) -> ScoredReplay:
    """Replay segments open loop, and compare the predicted rows with the measured ones.

    Args:
        robot: The model, with its base fixed.
        segments: The data, under distinct names.
        horizon: The time between restarts from the measured state, in [s]. By default, a fixed
            base never restarts and a floating one does so after `WALK_HORIZON`.
        curve: Whether to measure the error at other horizons too.
    """
    whole = [segment for segment in segments if horizon is None and not is_free(segment)]
    if len(whole) == len(segments):
        return replay_metrics.score(robot, segments)
    horizon, pairs, restarts = horizon or WALK_HORIZON, [], list[Restart]()
    for segment in (each for each in segments if each not in whole):
        restarts += (own := _restarted(robot, segment, horizon))
        times = np.concatenate([each.segment.t[each.rows] for each in own])
        measured = np.concatenate([each.segment.q[each.rows] for each in own])
        compared = replace(segment.select(np.searchsorted(segment.t, times)), q=measured)
        pairs.append((compared, np.concatenate([each.predicted for each in own])))
    if whole:
        pairs += zip(whole, replay_metrics.score(robot, whole).predicted, strict=True)
    scored = replay_metrics.compare(robot.joints, *zip(*pairs, strict=True))
    errors = {horizon: _horizon_error(robot, restarts, horizon, np.inf)}
    errors = (_curve(robot, restarts) if curve else {}) | errors
    horizons = tuple(errors[seconds] for seconds in sorted(errors))
    return replace(scored, metrics=replace(scored.metrics, horizon=horizon, horizons=horizons))


def _restarted(robot: Robot, segment: ReplayData, horizon: float) -> list[Restart]:
    # No model knows where the hook was, so each gets the one that suits it.
    segment = segment if segment.hook is None else with_fitted_hook(robot, segment)
    restarts: list[Restart] = []
    for part in restartable(segment):
        if len(part.t) > 1 and len(starts := restart_rows(part, horizon)):
            restarts += predict_from(robot, part, starts, np.append(starts[1:], len(part.t) - 1))
    if not restarts:
        raise TrueupError(f"{segment.label}: too short to replay. Record for a few seconds.")
    if not all(np.isfinite(each.predicted).all() for each in restarts):
        raise DivergedError(
            f"{robot.model.path}: the simulation blows up when it replays {segment.label}. A "
            "smaller timestep or some armature usually cures it."
        )
    return restarts


def _curve(robot: Robot, restarts: Sequence[Restart]) -> dict[float, HorizonError]:
    """Run on from some of the restarts, and measure the error up to each shown horizon."""
    chosen = restarts[:: -(-len(restarts) // _SHOWN_RESTARTS)]
    longer: list[Restart] = []
    for segment in dict.fromkeys(each.segment for each in chosen):
        starts = np.array([each.start for each in chosen if each.segment is segment])
        stops = np.searchsorted(segment.t, segment.t[starts] + _SHOWN_HORIZONS[-1])
        longer += predict_from(robot, segment, starts, np.minimum(stops, len(segment.t) - 1))
    ahead = np.concatenate([each.ahead for each in longer])
    shown = [x for x in _SHOWN_HORIZONS if ahead.min() <= x <= 1.1 * ahead.max()]
    errors = {seconds: _horizon_error(robot, longer, seconds, seconds) for seconds in shown}
    return {seconds: each for seconds, each in errors.items() if np.isfinite(each.rmse)}


def _horizon_error(
    robot: Robot, restarts: Sequence[Restart], seconds: float, most_ahead: float
) -> HorizonError:
    within = np.concatenate([each.ahead for each in restarts]) <= most_ahead
    measured = np.concatenate([each.segment.q[each.rows] for each in restarts])
    ways = [{"": each.predicted} | each.without_model(robot) for each in restarts]
    errors = {
        way: float(
            np.sqrt(np.mean((np.concatenate([x[way] for x in ways]) - measured)[within] ** 2))
        )
        for way in ways[0]
    }
    rmse, best = errors.pop(""), min(errors, key=errors.__getitem__)
    return HorizonError(seconds=seconds, rmse=rmse, baseline=best, baseline_rmse=errors[best])
