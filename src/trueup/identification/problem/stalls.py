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
_MIN_SECONDS = 0.3
_LEAST_ERROR = 0.03
"""rad."""
_TIMES_USUAL_ERROR = 7.0
_MARGIN_SECONDS = 0.25
_MOST_BLOCKED = 0.45
"""If more than this share of the logs looks blocked, it is the model that is wrong."""


def find_stalls(
    robot: Robot, segments: Sequence[ReplayData], values: Mapping[str, float], timestep: float
) -> list[Bools]:
    """For each trial, which joints are blocked in which rows, (rows, joints).

    A blocked joint stays far short of where the model takes it, and barely moves.
    """
    errors = _replay_errors(robot, segments, values, timestep)
    usual = float(np.median(np.abs(np.concatenate(errors))))
    threshold = max(_TIMES_USUAL_ERROR * usual, _LEAST_ERROR)
    masks = []
    for segment, error in zip(segments, errors, strict=True):
        around = [interpolate(segment.t, segment.q, segment.t + side * 0.1) for side in (-1, 1)]
        wanted = segment.command_at_rows() - segment.q
        held_back = (error * wanted > 0) & (np.minimum(np.abs(error), np.abs(wanted)) > threshold)
        suspect = held_back & (np.abs(around[1] - around[0]) < np.abs(error) / 2)
        mask = np.zeros_like(suspect)
        for joint, column in enumerate(suspect.T):
            for start, stop in runs(column):
                mask[start:stop, joint] = segment.t[stop - 1] - segment.t[start] >= _MIN_SECONDS
        masks.append(mask)
    if np.concatenate(masks).any(axis=1).mean() > _MOST_BLOCKED:
        return [np.zeros_like(mask) for mask in masks]
    return masks


def without_stalls(
    segment: ReplayData, blocked: Bools, margin: float = _MARGIN_SECONDS
) -> list[ReplayData]:
    """The parts of a trial on either side of its blocked stretches."""
    clear = np.ones(len(segment.t), dtype=bool)
    for start, stop in runs(blocked.max(axis=1)):
        times = [segment.t[start] - margin, segment.t[stop - 1] + margin]
        clear[slice(*np.searchsorted(segment.t, times))] = False
    if clear.all():
        return [segment]
    return [segment.rows(start, stop) for start, stop in runs(clear) if stop - start > 1]


def approaches(segment: ReplayData, blocked: Bools, seconds: float) -> list[ReplayData]:
    """A window for each blocked stretch, which starts while the robot is still free.

    A window that started later would show little: friction alone can hold a pressing pose.
    """
    windows: list[ReplayData] = []
    free_since = -np.inf
    for start, stop in runs(blocked.max(axis=1)):
        if segment.t[start] - free_since > 2 * _MARGIN_SECONDS:
            first, last = np.searchsorted(
                segment.t, segment.t[start] + np.array([-0.4, 0.6]) * seconds
            )
            windows.append(segment.rows(first, last))
        free_since = segment.t[stop - 1]
    return windows


def _replay_errors(
    robot: Robot, segments: Sequence[ReplayData], values: Mapping[str, float], timestep: float
) -> list[Floats]:
    """Predicted minus measured angles, (rows, joints) for each trial; 0 in rows out of reach."""
    errors = [np.zeros_like(segment.q) for segment in segments]
    cuts = [
        (segment, error, window)
        for segment, error in zip(segments, errors, strict=True)
        for window in cut_windows([segment], _WINDOW_SECONDS)
    ]
    for first in range(0, len(cuts), _WINDOWS_A_BATCH):
        batch = cuts[first : first + _WINDOWS_A_BATCH]
        stacked = make_windows([window for _, _, window in batch], timestep, torque_law=False)
        residual = np.nan_to_num(predict(robot, stacked, [values])[0] - stacked.measured)
        for index, (segment, error, window) in enumerate(batch):
            start = np.searchsorted(segment.t, window.t[0])
            error[start : start + len(window.t)] = residual[stacked.window == index]
    return errors
