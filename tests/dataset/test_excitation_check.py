import numpy as np
import pytest
import rig

from trueup import Log
from trueup.dataset.excitation_check import check_excitation

T = np.arange(0, 20, rig.PERIOD)
RICH = 0.4 * np.sin(2 * T) + 0.1 * np.sin(11 * T)


def judged(folder, elbow, noise=3e-4):
    q = np.column_stack([RICH, elbow]) + np.random.default_rng(0).normal(0, noise, (len(T), 2))
    robot = rig.robot(folder)
    return check_excitation(robot.joints, rig.trials(robot, Log.from_arrays(T, q=q, target=q)))


def test_sweeps_and_steps_are_enough(tmp_path):
    robot = rig.robot(tmp_path)
    for targets in (rig.sweep(0), rig.steps(1)):
        trials = rig.trials(robot, rig.record(rig.arm_xml(), targets))
        assert check_excitation(robot.joints, trials).enough


@pytest.mark.parametrize("noise", [0.0, 3e-4, 2e-3])
@pytest.mark.parametrize(
    ("elbow", "unseen"),
    [
        (RICH[::-1], set()),
        (0 * T, {"any parameter"}),
        (0.5 * np.sin(6 * T), {"armature and delay"}),
        (0.8 * np.sin(0.5 * T) + 0.4 * np.sin(0.8 * T), {"armature and delay"}),
        (0.6 * T - 6 + 0.04 * np.sin(9 * T), {"friction"}),
        (0.3 * T - 3, {"armature and delay", "damping", "friction"}),
    ],
)
def test_what_a_motion_cannot_show_is_named_for_its_joint(tmp_path, elbow, unseen, noise):
    verdict = judged(tmp_path, elbow, noise)
    assert {each.what for each in verdict.unseen} == unseen and verdict.enough == (not unseen)
    assert all(each.joints == ("elbow",) for each in verdict.unseen)
    assert ("trueup excite" in verdict.summary) == bool(unseen)
