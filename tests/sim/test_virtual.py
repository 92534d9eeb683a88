"""The virtual robot's recordings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trueup.errors import TrueupError
from trueup.sim import virtual
from trueup.sim.replay import replay_trials
from trueup.sim.trial import make_trial
from trueup.sim.virtual import record


def test_a_recording_is_flawed_but_true_to_its_robot(build, arm, waves):
    robot = build(arm(), servo={"delay": 0.02})
    motions = 0.5 * np.stack([waves[::4], -waves[::4]])
    logs = record(robot, motions, 0.01, ["one", "two"], np.random.default_rng(0))
    trials = [make_trial(robot, log) for log in logs]
    assert [log.name for log in logs] == ["one", "two"]
    assert not all(trial.fresh.all() for trial in trials)
    for trial, motion, replayed in zip(trials, motions, replay_trials(robot, trials), strict=True):
        assert_array_equal(trial.command, motion)
        assert set(np.diff(trial.t).round(6)) == {0.009, 0.01, 0.011}
        counts = trial.q * 4096 / (2 * np.pi)
        assert_allclose(counts, counts.round(), atol=1e-9)
        assert 1e-4 < np.abs(replayed - trial.q)[trial.fresh].mean() < 3e-3


def test_a_seed_repeats_a_recording(build, arm, waves):
    robot, motion = build(arm()), waves[None, :20]
    logs = [record(robot, motion, 0.01, ["run"], np.random.default_rng(s))[0] for s in (1, 1, 2)]
    assert logs[0].fingerprint() == logs[1].fingerprint() != logs[2].fingerprint()


def test_a_motor_fades_only_so_far(pendulum, monkeypatch):
    monkeypatch.setattr(virtual, "_FADE_PER_SECOND", 10)
    robot = pendulum(law="pd", kp=10, kd=1)
    (log,) = record(robot, np.ones((1, 80, 1), int), 0.01, ["run"], np.random.default_rng(0))
    q = log.channels["q.pivot"].values[-1]
    assert np.sin(q) / (10 * (1 - q)) == pytest.approx(0.8, abs=0.02)


def test_an_unstable_robot_gives_no_recording(build, arm, waves):
    robot = build(arm(), servo={"kp": 1e9})
    with pytest.raises(TrueupError, match="unstable"):
        record(robot, waves[None, :5], 0.01, ["run"], np.random.default_rng(0))
