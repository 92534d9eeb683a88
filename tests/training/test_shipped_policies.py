import numpy as np
import pytest

from trueup import Controller, Simulation, load_robot
from trueup.signals.rotations import tilt_quaternion, up_in_body


def run(name, commands, seconds, attitude=None):
    robot = load_robot(name)
    sim = Simulation(robot, len(commands), timestep=0.005)
    controller, gyro = Controller(robot, len(commands), corrupt=True), []
    sim.reset(np.tile(robot.home, (len(commands), 1)), attitude=attitude)
    for _ in range(50 * seconds):
        sim.step(controller.step(sim.read(), commands), 4)
        gyro.append(sim.base.angular_velocity_body[:, 2])
    assert (up_in_body(sim.base.quaternion)[:, 2] > 0.9).all()
    return sim.base.position, np.mean(gyro, axis=0)


def test_the_duck_walks_turns_and_stands():
    position, turn = run("duck", [[0.2, 0, 0], [-0.2, 0, 0], [0, 0, 0.8], [0, 0, 0]], 5)
    assert position[:2, 0] == pytest.approx([1, -1], rel=0.2)
    assert turn[2] == pytest.approx(0.8, rel=0.15)
    assert np.linalg.norm(position[3, :2]) < 0.05


def test_the_duck_gets_up_from_its_face():
    face_down = tilt_quaternion(np.zeros(1), np.full(1, np.pi / 2))
    position, _ = run("duck-stand-up", [[0, 0, 0]], 3, face_down)
    assert position[0, 2] > 0.1
