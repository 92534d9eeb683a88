"""Finding stretches in which something that the model lacks holds a joint back."""

from collections.abc import Mapping, Sequence

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.dataset.windows import make_windows
from trueup.robot.robot import Robot
from trueup.signals.sampling import interpolate, runs
from trueup.sim.replay import predict

_WINDOW_SECONDS = 5.0
_WINDOWS_A_BATCH = 128
_LEAST_SECONDS = 0.3
_LEAST_ERROR = 0.03
"""rad."""
_TIMES_USUAL_ERROR = 7.0
_MARGIN_SECONDS = 0.25
_MOST_BLOCKED = 0.45
"""If more than this share of the logs looks blocked, it is the model that is wrong."""


def find_blocked(
    robot: Robot, trials: Sequence[ReplayData], values: Mapping[str, float], timestep: float
) -> list[Bools]:
    """For each trial, which joints are blocked in which rows, (rows, joints).

    A blocked joint stays far short of where the model takes it, and barely moves.
    """
    errors = _replay_errors(robot, trials, values, timestep)
    usual = float(np.median(np.abs(np.concatenate(errors))))
    threshold = max(_TIMES_USUAL_ERROR * usual, _LEAST_ERROR)
    masks = []
    for trial, error in zip(trials, errors, strict=True):
        around = [interpolate(trial.t, trial.q, trial.t + side * 0.1) for side in (-1, 1)]
        wanted = trial.command_at_rows() - trial.q
        held_back = (error * wanted > 0) & (np.minimum(np.abs(error), np.abs(wanted)) > threshold)
        suspect = held_back & (np.abs(around[1] - around[0]) < np.abs(error) / 2)
        mask = np.zeros_like(suspect)
        for joint, column in enumerate(suspect.T):
            for start, stop in runs(column):
                mask[start:stop, joint] = trial.t[stop - 1] - trial.t[start] >= _LEAST_SECONDS
        masks.append(mask)
    if np.concatenate(masks).any(axis=1).mean() > _MOST_BLOCKED:
        return [np.zeros_like(mask) for mask in masks]
    return masks


def without_blocked(
    trial: ReplayData, blocked: Bools, margin: float = _MARGIN_SECONDS
) -> list[ReplayData]:
    """The parts of a trial on either side of its blocked stretches."""
    clear = np.ones(len(trial.t), dtype=bool)
    for start, stop in runs(blocked.max(axis=1)):
        times = [trial.t[start] - margin, trial.t[stop - 1] + margin]
        clear[slice(*np.searchsorted(trial.t, times))] = False
    if clear.all():
        return [trial]
    return [trial.rows(start, stop) for start, stop in runs(clear) if stop - start > 1]


def approaches(trial: ReplayData, blocked: Bools, seconds: float) -> list[ReplayData]:
    """A window for each blocked stretch, which starts while the robot is still free.

    A window that started later would show little: friction alone can hold a pressing pose.
    """
    windows: list[ReplayData] = []
    free_since = -np.inf
    for start, stop in runs(blocked.max(axis=1)):
        if trial.t[start] - free_since > 2 * _MARGIN_SECONDS:
            first, last = np.searchsorted(trial.t, trial.t[start] + np.array([-0.4, 0.6]) * seconds)
            windows.append(trial.rows(first, last))
        free_since = trial.t[stop - 1]
    return windows


def _replay_errors(
    robot: Robot, trials: Sequence[ReplayData], values: Mapping[str, float], timestep: float
) -> list[Floats]:
    """Predicted minus measured angles, (rows, joints) for each trial; 0 in rows out of reach."""
    errors = [np.zeros_like(trial.q) for trial in trials]
    cuts = [
        (trial, error, piece)
        for trial, error in zip(trials, errors, strict=True)
        for piece in cut_windows([trial], _WINDOW_SECONDS)
    ]
    for first in range(0, len(cuts), _WINDOWS_A_BATCH):
        batch = cuts[first : first + _WINDOWS_A_BATCH]
        windows = make_windows([piece for _, _, piece in batch], timestep, torque_law=False)
        residual = np.nan_to_num(predict(robot, windows, [values])[0] - windows.measured)
        for index, (trial, error, piece) in enumerate(batch):
            start = np.searchsorted(trial.t, piece.t[0])
            error[start : start + len(piece.t)] = residual[windows.window == index]
    return errors
