from fnmatch import fnmatchcase

import numpy as np
import pytest

from trueup import TrueupError, load_robot
from trueup.faults import FAULTS, INJECTORS, inject


@pytest.fixture(scope="module")
def robots():
    return {name: load_robot(name) for name in ("duck", "hand")}


def test_the_table_names_only_real_parameters_and_codes(robots):
    names = {name for robot in robots.values() for name in robot.parameters}
    for code, fault in FAULTS.items():
        assert set(fault.caused_by) <= {"*", *FAULTS} - {code}
        for pattern in fault.parameters:
            assert any(fnmatchcase(name, pattern) for name in names), pattern


@pytest.mark.parametrize("code", sorted(INJECTORS.keys() - {"velocity.frame"}))
def test_an_injector_sets_only_the_parameters_of_its_code(robots, code):
    robot = robots["hand" if FAULTS[code].applies_to in ("touch", "coupled") else "duck"]
    fault = inject(robot, f"{code}@2.5")
    assert fault.time == 2.5
    for name in fault.injection.values:
        assert any(fnmatchcase(name, pattern) for pattern in FAULTS[code].parameters)


@pytest.mark.parametrize(
    ("robot", "text", "values"),
    [
        ("duck", "servo.backlash:left_knee=0.1", {"servo.left_knee.backlash": 0.1}),
        ("duck", "imu.bias:x", {"imu.bias_x": 0.1}),
        ("duck", "sensor.quantisation=0.02", {"encoder.resolution": 0.02}),
        ("duck", "servo.*.delay=0.03", {"servo.*.delay": 0.03}),
        ("hand", "touch.stuck:palm=0", {"touch.palm.stuck_off": 1.0}),
    ],
)
def test_the_part_and_the_size_reach_the_parameter(robots, robot, text, values):
    assert inject(robots[robot], text).injection.values == values


def test_temperatures_climb_from_the_time_of_the_fault(robots):
    duck = robots["duck"]
    fault = inject(duck, "servo.thermal:left_knee=10@1")
    read = fault.on_sample({"temperature": np.full(len(duck.joints), 30.0)}, 3.0)["temperature"]
    assert read.tolist() == [50.0 if joint == "left_knee" else 30.0 for joint in duck.joints]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sensor.quantisation=1mrad", "not a number. Give its size in rad,"),
        ("body.com", "no such fault"),
        ("imu.tilt:w", "x, y or z"),
        ("servo.dead:knee", "no joint 'knee'"),
    ],
)
def test_a_bad_fault_is_refused_with_its_cause(robots, text, message):
    with pytest.raises(TrueupError, match=message):
        inject(robots["duck"], text)
