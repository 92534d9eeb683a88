import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import arm
import balancer
import numpy as np
import pytest

import trueup
from trueup.hardware.drivers.virtual import Virtual
from trueup.robot.load import BUILTIN
from trueup.robot.twin import write_twin

PATIENT = {"soft_start": 0.05, "late": 5, "stale": 5}
"""For runs against the wall clock, on a machine that may be busy."""


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def damped_at(monkeypatch):
    times, damp = [], Virtual.damp
    monkeypatch.setattr(Virtual, "damp", lambda x: (times.append(x._virtual.catch_up()), damp(x)))
    return times


def run(robot, driver="virtual", **options):
    return trueup.run(robot, driver, override="a test", **{"seconds": 1} | options)


def test_the_duck_walks_as_told_and_its_log_is_diagnosed_as_healthy():
    result = run("duck", command=(0.2, 0, 0), seconds=6)
    assert result.passed and result.ended == "done" and result.damped
    t, phase, target, q = arm.columns(result, "t", "phase", "target", "q")
    np.testing.assert_allclose(np.diff(t), 0.02, atol=1e-6)
    assert phase[np.r_[True, np.diff(phase) != 0]].tolist() == [1, 2, 3]
    np.testing.assert_array_equal(target[0], q[0])
    assert np.abs(np.diff(target[phase == 1], axis=0)).max() < 0.03
    assert np.ptp(q[phase == 2, 3]) > 0.3
    diagnosis = trueup.diagnose("duck", "data/real_robot_logs", quick=True)
    assert diagnosis.passed and "observation.mismatch" in diagnosis.ruled_out


def test_held_targets_and_a_neck_that_friction_holds_are_no_faults_of_a_hanging_duck():
    heavy = {"body.head.mass": 0.33, "body.head.com_x": 0.008}
    (folder := Path("heavy")).mkdir()
    write_twin(trueup.load_robot("duck").with_values(heavy | {"servo.*.kt": 0.31}), folder)
    for motion in ("chirp", "steps"):
        trueup.record("duck", "virtual:heavy", motion=motion, seconds=6)
    codes = {x.code for x in trueup.diagnose("duck", "data/real_robot_logs", quick=True).findings}
    assert codes.isdisjoint({"servo.dead", "timing.jitter"})


def test_a_fall_is_damped_on_the_tick_that_shows_it(damped_at):
    result = run("duck", command=(0.2, 0, 0), seconds=4, faults=["servo.dead@4"])
    t, x, y = arm.columns(result, "t", "imu_qx", "imu_qy")
    crossed = t[np.argmax(np.arccos(1 - 2 * (x * x + y * y)) > np.pi / 4)]
    assert result.ended == "safety.tilt" and not result.passed
    assert damped_at == [pytest.approx(crossed, abs=1e-3)]
    assert [s.code for s in trueup.diagnose("duck", result.log, quick=True).symptoms] == ["fall"]


@pytest.mark.slow
def test_a_collapse_is_not_taken_for_wrong_wiring():
    result = run("duck", command=(0.2, 0, 0), seconds=4, faults=["servo.dead@4"])
    found = trueup.diagnose("duck", result.log).findings
    assert [(f.code, f.joints) for f in found if f.severity == "fault"] == [
        ("servo.dead", ("left_knee",))
    ]


@pytest.mark.parametrize(
    ("fault", "code", "crossed", "within"),
    [
        ("servo.thermal:elbow=100@2.5", "heat", 2.95, 0.02),
        ("sensor.nan:elbow@2.5", "nan", 2.5, 0.02),
        ("timing.stale@2.5", "stale", 2.55, 0.02),
        ("timing.rate=0.2@2.5", "deadline", 2.7, 0.02),
        ("timing.rate=0.03@2.5", "deadline", 2.85, 0.1),
        ("servo.limit_cycle:elbow@2.5", "oscillation", 2.5, 0.3),
    ],
)
def test_each_fault_ends_in_damping_in_time(tmp_path, damped_at, fault, code, crossed, within):
    robot, waving = arm.write(tmp_path), lambda t: (np.sin(6 * t), 0.5 * np.sin(6 * t), 0)
    result = run(robot, command=waving, seconds=2, faults=[fault])
    assert result.ended == f"safety.{code}"
    assert crossed - 0.01 <= damped_at[0] <= crossed + within + 1e-6
    assert result.findings[0].joints == ("elbow",) * (":" in fault)
    assert run(robot, command=waving, seconds=2).passed


def test_in_damping_mode_the_arm_sinks_more_slowly_than_it_would_fall(tmp_path):
    speeds = []
    for damping in (1e-6, 5):
        result = run(arm.write(tmp_path, safety={"damping": damping}))
        phase, dq = arm.columns(result, "phase", "dq")
        speeds.append(np.abs(dq[phase == 3]).max())
    assert 0.1 < speeds[1] < speeds[0] / 4


def test_a_joint_that_is_forced_past_its_limits_trips(tmp_path):
    heavy = ["body.mass:lower=20@2.5"]
    assert run(arm.write(tmp_path, limits={"high": 0.3}), faults=heavy).ended == "safety.range"
    assert run(arm.write(tmp_path, limits={"speed": 1}), faults=heavy).ended == "safety.speed"
    assert run(arm.write(tmp_path, limits={"high": 0.3, "speed": 3})).passed


def test_an_external_stop_and_a_lapsed_heartbeat(tmp_path, damped_at):
    robot, clock = arm.write(tmp_path), [0.0]

    def command(t):
        clock[0] = t
        return 0, 0, 0

    assert run(robot, command=command, stop=lambda: clock[0] > 0.5).ended == "safety.stop"
    clock[0] = 0.0
    result = run(robot, command=command, seconds=3, heartbeat=lambda: clock[0] < 0.5)
    assert result.ended == "safety.heartbeat"
    assert damped_at[1] - damped_at[0] == pytest.approx(robot.config.safety.heartbeat, abs=0.03)
    assert run(robot, heartbeat=lambda: True).passed
    assert run(robot, stop=lambda: True).damped is None
    with pytest.raises(trueup.TrueupError, match="No heartbeat"):
        run(robot, heartbeat=lambda: False)


def spoiling(change):
    return lambda sample, writes: change(sample) if writes >= 8 else sample


def unplug(_):
    raise trueup.DriverError("It is gone.")


@pytest.mark.parametrize(
    ("change", "ended"),
    [
        (lambda sample: sample, "done"),
        (unplug, "safety.driver"),
        (lambda sample: sample | {"q": [0, 0, 0]}, "safety.driver"),
        (lambda sample: sample | {"stop": 1}, "safety.stop"),
        (lambda sample: sample | {"dq": [1e39, 0]}, "safety.nan"),
        *(
            (lambda sample, name=name: signal.raise_signal(getattr(signal, name)) or sample, name)
            for name in ("SIGINT", "SIGTERM", "SIGHUP")
        ),
    ],
)
def test_however_it_ends_damping_comes_before_closing(tmp_path, change, ended):
    robot = arm.write(tmp_path, safety=PATIENT)
    puppet, usual = arm.Puppet(robot, spoiling(change)), signal.getsignal(signal.SIGTERM)
    result = run(robot, puppet, seconds=0.1)
    assert result.ended == ended
    assert [call for call in puppet.calls if call != "write"] == ["open", "enable", "damp", "close"]
    assert puppet.calls[-3] == "write" and puppet.first.tolist() == [0.3, -0.2]
    assert signal.getsignal(signal.SIGTERM) is usual
    assert not hasattr(os, "SCHED_FIFO") or os.sched_getparam(0).sched_priority == 0


def test_an_exception_is_raised_only_after_damping_and_saving(tmp_path):
    robot = arm.write(tmp_path, safety=PATIENT)
    puppet = arm.Puppet(robot)
    with pytest.raises(ZeroDivisionError):
        run(robot, puppet, command=lambda t: (0, 0, 1 / (t < 0.05)))
    assert puppet.calls[-2:] == ["damp", "close"] and trueup.read_logs("data/real_robot_logs")


def test_a_silent_sensor_trips_and_failed_damping_is_told(tmp_path):
    robot = arm.write(tmp_path, safety=PATIENT | {"stale": 0.05})
    puppet = arm.Puppet(robot, spoiling(lambda sample: {}))
    puppet.damp = lambda: unplug(None)
    result = run(robot, puppet)
    assert result.ended == "safety.stale" and result.damped is False
    assert "cut the power. It is gone." in result.warnings[-1]


def test_nothing_moves_if_a_reading_is_bad_or_lacking_from_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("trueup.hardware.runtime.control_loop._PATIENCE", 0.3)
    robot = arm.write(tmp_path, safety=PATIENT)
    hot = arm.Puppet(robot, lambda sample, _: sample | {"temperature": [30, 95]})
    assert run(robot, hot).ended == "safety.heat"
    blind = arm.Puppet(robot, lambda sample, _: {"q": sample["q"]})
    with pytest.raises(trueup.TrueupError, match="only q, and no dq"):
        run(robot, blind)
    assert hot.calls == blind.calls == ["open", "close"]


def test_a_torque_policy_balances(tmp_path):
    result = run(balancer.write(tmp_path / "robot"), command=(0.4, 0, 0), seconds=4)
    phase, speed = arm.columns(result, "phase", "vel_x")
    assert result.passed and speed[phase == 2][-1] == pytest.approx(0.4, abs=0.15)


def test_the_configuration_lies_beside_the_log(tmp_path):
    robot = arm.write(tmp_path, limits={"slew": 3})
    first, second = (run(robot, set={"servo.elbow.delay": 0.01}, seed=4) for _ in range(2))
    beside = tomllib.loads(first.log.with_suffix(".toml").read_text())
    assert beside["format"] == 1 and beside["config"]["limits"] == {"slew": 3}
    assert beside["set"] == {"servo.elbow.delay": 0.01} and beside["outcome"]["ended"] == "done"
    assert beside["settings"]["override"] == "a test" and beside["simulated"]
    assert first.log != second.log and first.log.read_text() == second.log.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"driver": "dynamixl"}, "Did you mean 'dynamixel'"),
        ({"driver": "microduck:none"}, "only listens"),
        ({"driver": ["virtual", "serial"]}, "`virtual` alone"),
        ({"driver": ["feetech", "dynamixel"]}, "Only one driver"),
        ({"driver": "feetech:none", "faults": ["imu.axes"]}, "needs --driver virtual"),
        ({"driver": "virtual:bench"}, "its joints"),
        ({"faults": ["imu.axis"]}, "Did you mean 'imu.axes'"),
        ({"faults": ["joint.sign:left_kne"]}, "Did you mean 'left_knee'"),
        ({"faults": ["joint.sign=2"]}, "takes no size"),
        ({"faults": ["timing.latency=9"]}, "outside 0 to 0.25"),
        ({"faults": ["servo.dead@soon"]}, "not a number"),
        ({"faults": ["velocity.frame"]}, "no sensor of its velocity"),
        ({"command": ("1", "x", "0")}, "the numbers vx,vy,wz"),
        ({"tier": "joints"}, "--tier must be"),
        ({"seconds": float("nan")}, "--seconds must be above 0"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, options, message):
    with pytest.raises(trueup.TrueupError, match=message):
        run("duck", **options)
    assert not list(tmp_path.iterdir())


def test_a_driver_from_an_entry_point_gets_its_settings(tmp_path, monkeypatch):
    (tmp_path / "button_driver.py").write_text(
        "import trueup\n"
        "class Button(trueup.Driver):\n"
        "    def __init__(self, robot, settings): self.values = settings\n"
        "    def open(self): pass\n"
        "    def close(self): pass\n"
        "    def read(self): return {'voltage': float(self.values['port']) * self.values['gain']}\n"
    )
    (info := tmp_path / "button-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: button\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[trueup.drivers]\nbutton = button_driver:Button\n")
    monkeypatch.syspath_prepend(tmp_path)
    robot = arm.write(tmp_path, safety=PATIENT, driver={"button": {"gain": 2}})
    result = run(robot, [arm.Puppet(robot), "button:6"], seconds=0.05)
    assert result.passed and set(arm.columns(result, "vbat")[0]) == {12}


def test_the_command_ends_on_a_silent_stdin_with_json_alone_on_stdout(tmp_path):
    arm.write(tmp_path, safety=PATIENT | {"heartbeat": 0.2})
    command = [sys.executable, "-m", "trueup", "run", ".", "--driver", "virtual", "--json"]
    command += ["--dead-man", "--override", "a test"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert "dead-man" in process.stderr.readline()
        while not list(tmp_path.glob("data/real_robot_logs/*.csv")):
            print(file=process.stdin, flush=True)
            time.sleep(0.02)
        assert "SCHED_FIFO" in process.stderr.readline()
        result = json.loads(process.stdout.read())
    assert process.returncode == 1 and result["ended"] == "safety.heartbeat" and result["damped"]


@pytest.mark.parametrize(("robot", "tier"), [("duck", "suspended"), ("duck-stand-up", "free")])
def test_the_limits_and_the_clock_of_our_own_run_are_not_taken_for_faults(robot, tier):
    log = run(robot, tier=tier, command="random", seconds=4).log
    found = {each.code for each in trueup.diagnose(robot, log, quick=True).findings}
    assert not found & {"action.scale", "timing.clock"}


def test_a_run_with_another_action_scale_is_still_named(tmp_path):
    scaled = shutil.copytree(BUILTIN / "duck", tmp_path / "scaled") / "robot.toml"
    scaled.write_text(scaled.read_text().replace("action_scale = 1.0", "action_scale = 0.8"))
    log = run(scaled, command=(0.2, 0, 0), seconds=4).log
    assert "action.scale" in {f.code for f in trueup.diagnose("duck", log, quick=True).findings}


def test_a_head_that_flops_back_is_set_upright_before_the_policy_starts():
    flaws = ["body.head.com_x=0.008", "body.head.mass=0.25", "servo.*.kt=0.31"]
    result = run("duck", faults=flaws, seconds=0.1)
    phase, q = arm.columns(result, "phase", "q")
    errors = np.abs(q - trueup.load_robot("duck").home).max(axis=1)
    assert errors[np.argmax(phase == 2) - 60] > 0.5 and errors[np.argmax(phase == 2)] < 0.1
