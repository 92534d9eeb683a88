import numpy as np
import pytest
from scipy import signal

from trueup.signals.compare import (
    best_shift,
    effective_sample_size,
    power_spectrum,
    shifted_error,
    spectral_distance,
)

SHIFTS = np.linspace(-0.1, 0.1, 41)


def wave(t):
    return (np.sin(3 * t) + 0.5 * np.sin(7 * t))[:, None]


@pytest.mark.parametrize(
    ("lag", "found"), [(0, 0), (0.0123, 0.0123), (-0.047, -0.047), (0.2, 0.1), (-0.2, -0.1)]
)
def test_a_lag_is_found_despite_an_offset_up_to_the_largest_shift(lag, found):
    t = np.arange(0, 10, 0.01)
    errors = shifted_error(wave(t), wave(t - lag) + 5, 0.01, SHIFTS)
    assert best_shift(SHIFTS, errors[:, 0]) == pytest.approx(found, abs=2e-4)


@pytest.mark.parametrize("values", [np.ones((500, 1)), wave(np.arange(5.0))])
def test_still_or_short_signals_show_no_lag(values):
    assert best_shift(SHIFTS, shifted_error(values, values + 1, 0.01, SHIFTS)[:, 0]) == 0


@pytest.mark.parametrize(("rows", "length"), [(1000, 200), (1000, 100), (50, 200), (61, 125)])
def test_the_power_spectrum_matches_scipys_welch(rows, length):
    values = np.random.default_rng(0).normal(3, 1, (rows, 2))
    window = signal.windows.hann(min(rows, length) + 2)[1:-1]
    frequencies, power = signal.welch(values, length / 4, window, nfft=length, axis=0)
    ours = power_spectrum(values, 4 / length)
    np.testing.assert_allclose(ours[0], frequencies[1:])
    np.testing.assert_allclose(ours[1], power[1:])


@pytest.mark.parametrize(
    ("first", "second", "distance"), [(1, 1, 0), (1, 0, 1), (0, 0, 0), (1, 0.5, 0.5), (0.5, 1, 0.5)]
)
def test_spectral_distance_is_the_share_of_amplitude_that_is_missing(first, second, distance):
    power = np.array([1.0, 4, 2])
    assert spectral_distance(first**2 * power, second**2 * power) == pytest.approx(distance)


@pytest.mark.parametrize("pole", [0, 0.5, 0.9])
def test_independent_numbers_follow_the_closed_form_for_ar1_noise(pole):
    white = np.random.default_rng(0).normal(size=(20_000, 3))
    noise = signal.lfilter([1], [1, -pole], white, axis=0)
    expected = white.size * (1 - pole**2) / (1 + pole**2)
    assert effective_sample_size(noise) == pytest.approx(expected, rel=0.1)
