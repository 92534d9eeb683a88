"""Measures the noise and the Allan deviation of a sensor at rest."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.robot.config.runtime_config import Vector

MIN_INSTABILITY_SECONDS = 300.0
"""The shortest rest that can show the bias instability."""
_CLUSTERS = 10
"""The longest averaging time fits this many times into the rest."""
_FLICKER = np.sqrt(2 * np.log(2) / np.pi)


@dataclass(frozen=True, kw_only=True)
class Noise:
    """The noise of each axis, in the log's unit. Undetermined fields are None."""

    deviation: Vector
    """The standard deviation of one reading."""
    seconds: float | None = None
    """The length of the rest."""
    density: Vector | None = None
    """The density of white noise per √Hz, which is the Allan deviation at 1 s."""
    bias_instability: tuple[float | None, ...] = (None, None, None)
    """The Allan deviation's floor, divided by 0.664."""
    tau: tuple[float, ...] = ()
    """The averaging times, in [s]."""
    allan_deviation: tuple[Vector, ...] = ()
    """The Allan deviation at each averaging time."""


def vector(values: Floats) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def allan_deviation(values: Floats, rows: int) -> Floats:
    """Compute the overlapping Allan deviation (3,) of readings (n, 3), averaged over `rows`."""
    sums = np.cumsum(np.vstack([np.zeros(3), values - values.mean(axis=0)]), axis=0)
    changes = sums[2 * rows :] - 2 * sums[rows:-rows] + sums[: -2 * rows]
    return np.sqrt(np.mean(changes**2, axis=0) / 2) / rows


def measure_noise(values: Floats, period: float | None) -> Noise:
    """Measure the noise of static readings (n, 3), which are `period` seconds apart if known."""
    deviation, most = vector(values.std(axis=0)), len(values) // _CLUSTERS
    if period is None or most < 2:
        return Noise(deviation=deviation)
    rows = np.unique(np.geomspace(1, most, 1 + round(8 * np.log10(most))).round().astype(int))
    curve = np.array([allan_deviation(values, each) for each in rows])
    # A shorter rest reaches 1 s along the slope of white noise.
    white = min(round(1 / period), most)
    density = allan_deviation(values, white) * np.sqrt(white * period)
    # The longest times have few clusters, and dip by chance.
    sure = max(most // 3, 1)
    floor = curve[rows <= sure].min(axis=0)
    flat = floor > 2 * density / np.sqrt(sure * period)
    flat &= allan_deviation(values, sure) > 0.7 * allan_deviation(values, max(sure // 4, 1))
    flat &= len(values) * period >= MIN_INSTABILITY_SECONDS
    return Noise(
        deviation=deviation,
        seconds=len(values) * period,
        density=vector(density),
        bias_instability=tuple(
            float(low / _FLICKER) if seen else None for low, seen in zip(floor, flat, strict=True)
        ),
        tau=tuple((rows * period).tolist()),
        allan_deviation=tuple(map(vector, curve)),
    )
