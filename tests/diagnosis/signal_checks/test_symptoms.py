"""Symptoms in signals that are built from formulas, so that the truth is known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trueup import Log
from trueup.dataset.trajectory import read_trajectory
from trueup.diagnosis.signal_checks.symptoms import fall_time, find_symptoms

T = np.arange(0, 12, 0.01)


def trajectory(q, pitch=0 * T):
    attitude = Rotation.from_rotvec(np.outer(pitch, [0, 1, 0])).as_quat(scalar_first=True)
    imu = {f"imu_q{axis}": x for axis, x in zip("wxyz", attitude.T, strict=True)}
    return read_trajectory(Log.from_arrays(T, q=q, **imu), None, None)


def gait(seed, wander=0.0):
    """Two hips that swing at about 1 Hz, and an ankle that rings after each footfall."""
    rng = np.random.default_rng(seed)
    cadence = rng.uniform(0.9, 1.3) * (1 + wander * np.sin(0.8 * T + rng.uniform(0, 6)))
    strides = np.cumsum(cadence) * 0.01
    since = strides % 1
    ankle = 0.06 * np.exp(-6 * since) * np.sin(2 * np.pi * 9 * since)
    hip = 0.4 * np.sin(2 * np.pi * strides)
    return np.column_stack([hip, -hip, ankle]) + rng.normal(0, 2e-4, (len(T), 3)), strides


def oscillation(cycles, hertz, speed):
    return np.sqrt(2) * speed / (2 * np.pi * hertz) * np.sin(2 * np.pi * cycles)


@pytest.mark.parametrize("wander", [0.0, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_the_harmonics_of_a_gait_are_not_jitter(seed, wander):
    q, _ = gait(seed, wander)
    assert np.std(np.diff(q[:, 2]) / 0.01) > 0.6
    assert find_symptoms(trajectory(q)) == []


@pytest.mark.parametrize("joint", [0, 2])
@pytest.mark.parametrize("hertz", [8.0, 11.4, 15.0])
def test_an_oscillation_on_top_of_a_gait_is_jitter(joint, hertz):
    q, _ = gait(0, wander=0.1)
    q[:, joint] += oscillation(hertz * T, hertz, 1.0)
    (jitter,) = find_symptoms(trajectory(q))
    assert (jitter.code, jitter.joints) == ("jitter", (f"q{joint}",))
    assert jitter.frequency == pytest.approx(hertz, abs=0.6)
    assert jitter.value == pytest.approx(1.0, rel=0.3)


def test_a_large_oscillation_is_jitter_even_when_it_is_locked_to_the_stride():
    q, strides = gait(1)
    q[:, 2] += oscillation(10 * strides, 10 * strides[-1] / T[-1], 2.0)
    (jitter,) = find_symptoms(trajectory(q))
    assert jitter.joints == ("q2",)


def test_repeated_readings_are_not_jitter():
    q = np.sin(np.outer(T, [6.0, 7.0]))
    stale = np.arange(len(T)) % 6 >= 4
    held = q[np.maximum.accumulate(np.where(stale, 0, np.arange(len(T))))]
    assert find_symptoms(trajectory(held)) == []


@pytest.mark.parametrize(
    ("times", "pitches", "fell"),
    [
        ([0, 5, 5.2, 5.5], [0, 0, 1.2, 0.9], 5.18),
        ([4, 4.3, 4.6, 4.9], [0, 1.4, 1.4, 0], None),
        ([11, 11.3, 11.6, 11.9], [0, 1.4, 1.4, 0], None),
        ([4, 4.3, 8, 9], [0, 1.4, 1.4, 0], 4.22),
        ([11.4, 11.7], [0, 1.4], 11.62),
        ([4, 4.3, 4.5, 4.7], [0, 1.4, 0, -1.4], 4.22),
    ],
    ids=["on a limb", "a jump", "a last jump", "picked up again", "at the end", "a tumble"],
)
def test_a_fall_is_a_base_that_stays_down(times, pitches, fell):
    found = fall_time(trajectory(np.zeros((len(T), 1)), np.interp(T, times, pitches)))
    assert found == (None if fell is None else pytest.approx(fell, abs=0.02))
