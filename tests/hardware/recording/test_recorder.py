import errno
import os
import signal
import subprocess
import sys
import time

import arm
import numpy as np
import pytest

import trueup
from trueup.hardware.recording import recorder
from trueup.hardware.recording.recorder import Recorder

NOTES = {"start": "12.500000", "calibration": "none"}


class Disk:
    """A file with room for so many bytes."""

    def __init__(self, file, room):
        self.file, self.room = file, room

    def write(self, data):
        if (left := self.room - self.file.tell()) <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return self.file.write(data[:left])

    def __getattr__(self, name):
        return getattr(self.file, name)


def rows(count):
    return np.c_[0.005 * np.arange(count), np.random.default_rng(0).normal(size=(count, 2))]


def read(path):
    log = trueup.read_logs(path)[0]
    return log, np.c_[log.channels["q0"].t, log.channels["q0"].values, log.channels["q1"].values]


def test_rows_and_notes_come_back_and_names_stay_text(tmp_path):
    kept = Recorder(tmp_path / "a.csv", ["t", 'q.a,"b"', "q.c"], NOTES)
    for row in rows(3000):
        kept.add(row)
    assert kept.close() is None
    log = trueup.read_logs(kept.path)[0]
    np.testing.assert_allclose(log.channels['q.a,"b"'].values, rows(3000)[:, 1], rtol=1e-7)
    assert log.metadata == {"start": 12.5, "calibration": "none"}


@pytest.mark.parametrize("recovers", [False, True])
def test_a_full_disk_leaves_whole_rows_and_the_ring_keeps_the_rest(tmp_path, recovers):
    kept = Recorder(tmp_path / "a.csv", ["t", "q0", "q1"], NOTES)
    kept._file = disk = Disk(kept._file, 5000)
    for row in rows(500):
        kept.add(row)
    while kept._error is None:
        time.sleep(0.001)
    disk.room += 10**6 * recovers
    lost, (log, table) = kept.close(), read(kept.path)
    np.testing.assert_allclose(table, rows(500)[: len(table)], rtol=1e-7)
    assert not log.warnings and kept.path.stat().st_size > 4700
    assert lost is None if recovers else f"lacks {500 - len(table)} of 500 rows: No space" in lost


def test_a_ring_that_overflows_drops_the_oldest_and_counts_them(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_RING_VALUES", 300)
    kept = Recorder(tmp_path / "a.csv", ["t", "q0", "q1"], NOTES)
    kept._file = disk = Disk(kept._file, 0)
    for row in rows(500):
        kept.add(row)
    disk.room = 10**6
    lost, table = kept.close(), read(kept.path)[1]
    np.testing.assert_allclose(table, rows(500)[-len(table) :], rtol=1e-7)
    assert f"lacks {500 - len(table)} of 500" in lost


def test_a_log_cut_at_any_byte_opens_without_a_wrong_number(tmp_path):
    kept = Recorder(tmp_path / "a.csv", ["t", "q0", "q1"], NOTES)
    for row in rows(6):
        kept.add(row)
    kept.close()
    whole = kept.path.read_bytes()
    for cut in range(1, 45):
        kept.path.write_bytes(whole[:-cut])
        log, table = read(kept.path)
        np.testing.assert_allclose(table, rows(6)[: len(table)], rtol=1e-7)
        assert bool(log.warnings) != whole[:-cut].endswith(b"\n")


def test_after_kill_9_the_log_opens(tmp_path):
    arm.write(tmp_path)
    command = [sys.executable, "-m", "trueup", "record", ".", "--driver", "virtual", "--real-time"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        path = tmp_path / process.stderr.readline().split()[2].rstrip(".")
        while path.read_text().count("\n") < 30:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert len(trueup.read_logs(path)[0].channels["q.elbow"].t) > 20
    assert "outcome" not in path.with_suffix(".toml").read_text()


def test_a_full_disk_does_not_stop_the_loop(tmp_path, monkeypatch):
    append = Recorder._append

    def onto_a_small_disk(self, text):
        self._file = self._file if isinstance(self._file, Disk) else Disk(self._file, 20_000)
        return append(self, text)

    monkeypatch.setattr(Recorder, "_append", onto_a_small_disk)
    result = trueup.record(arm.write(tmp_path), "virtual", motion="chirp", seconds=3, out=tmp_path)
    assert result.ended == "done" and result.seconds > 5 and result.damped
    assert "No space left" in result.warnings[0] and trueup.read_logs(result.log)
