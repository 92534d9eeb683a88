"""Finds the segments of logs in which something that the model lacks holds a joint back."""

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
_BATCH_SIZE = 128
_MIN_SECONDS = 0.3
_MIN_ERROR = 0.03
"""In [rad]."""
_ERROR_FACTOR = 7.0
_MARGIN_SECONDS = 0.25
_MAX_STALLED_FRACTION = 0.45
"""If more of the logs than this looks stalled, the model is wrong instead."""


def find_stalls(
    robot: Robot, segments: Sequence[ReplayData], values: Mapping[str, float], timestep: float
) -> list[Bools]:
    """Find the joints that barely move, and stay far short of where the model takes them.

    Returns:
        A mask of shape (rows, joints) for each segment.
    """
    errors = _replay_errors(robot, segments, values, timestep)
    usual = float(np.median(np.abs(np.concatenate(errors))))
    threshold = max(_ERROR_FACTOR * usual, _MIN_ERROR)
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
    if np.concatenate(masks).any(axis=1).mean() > _MAX_STALLED_FRACTION:
        return [np.zeros_like(mask) for mask in masks]
    return masks


def without_stalls(
    segment: ReplayData, stalled: Bools, margin: float = _MARGIN_SECONDS
) -> list[ReplayData]:
    """Cut out the rows marked in `stalled` (rows, joints), and `margin` seconds around them."""
    clear = np.ones(len(segment.t), dtype=bool)
    for start, stop in runs(stalled.max(axis=1)):
        times = [segment.t[start] - margin, segment.t[stop - 1] + margin]
        clear[slice(*np.searchsorted(segment.t, times))] = False
    if clear.all():
        return [segment]
    return [segment.rows(start, stop) for start, stop in runs(clear) if stop - start > 1]


def approach_windows(segment: ReplayData, stalled: Bools, seconds: float) -> list[ReplayData]:
    """Return a window for each stall, which starts while the robot still moves freely.

    A window that started later would show little, since friction alone can hold a pressing pose.
    """
    windows: list[ReplayData] = []
    free_since = -np.inf
    for start, stop in runs(stalled.max(axis=1)):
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
    """Return predicted minus measured angles per segment, (rows, joints), or 0 if not replayed."""
    errors = [np.zeros_like(segment.q) for segment in segments]
    cuts = [
        (segment, error, window)
        for segment, error in zip(segments, errors, strict=True)
        for window in cut_windows([segment], _WINDOW_SECONDS)
    ]
    for first in range(0, len(cuts), _BATCH_SIZE):
        batch = cuts[first : first + _BATCH_SIZE]
        stacked = make_windows([window for _, _, window in batch], timestep, torque_law=False)
        residual = np.nan_to_num(predict(robot, stacked, [values])[0] - stacked.measured)
        for index, (segment, error, window) in enumerate(batch):
            start = np.searchsorted(segment.t, window.t[0])
            error[start : start + len(window.t)] = residual[stacked.window == index]
    return errors
