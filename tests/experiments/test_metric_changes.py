import numpy as np
import pytest
from scipy.stats import pearsonr

from trueup.experiments import iteration as stored
from trueup.experiments.metric_changes import metric_changes
from trueup.experiments.prediction import predictions
from trueup.signals.statistics import Statistic, proportion, ratio

WHEN = stored.Provenance(time="", packages={})


@pytest.mark.parametrize(("before", "after"), [(0.02, 0.02), (0.01, 0.3), (0.6, 0.5)])
def test_the_interval_of_a_difference_holds_the_truth(before, after):
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        sides = [
            {
                "rate": proportion(rng.random(80) < x),
                "mean": ratio(rng.gamma(4, x, 30), np.ones(30)),
            }
            for x in (before, after)
        ]
        found = metric_changes(*sides)
        truths = {"rate": after - before, "mean": 4 * (after - before)}
        held.append(
            [np.searchsorted(found[n].difference.interval, x) == 1 for n, x in truths.items()]
        )
    assert (np.mean(held, axis=0) > 0.92).all() and np.mean(held, axis=0)[1] < 0.985


def walked(simulated, ends, virtual_ends=()):
    common = {"command": "run", "tier": "free", "stage": "free", "driver": "", "seed": 0}
    common |= {"seconds": 5.0, "logs": {}, "provenance": WHEN, "passed": False}
    tests = [
        stored.HardwareTest(ended=end, simulated=virtual, **common)
        for virtual, each in ((False, ends), (True, virtual_ends))
        for end in each
    ]
    own = {"step": "edit", "summary": "", "robot": {}, "hashes": {}, "provenance": WHEN}
    return stored.Iteration(
        simulated={"fall_rate": Statistic(simulated)}, tests=tuple(tests), **own
    )


def test_prediction_counts_falls_of_the_real_robot_alone():
    iterations = [
        walked(0.9, ["safety.tilt", "safety.oscillation"], ["done"] * 5),
        walked(0.4, ["safety.tilt", "done", "SIGINT", "safety.heat"]),
        walked(0.1, ["done"]),
        walked(0.5, []),
    ]
    found = predictions(iterations)["fall_rate"]
    assert found.correlation == pytest.approx(pearsonr([0.9, 0.4, 0.1], [1, 0.25, 0])[0])
    assert (found.pairs, found.gap) == (3, pytest.approx(0.35 / 3))
    assert predictions(iterations[:2])["fall_rate"].correlation is None
