import numpy as np
import pytest
import rig

from trueup import Log, TrueupError
from trueup.identification.replay_metrics import compare, score


@pytest.fixture
def arm(tmp_path):
    return rig.robot(tmp_path)


def wave(t):
    return np.column_stack([np.sin(3 * t) + 0.3 * np.sin(11 * t), 0.5 * np.cos(5 * t)])


def segment_of(arm, t, name="log"):
    return rig.trials(arm, Log.from_arrays(t, name=name, q=wave(t), target=wave(t)))[0]


def test_errors_pool_over_rows_not_logs(arm):
    segments = [segment_of(arm, np.arange(rows) * 0.01, str(rows)) for rows in (100, 300)]
    errors = [
        np.random.default_rng(len(t.t)).normal(0, len(t.t) * 1e-4, t.q.shape) for t in segments
    ]
    found = compare(
        arm.joints, segments, [t.q + e for t, e in zip(segments, errors, strict=True)]
    ).metrics
    pooled = np.concatenate(errors)
    assert found.rmse == pytest.approx(np.sqrt(np.mean(pooled**2)))
    assert found.mae == pytest.approx(np.abs(pooled).mean())
    assert found.joints["elbow"].mae == pytest.approx(np.abs(pooled[:, 1]).mean())
    assert found.logs["100"].rmse == pytest.approx(np.sqrt(np.mean(errors[0] ** 2)))


@pytest.mark.parametrize("late", [-0.043, 0.0, 0.017, 0.12])
def test_lag_on_an_uneven_clock(arm, late):
    t = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.015, 1500))
    found = compare(arm.joints, [segment_of(arm, t)], [wave(t - late) + 0.2]).metrics
    assert found.lag == pytest.approx(late, abs=1e-3)
    assert found.spectral_distance < 0.03


def test_spectral_distance_is_the_lost_amplitude(arm):
    segment = segment_of(arm, np.arange(0, 20, 0.01))
    found = compare(arm.joints, [segment], [segment.q * [0.6, 1.0]]).metrics
    assert found.joints["shoulder"].spectral_distance == pytest.approx(0.4)
    assert found.joints["elbow"].spectral_distance == 0


def test_the_true_model_replays_stock_mujoco(arm):
    log = rig.record(rig.arm_xml(), rig.sweep(0), noise=0)
    assert score(arm, rig.trials(arm, log)).metrics.rmse < 3e-4


def test_a_blow_up_is_an_error_and_not_a_score(arm):
    unstable = arm.with_values({"servo.*.kp": 1e7, "servo.*.max_torque": 0})
    with pytest.raises(TrueupError, match="blows up"):
        score(unstable, rig.trials(arm, rig.record(rig.arm_xml(), rig.sweep(0, 2))))
