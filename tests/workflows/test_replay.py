import numpy as np
import pytest
import rig

import trueup


def test_predictions_are_written_at_the_logs_own_times(project, tmp_path):
    result = trueup.replay(project / "arm.xml", project / "test", out=tmp_path / "out")
    measured = np.genfromtxt(project / "test" / "c.csv", delimiter=",", names=True)
    written = np.genfromtxt(tmp_path / "out" / "c.csv", delimiter=",", names=True)
    assert written.dtype.names == ("t", "q0", "q1")
    assert np.array_equal(written["t"], measured["t"])
    errors = np.array([written[name] - measured[name] for name in ("q0", "q1")])
    assert result.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.joints["elbow"].mae == pytest.approx(np.abs(errors[1]).mean())


def test_a_missing_delay_shows_as_lag_until_it_is_set(project, tmp_path):
    arm = rig.robot(tmp_path)
    assert trueup.replay(arm, project / "test").lag == pytest.approx(-rig.DELAY, abs=0.002)
    assert trueup.replay(arm, project / "test", set={"servo.*.delay": rig.DELAY}).rmse < 6e-4


def test_only_the_first_row_of_angles_is_used(tmp_path):
    arm, log = rig.robot(tmp_path), rig.record(rig.arm_xml(), rig.sweep(0, 3))
    q = rig.column(log, "q")
    q[10:] += 0.3
    other = trueup.Log.from_arrays(log.channels["q0"].t, q=q, target=rig.column(log, "target"))
    first, second = (rig.column(each, "q") for each in trueup.replay(arm, [log, other]).predicted)
    assert np.array_equal(first, second)


def test_logs_of_one_name_do_not_overwrite_each_other(tmp_path):
    log = rig.record(rig.arm_xml(), rig.sweep(0, 1), name="../escape")
    files = [rig.save(log, tmp_path / day / "run.csv") for day in ("monday", "tuesday")]
    trueup.replay(rig.robot(tmp_path), [*files, log, log], out=tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "monday-run.csv",
        "tuesday-run.csv",
        ".._escape.csv",
        ".._escape-2.csv",
    }


@pytest.mark.parametrize(("name", "rmse"), [("so101", 0.0328), ("go2", 0.0468)])
def test_unfitted_models_score_as_stock_mujoco_does_on_real_logs(shared, name, rmse):
    result = trueup.replay(shared / "robots" / name, shared / "recordings" / name / "test")
    assert result.rmse == pytest.approx(rmse, rel=0.02)
