"""`record --listen`, on the messages of robots that stock MuJoCo simulates."""

import threading
import time
from functools import cache

import arm
import crawler
import mujoco
import numpy as np
import pytest
import rig
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.dataset.load import load_dataset
from trueup.dataset.replay_data import make_replay_data
from trueup.diagnosis.support import are_from_a_stand
from trueup.exporters.servos import joint_settings
from trueup.hardware.dds.link import Link
from trueup.hardware.drivers.ros2 import Ros2
from trueup.hardware.recording.csv_tail import CsvTail
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.identification.floating_base.supports import bind_to_support, is_free
from trueup.protocols import ros2_messages

KP, KD, STEP = 12.0, 0.4, 0.0005


class Tape(arm.Puppet):
    """A driver whose listener hears some messages, all at once and with their own times."""

    def __init__(self, robot, tape):
        super().__init__(robot)
        self.tape = tape

    def listener(self):
        listener = Tape(self.robot, self.tape)
        listener.moves, listener.calls = False, self.calls
        return listener

    def messages(self):
        tape, self.tape, now = self.tape, [], time.monotonic()
        # A log holds whole microseconds, and is to round alike whenever the test starts.
        return [(now + round(t, 6), readings) for t, readings in tape]


def command(target, kp=KP, kd=KD, feedforward=0.0):
    values = {"target": target, "kp": kp, "kd": kd, "feedforward": feedforward, "target_speed": 0}
    return {key: np.broadcast_to(x, np.shape(target)) for key, x in values.items()}


def session(t):
    """Passive, then to a pose and holding it under stiffer gains, then control, then damping."""
    if t < 1:
        return command(np.zeros(2), 0, 0)
    if t < 4:
        return command(np.array([1.5, 0]) * max(1 - (t - 1) / 2, 0), 40, 2)
    if t < 12:
        return command(0.6 * np.sin(np.array([1, 1.3]) * (t - 4) * (1.5 + 0.6 * (t - 4))))
    return command(np.zeros(2), 0, 3)


@cache
def arm_messages(program=session, seconds=13, strength=1.0, delay=0.0, on_kp=1.0):
    """States at 250 Hz, and the commands of a loop at about 50 Hz that keeps its own time."""
    model = mujoco.MjModel.from_xml_string(rig.arm_xml(kp=0))
    model.opt.timestep, data, rng = STEP, mujoco.MjData(model), np.random.default_rng(0)
    times = np.arange(0.0013, seconds, 0.02007)
    tape = [(t, program(t)) for t in times]
    for step in range(round(seconds / STEP)):
        sent = tape[max(np.searchsorted(times, (step + 0.5) * STEP - delay) - 1, 0)][1]
        error = sent.get("target", 0) - data.qpos
        torque = sent["feedforward"] + on_kp * sent.get("kp", 0) * error
        data.qfrc_applied = strength * (torque - sent.get("kd", 0) * data.qvel)
        if step % 8 == 0:
            state = {"q": data.qpos + rng.normal(0, 2e-4, 2), "dq": data.qvel.copy()}
            state["torque"] = data.qfrc_applied + rng.normal(0, 0.01, 2)
            tape.append((step * STEP + rng.uniform(0, 1e-4), state))
        mujoco.mj_step(model, data)
    return tape


def listened(robot, tape, folder):
    driver = Tape(robot, tape)
    result = trueup.record(robot, driver, listen=True, seconds=0.01, out=folder / "logs")
    assert result.passed and result.damped is None
    assert set(driver.calls) <= {"open", "close"}
    return result


def replayed(robot, result):
    logs = load_dataset(robot, result.log, "replay", walk_error=None).logs
    return logs, [make_replay_data(robot, log) for log in logs]


@pytest.fixture
def robot(tmp_path):
    return arm.write(tmp_path, rate=50, servo={"kp": KP, "kd": KD})


def test_only_the_controlled_phase_is_replayed_with_its_gains_and_its_own_times(robot, tmp_path):
    tape = arm_messages()
    result = listened(robot, tape, tmp_path)
    (log,), (data,) = replayed(robot, result)
    assert data.conditions == {
        f"servo.{joint}.{gain}": x for joint in robot.joints for gain, x in (("kp", KP), ("kd", KD))
    }
    assert data.duration == pytest.approx(8, abs=0.03)
    assert np.diff(data.command_t) == pytest.approx(0.02007, abs=2e-6)
    assert data.period == pytest.approx(0.004, abs=1e-4)
    assert len(log.warnings) == 1 and "5.0 s were left out" in log.warnings[0]
    rows = CsvTail(result.log).read()
    assert len(rows) == len(tape) and np.isfinite(rows[2:, 1:5]).all()


def test_gains_that_differ_from_the_files_are_used_and_named(robot, tmp_path):
    robot = robot.with_values({"servo.elbow.kp": 20.0}).unpinned()
    (log,), (data,) = replayed(robot, listened(robot, arm_messages(), tmp_path))
    assert data.conditions["servo.elbow.kp"] == KP
    assert "kp of elbow is 12 and not 20." in log.warnings[-1]


def test_gains_that_were_sent_before_listening_began_are_not_taken_from_the_stop(robot, tmp_path):
    tape = [
        (t, {"target": x["target"]} if "target" in x and t < 12 else x)
        for t, x in arm_messages()
        if t > 5
    ]
    _, (data,) = replayed(robot, listened(robot, [(t - 5, x) for t, x in tape], tmp_path))
    assert data.conditions == {}
    assert data.duration == pytest.approx(7, abs=0.05)


def test_control_that_is_interrupted_gives_a_log_for_each_part(robot, tmp_path):
    tape = arm_messages(lambda t: command(np.zeros(2), 0, 3) if 7 < t < 8 else session(t))
    _, parts = replayed(robot, listened(robot, tape, tmp_path))
    assert [part.duration for part in parts] == pytest.approx([3, 4], abs=0.05)


def test_torques_that_were_sent_are_the_commands_of_the_torque_law(tmp_path):
    robot = arm.write(tmp_path, servo={"law": "torque"})
    tape = arm_messages(lambda t: {"feedforward": np.array([np.sin(5 * t), 0.25])}, seconds=3)
    _, (data,) = replayed(robot, listened(robot, tape, tmp_path))
    assert data.command[:, 1] == pytest.approx(0.25)


def test_commands_are_logged_in_the_models_signs(tmp_path):
    robot = arm.write(tmp_path, calibration={"sign": [1, -1], "zero": [0, 0.5]})
    sent = command(np.ones(2), feedforward=2.0) | {"target_speed": [3, 3]}
    tape = [(0.01 * k, sent if k % 2 else {"q": [k, k]}) for k in range(8)]
    (log,) = trueup.read_logs(listened(robot, tape, tmp_path).log)
    first = [
        log.channels[f"{x}.elbow"].values[0] for x in ("target", "dtarget", "feedforward", "kp")
    ]
    assert first == [-0.5, -3, -2, KP]


def test_a_log_without_commands_says_so(robot, tmp_path):
    result = listened(robot, [(0.01 * k, {"q": [0, k]}) for k in range(9)], tmp_path)
    assert "No commands were heard" in result.warnings[-1]
    assert not trueup.read_logs(result.log)[0].has_quantity("target")


def test_the_targets_of_a_robot_that_was_only_damped_are_no_commands(robot, tmp_path):
    tape = arm_messages(lambda _: command(np.zeros(2), 0, 3), seconds=1)
    path = listened(robot, tape, tmp_path).log
    (log,) = load_dataset(robot, path, "diagnosis", walk_error=None).logs
    assert not log.has_quantity("target") and "no program drove" in log.warnings[-1]


def test_a_wrong_order_of_the_commands_is_refused(robot, tmp_path):
    tape = [(t, {k: x[::-1] for k, x in m.items()} if "kp" in m else m) for t, m in arm_messages()]
    with pytest.raises(trueup.TrueupError, match="shoulder"):
        replayed(robot, listened(robot, tape, tmp_path))


def test_a_driver_that_must_ask_cannot_listen(robot, tmp_path):
    driver = arm.Puppet(robot)
    with pytest.raises(trueup.TrueupError, match="cannot listen"):
        trueup.record(robot, driver, listen=True, out=tmp_path / "logs")
    assert not driver.calls
    arguments = ["record", str(tmp_path), "--driver", "virtual", "--listen", "--motion", "chirp"]
    assert "cannot play a --motion" in CliRunner().invoke(app, arguments).output


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 12, 15])
def test_a_planted_gain_and_delay_come_back_from_fit(robot, tmp_path, seed):
    strength, delay, rng = 0.7, 0.003, np.random.default_rng(seed)
    messages = arm_messages(strength=strength, delay=delay)
    log = listened(robot, [(t + rng.uniform(0, 1e-6), x) for t, x in messages], tmp_path).log
    twin = trueup.fit(robot, log, out=tmp_path / "twin").twin
    # The model limits the torque to 8 N m, and the robot does not.
    peak = max(np.abs(x["torque"]).max() for t, x in messages if "torque" in x and 4 < t < 12)
    assert strength * twin.servo_values("max_torque").min() > peak > strength * 8
    assert twin.stiffness() == pytest.approx(strength * KP, rel=0.05)
    # The twin's Euler steps of 5 ms lead the true motion by half a step, which its delay undoes.
    assert twin.servo_values("delay") == pytest.approx(delay + 0.0025, abs=0.0003)


def test_a_factor_on_kp_alone_comes_back_from_fit_and_is_exported(robot, tmp_path):
    log = listened(robot, arm_messages(on_kp=1.3), tmp_path).log
    free = ("strength", "kd_factor", "delay", "kp", "kd")
    known = {name: robot[name] for name in robot.parameters if not name.endswith(free)}
    trueup.fit(robot.with_values(known, pin=True), log, out=tmp_path / "twin")
    twin = trueup.load_robot(tmp_path / "twin")
    assert twin.stiffness() == pytest.approx(1.3 * KP, rel=0.04)
    assert twin.servo_damping() == pytest.approx(KD, rel=0.1)
    # A driver goes on sending the gains that it sent before.
    assert [twin["servo.elbow.kp"], twin["servo.elbow.kd"]] == pytest.approx([KP, KD])
    assert joint_settings(twin)["elbow"]["kd"] == pytest.approx(KD, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("strength", "codes"), [(1.0, []), (0.6, ["servo.gain"])])
def test_diagnose_takes_no_other_phase_for_a_fault(robot, tmp_path, strength, codes):
    log = listened(robot, arm_messages(strength=strength), tmp_path).log
    assert crawler.codes(trueup.diagnose(robot, log, out=tmp_path / "report")) == codes


@pytest.mark.parametrize(("trained", "faults"), [(KP, []), (2 * KP, [("shoulder", "elbow")])])
def test_diagnose_names_gains_that_are_not_the_policys(tmp_path, trained, faults):
    robot = arm.write(tmp_path, rate=50, servo={"kp": trained, "kd": KD})
    log = listened(robot, arm_messages(), tmp_path).log
    found = trueup.diagnose(robot, log, quick=True, out=tmp_path / "report").findings
    assert [x.joints for x in found if (x.code, x.severity) == ("servo.gain", "fault")] == faults


def test_a_walk_starts_after_the_robot_was_held_in_its_pose_under_the_same_gains(tmp_path):
    robot, walk = crawler.robot(tmp_path), crawler.record(seconds=4)
    tape = []
    for t in np.arange(0, 3, 0.02):
        pose = crawler.HOME * min(0.5 + t / 2, 1)
        state = {"q": pose, "dq": 0 * pose, "quaternion": [1, 0, 0, 0], "gyro": np.zeros(3)}
        tape += [(t, state), (t + 0.001, command(pose, kd=0))]
    for row, t in enumerate(3 + walk["t"]):
        state = {key: walk[key][row] for key in ("q", "dq", "quaternion", "gyro")}
        tape += [(t, state), (t + 0.001, command(walk["target"][row], kd=0))]
    (log,) = load_dataset(
        robot, listened(robot, tape, tmp_path).log, "diagnosis", walk_error=None
    ).logs
    assert np.ptp(log.clock) == pytest.approx(3.9, abs=0.1)


def crawling(robot, folder, text=None):
    """Listen to the crawler's trot, under a command to walk."""
    walk, tape = crawler.record(seconds=5, text=text), []
    for row, t in enumerate(walk["t"]):
        state = {key: walk[key][row] for key in ("q", "dq", "quaternion", "gyro")}
        sent = command(walk["target"][row], kd=0) | {"command": [0.3, 0, 0]}
        tape += [(t, state), (t + 0.001, sent)]
    return listened(robot, tape, folder).log


@pytest.mark.parametrize("is_clamped", [True, False])
def test_a_clamped_robot_is_on_a_stand_although_it_is_told_to_walk(tmp_path, is_clamped):
    robot = crawler.robot(tmp_path)
    path = crawling(robot, tmp_path, crawler.CLAMPED if is_clamped else None)
    (log,) = load_dataset(robot, path, "diagnosis", walk_error=None).logs
    assert log.channels["cmd_vx"].values.all()
    assert are_from_a_stand(robot, [log]) == is_clamped
    assert is_free(bind_to_support(robot.on_stand(), log, None, [])) != is_clamped


def test_a_robot_that_swings_from_a_strap_is_not_diagnosed_as_if_it_walked(tmp_path):
    robot = crawler.robot(tmp_path)
    result = trueup.diagnose(robot, crawling(robot, tmp_path, crawler.HANGING), out=tmp_path / "r")
    assert "strap" in result.inconclusive and not crawler.codes(result)


@pytest.mark.slow
def test_a_ros_2_program_is_logged_and_fitted(robot, tmp_path, confined):
    table = {"position": "p", "kp": "kp", "kd": "kd", "joints": ["elbow", "shoulder"]}
    actual = robot.with_values({"servo.*.strength": 0.7, "servo.*.delay": 0.012})
    with Ros2(robot, table).emulate(VirtualRobot(actual)) as driver, Link(driver.network) as link:
        topics = {"target": "p", "kp": "kp", "kd": "kd"}
        writers = {
            key: link.writer(f"rt/{name}/commands", ros2_messages.FLOAT_ARRAY)
            for key, name in topics.items()
        }

        def program():
            start = time.monotonic()
            while (t := time.monotonic() - start + 2) < 13:
                for key, writer in writers.items():
                    writer.write(ros2_messages.pack_floats(session(t)[key][::-1]))
                time.sleep(0.02)

        (thread := threading.Thread(target=program)).start()
        log = trueup.record(robot, driver, listen=True, seconds=11, out=tmp_path / "logs").log
        thread.join()
    twin = trueup.fit(robot, log, out=tmp_path / "twin").twin
    assert twin.stiffness() == pytest.approx(0.7 * KP, rel=0.1)
    assert twin.servo_values("delay") == pytest.approx(0.012, abs=0.004)
