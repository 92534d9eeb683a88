"""Selects the segments of logs that a physical model can explain, and samples windows of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData, make_replay_data
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.dataset.trajectory import Trajectory
from trueup.identification.problem.one_step import OneStepPredictor, one_step_timestep
from trueup.identification.problem.stalls import without_stalls
from trueup.robot.robot import Robot
from trueup.signals.sampling import hold

WINDOW_SECONDS = 1.4
MIN_TEMPERATURE_RISE = 8.0
"""The smallest rise in a servo's temperature that counts as warming up, in [K]."""
_MIN_WARMING_SECONDS = 10.0
"""How long a log without temperatures must last for warming to show in it."""
_BUDGET = 54_000
"""The number of steps times degrees of freedom in one simulation of all windows."""
_WINDOW_COUNT_RANGE = (4, 16)
_MAX_CANDIDATE_WINDOWS = 400


@dataclass(frozen=True, eq=False)
class MaskedTrajectory:
    """A trajectory, with a mask of the rows that the model cannot explain."""

    trajectory: Trajectory
    excluded: Bools
    """True for rows to leave out, such as those after a fall or in a stall. Shape (rows,)."""


class UsableSegments:
    """The unmasked segments of some trajectories, ready for one-step prediction."""

    def __init__(self, robot: Robot, logs: Sequence[MaskedTrajectory]) -> None:
        self.robot = robot
        self.trajectories = {each.trajectory.log.name: each.trajectory for each in logs}
        self.segments: list[ReplayData] = []
        for each in logs:
            trajectory = each.trajectory
            data = make_replay_data(robot, trajectory.log)
            rows = np.searchsorted(trajectory.t, data.t - trajectory.start - 1e-9).clip(
                max=len(trajectory.t) - 1
            )
            if robot.floating:
                imu = {
                    key: x[rows]
                    for key in ("quaternion", "gyro_body")
                    if (x := getattr(trajectory, key)) is not None
                }
                data = replace(data, **imu)
            self.segments += without_stalls(
                data, each.excluded[rows, None], margin=trajectory.period / 2
            )
        self.timestep = one_step_timestep(robot, logs[0].trajectory.period)

    @property
    def seconds(self) -> float:
        return sum(segment.duration for segment in self.segments)

    @property
    def longest(self) -> ReplayData:
        return max(self.segments, key=lambda segment: segment.duration)

    def windows(self, rng: np.random.Generator, budget: float = 1.0) -> list[ReplayData]:
        """Sample windows from all segments, favouring those with motion.

        `budget` multiplies the usual number of windows, which is smaller for larger robots.
        """
        cost = self.robot.model.compiled.nv * WINDOW_SECONDS / self.timestep
        count = max(round(budget * np.clip(_BUDGET / cost, *_WINDOW_COUNT_RANGE)), 2)
        seconds, segments = self.seconds, self.segments
        if seconds > _MAX_CANDIDATE_WINDOWS * WINDOW_SECONDS:
            segments = [
                part
                for each in segments
                for part in _evenly_spaced(each, _MAX_CANDIDATE_WINDOWS * each.duration / seconds)
            ]
        return pick_windows(cut_windows(segments, WINDOW_SECONDS), count, rng)

    def predictor(self, windows: Sequence[ReplayData]) -> OneStepPredictor:
        """Build a one-step predictor for windows of these segments."""
        return OneStepPredictor(self.robot, windows, self.timestep)

    def heat(self, windows: Sequence[ReplayData]) -> Floats | None:
        """Estimate how far each servo has warmed up, by elapsed time if no temperature is logged.

        Returns:
            Values from 0 to 1 of shape (windows, joints), or None if no servo warms noticeably.
        """
        rises = []
        for window in windows:
            trajectory = self.trajectories[window.name]
            middle = np.array([window.t.mean() - trajectory.start])
            if all(each.temperature is not None for each in self.trajectories.values()):
                assert trajectory.temperature is not None
                temperature = hold(trajectory.t, trajectory.temperature, middle)[0]
                rises.append(temperature / MIN_TEMPERATURE_RISE)
            else:
                rises.append(np.full(len(self.robot.joints), middle[0] / _MIN_WARMING_SECONDS))
        warmed = np.array(rises) - np.min(rises)
        return warmed / warmed.max() if np.ptp(warmed, axis=0).max() > 1 else None


def _evenly_spaced(segment: ReplayData, count: float) -> list[ReplayData]:
    starts = np.linspace(segment.t[0], segment.t[-1] - WINDOW_SECONDS, max(round(count), 1))
    spans = np.searchsorted(segment.t, [starts, starts + WINDOW_SECONDS]).T
    return [segment.rows(start, stop) for start, stop in spans if stop - start > 1]
