import numpy as np
import pytest
import saved

from trueup import convert, read_logs
from trueup.logs.normalise.merge import join_streams, on_the_joints_clock
from trueup.signals.alignment import estimate_clock

SECONDS = 120


def motion(t, seed=0):
    """Three angles, and their exact speeds."""
    rng = np.random.default_rng(seed)
    rates, phases = rng.uniform(0.5, 14, (12, 3)), rng.uniform(0, 7, (12, 3))
    turn = t[:, None, None] * rates + phases
    return (np.sin(turn) / rates).sum(axis=1) / 5, np.cos(turn).sum(axis=1) / 5


def write_joints(path, seed=0, start=0.0, with_targets=True):
    t = np.arange(0, SECONDS, 0.02)
    run = {"t": start + t, "q": motion(t, seed)[0].round(3)}
    run |= {"target": motion(t + 0.04, seed)[0]} if with_targets else {}
    path.write_text(saved.csv_text(saved.columns(run)))


def write_imu(path, offset=0.137, drift=50e-6, seed=0, more=None):
    """Returns the true times. It is mounted askew, biased, and starts late."""
    t, rng = np.arange(1.3, SECONDS, 1 / 104), np.random.default_rng(1)
    gyro = motion(t, seed)[1] @ rng.normal(size=(3, 3)) + rng.normal(0.1, 0.02, (len(t), 3))
    run = {"t": offset + t * (1 + drift), "gyro": gyro} | (more(t) if more else {})
    path.write_text(saved.csv_text(saved.columns(run)))
    return t


@pytest.mark.parametrize(("offset", "drift"), [(0.137, 50e-6), (-31.4, -200e-6), (saved.EPOCH, 0)])
def test_an_imu_on_another_clock_is_put_on_the_joints(tmp_path, offset, drift):
    write_joints(tmp_path / "joints.csv")
    t = write_imu(tmp_path / "imu.csv", offset, drift)
    (log,) = convert(tmp_path).logs
    assert np.abs(log.channels["gyro_x"].t - t).max() < 0.001
    assert log.channels["target0"].t is log.channels["q0"].t
    assert [path.name for path in log.files] == ["joints.csv", "imu.csv"]
    assert '"imu.csv" = ' in log.warnings[0] and "[log.offsets]" in log.warnings[0]


def test_a_stated_offset_is_used_as_it_is(tmp_path):
    write_joints(tmp_path / "joints.csv")
    t = write_imu(tmp_path / "imu.csv", drift=0)
    (log,) = join_streams(read_logs(tmp_path), {"imu": -0.1})
    np.testing.assert_allclose(log.channels["gyro_x"].t, t + 0.037)
    assert not log.warnings


def test_commands_in_a_file_of_their_own_keep_their_delay(tmp_path):
    write_joints(tmp_path / "joints.csv", with_targets=False)
    t = np.arange(0, SECONDS, 0.01)
    commands = saved.columns({"t": t, "target": motion(t + 0.08)[0]})
    (tmp_path / "commands.csv").write_text(saved.csv_text(commands))
    (log,) = convert(tmp_path).logs
    np.testing.assert_array_equal(log.channels["target0"].t, t)


def test_a_late_imu_does_not_move_the_commands_beside_it(tmp_path):
    write_joints(tmp_path / "joints.csv", with_targets=False)
    t = write_imu(tmp_path / "pc.csv", 0.02, 0, more=lambda t: {"target": motion(t)[0]})
    np.testing.assert_allclose(convert(tmp_path).logs[0].channels["target0"].t, t + 0.02)


def test_each_stream_finds_its_own_run_and_a_stranger_none(tmp_path):
    for seed, (joints, imu) in enumerate([("a", "y"), ("b", "x")]):
        write_joints(tmp_path / f"{joints}.csv", seed)
        write_imu(tmp_path / f"{imu}.csv", 500, seed=seed)
    write_imu(tmp_path / "z.csv", 500, seed=9)
    logs = convert(tmp_path).logs
    assert [[path.stem for path in log.files] for log in logs] == [["a", "y"], ["b", "x"], ["z"]]
    assert "[log.offsets]" in logs[2].warnings[0]


def test_analyses_get_the_imu_at_the_angles_times_and_only_while_it_ran(tmp_path):
    write_joints(tmp_path / "joints.csv")
    write_imu(tmp_path / "imu.csv")
    log = on_the_joints_clock(convert(tmp_path).logs[0])
    assert log.channels["gyro_z"].t is log.clock and log.clock[0] == pytest.approx(1.3)
    axis = np.random.default_rng(1).normal(size=(3, 3))[:, 2]
    assert np.std(log.channels["gyro_z"].values - motion(log.clock)[1] @ axis) < 0.03


@pytest.mark.parametrize("seed", range(5))
def test_motion_that_is_unrelated_or_that_repeats_gives_no_offset(seed):
    t, noise = np.arange(0, 30, 0.02), np.random.default_rng(seed).normal(0, 0.01, (1500, 3))
    assert estimate_clock(t, motion(t, seed)[1], t, motion(t, seed + 50)[1]) is None
    wave = np.sin((6 + seed) * t)[:, None]
    assert estimate_clock(t, wave + noise[::-1], t[:500], (wave + noise)[200:700]) is None
