"""A free base: its start on the ground, the ground itself, pushes and payloads."""

import crawler
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.errors import TrueupError
from trueup.sim.simulation import Simulation

BOX = 'type="box" size="0.2 0.2 0.03"'
PLANE = '<geom name="floor" type="plane" size="0 0 1" {}/>'
MESH = '<asset><mesh name="m" vertex="0 0 -.1 .2 0 0 0 .1 0 -.1 -.1 .2"/></asset>'


@pytest.mark.parametrize(
    "shape",
    [
        'size="0.1"',
        BOX,
        'type="capsule" size="0.05 0.2"',
        'type="cylinder" size="0.05 0.2"',
        'type="ellipsoid" size="0.05 0.2 0.1"',
        'type="mesh" mesh="m"',
    ],
)
def test_any_shape_starts_just_touching(hopper, shape):
    world = PLANE.format('pos="1 0 -0.3" euler="0 8 0"')
    sim = Simulation(hopper(shape=shape + ' pos="0.1 0 0.02"', world=world, extra=MESH), 4)
    attitude = np.random.default_rng(0).normal(size=(4, 4))
    sim.reset(attitude=attitude)
    assert_allclose(sim.base.quaternion, attitude / np.linalg.norm(attitude, axis=1)[:, None])
    data = mujoco.MjData(sim.model)
    for data.qpos in sim.batch.qpos:
        mujoco.mj_kinematics(sim.model, data)
        assert abs(mujoco.mj_geomDistance(sim.model, data, 0, 1, 1, None)) < 1e-6


@pytest.mark.parametrize(
    ("world", "height"),
    [
        ("", 0),
        (PLANE.format('pos="0 0 -1" contype="0" conaffinity="0"'), 0),
        (PLANE.format('pos="0 0 0.7"'), 0.7),
        (PLANE.format("") + '<geom type="box" size="1 1 0.2"/>', 0.2),
        ('<geom type="box" size="1 1 0.2" pos="5 0 0"/>', 0),
    ],
)
def test_the_robot_stands_on_the_ground_or_is_given_one(hopper, world, height):
    sim = Simulation(hopper(world=world))
    sim.step(0.0, 100)
    assert sim.ground_height == pytest.approx(height)
    assert_allclose(sim.base.position[0], [0, 0, height + 0.1], atol=1e-3)
    assert sim.can_lie_down


def test_a_robot_with_only_feet_cannot_lie_down(build, arm):
    xml = arm(base="<freejoint/>").replace('type="box"', 'type="box" contype="0" conaffinity="0"')
    sim = Simulation(build(xml), 2)
    sim.reset([[0, 0, 0], [0, 0, np.pi / 2]])
    assert not sim.can_lie_down
    assert_allclose(sim.base.position[:, 2], [0.45, 0.37])


def test_a_push_adds_velocity_and_needs_a_free_base(hopper):
    sim = Simulation(hopper(), 2)
    before = sim.base
    sim.push([[1, 0, 0], [0, 2, 0]])
    sim.push([1, 0, 0])
    assert_allclose(sim.base.velocity_world - before.velocity_world, [[2, 0, 0], [1, 2, 0]])
    with pytest.raises(TrueupError, match="zeros"):
        sim.reset(attitude=np.zeros(4))
    with pytest.raises(TrueupError, match="free base"):
        Simulation(hopper().on_stand()).push([1, 0, 0])


@pytest.mark.parametrize(
    ("shape", "floor", "extra", "nominal"),
    [
        ('friction="0.7"', 'friction="0.4"', "", 0.7),
        ('friction="0.7"', 'friction="0.4" priority="1"', "", 0.4),
        ('friction="0.3" priority="1"', "", "", 0.3),
        ('friction="0.3" priority="1"', None, "", 0.3),
        ('friction="0.3"', None, "", 1),
        ('condim="1" priority="1"', "", "", 0),
        ('friction="0.25"', "", '<option fricmix="geometric"/>', 0.5),
        ("", "", '<contact><pair geom1="shell" geom2="floor" friction=".5 .5"/></contact>', 0.5),
    ],
)
def test_a_box_slides_as_far_as_friction_lets_it(hopper, shape, floor, extra, nominal):
    world = "" if floor is None else PLANE.format(floor)
    robot = hopper(shape=f"{BOX} {shape}", world=world, extra=extra)
    assert robot["ground.friction"] == pytest.approx(nominal)
    plain = Simulation(robot)
    sim = Simulation(robot, 4, {"ground.friction": [robot["ground.friction"], 0, 0.2, 0.9]})
    for each in (plain, sim):
        each.step(0.0, 50)
        each.push([2, 0, 0])
        each.step(0.0, 600)
    slid = sim.base.position[:, 0]
    assert slid[0] == pytest.approx(plain.base.position[0, 0], abs=1e-6)
    assert_allclose(slid[1:], [2.4, 2 / (9.81 * 0.2), 2 / (9.81 * 0.9)], rtol=0.1)


@pytest.mark.parametrize("shape", ["", 'priority="1" solref="0.01 1"', 'solref="-5000 -150"'])
@pytest.mark.parametrize("option", ["", 'cone="elliptic"'])
def test_a_dropped_ball_bounces_as_told(hopper, shape, option):
    wanted = np.array([0.3, 0.5, 0.8])
    robot = hopper(shape=f'size="0.1" {shape}', option=option)
    sim = Simulation(robot, 3, {"ground.restitution": wanted})
    sim.batch.bind("qpos")[:, 2] += 1
    peak = np.zeros(3)
    sim.step(0.0, 240)
    for _ in range(50):
        sim.step(0.0, 5)
        peak = np.maximum(peak, sim.base.position[:, 2] - 0.1)
    assert_allclose(np.sqrt(peak), wanted, atol=0.1)


def test_a_payload_moves_like_a_body_welded_on(hopper):
    shape = f'{BOX} euler="10 20 30" pos="0.02 0 0"'
    lump = '<geom size="1e-4" mass="1.5" pos="0.12 -0.05 0.2" contype="0" conaffinity="0"/>'
    values = {"payload.mass": 1.5, "payload.x": 0.1, "payload.y": -0.05, "payload.z": 0.2}
    ours = Simulation(hopper(shape=shape), 1, values)
    welded = Simulation(hopper(shape=shape, inside=lump))
    for sim in (ours, welded):
        sim.batch.bind("qvel")[:, 2:6] = [1, 3, -2, 1]
        sim.step(0.0, 300)
    assert_allclose(ours.batch.qpos, welded.batch.qpos, atol=1e-5)


def test_a_negative_payload_leaves_a_real_body(hopper):
    robot = hopper()
    sim = Simulation(robot, 1, {"payload.mass": -1.8, "payload.x": 0.05})
    assert sim.batch.expand("body_mass")[0, 1] == pytest.approx(0.2)
    assert sim.batch.expand("body_inertia")[0, 1].min() > 0
    with pytest.raises(TrueupError, match=r"payload\.mass must lie"):
        Simulation(robot, 1, {"payload.mass": -2})


def test_a_nudge_leaves_the_feet_on_the_ground_where_they_are(tmp_path):
    robot = crawler.robot(tmp_path)
    sims = Simulation(robot), Simulation(robot)
    sims[0].track_feet()
    moved = []
    for sim in sims:
        feet = sim.feet
        sim.step(robot.home, 200)
        before, bend = feet.positions().copy(), np.tile([[0.02, -0.03]], 4)
        sim.nudge(bend, 0 * bend, np.zeros((1, 3)), np.zeros((1, 3)))
        sim.step(robot.home)
        moved.append(np.abs(feet.positions() - before).max())
    assert moved[0] < moved[1] / 10


def test_a_softer_ground_lets_the_feet_sink_further(tmp_path):
    robot = crawler.robot(tmp_path)
    sim = Simulation(robot, 2, {"ground.softness": [1.0, 1.3]})
    feet = sim.feet
    sim.step(robot.home, 500)
    stiff, soft = -feet.heights().mean(axis=1)
    assert 1.2 < soft / stiff < 1.3**2 * 1.02
