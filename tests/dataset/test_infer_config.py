"""What is filled in from the logs, and the warning or error that comes with it."""

from dataclasses import replace

import numpy as np
import pytest

from trueup.dataset.infer_config import infer_config
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.robot.load import BUILTIN, load_robot

T = np.arange(20) * 0.01
ONES = np.ones((20, 3))


def arm_log(*quantities, **columns):
    return Log.from_arrays(T, name="run", q=ONES, **dict.fromkeys(quantities, ONES), **columns)


def bench_log(motor):
    return replace(Log.from_arrays(T, q0=T, target0=T), metadata={"motor": motor})


def imu(pitch):
    return {
        "imu_qw": np.cos(pitch / 2),
        "imu_qx": 0 * T,
        "imu_qy": np.sin(pitch / 2),
        "imu_qz": 0 * T,
    }


def warned(robot, *phrases):
    """Whether the robot has exactly these warnings."""
    return len(robot.warnings) == len(phrases) and all(
        map(str.__contains__, robot.warnings, phrases)
    )


@pytest.mark.parametrize(
    ("actuator", "servo", "quantities", "law", "warnings"),
    [
        ("motor", {}, ["tau"], "torque", []),
        ("motor", {"law": "torque"}, ["tau", "target"], "torque", []),
        ("motor", {}, ["target", "kp"], "pd", []),
        ("motor", {}, ["target"], "pd", ["guessed"]),
        ("motor", {}, ["a"], "pd", ["guessed"]),
        ("motor", {"kp": 5}, ["target"], "pd", []),
        ('position kp="8"', {}, ["target"], "pd", []),
        ("motor", {"preset": "xl330"}, ["target"], "dc_motor", []),
        ("motor", {"preset": "xl330"}, ["target", "kp"], "dc_motor", ["not used"]),
    ],
)
def test_the_law_follows_what_was_sent(build, arm, actuator, servo, quantities, law, warnings):
    robot = infer_config(build(arm(actuator), servo=servo), [arm_log(*quantities)])
    assert robot.law == law
    assert warned(robot, *warnings)
    assert bool(robot.guessed) == (warnings == ["guessed"])


def test_guessed_gains_follow_the_inertia_and_spare_what_was_set(pendulum):
    log = Log.from_arrays(T, q0=T, target0=T)
    robot = pendulum().with_values({"servo.pivot.delay": 0.02})
    robot = infer_config(robot.with_values({"servo.pivot.damping": 0.1}, pin=True), [log])
    values = [robot[f"servo.pivot.{name}"] for name in ("kp", "kd", "delay", "damping")]
    assert values == pytest.approx([0.021 * 25**2, 0.021 * 25, 0.02, 0.1])
    assert robot.pinned == {"servo.pivot.damping"}


def test_a_logs_warnings_are_passed_on_once(build, arm):
    log = replace(arm_log("target"), warnings=("Left out a row.",))
    assert infer_config(build(arm()), [log, log]).warnings == ("Left out a row.",)


@pytest.mark.parametrize(
    ("config", "columns", "warnings"),
    [
        ({}, {}, ["no IMU"]),
        ({}, imu(0.7 + 0.1 * T) | {"cmd_vx": 0 * T}, []),
        ({"base": "fixed"}, imu(5 * T) | {"cmd_vx": T}, []),
    ],
)
def test_a_free_base_is_put_on_a_stand(build, arm, config, columns, warnings):
    robot = infer_config(build(arm(base="<freejoint/>"), **config), [arm_log("target", **columns)])
    assert not robot.floating
    assert warned(robot, *warnings)


@pytest.mark.parametrize(
    ("config", "columns", "message"),
    [
        ({"base": "free"}, imu(0 * T), "need the base held still"),
        ({}, imu(2 * T), "run: the base moves"),
        *[({}, imu(0 * T) | {f"cmd_{axis}": T}, "the base moves") for axis in ("vx", "vy", "wz")],
    ],
)
def test_a_moving_base_is_refused(build, arm, config, columns, message):
    with pytest.raises(TrueupError, match=message):
        infer_config(build(arm(base="<freejoint/>"), **config), [arm_log("target", **columns)])


@pytest.mark.parametrize(
    ("motors", "kt", "warnings"),
    [(["MX-64", "mx64"], 1.6017, []), (["xl320"], 0.36601, ["no preset for the xl320"])],
)
def test_a_bench_becomes_the_logs_servo(motors, kt, warnings):
    robot = infer_config(load_robot("bench", {"servo.*.delay": 0.01}), [*map(bench_log, motors)])
    assert (robot["servo.joint.kt"], robot["servo.joint.delay"]) == (kt, 0.01)
    assert warned(robot, *warnings)


def test_a_bench_of_the_right_servo_keeps_its_values():
    fitted = infer_config(load_robot("bench"), [bench_log("mx64")]).with_values(
        {"servo.joint.kt": 1.5}
    )
    assert infer_config(fitted, [bench_log("mx64")])["servo.joint.kt"] == 1.5


@pytest.mark.parametrize(("motor", "warnings"), [("xl330", []), ("mx64", ["not made from"])])
def test_a_bench_twin_keeps_its_servo(build, motor, warnings):
    xml = (BUILTIN / "bench" / "bench.xml").read_text()
    robot = infer_config(
        build(xml, bench=True, servo={"preset": "xl330", "kt": 0.4}), [bench_log(motor)]
    )
    assert robot["servo.joint.kt"] == 0.4
    assert warned(robot, *warnings)


def test_a_bench_takes_one_kind_of_servo():
    with pytest.raises(TrueupError, match="different servos"):
        infer_config(load_robot("bench"), [bench_log("xl330"), bench_log("mx64")])
