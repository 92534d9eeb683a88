import numpy as np

from trueup import Log
from trueup.dataset.segments import KEPT_SECONDS, informative_segments
from trueup.identification.estimators.thermal import shows_heat


def test_of_a_long_log_the_rare_lively_segments_are_kept_and_a_short_log_is_left_whole():
    t = np.arange(0, 1500, 0.02)
    q = np.outer(np.sin(0.5 * t), [0.5, 0]) * (t < 1000)[:, None]
    for joint, start in enumerate((300, 1210)):
        q[:, joint] += 0.3 * np.sin(9 * t + np.sin(t)) * (t >= start) * (t < start + 20)
    log = Log.from_arrays(t, q=q, target=q)
    kept = np.concatenate([segment.clock for segment in informative_segments([log])])
    assert len(np.unique(kept)) == len(kept) and abs(0.02 * len(kept) - KEPT_SECONDS) < 15
    assert np.isin(t[[15_500, 61_000]], kept).all()
    assert np.mean(kept > 1240) == 0
    short = log.between(0, 590)
    assert informative_segments([short]) == [short]


def test_only_a_winding_that_warms_keeps_a_log_whole():
    t = np.arange(1000.0)
    steady = np.where(t == 7, 255, np.where(t == 9, np.nan, 40 + t % 2))
    assert not shows_heat([Log.from_arrays(t, q0=t, temp0=steady), Log.from_arrays(t, q0=t)])
    assert shows_heat([Log.from_arrays(t, q0=t, temp0=steady + t / 100)])
