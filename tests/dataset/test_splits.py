import numpy as np
import pytest
import rig

from trueup import Log
from trueup.dataset.splits import cut_windows, hold_out, pick_windows, travel


@pytest.fixture
def make(tmp_path):
    arm = rig.robot(tmp_path)

    def make(name, q, t=None):
        t = rig.PERIOD * np.arange(len(q)) if t is None else t
        return rig.trials(arm, Log.from_arrays(t, name=name, q=q, target=q))[0]

    return make


def rows_of(trials):
    return [(trial.label, t) for trial in trials for t in trial.t]


def test_noise_is_not_motion_but_a_small_slow_move_is(make):
    noise = np.random.default_rng(0).normal(0, [0.004, 0.0002], (2000, 2))
    assert not travel(make("still", noise)).any()
    creep = np.linspace(0, 0.02, 2000)[:, None]
    assert (travel(make("moving", noise + creep)) > 0).tolist() == [False, True]


@pytest.mark.parametrize("seed", range(12))
def test_held_out_rows_are_never_trained_on_and_none_is_lost(make, seed):
    rng = np.random.default_rng(seed)
    trials = [make(str(n), rig.sweep(n, rng.uniform(3, 12))) for n in range(rng.integers(1, 9))]
    training, held = hold_out(trials, rng)
    assert sorted(rows_of(training) + rows_of(held)) == sorted(rows_of(trials))
    assert 0.08 < len(rows_of(held)) / len(rows_of(trials)) < 0.4


@pytest.mark.parametrize("seed", range(8))
def test_the_only_log_that_moves_a_joint_stays_in_training(make, seed):
    trials = [make(str(n), rig.sweep(n) * [1, n == 2]) for n in range(5)]
    assert trials[2] in hold_out(trials, np.random.default_rng(seed))[0]


def test_the_held_out_stretch_of_a_mostly_still_log_has_motion(make):
    (held,) = hold_out(
        [make("a", np.vstack([np.zeros((2000, 2)), rig.sweep(0)]))], np.random.default_rng(0)
    )[1]
    assert travel(held).all()


def test_windows_start_fresh_and_do_not_span_a_gap(make):
    q = rig.sweep(0, 20) + 0.5 * np.arange(1000)[:, None] / 100
    q[100::50] = q[99:-1:50]
    trial = make("a", q, rig.PERIOD * np.arange(1000) + 30 * (np.arange(1000) > 520))
    windows = cut_windows([trial], 1.0)
    assert not trial.fresh.all()
    assert all(window.fresh[0] and window.duration <= 1.1 for window in windows)
    assert len(rows_of(windows)) > 980


def test_picking_favours_motion(make):
    windows = cut_windows(
        [make("still", np.zeros((4000, 2))), make("moving", rig.sweep(0, 20))], 1.0
    )
    picked = pick_windows(windows, 15, np.random.default_rng(0))
    assert len(picked) == 15
    assert 10 <= sum(window.name == "moving" for window in picked) < 15


def test_overlapping_windows_score_every_row_after_their_lead(make):
    windows = cut_windows([log := make("a", rig.sweep(0, 7))], 1.8, lead=0.3)
    scored = np.concatenate([window.t[window.t > window.t[0] + 0.29] for window in windows])
    assert set(scored) == set(log.t[log.t > 0.29]) and max(w.duration for w in windows) < 1.9
