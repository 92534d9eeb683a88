"""Winding heat against its differential equation, and against a motor that was built hot."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.robot.load import load_robot
from trueup.sim.replay import runs_compiled
from trueup.sim.simulation import Simulation


def test_a_steady_current_heats_and_fades_as_the_closed_form_says(pendulum):
    robot = pendulum(heating=400, cooling=0.5, joint='damping="1"')
    sim = Simulation(robot, 1, {"air.temperature": 35})
    sim.step(0.5, 1000)
    power = 400 * 0.5**2
    rate = 1 / 0.5 - 0.0039 * power
    rise = (power + 10 / 0.5) / rate * -np.expm1(-rate)
    assert_allclose(sim.read().temperature, 25 + rise, rtol=1e-3)
    assert_allclose(sim.torque, 0.5 * (1 - 0.0012 * rise), rtol=1e-3)
    sim.reset()
    assert sim.read().temperature == 25


def test_a_hot_dc_motor_has_more_resistance_and_less_kt(play):
    cold, commands = load_robot("bench"), np.ones(200)
    hot = Simulation(cold, 1, {"servo.*.temperature": 95, "air.temperature": 95})
    factors = {"servo.joint.kt": 1 - 0.0012 * 70, "servo.joint.resistance": 1 + 0.0039 * 70}
    built = Simulation(cold, 1, {name: cold[name] * factor for name, factor in factors.items()})
    assert_allclose(play(hot, commands), play(built, commands), atol=1e-9)


def test_the_fade_sets_what_a_hot_motor_loses(pendulum):
    sim = Simulation(pendulum(temperature=85), 2, {"servo.*.fade": [0.0025, 0]})
    sim.step(1.0)
    assert_allclose(sim.torque[:, 0], [0.85, 1])


def test_a_runaway_stays_finite(pendulum):
    sim = Simulation(pendulum(heating=1e9))
    sim.step(1.0, 50)
    assert sim.read().temperature == 300
    assert sim.torque > 0


@pytest.mark.parametrize("name", ["servo.*.heating", "servo.*.temperature", "payload.mass"])
def test_the_compiled_bench_stands_aside(name):
    assert not runs_compiled(load_robot("bench", {name: 1}))


def test_the_compiled_bench_ignores_sensors():
    assert runs_compiled(load_robot("bench", {"imu.*": 0.1, "air.temperature": 30}))
