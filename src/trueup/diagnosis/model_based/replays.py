"""Choosing the stretches of the logs that physics is tried on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData, make_replay_data
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.dataset.trajectory import Trajectory
from trueup.identification.problem.one_step import OneStepPredictor, guided_timestep
from trueup.identification.problem.stalls import without_blocked
from trueup.robot.robot import Robot
from trueup.signals.sampling import hold

WINDOW_SECONDS = 1.4
_WORK = 54_000
"""Steps times degrees of freedom in one replay of all the windows."""
_WINDOWS = (4, 16)
_MOST_OFFERED = 400
LEAST_RISE, _LEAST_SECONDS = 8.0, 10.0
"""K; and how long a log without temperatures must be for heat to show in it."""


@dataclass(frozen=True, eq=False)
class Usable:
    """A recording, and the rows that physics cannot explain: after a fall, or in a stall."""

    recording: Trajectory
    excluded: Bools


class Stretches:
    """The usable parts of the logs, as trials with their IMU's channels."""

    def __init__(self, robot: Robot, logs: Sequence[Usable]) -> None:
        self.robot = robot
        self.recordings = {each.recording.log.name: each.recording for each in logs}
        self.trials: list[ReplayData] = []
        for each in logs:
            recording = each.recording
            trial = make_replay_data(robot, recording.log)
            rows = np.searchsorted(recording.t, trial.t - recording.start - 1e-9).clip(
                max=len(recording.t) - 1
            )
            if robot.floating:
                imu = {
                    key: x[rows]
                    for key in ("quaternion", "gyro_body")
                    if (x := getattr(recording, key)) is not None
                }
                trial = replace(trial, **imu)
            self.trials += without_blocked(
                trial, each.excluded[rows, None], margin=recording.period / 2
            )
        self.timestep = guided_timestep(robot, logs[0].recording.period)

    @property
    def longest(self) -> ReplayData:
        return max(self.trials, key=lambda trial: trial.duration)

    def windows(self, rng: np.random.Generator, share: float = 1.0) -> list[ReplayData]:
        """As many as the work allows, spread over the logs and favouring motion."""
        each = self.robot.model.compiled.nv * WINDOW_SECONDS / self.timestep
        count = max(round(share * np.clip(_WORK / each, *_WINDOWS)), 2)
        seconds = sum(trial.duration for trial in self.trials)
        trials = self.trials
        if seconds > _MOST_OFFERED * WINDOW_SECONDS:
            trials = [
                part
                for trial in trials
                for part in _samples(trial, _MOST_OFFERED * trial.duration / seconds)
            ]
        return pick_windows(cut_windows(trials, WINDOW_SECONDS), count, rng)

    def replay(self, windows: Sequence[ReplayData]) -> OneStepPredictor:
        return OneStepPredictor(self.robot, windows, self.timestep)

    def heat(self, windows: Sequence[ReplayData]) -> Floats | None:
        """How far each servo has warmed in each window, 0 to 1; by time, without a reading."""
        rises = []
        for window in windows:
            recording = self.recordings[window.name]
            middle = np.array([window.t.mean() - recording.start])
            if all(each.temperature is not None for each in self.recordings.values()):
                assert recording.temperature is not None
                rises.append(hold(recording.t, recording.temperature, middle)[0] / LEAST_RISE)
            else:
                rises.append(np.full(len(self.robot.joints), middle[0] / _LEAST_SECONDS))
        warmed = np.array(rises) - np.min(rises)
        return warmed / warmed.max() if np.ptp(warmed, axis=0).max() > 1 else None


def _samples(trial: ReplayData, count: float) -> list[ReplayData]:
    starts = np.linspace(trial.t[0], trial.t[-1] - WINDOW_SECONDS, max(round(count), 1))
    spans = np.searchsorted(trial.t, [starts, starts + WINDOW_SECONDS]).T
    return [trial.rows(start, stop) for start, stop in spans if stop - start > 1]
