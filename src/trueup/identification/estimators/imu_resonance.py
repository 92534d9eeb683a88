"""Estimates a structural resonance of a floating base from what its IMU measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.estimators.estimates import lognormal_estimate
from trueup.identification.problem.likelihood import COMPLEXITY_PENALTY, negative_log_likelihood
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.signals.compare import power_spectrum
from trueup.signals.rotations import body_rates

STRUCTURE = ("structure.frequency", "structure.damping")
_MIN_HERTZ = 5.0
_RELATIVE_BANDWIDTH = 0.15
_MIN_AMPLITUDE = 0.08
"""The smallest root mean square angular velocity that counts as a resonance, in [rad/s]."""
_MIN_PROMINENCE, _MIN_UNEXPLAINED = 4.0, 0.5
_FREQUENCY_FACTORS, _DAMPING_RATIOS = np.geomspace(0.85, 1 / 0.85, 9), np.geomspace(0.01, 0.4, 6)


@dataclass(frozen=True, eq=False, kw_only=True)
class ImuPeak:
    """A narrow band in which the IMU oscillates and the rigid model does not."""

    frequency: float
    """The centre of the band, in [Hz]."""
    amplitude: float
    """The root mean square of the unexplained angular velocity in the band, in [rad/s]."""
    axis: int
    """The axis of the IMU's frame that it oscillates about, where 0 is x."""
    hertz: Floats
    """The frequencies of the two spectra, of shape (frequencies,)."""
    measured: Floats
    """The spectral density of the measured angular velocity about `axis`, in [(rad/s)²/Hz]."""
    unexplained: Floats
    """The same for the part that the rigid model does not predict."""


def can_show_resonance(predictor: OneStepPredictor) -> bool:
    """Return whether the windows have an IMU, and are long and fast enough for a spectrum."""
    hertz = _frequencies(predictor)[1]
    return predictor.robot.floating and predictor.seconds >= 1.5 and hertz[-1] >= 2 * _MIN_HERTZ


def find_imu_peak(
    predictor: OneStepPredictor, innovations: Floats, full_rate: ReplayData
) -> ImuPeak | None:
    """Find a prominent peak in the spectrum of the angular velocity that is left unexplained.

    Args:
        predictor: The predictor that gave the innovations.
        innovations: Those of a rigid model, of shape (rows, windows, channels).
        full_rate: A segment with all its rows. The predictor skips rows of a fast log, so this
            is needed to tell a frequency from its aliases.
    """
    if not can_show_resonance(predictor):
        return None
    period, hertz = _frequencies(predictor)
    joints, powers = len(predictor.robot.joints), np.zeros((2, len(hertz), 3))
    for index, window in enumerate(predictor.windows):
        rows = np.flatnonzero(predictor.scored[:, index])
        assert window.quaternion is not None
        if predictor.has_gyro and window.gyro_body is not None:
            measured, left = window.gyro_body[rows], innovations[rows, index, -3:]
        else:
            measured = body_rates(window.t, window.quaternion)[rows - 1]
            turns = innovations[:, index, joints : joints + 3]
            left = (turns[rows] - turns[rows - 1] / 2) / period
        waves = (
            np.exp(-2j * np.pi * np.outer(hertz, window.t[rows] - window.t[0]))
            * np.hanning(len(rows) + 2)[1:-1]
        )
        powers += [np.abs(waves @ (x - x.mean(axis=0))) ** 2 for x in (measured, left)]
    measured, left = powers * 2 * period / (0.375 * predictor.scored.sum())
    near = np.abs(np.log(hertz[:, None] / hertz)) < _RELATIVE_BANDWIDTH
    band = near @ left / near.sum(axis=1, keepdims=True)
    peak, axis = np.unravel_index((band * (hertz[:, None] >= _MIN_HERTZ)).argmax(), band.shape)
    amplitude = float(np.sqrt(0.25 * left[near[peak], axis].sum()))
    below = (hertz < hertz[peak] / 1.5) & (hertz > hertz[peak] / 3)
    prominent = below.any() and band[peak, axis] > _MIN_PROMINENCE * np.median(left[below, axis])
    rigid = left[near[peak], axis].sum() < _MIN_UNEXPLAINED * measured[near[peak], axis].sum()
    if amplitude < _MIN_AMPLITUDE or rigid or not prominent:
        return None
    frequency = float(np.average(hertz[near[peak]], weights=left[near[peak], axis]))
    return ImuPeak(
        frequency=_unaliased(frequency, 1 / period, full_rate, int(axis)),
        amplitude=amplitude,
        axis=int(axis),
        hertz=hertz,
        measured=measured[:, axis],
        unexplained=left[:, axis],
    )


def fit_imu_resonance(predictor: OneStepPredictor, full_rate: ReplayData) -> list[FittedParameter]:
    """Estimate the frequency and damping ratio of the frame, or nothing if it is rigid.

    The spectrum gives a first frequency. Simulation then tells it from its alias and refines it.
    """
    rigid = predictor.innovations([Candidate({STRUCTURE[0]: 0.0})])[0]
    peak = find_imu_peak(predictor, rigid, full_rate)
    # Limbs that swing on joints that were not logged shake the base just as a resonance does.
    if peak is None or predictor.robot.held:
        return []
    hertz, rate = peak.frequency, 1 / predictor.windows[0].period

    def cost(innovations: Floats) -> float:
        return negative_log_likelihood(predictor, innovations[predictor.scored])

    def costs(points: Sequence[tuple[float, float]]) -> Floats:
        candidates = [Candidate(dict(zip(STRUCTURE, point, strict=True))) for point in points]
        return np.array([cost(each) for each in predictor.innovations(candidates)])

    nearby = hertz * _FREQUENCY_FACTORS
    frequencies = np.concatenate([nearby, np.abs(rate - nearby[1::3])])
    hertz = frequencies[costs([(each, 0.08) for each in frequencies]).argmin()]
    by_ratio = costs([(hertz, each) for each in _DAMPING_RATIOS])
    ratio = _DAMPING_RATIOS[by_ratio.argmin()]
    if by_ratio.min() > cost(rigid) - COMPLEXITY_PENALTY:
        return []
    # A quadratic through nine points gives the minimum, and its curvature the standard errors.
    steps = np.array([0.03, 0.5])
    grid = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], dtype=float)
    around = costs((np.array([hertz, ratio]) * np.exp(grid * steps)).tolist())
    terms = np.linalg.lstsq(np.column_stack([grid, grid**2 / 2, np.ones(9)]), around)[0]
    curvature = np.maximum(terms[2:4], 0.25)
    best = np.log([hertz, ratio]) - steps * (terms[:2] / curvature).clip(-1, 1)
    estimates = zip(STRUCTURE, best, steps / np.sqrt(curvature), strict=True)
    return [lognormal_estimate(predictor.robot, *each) for each in estimates]


def _frequencies(predictor: OneStepPredictor) -> tuple[float, Floats]:
    """Return the time between rows in [s], and the frequencies of the spectrum in [Hz]."""
    period = float(np.median([window.period for window in predictor.windows]))
    return period, np.arange(_MIN_HERTZ / 2, 0.5 / period, 0.25)


def _unaliased(frequency: float, rate: float, data: ReplayData, axis: int) -> float:
    """Return the strongest frequency in `data` that aliases to `frequency` at `rate`, in [Hz]."""
    assert data.quaternion is not None
    rates = body_rates(data.t, data.quaternion) if data.gyro_body is None else data.gyro_body
    hertz, density = power_spectrum(rates[:, [axis]], data.period)
    multiples = rate * np.arange(0.5 / (rate * data.period) + 1)
    aliases = np.abs(np.r_[multiples + frequency, multiples - frequency])
    aliases = aliases[aliases <= max(0.5 / data.period, frequency)]
    near = np.abs(hertz - aliases[:, None]) < _RELATIVE_BANDWIDTH * frequency
    return float(aliases[(near @ density[:, 0]).argmax()])
