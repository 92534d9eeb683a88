import os
import signal
import subprocess
import sys
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from trueup.hardware.recording import subscribers as follower
from trueup.hardware.recording.csv_tail import CsvTail
from trueup.hardware.recording.subscribers import following

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's schedulers")


def warnings_of(code):
    warnings = []
    prelude = "import os, time; from trueup.hardware.recording.subscribers import *\n"
    with following("job", partial(exec, prelude + code, {}), warnings):
        pass
    return warnings


def test_a_follower_drops_our_scheduling_and_priority():
    usual = os.sched_getscheduler(0)
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # Inherited as SCHED_FIFO is.
    try:
        said = warnings_of("warn(f'{os.sched_getscheduler(0)} {os.nice(0) >= 10}')")
    finally:
        os.sched_setscheduler(0, usual, os.sched_param(0))
    assert said == [f"job: {os.SCHED_OTHER} True"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("run_is_over(60)", []),
        ("os.kill(os.getpid(), 9)", ["job: ended early, with signal 9."]),
        ("raise OSError(28, 'No space')", ["job: ended early (No space)."]),
        ("warn('a\\x1b[2Jb')", ["job: a?[2Jb"]),
    ],
)
def test_a_failure_is_only_a_warning(code, expected):
    assert warnings_of(code) == expected


def test_a_follower_that_hangs_is_stopped(monkeypatch):
    monkeypatch.setattr(follower, "_PATIENCE", 0.2)
    assert "without progress" in warnings_of("time.sleep(600)")[0]


def test_a_follower_that_cannot_start_leaves_the_block_to_run(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    assert "could not start" in warnings_of("")[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_follower_outlives_a_signal_to_the_run_and_finishes(tmp_path, number):
    done, script = tmp_path / "done", tmp_path / "unguarded.py"
    job = "import trueup.hardware.recording.subscribers as f; "
    job += f"f.run_is_over(60) and open({str(done)!r}, 'x')"
    script.write_text(
        "import contextlib, functools, os, time\n"
        "from trueup.hardware.recording.subscribers import following\n"
        f"job = functools.partial(exec, {job!r}, {{}})\n"
        "with contextlib.suppress(KeyboardInterrupt), following('job', job, [], draws=True):\n"
        f"    os.killpg(0, {int(number)})\n"
        "    time.sleep(0.1)\n"
    )
    # The follower holds this stderr too, so the call returns only once it has left.
    run = subprocess.run([sys.executable, script], capture_output=True, process_group=0, timeout=50)
    assert done.exists()
    assert run.stderr == b""


def test_rows_come_whole_and_once_however_the_writes_are_cut(tmp_path):
    random = np.random.default_rng(0)
    table = np.column_stack([np.arange(200) / 50, random.normal(size=(200, 2))])
    table[7, 1] = np.nan
    lines = [",".join(map(repr, row)) for row in table.tolist()]
    lines[50:50] = ["1.0,2", "1.0,x,3", "nan,1,2"]
    text = "\n".join(lines) + "\n4.0,0.1,0.12"
    path = tmp_path / "log.csv"
    path.write_text('# trueup format 1\n# start 12.5\nt,"q.a,b",q.c\n')
    tail, parts = CsvTail(path), []
    cuts = [0, *sorted(random.integers(0, len(text), 300)), None]
    for start, stop in pairwise(cuts):
        with path.open("a") as file:
            file.write(text[start:stop])
        parts.append(tail.read())
    np.testing.assert_array_equal(np.vstack(parts), table)
    assert (tail.columns, tail.comments["start"]) == (["t", "q.a,b", "q.c"], "12.5")
    assert tail.skipped == 3
