"""Finding where an IMU lay still, and how it moved in between, whatever its units."""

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
"""s: the shortest rest."""
_NOISES = 3.0
"""How many times its noise a reading may vary by at rest."""
_SHAKE = 0.03
"""The share of gravity beyond which variation is not noise."""
_LONGEST_MOVE = 30.0


@dataclass(frozen=True, eq=False)
class StaticInterval:
    recording: Trajectory
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, sensor: str) -> Floats:
        return self.recording.readings[sensor][self.start : self.stop]

    @property
    def seconds(self) -> float:
        return len(self) * self.recording.period

    def fused_up(self) -> Floats:
        """The way up by the quaternion, from the later half, by when its filter has settled."""
        return unit(up_in_body(self["quaternion"][len(self) // 2 :]).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Transition:
    """An unbroken record from the end of the rest with the index `after`."""

    after: int
    recording: Trajectory
    rows: slice
    whole: bool
    """Whether it reaches the next rest, and not a gap, a cut or the log's end."""


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def angle_between(a: Floats, b: Floats) -> Floats:
    """Of unit vectors (..., 3), rad."""
    return np.arccos(np.clip(np.sum(a * b, axis=-1), -1.0, 1.0))


def find_rests(recordings: Sequence[Trajectory]) -> list[StaticInterval]:
    """Stretches in which no sensor varies by much more than in the quietest tenth of the logs."""
    sizes = np.array([len(each.t) for each in recordings])
    still = np.ones(sizes.sum(), dtype=bool)
    for sensor in recordings[0].readings.keys() & {"acc", "gyro"}:
        means, variances = map(
            np.concatenate,
            zip(*(_rolling(each.readings[sensor], each) for each in recordings), strict=True),
        )
        noise = _noise(sensor, recordings, variances)
        still &= variances <= (_NOISES * noise) ** 2
        if sensor == "acc":
            still &= variances <= _SHAKE**2 * np.sum(means**2, axis=1)
        else:
            gyro_means, gyro_noise = means, noise
    if "quaternion" in recordings[0].readings:
        ups = [_rolling(up_in_body(each.readings["quaternion"]), each)[1] for each in recordings]
        still &= np.concatenate(ups) <= (_SHAKE / 3) ** 2
    if "gyro" in recordings[0].readings and still.any():
        # A steady turn about the vertical varies no more than a rest.
        turning = np.linalg.norm(gyro_means - np.median(gyro_means[still], axis=0), axis=1)
        still &= turning <= max(_NOISES * gyro_noise, 0.01 * turning.max())
    rests = []
    for recording, mask in zip(recordings, np.split(still, sizes.cumsum()[:-1]), strict=True):
        window = _window(recording)
        mask &= ~maximum_filter1d(_gaps(recording), window)
        rests += [
            StaticInterval(recording, *run) for run in runs(mask) if run[1] - run[0] >= window // 4
        ]
    return rests


def find_moves(rests: Sequence[StaticInterval]) -> list[Transition]:
    """What happened after each rest, as far as nothing of it was lost or cut out."""
    moves = []
    for index, rest in enumerate(rests):
        recording, start = rest.recording, rest.stop - 1
        ends = [after.start + 1 for after in rests[index + 1 :][:1] if after.recording is recording]
        rows = slice(start, ends[0] if ends else len(recording.t))
        if not 0 < np.ptp(recording.t[rows]) <= _LONGEST_MOVE:
            continue
        breaks = np.flatnonzero(_gaps(recording)[rows][1:] | _cuts(recording, rows))
        if len(breaks):
            rows = slice(start, start + breaks[0] + 1)
        if rows.stop - start > 1:
            moves.append(Transition(index, recording, rows, bool(ends) and not len(breaks)))
    return moves


def number_poses(points: Floats, apart: float) -> Ints:
    """For each point (n, 3), the number of the first pose that is nearer than `apart`."""
    poses: list[Floats] = []
    numbers = []
    for point in points:
        near = [at for at, pose in enumerate(poses) if np.linalg.norm(point - pose) <= apart]
        numbers.append(near[0] if near else len(poses))
        if not near:
            poses.append(point)
    return np.array(numbers)


def _window(recording: Trajectory) -> int:
    return max(recording.rows_in(_WINDOW), 10)


def _rolling(values: Floats, recording: Trajectory) -> tuple[Floats, Floats]:
    """The mean (n, 3) and the summed variance (n,) of the window around each row."""
    centre = values.mean(axis=0)
    mean, square = (
        uniform_filter1d((values - centre) ** power, _window(recording), axis=0) for power in (1, 2)
    )
    return mean + centre, np.maximum(square - mean**2, 0.0).sum(axis=1)


def _noise(sensor: str, recordings: Sequence[Trajectory], variances: Floats) -> float:
    """At least half a count, since a quiet sensor may read the same for seconds."""
    values = np.concatenate([each.readings[sensor] for each in recordings])
    steps = np.abs(np.diff(values, axis=0)).max(axis=1)
    steps = steps[steps > 0]
    count = steps.min() if len(steps) > 0.01 * len(values) else 0.0
    return max(np.quantile(variances, 0.1) ** 0.5, count / 2, 1e-5 * np.abs(values).max())


def _gaps(recording: Trajectory) -> Bools:
    return np.append(False, np.diff(recording.t) > longest_gap(recording.t))


def _cuts(recording: Trajectory, rows: slice) -> Bools:
    """Where two recordings were joined: one step in gravity, with nothing like it nearby."""
    readings = recording.readings
    up = readings["acc"][rows] if "acc" in readings else up_in_body(readings["quaternion"][rows])
    steps = np.linalg.norm(np.diff(up, axis=0), axis=1)
    reach = _window(recording) // 2
    nearby = maximum_filter(steps, footprint=np.arange(-reach, reach + 1) != 0, mode="constant")
    return (steps > 10 * nearby) & (steps > 0.5 * np.linalg.norm(up[-1] - up[0]))
