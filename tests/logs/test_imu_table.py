import numpy as np
import pytest
from imu_rig import FACES, RATE, flawed, handle

from trueup import TrueupError, calibrate
from trueup.logs.loading import load_imu_logs
from trueup.logs.options import ReadOptions


def read(tmp_path, text, name="log.csv", **options):
    (tmp_path / name).write_text(text)
    (log,) = load_imu_logs(tmp_path / name, ReadOptions(**options))
    return log


@pytest.mark.parametrize(
    "header",
    ["acc_x,gyr_y", "AccelX (g),Gyro Y (deg/s)", "ax;gy", "acc_x [counts]\tgyroscope.y", "u,v"],
)
def test_columns_are_found_under_other_spellings_and_units(tmp_path, header):
    separator = next(each for each in ",;\t" if each in header)
    rows = "\n1,2,one\n3,4,two\n".replace(",", separator)
    rename = {"u": "acc_x", "v": "gyro_y"}
    log = read(tmp_path, f"{header}{separator}part{rows}", rename=rename, rate=4)
    assert {name: c.values.tolist() for name, c in log.channels.items()} == {
        "acc_x": [1, 3],
        "gyro_y": [2, 4],
    }
    assert log.channels["acc_x"].t.tolist() == [0, 0.25]


def test_a_rate_is_unknown_only_without_times_and_without_the_option(tmp_path):
    assert read(tmp_path, "acc_x,acc_y\n1,2\n3,4\n").metadata["rate"] == "unknown"
    timed = read(tmp_path, "Time (s),acc_x\n1,2\n3,4\n", rate=50)
    assert timed.channels["acc_x"].t.tolist() == [1, 3]
    assert not timed.metadata


@pytest.mark.parametrize("names", [("imu_acc.mat", "imu_gyro.mat"), ("b.mat", "a.mat")])
def test_files_of_one_sensor_each_are_told_apart_and_joined(tmp_path, names):
    imu = flawed(0, acc_unit=400, gyro_unit=4000, middle=32768)
    raw = imu.read(handle(FACES))
    t = np.arange(len(raw["acc"])) / RATE
    for name, sensor in zip(names, ("acc", "gyro"), strict=True):
        np.savetxt(tmp_path / name, np.column_stack([t, raw[sensor]]), "%15.7e")
    result = calibrate("imu", tmp_path)
    assert result.accelerometer.bias == pytest.approx(imu.acc_bias, abs=10)
    assert result.gyro.bias == pytest.approx(imu.gyro_bias, abs=4)
    np.savetxt(tmp_path / names[1], np.column_stack([t + 100, raw["gyro"]]))
    with pytest.raises(TrueupError, match="same times"):
        calibrate("imu", tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("0 1 2 3\n1 1 2\n", "line 2"),
        ("0 1 2 3\n1 1 2 3\n", "which sensor"),
        ("t (ticks),acc_x\n0,1\n10,1\n", "time is in 'ticks'"),
        ("t,pos_x\n0,1\n1,1\n", "no columns of an IMU"),
        ("t,acc_x,acc_y\n0,1,1\n1,1,1\n", "no numbers for acc_z"),
        ("t,acc_x,accel_x\n0,1,1\n1,1,1\n", "two columns"),
    ],
)
def test_a_table_that_is_not_understood_is_refused(tmp_path, text, words):
    (tmp_path / "log.txt").write_text(text)
    with pytest.raises(TrueupError, match=words):
        calibrate("imu", tmp_path / "log.txt")
