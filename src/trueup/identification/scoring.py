"""Scoring held-out trials: open loop on a stand, and by guided replay where the base was free."""

from collections.abc import Sequence

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.identification import replay_metrics
from trueup.identification.floating_base.supports import guided_replay, hung, is_free
from trueup.identification.problem.one_step import DIVERGED, Candidate
from trueup.identification.replay_metrics import DivergedError, Replayed
from trueup.robot.robot import Robot

_WINDOW_SECONDS = 10.0


def score(robot: Robot, trials: Sequence[ReplayData]) -> Replayed:
    """As `fidelity.score`. A free trial comes back with only the rows that were compared."""
    on_stand = [trial for trial in trials if not is_free(trial)]
    if len(on_stand) == len(trials):
        return replay_metrics.score(robot, trials)
    pairs = [_guided(robot, trial) for trial in trials if is_free(trial)]
    if on_stand:
        pairs += zip(on_stand, replay_metrics.score(robot, on_stand).predicted, strict=True)
    return replay_metrics.compare(robot.joints, *zip(*pairs, strict=True))


def _guided(robot: Robot, trial: ReplayData) -> tuple[ReplayData, Floats]:
    """Each row's angles, as foreseen from the rows before it."""
    # No model knows where the hook was, so each gets the one that suits it.
    trial = trial if trial.hook is None else hung(robot, trial)
    replay = guided_replay(robot, cut_windows([trial], _WINDOW_SECONDS) or [trial])
    innovations = replay.innovations([Candidate()])[0].swapaxes(0, 1)[replay.scored.T]
    if np.any(innovations == DIVERGED):
        raise DivergedError(
            f"{robot.model.path}: the simulation blows up when it replays {trial.label}. A smaller "
            "timestep or some armature usually cures it."
        )
    rows = np.searchsorted(trial.t, replay.times.T[replay.scored.T])
    compared = trial.select(rows)
    return compared, compared.q - innovations[:, : len(robot.joints)]
