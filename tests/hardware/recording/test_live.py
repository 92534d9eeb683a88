import os
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from rich.cells import cell_len

from trueup.hardware.recording import live

JOINTS = ["hip", "[red]膝\x1b[2J", *(f"a_very_long_name_of_joint_{at}" for at in range(10))]
COLUMNS = [
    "t",
    *(f"{quantity}.{joint}" for quantity in ("q", "target", "temp") for joint in JOINTS),
    *("imu_qw", "imu_qx", "imu_qy", "imu_qz", "gyro_x", "gyro_y", "gyro_z"),
]


def rows():
    """The hip sweeps up and is 0.25 rad short. The body is rolled by 30 degrees."""
    t = np.arange(251) * 0.02
    t[-10:] += 0.015
    q, target, heat = np.zeros((3, len(t), len(JOINTS)))
    q[:, 0], target[:, 0] = t / 10, t / 10 + 0.25
    target[:, -1], heat[:], heat[:, 1] = -0.1, 30, 61
    imu = [np.cos(np.pi / 12), np.sin(np.pi / 12), 0, 0, 0.5, np.nan, -12.25]
    return np.column_stack([t, q, target, heat, np.tile(imu, (len(t), 1))])


def page(width, height, table=None, columns=COLUMNS):
    view = live.View(columns)
    view.add(rows() if table is None else table)
    return view.page(width, height).plain


def test_the_page_gives_the_latest_figures():
    lines = page(80, 24).splitlines()
    assert lines[0] == "t 5.0 s   period 20.0 ms (longest 35.0)"
    assert lines[1].split() == ["tilt", "30.0°", "gyro", "0.50", "-", "-12.25", "rad/s"]
    name, angle, target, error, heat, spark = lines[3].split()
    assert [name, float(angle), float(target), error, heat] == [
        "hip",
        pytest.approx(0.5015, abs=6e-4),
        pytest.approx(0.7515, abs=6e-4),
        "0.250",
        "30",
    ]
    assert (spark[0], spark[-1], "".join(sorted(spark))) == ("▁", "█", spark)
    assert lines[4].startswith("[red]膝?[2J ")


def test_the_page_fits_any_terminal_and_keeps_the_worst_joints():
    for width, height in np.random.default_rng(0).integers(1, (130, 20), (60, 2)).tolist():
        lines = page(width, height).splitlines()
        assert len(lines) <= height
        assert max(map(cell_len, lines)) <= width
    hip, last, rest = page(80, 6).splitlines()[3:]
    assert ("0.250" in hip, "-0.100" in last, rest[:11]) == (True, True, "and 10 more")


@pytest.mark.filterwarnings("error")
def test_what_is_missing_is_a_dash():
    table = np.array([[0.0, np.inf, 0, 0, 0, 0]])
    text = page(80, 24, table, ["t", "q.hip", "imu_qw", "imu_qx", "imu_qy", "imu_qz"])
    assert text.splitlines()[-1].split() == ["hip", "-", "-", "-", "-"]
    assert "tilt -°" in text


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.csv"
    np.savetxt(path, rows(), delimiter=",", header=",".join(COLUMNS), comments="", encoding="utf-8")
    return path


def test_without_a_terminal_there_are_plain_lines(log, capfd):
    with live.shown(log, warnings := []):
        pass
    out, err = capfd.readouterr()
    assert (warnings, out, "\x1b" in err) == ([], "", False)
    assert err.endswith("error 0.250 rad at hip, hottest 61 °C at [red]膝?[2J\n")


def test_a_terminal_gets_a_page_of_its_size_and_keeps_its_input(log):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (9, 60))
    os.write(ours, b"alive\n")
    code = (
        "import pathlib, sys; from trueup.hardware.recording import live\n"
        "with live.shown(pathlib.Path(sys.argv[1])): pass\n"
        "print(input())"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, log],
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    ) as run:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                drawn += chunk
        assert run.stdout.read() == b"alive\n"
    os.close(ours)
    assert b"\x1b[2J" not in drawn
    lines = re.sub(r"\x1b\[.*?[a-zA-Z]", "", drawn.decode().rpartition("\x1b[2K")[2]).splitlines()
    assert (len(lines), max(map(cell_len, lines))) == (8, 60)
    assert lines[-1].startswith("and 8 more")
