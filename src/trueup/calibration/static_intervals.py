"""Finds where an IMU lay still and how it moved in between, whatever its units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter, maximum_filter1d, uniform_filter1d

from trueup.arrays import Bools, Floats, Ints
from trueup.calibration.raw_log import longest_gap
from trueup.dataset.trajectory import Trajectory
from trueup.signals.rotations import up_in_body
from trueup.signals.sampling import runs

_WINDOW = 0.4
"""The shortest static interval, in [s]."""
_NOISE_FACTOR = 3.0
"""How many times its noise a reading may vary by at rest."""
_MAX_SHAKE = 0.03
"""The fraction of gravity beyond which variation is not noise."""
_MAX_MOVE_SECONDS = 30.0


@dataclass(frozen=True, eq=False)
class StaticInterval:
    """The rows of a trajectory in which the IMU is at rest. Index it by a sensor's name."""

    trajectory: Trajectory
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, sensor: str) -> Floats:
        return self.trajectory.readings[sensor][self.start : self.stop]

    @property
    def seconds(self) -> float:
        return len(self) * self.trajectory.period

    def fused_up(self) -> Floats:
        """Return the quaternion's upward direction (3,), once its filter has settled."""
        return unit(up_in_body(self["quaternion"][len(self) // 2 :]).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Transition:
    """The unbroken rows that follow the static interval with the index `after`."""

    after: int
    trajectory: Trajectory
    rows: slice
    whole: bool
    """Whether it reaches the next static interval, rather than a gap, a cut or the log's end."""


def unit(vectors: Floats) -> Floats:
    """Normalise vectors along the last axis."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def angle_between(a: Floats, b: Floats) -> Floats:
    """Compute the angles between unit vectors of shape (..., 3), in [rad]."""
    return np.arccos(np.clip(np.sum(a * b, axis=-1), -1.0, 1.0))


def find_static_intervals(trajectories: Sequence[Trajectory]) -> list[StaticInterval]:
    """Find where no sensor varies by much more than in the quietest tenth of the logs."""
    sizes = np.array([len(each.t) for each in trajectories])
    still = np.ones(sizes.sum(), dtype=bool)
    for sensor in trajectories[0].readings.keys() & {"acc", "gyro"}:
        means, variances = map(
            np.concatenate,
            zip(*(_rolling(each.readings[sensor], each) for each in trajectories), strict=True),
        )
        noise = _noise(sensor, trajectories, variances)
        still &= variances <= (_NOISE_FACTOR * noise) ** 2
        if sensor == "acc":
            still &= variances <= _MAX_SHAKE**2 * np.sum(means**2, axis=1)
        else:
            gyro_means, gyro_noise = means, noise
    if "quaternion" in trajectories[0].readings:
        ups = [_rolling(up_in_body(each.readings["quaternion"]), each)[1] for each in trajectories]
        still &= np.concatenate(ups) <= (_MAX_SHAKE / 3) ** 2
    if "gyro" in trajectories[0].readings and still.any():
        # A steady turn about the vertical varies no more than a rest.
        turning = np.linalg.norm(gyro_means - np.median(gyro_means[still], axis=0), axis=1)
        still &= turning <= max(_NOISE_FACTOR * gyro_noise, 0.01 * turning.max())
    rests = []
    for trajectory, mask in zip(trajectories, np.split(still, sizes.cumsum()[:-1]), strict=True):
        window = _window(trajectory)
        mask &= ~maximum_filter1d(_gaps(trajectory), window)
        rests += [
            StaticInterval(trajectory, *run) for run in runs(mask) if run[1] - run[0] >= window // 4
        ]
    return rests


def find_transitions(rests: Sequence[StaticInterval]) -> list[Transition]:
    """Find the movement after each static interval, up to any gap or cut in the log."""
    moves = []
    for index, rest in enumerate(rests):
        trajectory, start = rest.trajectory, rest.stop - 1
        ends = [
            after.start + 1 for after in rests[index + 1 :][:1] if after.trajectory is trajectory
        ]
        rows = slice(start, ends[0] if ends else len(trajectory.t))
        if not 0 < np.ptp(trajectory.t[rows]) <= _MAX_MOVE_SECONDS:
            continue
        breaks = np.flatnonzero(_gaps(trajectory)[rows][1:] | _cuts(trajectory, rows))
        if len(breaks):
            rows = slice(start, start + breaks[0] + 1)
        if rows.stop - start > 1:
            moves.append(Transition(index, trajectory, rows, bool(ends) and not len(breaks)))
    return moves


def number_poses(points: Floats, apart: float) -> Ints:
    """Give each point (n, 3) the number of the first pose that is nearer than `apart`."""
    poses: list[Floats] = []
    numbers = []
    for point in points:
        near = [at for at, pose in enumerate(poses) if np.linalg.norm(point - pose) <= apart]
        numbers.append(near[0] if near else len(poses))
        if not near:
            poses.append(point)
    return np.array(numbers)


def _window(trajectory: Trajectory) -> int:
    return max(trajectory.rows_in(_WINDOW), 10)


def _rolling(values: Floats, trajectory: Trajectory) -> tuple[Floats, Floats]:
    """Compute the mean (n, 3) and the summed variance (n,) of the window around each row."""
    centre = values.mean(axis=0)
    mean, square = (
        uniform_filter1d((values - centre) ** power, _window(trajectory), axis=0)
        for power in (1, 2)
    )
    return mean + centre, np.maximum(square - mean**2, 0.0).sum(axis=1)


def _noise(sensor: str, trajectories: Sequence[Trajectory], variances: Floats) -> float:
    """Estimate the noise, as at least half a count, since a quiet sensor may not change at all."""
    values = np.concatenate([each.readings[sensor] for each in trajectories])
    steps = np.abs(np.diff(values, axis=0)).max(axis=1)
    steps = steps[steps > 0]
    count = steps.min() if len(steps) > 0.01 * len(values) else 0.0
    return max(np.quantile(variances, 0.1) ** 0.5, count / 2, 1e-5 * np.abs(values).max())


def _gaps(trajectory: Trajectory) -> Bools:
    return np.append(False, np.diff(trajectory.t) > longest_gap(trajectory.t))


def _cuts(trajectory: Trajectory, rows: slice) -> Bools:
    """Mark where two recordings were joined, which shows as an isolated step in gravity."""
    readings = trajectory.readings
    up = readings["acc"][rows] if "acc" in readings else up_in_body(readings["quaternion"][rows])
    steps = np.linalg.norm(np.diff(up, axis=0), axis=1)
    reach = _window(trajectory) // 2
    nearby = maximum_filter(steps, footprint=np.arange(-reach, reach + 1) != 0, mode="constant")
    return (steps > 10 * nearby) & (steps > 0.5 * np.linalg.norm(up[-1] - up[0]))
