"""Latency, measured from when a torque servo delivers a rising command."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.sim.simulation import Simulation


def first_latencies(robot, values, count=1000):
    """The torque that is missing after one message, summed over time, is its latency."""
    sim = Simulation(robot, count, values, timestep=0.01)
    missing = np.zeros(count)
    for _ in range(12):
        sim.step(1.0)
        missing += 0.01 * (1 - sim.torque[:, 0])
    return missing


@pytest.mark.parametrize(("delay", "mean"), [(0.02, 0.02), (0.005, 0.005), (0, 0.005)])
def test_jitter_has_its_spread_about_the_delay(pendulum, delay, mean):
    found = first_latencies(pendulum(delay=delay), {"link.jitter": 0.005})
    assert found.min() >= 0
    assert_allclose([found.mean(), found.std()], [mean, 0.005], atol=6e-4)


def test_some_messages_are_held_up(pendulum):
    found = first_latencies(pendulum(delay=0.013), {"link.spike_chance": 0.2})
    held = found > 0.03
    assert_allclose(found, 0.013 + 0.04 * held)
    assert held.mean() == pytest.approx(0.2, abs=0.04)


def test_messages_never_overtake(pendulum):
    sim = Simulation(pendulum(delay=0.004), 10, {"link.jitter": 0.01, "link.spike_chance": 0.1})
    command, torques = np.zeros((10, 1)), []
    for _ in range(200):
        command += 0.001
        sim.step(command)
        torques.append(sim.torque)
    assert np.diff(torques, axis=0).min() > -1e-12
    sim.step(command, 300)
    assert_allclose(sim.torque, command)


def test_commands_from_before_a_reset_still_arrive(pendulum):
    sim = Simulation(pendulum(delay=0.002), 1, {"link.spike_chance": 1, "link.spike": 0.002})
    sim.step(9.0)
    sim.reset(earlier_commands=np.reshape([1.0, 2.0, 3.0], (3, 1, 1)))
    torques = []
    for _ in range(5):
        sim.step(4.0)
        torques.append(sim.torque.item())
    assert_allclose(torques, [2, 3, 3, 3, 4])
