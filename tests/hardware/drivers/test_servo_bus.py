"""The drivers against emulated servos. Addresses and values here are from the makers' tables."""

from contextlib import ExitStack
from math import pi

import numpy as np
import pytest
import rig
from scipy.spatial.transform import Rotation
from servo_rig import Rig

from trueup import load_robot
from trueup.errors import TrueupError
from trueup.hardware.clock import SimulatedClock
from trueup.hardware.drivers.dynamixel import Dynamixel
from trueup.hardware.drivers.feetech import Feetech
from trueup.hardware.errors import DriverError
from trueup.hardware.virtual.robot import VirtualRobot

both = pytest.mark.parametrize("kind", [Dynamixel, Feetech])
IDS = [7, 3]
GOAL = {Dynamixel: (116, 4), Feetech: (42, 2)}
TORQUE = {Dynamixel: (64, 1), Feetech: (40, 1)}
DUTY = {Dynamixel: (100, 2), Feetech: (48, 2)}
FLAGS = {Dynamixel: (70, 1), Feetech: (65, 1)}
WATCHDOG = (98, 1)


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    """Weightless, so that only a servo moves them."""
    folder = tmp_path_factory.mktemp("arms")
    (folder / "arm.xml").write_text(rig.arm_xml().replace("<option", '<option gravity="0 0 0"'))
    servos = {
        Dynamixel: 'law = "dc_motor"\npreset = "xl330"\nfirmware_kp = [200, 300]',
        Feetech: 'law = "dc_motor"\npreset = "sts3215"\nfirmware_kp = [16, 24]',
        "pd": "",
        "torque": 'law = "torque"',
    }
    robots = {}
    for key, servo in servos.items():
        text = f'model = "arm.xml"\nhome = [0.5, -1.0]\n[servo]\n{servo}\n'
        (folder / "robot.toml").write_text(text)
        robots[key] = load_robot(folder)
    return robots


@pytest.fixture
def wire(arms):
    with ExitStack() as stack:

        def wire(kind, robot=None, **settings):
            robot = robot or arms[kind]
            virtual = VirtualRobot(robot, clock=SimulatedClock())
            driver = kind(robot, {"ids": IDS, "timeout": 1.0} | settings)
            return Rig(stack.enter_context(driver.emulate(virtual)), virtual)

        yield wire


@both
def test_opening_and_reading_write_nothing(wire, kind):
    rig = wire(kind)
    rig.bus._write = None  # Calling it would end the emulator with an error.
    samples = rig.opened().run(25)
    assert samples[0].keys() == {"q", "dq", "current", "temperature", "voltage"}
    assert samples[-1]["q"] == pytest.approx([0.5, -1.0], abs=0.001)
    assert sum("temperature" in sample for sample in samples) > 1


@pytest.mark.parametrize(
    ("kind", "at", "block", "dq", "current"),
    [
        (Dynamixel, 124, "0000 06FF 9CFFFFFF 000C0000", -22.9 * pi / 30, -0.25),
        (Feetech, 56, "000C 6480 0000 4A 28 00 00 00 0000 1400", -2 * 0.732 * pi / 30, 0.13),
    ],
)
def test_registers_become_si_units(wire, kind, at, block, dq, current):
    rig = wire(kind).opened()
    rig.bus._sense = lambda table, joint: None
    block = bytes.fromhex(block)
    rig.bus.tables[3][at : at + len(block)] = block
    sample = rig.driver.read()
    found = [sample[key][1] for key in ("q", "dq", "current")]
    assert found == pytest.approx([pi / 2, dq, current], rel=1e-3)


@both
def test_the_machines_state_arrives(wire, kind):
    rig = wire(kind)
    state = {"dq": [-2.0, 3.0], "current": [0.2, 0.4], "temperature": [31, 55], "voltage": [7.1]}
    rig.show(**state)
    sample = rig.opened().driver.read()
    for key, expected in state.items():
        assert sample[key] == pytest.approx(expected, rel=0.02)


@both
def test_enable_moves_nothing_and_then_the_joints_follow(wire, kind):
    rig = wire(kind).enabled()
    assert all(rig.virtual.servos.powered)
    assert list(rig.virtual.servos.kp) == {Dynamixel: [200, 300], Feetech: [16, 24]}[kind]
    assert max(np.abs(sample["q"] - rig.home).max() for sample in rig.run(8)) < 0.003
    rig.run(1, np.array([0.8, -1.3]))
    assert rig.register(GOAL[kind]) == [2570, 1201]
    moved = rig.run(30)[-1]["q"] - rig.home
    assert moved[0] > 0.15 and moved[1] < -0.15
    assert rig.bus.eeprom_writes == 0


@both
@pytest.mark.parametrize("left", ["off", "on without gain", "damped"])
def test_a_stale_goal_is_never_sought(wire, kind, left):
    rig = wire(kind).opened()
    for table in rig.bus.tables.values():
        table.put(GOAL[kind], 4000)
        table.put(TORQUE[kind], left != "off")
        if left != "off":
            table.put(
                DUTY[kind] if left == "damped" else {Dynamixel: (84, 2), Feetech: (21, 1)}[kind], 0
            )
    sought, command = [], rig.virtual.command

    def spy(target, kp, powered):
        sought.extend((target - rig.home)[kp * powered > 0])
        command(target=target, kp=kp, powered=powered)

    rig.virtual.command = spy
    rig.driver.enable(rig.home)
    assert sought and np.abs(sought).max() < 0.001


@both
def test_enable_refuses_a_jump(wire, kind):
    rig = wire(kind).opened()
    with pytest.raises(DriverError, match=r"elbow \(id 3\) would jump"):
        rig.driver.enable(np.array([0.6, -0.5]))
    with pytest.raises(DriverError, match="only after enable"):
        rig.driver.write(rig.home)
    assert rig.register(TORQUE[kind]) == [0, 0]


@both
def test_commands_are_clipped_to_the_servos_limits_and_must_be_numbers(wire, kind):
    rig = wire(kind)
    rig.bus.tables[7].put({Dynamixel: (48, 4), Feetech: (11, 2)}[kind], 3000)
    rig.enabled().driver.write(np.array([1e308, -4.0]))
    for bad in ([0.0, np.nan], [0.0, np.inf]):
        with pytest.raises(DriverError, match=r"elbow \(id 3\) .* not a finite number"):
            rig.driver.write(np.array(bad))
    with pytest.raises(DriverError, match="shape"):
        rig.driver.write(np.zeros(1))
    assert rig.register(GOAL[kind]) == [3000, 0]


@pytest.mark.parametrize(
    ("kind", "settings"), [(Dynamixel, {}), (Feetech, {}), (Feetech, {"own_damping": True})]
)
def test_damping_outlasts_us_and_can_be_left(wire, kind, settings):
    rig = wire(kind, **settings).enabled()
    rig.driver.write(rig.home + 1)
    rig.driver.damp()
    rig.driver.close()
    rig.wait(0.4)
    rig.opened()
    servos = rig.virtual.servos
    assert all(servos.powered) and not any(servos.kp)
    assert rig.register(TORQUE[kind]) == [2 if settings else 1] * 2
    assert rig.driver.read()["q"] == pytest.approx(rig.home, abs=0.003)
    rig.driver.enable(rig.home)
    assert all(servos.kp)
    rig.driver.damp()
    rig.driver.release()
    assert not any(servos.powered)
    assert rig.register(DUTY[kind]) == [{Dynamixel: 885, Feetech: 1000}[kind]] * 2


@both
def test_damping_reaches_past_a_dead_servo_and_names_it(wire, kind):
    rig = wire(kind, timeout=0.15).enabled()
    rig.bus.dropped.add(7)
    with pytest.raises(DriverError, match=r"^shoulder \(id 7\) did not confirm damping"):
        rig.driver.damp()
    assert list(rig.virtual.servos.kp > 0) == [True, False]


@both
def test_damping_is_repeated_if_noise_ate_it(wire, kind):
    rig = wire(kind).enabled()
    write, lost = rig.bus._write, []

    def lossy(table, field, value):
        if field == DUTY[kind] and len(lost) < 3:
            lost.append(value)
        else:
            write(table, field, value)

    rig.bus._write = lossy
    rig.driver.damp()
    assert lost and not any(rig.virtual.servos.kp)


@both
@pytest.mark.parametrize(
    ("fault", "value"), [("silent", True), ("corrupt", True), ("dropped", {3})]
)
def test_a_bad_tick_is_left_out_and_the_next_recovers(wire, kind, fault, value):
    rig = wire(kind).enabled()
    healthy = getattr(rig.bus, fault)
    setattr(rig.bus, fault, value)
    rig.hasty()
    assert rig.driver.read() == {}
    setattr(rig.bus, fault, healthy)
    rig.patient()
    assert rig.driver.read()["q"] == pytest.approx(rig.home, abs=0.003)


@both
def test_unplugging_is_an_error_but_closing_is_not(wire, kind):
    rig = wire(kind).enabled()
    rig.bus.unplug()
    for act in (rig.driver.read, lambda: rig.driver.write(rig.home), rig.driver.damp):
        with pytest.raises(DriverError, match="Lost /dev/"):
            act()
    rig.driver.close()


@both
@pytest.mark.parametrize(
    ("flags", "words"), [(0x04, "overheating"), (0x21, "voltage error and an overload")]
)
def test_a_hardware_error_is_named_at_once(wire, kind, flags, words):
    rig = wire(kind).enabled()
    rig.bus.tables[3].put(FLAGS[kind], flags)
    for act in (rig.driver.read, rig.driver.open):
        with pytest.raises(DriverError, match=rf"elbow \(id 3\) reports .*{words}"):
            act()


@both
def test_an_ignored_voltage_flag_hides_no_other(wire, kind):
    rig = wire(kind, ignore_voltage_flag=True)
    rig.bus.tables[3].put(FLAGS[kind], 0x01)
    rig.enabled().run(21)
    rig.bus.tables[3].put(FLAGS[kind], 0x21)
    rig.bus.tables[3].put(TORQUE[kind], 0)
    with pytest.raises(DriverError, match="reports an overload"):
        rig.run(21)


@both
def test_a_servo_that_restarted_ends_the_run(wire, kind):
    rig = wire(kind).enabled()
    rig.bus.tables[7].put(TORQUE[kind], 0)
    with pytest.raises(DriverError, match=r"shoulder \(id 7\) has turned its torque off"):
        rig.run(21)


@pytest.mark.parametrize(
    ("kind", "field", "value", "words"),
    [
        (Dynamixel, (0, 2), 350, "not of the X series"),
        (Dynamixel, (11, 1), 1, "not in position control"),
        (Dynamixel, (10, 1), 8, "Drive Mode"),
        (Feetech, (3, 2), 1284, "not an STS3215"),
        (Feetech, (33, 1), 1, "not in position control"),
        (Feetech, (11, 2), 0, "not in position control"),
    ],
)
def test_a_wrong_model_or_mode_is_refused(wire, kind, field, value, words):
    rig = wire(kind)
    rig.bus.tables[3].put(field, value)
    with pytest.raises(DriverError, match=rf"elbow \(id 3\) .*{words}"):
        rig.driver.open()


@both
def test_an_absent_servo_is_named(wire, kind):
    rig = wire(kind, timeout=0.15)
    rig.bus.dropped.add(7)
    with pytest.raises(DriverError, match=r"1000000 baud from shoulder \(id 7\)\. "):
        rig.driver.open()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ids": IDS}, "give the `port`"),
        ({"port": "never opened"}, "give `ids`: the bus ids of shoulder, elbow"),
        ({"ids": [1]}, "`ids` has 1 values"),
        ({"ids": [1, 1]}, "each id once"),
        ({"ids": [1, 254]}, "ids"),
        ({"ids": IDS, "imu_id": 7}, "also in `ids`"),
        ({"imu_mounting": [1, 1, 0, 0]}, "length 1"),
        ({"bauds": 57600}, "Did you mean 'baud'"),
    ],
)
def test_bad_settings_are_explained(arms, settings, words):
    with pytest.raises(TrueupError, match=rf"\[driver.dynamixel\].*{words}"):
        Dynamixel(arms[Dynamixel], settings).open()


def test_gains_are_the_servos_own_unless_robot_toml_has_them(wire, arms):
    rig = wire(Feetech, arms["pd"], d_gain=0).enabled()
    assert [rig.register((address, 1)) for address in (21, 22)] == [[32, 32], [0, 0]]
    assert list(rig.virtual.servos.kp) == [12, 12]
    with pytest.raises(TrueupError, match="firmware_kp = 300"):
        wire(Feetech, arms[Dynamixel]).enabled()
    with pytest.raises(TrueupError, match="law torque"):
        wire(Feetech, arms["torque"]).enabled()


def test_feetech_speeds_follow_the_unit_in_phase(wire):
    rig = wire(Feetech)
    rig.bus.tables[3].put((18, 1), 8)
    rig.show(dq=[2.0, 2.0])
    assert rig.opened().driver.read()["dq"] == pytest.approx([2, 2], rel=0.02)
    assert rig.register((58, 2)) == [1300, 26]


def test_a_dynamixel_turned_past_its_turn_is_not_enabled(wire):
    rig = wire(Dynamixel).opened()
    rig.show(q=[pi + 0.01, 0.0])
    with pytest.raises(DriverError, match=r"shoulder \(id 7\) has been turned past"):
        rig.driver.enable(np.array([pi + 0.01, 0.0]))


@pytest.mark.parametrize("then", ["damp", "enable"])
def test_the_watchdog_stops_a_servo_and_is_cleared(wire, then):
    rig = wire(Dynamixel).enabled()
    rig.wait(0.19)
    assert rig.register(WATCHDOG) == [10, 10]
    rig.driver.write(rig.home + 1.5)
    rig.driver.read()
    rig.wait(0.21)
    stopped_at = rig.virtual.sample()["q"]
    with pytest.raises(DriverError, match="stopped by its bus watchdog"):
        rig.run(21, rig.home + 1.5)
    assert rig.register(WATCHDOG) == [255, 255]
    assert rig.virtual.servos.target == pytest.approx(stopped_at, abs=0.002)
    if then == "damp":
        rig.driver.damp()
        assert rig.register(WATCHDOG) == [0, 0] and not any(rig.virtual.servos.kp)
    else:
        rig.driver.enable(rig.driver.read()["q"])
        rig.driver.write(np.zeros(2))
        assert rig.register(WATCHDOG) == [10, 10] and rig.register(GOAL[Dynamixel]) == [2048] * 2


def imu_shows(rig, block):
    rig.bus.tables[200][124:136] = bytes.fromhex(block)
    return rig.driver.read()


def test_the_imu_is_decoded_as_microduck_mounts_it(wire):
    rig = wire(Dynamixel, imu_id=200).opened()
    # 1000, -2000 and 3000 counts, and the chip a quarter turn about y: the trunk is upright.
    sample = imu_shows(rig, "E803 30F8 B80B 0000 A839 0000")
    assert np.degrees(sample["gyro"]) == pytest.approx([52.5, -35, -17.5])
    assert sample["quaternion"] == pytest.approx([1, 0, 0, 0], abs=1e-3)


def test_an_imu_that_is_unstarted_wrong_or_frozen_is_left_out(wire):
    rig = wire(Dynamixel, imu_id=200).opened()
    for quaternion in ("0000 0000 0000", "007E 0000 0000", "003C 003C 0000"):
        sample = imu_shows(rig, "0100 0000 0000" + quaternion)
        assert "q" in sample and "quaternion" not in sample
    live = ["gyro" in imu_shows(rig, f"0{n}00 0000 0000 0000 A839 0000") for n in range(8)]
    frozen = ["gyro" in rig.driver.read() for _ in range(8)]
    assert all(live) and frozen[0] and not frozen[-1]


def test_the_duck_is_emulated_with_no_settings():
    duck = load_robot("duck")
    virtual = VirtualRobot(duck, clock=SimulatedClock())
    with Dynamixel(duck, {"timeout": 1.0}).emulate(virtual) as driver:
        rig = Rig(driver, virtual).enabled()
        assert all("quaternion" in sample for sample in rig.run(10, duck.home))
        attitude = Rotation.from_euler("xyz", [0.3, -0.5, 1.0])
        rig.show(quaternion=attitude.as_quat(scalar_first=True), gyro=[1.0, -2.0, 3.0])
        sample = driver.read()
    assert sample["q"] == pytest.approx(duck.home, abs=0.15)
    assert sample["gyro"] == pytest.approx([1, -2, 3], abs=1e-3)
    assert Rotation.from_quat(sample["quaternion"], scalar_first=True).approx_equal(attitude, 0.003)
