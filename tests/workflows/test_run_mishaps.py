"""What goes wrong around a run: frozen and lacking sensors, a hang, and a disk without room."""

import os
import signal
import threading
import time
import tomllib
from itertools import count

import arm
import numpy as np
import pytest
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.hardware.recording.recorder import Recorder
from trueup.hardware.runtime.control_loop import ControlLoop
from trueup.hardware.runtime.safety import SafetyLimits, SafetyMonitor

PATIENT = {"soft_start": 0.05, "late": 5, "stale": 5}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(robot, driver="virtual", **options):
    return trueup.run(robot, driver, override="a test", out="logs", **{"seconds": 0.1} | options)


@pytest.mark.parametrize(
    ("turning", "reported", "trips"), [(1.0, 0.0, True), (1.0, 1.0, False), (0.1, 0.0, False)]
)
def test_an_attitude_that_freezes_while_the_gyro_turns_is_stale(tmp_path, turning, reported, trips):
    guards, noise = (
        SafetyMonitor(arm.write(tmp_path), 100, SafetyLimits(moves=True)),
        np.random.default_rng(0),
    )
    for t in np.arange(0, 3, 0.01):
        half = reported * t / 2
        sample = {
            "q": noise.normal(0, 1e-3, 2),
            "gyro": noise.normal([0, turning, 0], 0.01),
            "quaternion": np.round([np.cos(half), 0, np.sin(half), 0], 2),
        }
        if found := guards.check(t, sample, dict.fromkeys(sample, t), np.zeros(2)):
            break
    assert (found is not None) == trips
    assert not trips or (found.code == "safety.stale" and t < 0.13)


def test_torque_stays_off_if_the_servos_fall_silent_before_the_first_tick(tmp_path, monkeypatch):
    robot, listen = arm.write(tmp_path, safety={"stale": 0.2}), ControlLoop.listen
    puppet = arm.Puppet(robot)

    def then_silence(*arguments):
        columns, puppet.change = listen(*arguments), lambda *_: {}
        return columns

    monkeypatch.setattr(ControlLoop, "listen", then_silence)
    assert run(robot, puppet).ended == "safety.stale"
    assert puppet.calls == ["open", "close"]


def test_what_is_unguarded_or_overridden_is_told_before_torque_is_on(tmp_path):
    robot = arm.write(tmp_path, safety=PATIENT | {"tilt": 0.5}, limits={"speed": 5})
    puppet, told = arm.Puppet(robot, lambda sample, _: {"q": sample["q"]}), []

    def progress(words, _):
        told.extend([words] * ("enable" not in puppet.calls))

    trueup.record(robot, puppet, motion="steps", seconds=0.05, progress=progress)
    for danger in ("heat", "tilt", "`limits.speed`"):
        assert f"so {danger} is not guarded" in " ".join(told)
    puppet = arm.Puppet(robot := arm.write(tmp_path, safety=PATIENT))
    told.clear()
    run(robot, puppet, progress=progress)
    assert "Run without" in told[0] and "not guarded" not in " ".join(told)


def test_a_signal_breaks_a_hung_tick_and_damps(tmp_path, monkeypatch):
    monkeypatch.setattr("trueup.hardware.runtime.control_loop._HUNG", 0.05)
    puppet = arm.Puppet(robot := arm.write(tmp_path, safety=PATIENT | {"late": 60, "stale": 60}))

    def hang(_):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGTERM)).start()
        time.sleep(10)
        raise AssertionError("The signal did not end the wait.")

    assert run(robot, puppet, command=hang).ended == "safety.deadline"
    assert puppet.calls[-2:] == ["damp", "close"]


def test_an_exception_does_not_hide_that_damping_failed(tmp_path):
    puppet = arm.Puppet(robot := arm.write(tmp_path, safety=PATIENT))
    puppet.damp = lambda: [][0]
    with pytest.raises(trueup.TrueupError, match=r"cut the power.*ZeroDivisionError"):
        run(robot, puppet, command=lambda _: 1 / 0)
    outcome = tomllib.loads(next(tmp_path.glob("logs/*.toml")).read_text())["outcome"]
    assert (outcome["ended"], outcome["damped"]) == ("error", False)


def test_a_run_that_never_starts_leaves_its_folder_readable(tmp_path, monkeypatch):
    robot = arm.write(tmp_path)
    assert run(robot, stop=lambda: True).ended == "safety.stop"
    monkeypatch.setattr(Recorder, "_append", lambda *_: False)
    with pytest.raises(trueup.TrueupError, match="cannot be written"):
        run(robot)
    assert len(trueup.read_logs("logs")) == 1 and len(list(tmp_path.glob("logs/*"))) == 2


def test_a_tier_is_not_judged_on_part_of_its_log(tmp_path, monkeypatch):
    append, calls = Recorder._append, count()
    monkeypatch.setattr(Recorder, "_append", lambda *x: next(calls) < 10 and append(*x))
    with pytest.raises(trueup.TrueupError, match="lacks rows"):
        trueup.bringup(arm.write(tmp_path), "virtual", tier="loop")
    assert '"passed": true' not in (tmp_path / "data/bringup/tiers.jsonl").read_text()


def test_a_stop_file_that_could_never_be_made_is_refused(tmp_path):
    arm.write(tmp_path)
    ran = CliRunner().invoke(app, ["record", ".", "--driver", "virtual", "--stop-file", "no/stop"])
    assert ran.exit_code == 2 and "its folder does not exist" in ran.output
