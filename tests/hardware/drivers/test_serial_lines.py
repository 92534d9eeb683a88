import time
from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup import TrueupError, load_robot
from trueup.hardware.clock import SimulatedClock
from trueup.hardware.drivers.serial_lines import SerialLines
from trueup.hardware.emulators.terminal import Terminal
from trueup.hardware.errors import DriverError
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.lines import Lines
from trueup.protocols.sensor_board import checksum

GYRO = ["gyro_x", "gyro_y", "gyro_z"]


@pytest.fixture(scope="module")
def duck():
    return load_robot("duck")


@pytest.fixture
def board(duck):
    """A driver, and a terminal that prints `opening` once, as a board that restarts does."""
    with ExitStack() as stack:

        def board(opening, **table):
            script = [opening]

            def greet():
                if script and drivers and drivers[0]._port is not None:
                    terminal.send(script.pop())

            drivers, terminal = [], Terminal(on_tick=greet, period=0.002)
            stack.enter_context(terminal)
            drivers.append(SerialLines(duck, {"port": terminal.path, "wait": 20.0} | table))
            stack.callback(drivers[0].close)
            drivers[0].open()
            return drivers[0], terminal

        yield board


def next_read(driver, wanted=bool):
    deadline = time.monotonic() + 20
    while not wanted(readings := driver.read()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return readings


def print_and_read(driver, terminal, data):
    terminal.send(data)
    deadline = time.monotonic() + 20
    while driver._port.in_waiting < len(data):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    return {key: value.tolist() for key, value in driver.read().items()}


def test_the_checksum_is_nmeas():
    fix = b"GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,"
    assert checksum(fix) == b"47"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text("ab,\n", max_size=6).map(str.encode), max_size=8))
def test_lines_do_not_depend_on_how_the_stream_is_cut(pieces):
    lines = Lines()
    found = [line for piece in pieces for line in lines.feed(piece)]
    assert found == b"".join(pieces).split(b"\n")[:-1]


def test_an_endless_line_is_not_kept_and_its_end_is_no_line():
    lines = Lines()
    assert not any(lines.feed(b"9" * 50_000) for _ in range(40))
    assert len(lines._rest) < 100_000
    assert lines.feed(b"1,2\n3,4\n") == [b"3,4"]


def test_columns_are_bound_by_name_and_scaled(board):
    columns = ["-", "t", "gyro_z", "gyro_x", "gyro_y", "touch0", "vbat"]
    opening = b"\nIMU,17,3,1,2,40,7400\r\n"
    driver, _ = board(opening, columns=columns, scale={"gyro_x": -0.5, "vbat": 0.001})
    readings = {key: value.tolist() for key, value in driver.read().items()}
    assert readings == {"gyro": [-0.5, 2, 3], "touch": [40], "voltage": pytest.approx(7.4)}
    assert driver.read() == {}


def test_the_stump_of_a_first_line_is_no_reading(board):
    with pytest.raises(DriverError, match="printed b'25,2,3', but no good line of 3 numbers"):
        board(b"25,2,3\n", columns=GYRO, wait=0.5)


@pytest.mark.parametrize(
    "before", [b"", b"\xff\x00Booting, wait\r\n", b"o_x,gyro_y,gyro_z\n9,9,9,9\n"]
)
def test_a_header_names_the_columns(board, before):
    driver, _ = board(before + b"t, gyro_x, gyro_y, gyro_z\r\n0.1, 1, 2, 3\r\n")
    assert driver.read()["gyro"].tolist() == [1, 2, 3]


def test_a_header_with_an_unknown_column_is_refused(board):
    with pytest.raises(TrueupError, match=r"header on .* unknown column 'Stop'"):
        board(b"touch0,Stop\n1,0\n", wait=0.5)


def test_the_newest_whole_good_line_wins(board):
    driver, terminal = board(b"\n0,0,0\n", columns=GYRO)
    driver.read()
    garbage = b"1,2\n1,2,3,4\n1,,3\n1,\xfe,3\n\n1,2,3*FF\n"
    assert print_and_read(driver, terminal, garbage) == {}
    assert print_and_read(driver, terminal, b"1,1,1\n2,2,2\n" + garbage + b"3,3,3") == {
        "gyro": [2, 2, 2]
    }
    assert print_and_read(driver, terminal, b"5\n") == {"gyro": [3, 3, 35]}


def test_a_required_checksum_must_be_there_and_right(board):
    driver, terminal = board(b"\n0,0,0*30\n", columns=GYRO, checksum=True)
    driver.read()
    assert print_and_read(driver, terminal, b"1,2,3\n$1,2,4*30\n1,2,3*\n1,2,3*3\n") == {}
    assert print_and_read(driver, terminal, b"$1,2,9*3a\r\n") == {"gyro": [1, 2, 9]}


def test_a_short_press_of_stop_is_not_lost(board):
    driver, terminal = board(b"\n0,0\n", columns=["touch0", "stop"])
    assert driver.read()["stop"] == 0
    assert print_and_read(driver, terminal, b"1,0\n2,1\n3,0\n") == {"touch": [3], "stop": 1}
    assert print_and_read(driver, terminal, b"4,0\n") == {"touch": [4], "stop": 0}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "needs a port"),
        ({"columns": ["gyro_x", "gyro_y"]}, "lacks gyro_z"),
        ({"columns": ["touch0", "touch2"]}, "unknown column 'touch2'"),
        ({"columns": ["gyrox"]}, "Did you mean 'gyro_x'"),
        ({"columns": ["stop", "stop"]}, "twice"),
        ({"columns": ["t"]}, "no reading"),
        ({"columns": GYRO, "scale": {"acc_x": 2.0}}, "cannot scale 'acc_x'"),
        ({"columns": ["stop"], "scale": {"stop": 0.0}}, "cannot scale 'stop' by 0"),
        ({"baud": 0}, "`baud`"),
    ],
)
def test_bad_settings_are_refused(duck, table, message):
    with pytest.raises(TrueupError, match=message):
        SerialLines(duck, table).open()


def test_an_absent_or_mute_board_is_an_error(duck, board, tmp_path):
    driver = SerialLines(duck, {"port": str(tmp_path / "absent")})
    with pytest.raises(DriverError, match="Cannot open"):
        driver.open()
    driver.close()
    with pytest.raises(DriverError, match="printed no line"):
        board(b"", wait=0.05)


@pytest.mark.parametrize(
    "table", [{}, {"columns": ["t", *GYRO, "stop"], "scale": {"gyro_y": 0.01}, "checksum": True}]
)
def test_the_emulated_board_reports_the_machine_and_its_troubles(duck, table):
    virtual = VirtualRobot(duck, clock=SimulatedClock())
    with SerialLines(duck, table | {"wait": 20.0}).emulate(virtual) as driver:
        board = driver.emulator
        driver.open()
        readings = driver.read()
        assert readings.pop("stop") == 0 and ("quaternion" in readings) == (not table)
        for key, value in readings.items():
            np.testing.assert_allclose(value, virtual.sample()[key], rtol=1e-6)
        for trouble in ("silent", "corrupt"):
            setattr(board, trouble, True)
            time.sleep(0.03)
            next_read(driver, lambda readings: not (time.sleep(0.05) or readings or driver.read()))
            setattr(board, trouble, False)
            next_read(driver)
        board.stop = True
        next_read(driver, lambda readings: readings.get("stop"))
        board.unplug()
        with pytest.raises(DriverError, match="is gone"):
            next_read(driver, lambda readings: False)
        driver.close()
