import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from trueup import TrueupError, load_robot
from trueup.hardware.clock import SimulatedClock
from trueup.hardware.drivers.microduck import MicroDuck
from trueup.hardware.errors import DriverError
from trueup.hardware.virtual.robot import VirtualRobot

WITHOUT_MOUTH = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14])
# RobotState as the daemon's protocol crate spells it, before and after it had these arrays.
OLD_STATE = {
    "t": 12.5,
    "move": {"requested": [0.4, 0.0, 0.0], "applied": [0.2, 0.0, -0.1]},
    "head": [0.0, 0.0, 0.0, 0.0],
    "policy": "walk",
    "safety": {"fallen": False, "limp": False, "gravity": [0.0, 0.0, -1.0], "gain": 200},
    "loop": {"hz": 50.0, "missed": 0},
    "joints": list(range(15)),
    "targets": [0.5 + index for index in range(15)],
}
STATE = OLD_STATE | {
    "velocities": [-1.0 * index for index in range(15)],
    "currents_ma": [100.0 * index for index in range(15)],
    "imu": {"gyro": [0.1, 0.2, 0.3], "quat": [0.8, 0.0, 0.6, 0.0]},
}


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def state(params=STATE, **changes):
    return line(method="robot.state", params=params | changes)


@pytest.fixture(scope="module")
def duck():
    return load_robot("duck")


@pytest.fixture
def connect(duck):
    """An open driver, and the other end of its socket, which greets it with `opening`."""
    with ExitStack() as stack:
        # pytest's own temporary paths can be too long for a socket.
        port = f"{stack.enter_context(TemporaryDirectory())}/duck.sock"
        server = stack.enter_context(socket.create_server(port, family=socket.AF_UNIX))
        server.settimeout(20)

        def connect(opening, robot=duck, wait=20.0):
            driver = MicroDuck(robot, {"port": port, "wait": wait})
            stack.callback(driver.close)
            opened = stack.enter_context(ThreadPoolExecutor(1)).submit(driver.open)
            daemon = stack.enter_context(server.accept()[0])
            daemon.sendall(opening)
            opened.result()
            return driver, daemon

        yield connect


def test_a_state_is_read_without_the_mouth_and_in_si_units(connect):
    battery = {"healthy": True, "battery": {"volts": 7.6, "percent": 62.5}}
    driver, _ = connect(line(id=3, result=battery) + state())
    expected = {
        "q": WITHOUT_MOUTH,
        "dq": -WITHOUT_MOUTH,
        "target": WITHOUT_MOUTH + 0.5,
        "current": WITHOUT_MOUTH / 10,
        "command": [0.2, 0.0, -0.1],
        "quaternion": [0.8, 0.0, 0.6, 0.0],
        "gyro": [0.1, 0.2, 0.3],
        "voltage": 7.6,
    }
    assert driver.read() == {key: pytest.approx(value) for key, value in expected.items()}
    assert driver.read() == {}


def test_joints_are_bound_by_name(connect, duck, tmp_path):
    driver, _ = connect(state(), replace(duck, joints=("right_knee", "mouth", "left_hip_roll")))
    assert driver.read()["q"].tolist() == [13, 9, 1]
    with pytest.raises(TrueupError, match="no joint called elbow"):
        MicroDuck(replace(duck, joints=("elbow",)), {"port": str(tmp_path / "unused")})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"velocities": [], "currents_ma": [], "imu": None},
        {"velocities": [0.0] * 14, "currents_ma": [None] * 15, "imu": {"gyro": "123", "quat": 1}},
        {"velocities": ["1"] * 15, "currents_ma": [[1.0]] * 15, "imu": {"gyro": [True] * 3}},
    ],
)
def test_what_the_daemon_does_not_tell_is_unknown(connect, changes):
    driver, _ = connect(line(id=3, result={"healthy": False}) + state(OLD_STATE, **changes))
    assert set(driver.read()) == {"q", "target", "command"}


def test_the_newest_whole_state_wins_over_garbage(connect):
    driver, daemon = connect(line(id=1, error={"code": 3, "message": "version"}) + state())
    driver.read()
    garbage = b'\xff\xfe\n[1]\n7\n{"id": [3]}\n' + state()[:50] + b"\n" + b"[" * 5000 + b"\n"
    daemon.sendall(garbage)
    assert driver.read() == {}
    first, second, third = (state(joints=[angle] * 15) for angle in (1.0, 2.0, 3.0))
    daemon.sendall(first + second + garbage + third[:99])
    assert driver.read()["q"][0] == 2
    daemon.sendall(third[99:])
    assert driver.read()["q"][0] == 3


def test_it_sends_nothing_that_moves_the_robot(connect):
    driver, daemon = connect(state())
    driver.read()
    assert not driver.moves
    for call in (driver.damp, driver.release, lambda: driver.enable(0), lambda: driver.write(0)):
        with pytest.raises(NotImplementedError):
            call()
    driver.close()
    with daemon.makefile("rb") as stream:
        sent = stream.readlines()
    assert sent[:2] == [
        line(id=1, method="hello", params={"api_version": 41}),
        line(id=2, method="robot.subscribe", params={}),
    ]
    assert set(sent[2:]) == {line(id=3, method="robot.health", params={})}


@pytest.mark.parametrize(
    ("opening", "wait", "message"),
    [
        (b"", 0.05, "no state of 15 joints"),
        (state(joints=[0.0] * 14), 0.05, "no state of 15 joints"),
        (line(id=2, error={"code": -32601, "message": "unknown method"}), 20.0, "refuses"),
    ],
)
def test_a_daemon_that_is_not_a_ducks_is_an_error(connect, opening, wait, message):
    with pytest.raises(DriverError, match=message):
        connect(opening, wait=wait)


def test_an_absent_daemon_is_an_error(duck, tmp_path):
    driver = MicroDuck(duck, {"port": str(tmp_path / "absent")})
    with pytest.raises(DriverError, match="Cannot reach"):
        driver.open()
    driver.close()


def test_the_emulated_daemon_reports_the_machine_and_its_troubles(duck, tmp_path):
    virtual = VirtualRobot(duck, clock=SimulatedClock())
    like = MicroDuck(duck, {"port": str(tmp_path / "unused"), "wait": 20.0})
    with like.emulate(virtual) as driver:
        daemon, readings = driver.emulator, {}

        def read_until(done):
            for _ in range(400):
                time.sleep(0.05)
                readings.update(new := driver.read())
                if done(new):
                    return
            pytest.fail("It never came to that.")

        driver.open()
        read_until(lambda new: "voltage" in readings)
        for key in ("q", "dq", "gyro", "quaternion", "voltage"):
            np.testing.assert_allclose(readings[key], virtual.sample()[key])
        assert readings["target"] == pytest.approx(duck.home)
        for trouble in ("silent", "corrupt"):
            setattr(daemon, trouble, True)
            read_until(lambda new: not new)
            setattr(daemon, trouble, False)
            read_until(lambda new: "q" in new)
        assert daemon.methods == {"hello", "robot.subscribe", "robot.health"}
        daemon.unplug()
        with pytest.raises(DriverError, match="is gone"):
            driver.read()
        driver.close()
