import arm
import numpy as np
import pytest
import rig

import trueup


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def played(result):
    t, phase, target = arm.columns(result, "t", "phase", "target")
    assert result.passed
    return t[phase == 2] - t[phase == 2][0], target[phase == 2]


def test_what_is_recorded_fits_the_hidden_robot(tmp_path):
    robot, faults = arm.write(tmp_path / "arm"), ["timing.latency=0.03", "servo.gain=0.6"]
    for motion in ("chirp", "steps"):
        trueup.record(robot, "virtual", motion=motion, amplitude=0.5, seconds=6, faults=faults)
    truth = {"servo.*.delay": 0.03, "servo.*.kp": 0.6 * rig.TRUE["kp"]}
    errors = [trueup.replay(robot, "data/real_robot_logs", set=x).rmse for x in ({}, truth)]
    assert errors[1] < 0.003 < errors[0] / 10


def test_a_chirp_quickens_within_its_amplitude_and_moves_only_the_chosen_joint(tmp_path):
    options = {"motion": "chirp", "joints": ["elbow"], "amplitude": 0.3, "seconds": 8}
    t, target = played(trueup.record(arm.write(tmp_path), "virtual", **options))
    halves = np.diff(t[1:][np.diff(np.sign(target[:, 1])) != 0])
    assert not target[:, 0].any() and np.abs(target).max() == pytest.approx(0.3, abs=0.01)
    assert halves[1] > 0.5 and halves[-2] < 0.07
    assert np.abs(np.diff(target[:, 1])).max() < 3.3 * 0.01


def test_steps_stay_inside_the_models_ranges():
    duck = trueup.load_robot("duck")
    target = played(trueup.record(duck, "virtual", motion="steps", amplitude=0.6, seconds=3))[1]
    low, high = np.transpose([duck.model.compiled.joint(name).range for name in duck.joints])
    assert (target > low).all() and (target < high).all() and np.ptp(target, axis=0).min() > 0.05


def test_a_file_is_played_at_its_own_times_through_the_limits(tmp_path):
    (tmp_path / "wave.csv").write_text("t,q.shoulder,q.elbow\n5,0.2,0\n5.5,0.7,-1\n6,0.2,0\n")
    robot = arm.write(tmp_path, limits={"low": -0.96})
    t, target = played(trueup.record(robot, "virtual", motion="wave.csv", rate=200))
    expected = [np.interp(t, [0, 0.5, 1], x) for x in ([0.2, 0.7, 0.2], [0, -1, 0])]
    np.testing.assert_allclose(target.T, np.maximum(expected, -0.96), atol=1e-5)
    assert t[-1] == pytest.approx(1)


def test_the_policys_simulated_gait_is_played_in_the_air():
    result = trueup.record("duck", "virtual", motion="policy", seconds=2)
    assert np.ptp(played(result)[1][:, 3]) > 0.3
    assert np.abs(arm.columns(result, "gyro_y")[0]).max() < 0.05


def test_listening_sends_nothing(tmp_path):
    robot = arm.write(tmp_path, calibration={"sign": -1})
    puppet = arm.Puppet(robot)
    result = trueup.record(robot, puppet, seconds=0.1)
    log = trueup.read_logs(result.log)[0]
    assert puppet.calls == ["open", "close"] and result.damped is None
    assert log.channels["q.elbow"].values[0] == 0.2 and not log.has_quantity("target")
    assert log.metadata["calibration"] != "none"


def test_mcap_and_the_live_view_follow_a_recording(tmp_path, capfd):
    from mcap.reader import make_reader

    options = {"motion": "steps", "seconds": 1, "mcap": True, "live": True}
    result = trueup.record(arm.write(tmp_path), "virtual", **options)
    with result.log.with_suffix(".mcap").open("rb") as file:
        stamps = [m.log_time / 1e9 for _, _, m in make_reader(file).iter_messages("/signals")]
    np.testing.assert_allclose(stamps, arm.columns(result, "t")[0], atol=1e-6)
    assert not result.warnings and "period" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t,q0,q1\n0,0,0\n0.1,45,90\n", {}, "must be in rad"),
        ("t,q0,q1\n0,0,0\n20,0.1,0\n", {}, "no motor moves on a guess"),
        ("t,q0,q1\n0,0,0\n0.1,,0\n", {}, "NaN"),
        ("t,q0\n0,0\n0.1,0\n", {}, "the robot has 2 joints"),
        ("t,vbat\n0,0\n0.1,0\n", {}, "no target0"),
        ("", {"motion": "chrip"}, "no such file, nor chirp"),
        ("", {"motion": "chirp", "joints": ["elbo"]}, "Did you mean 'elbow'"),
        ("", {"motion": "chirp", "seconds": 1e9}, "limited to"),
        ("", {"motion": "steps", "amplitude": 20}, "is in rad"),
        ("", {"motion": None, "joints": ["elbow"]}, "there is neither"),
        ("", {"motion": "steps", "out": "motion.csv/logs"}, "nothing moved"),
    ],
)
def test_a_bad_motion_moves_nothing(tmp_path, text, options, message):
    (tmp_path / "motion.csv").write_text(text)
    robot = arm.write(tmp_path)
    puppet = arm.Puppet(robot)
    with pytest.raises(trueup.TrueupError, match=message):
        trueup.record(robot, puppet, **{"motion": "motion.csv"} | options)
    assert "enable" not in puppet.calls


def test_a_folder_of_runs_is_replayed_without_those_that_only_listened(tmp_path):
    robot = arm.write(tmp_path)
    trueup.record(robot, "virtual", seconds=0.5, out=tmp_path / "logs")
    played = trueup.record(robot, "virtual", motion="steps", seconds=2, out=tmp_path / "logs")
    assert [*trueup.replay(robot, tmp_path / "logs").logs] == [played.log.stem]
