import crawler
import numpy as np
import pytest

from trueup import Simulation, load_robot
from trueup.sim.welds import with_welded_locks


def test_a_robot_with_welded_locks_moves_as_with_the_locks(tmp_path):
    crawler.robot(tmp_path)
    driven = [joint for joint in crawler.JOINTS if joint not in ("fl_knee", "hr_hip")]
    text = f'model = "crawler.xml"\njoints = {driven}\n[held]\nfl_knee = {{ angle = -0.9 }}\n'
    (tmp_path / "robot.toml").write_text(text)
    robot = load_robot(tmp_path)
    sims = Simulation(robot), Simulation(with_welded_locks(robot))
    for sim in sims:
        sim.step(robot.home + 0.2, 100)
    assert sims[0].model.nv == sims[1].model.nv + 2
    assert np.abs(sims[0].q - robot.home).max() > 0.1
    assert sims[1].q == pytest.approx(sims[0].q, abs=0.005)
    assert sims[1].base.position == pytest.approx(sims[0].base.position, abs=0.001)
