"""Backlash, encoders, bodies, the base and the obstacle, against statics and plain MuJoCo."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.sim.simulation import Simulation

SCENERY = '<geom pos="1 1 0" size="0.1"/><geom pos="-1 1 0" size="0.1"/>'


@pytest.mark.parametrize(
    ("contacts", "encoder"), [(True, "output"), (False, "output"), (False, "motor")]
)
@pytest.mark.parametrize("armature", [0.0, 1e-4, 0.01])
@pytest.mark.parametrize("timestep", [0.001, 0.005])
def test_a_link_rests_on_the_lower_side_of_its_play(
    pendulum, contacts, encoder, armature, timestep
):
    robot = pendulum(contacts=contacts, encoder=encoder, law="pd", kp=20, kd=1, armature=armature)
    play, target = np.array([0, 0.02, 0.1, 0.1]), np.array([[1], [1], [1], [-1]])
    sim = Simulation(robot, 4, {"servo.pivot.backlash": play}, timestep=timestep)
    sim.reset(target)
    sim.step(target, round(1 / timestep))
    motor, slack = sim.batch.bind("qpos").T
    assert_allclose(slack, -np.sign(target.ravel()) * play / 2, atol=1e-3)
    assert_allclose(sim.q.ravel(), motor + slack if encoder == "output" else motor)
    assert_allclose(20 * (target - sim.q).ravel(), np.sin(motor + slack), atol=5e-3)
    assert np.abs(sim.dq).max() < 0.01


@pytest.mark.parametrize("joint", ["", 'armature="0.01"', 'armature="0.01" damping="0.1 0.5"'])
@pytest.mark.parametrize("flags", ["", 'limit="disable"'])
def test_a_tiny_play_changes_the_motion_little(build, arm, play, waves, joint, flags):
    robot = build(arm(joint=joint, flags=flags), contacts=False)
    loose = play(Simulation(robot, 1, {"servo.*.backlash": 1e-4}), waves)
    assert_allclose(loose, play(Simulation(robot), waves), atol=0.02)


def test_play_keeps_its_axis_on_a_body_with_two_joints(pendulum):
    # Turned by 90° about z, the second joint would lay a play that came after it on its side.
    turned = '<joint axis="0 0 1" stiffness="5" springref="1.5708" damping="0.2"/>'
    sim = Simulation(pendulum(inside=turned, law="pd", kp=20, kd=1, armature=0.01, backlash=0.1))
    sim.reset(1.0)
    sim.step(1.0, 1500)
    play = sim.model.joint("trueup_play_pivot").qposadr[0]
    assert sim.batch.bind("qpos")[0, play] == pytest.approx(-0.05, abs=1e-3)
    assert 20 * (1 - sim.q.item()) == pytest.approx(np.sin(sim.q.item()), abs=5e-3)


@pytest.mark.parametrize("actuator", ['position kp="8" kv="0.3"', "motor"])
def test_play_leaves_a_bodys_other_joints_as_they_were(build, arm, play, stock, waves, actuator):
    others = (
        '<frame euler="0 0 1"><joint name="roll" stiffness="2" range="-0.1 0.3"/></frame>'
        '<joint axis="0 0 1" frictionloss="0.01"/>'
    )
    xml = arm(
        actuator,
        driven=["shoulder", "roll"],
        extra='<keyframe><key qpos="0.1 0.2 0.3 0.4 0.5"/></keyframe>',
    ).replace('<joint name="shoulder"/>', f'<joint name="shoulder"/>{others}')
    ours = play(Simulation(build(xml), 1, {"servo.*.backlash": 1e-5}), waves[:, :2])
    assert_allclose(ours[:, 0], stock(xml, waves[:, :2])[:, :2], atol=0.02)


def test_the_loop_and_the_log_both_see_the_encoders_offset(build, arm, play, stock, waves):
    offset = np.array([0.1, -0.2, 0.3])
    sim = Simulation(build(arm(), servo={"offset": offset.tolist()}))
    sim.reset(offset)
    assert_allclose(sim.q[0], offset)
    assert_allclose(play(sim, waves)[:, 0], stock(arm(), waves - offset) + offset, atol=1e-9)


def test_a_tilt_equals_turning_the_base(build, arm, play, stock, waves):
    sim = Simulation(build(arm()), 2, {"base.tilt_x": [0, 0.3], "base.tilt_y": [0, -0.4]})
    turned = arm().replace('name="base"', 'name="base" axisangle="0.3 -0.4 0 0.5"')
    expected = np.stack([stock(arm(), waves), stock(turned, waves)], axis=1)
    assert_allclose(play(sim, waves), expected, atol=1e-9)


def test_mass_and_centre_equal_an_edited_model(build, arm, play, stock, waves):
    def model(mass, centre):
        inertia = " ".join(str(mass * each) for each in (0.002, 0.003, 0.004))
        inertial = f'<inertial mass="{mass}" pos="{centre}" diaginertia="{inertia}"/>'
        return arm().replace('<joint name="wrist"/>', f'<joint name="wrist"/>{inertial}')

    light, heavy = model(0.1, "0 0 0"), model(0.4, "0.02 0.01 -0.05")
    changes = {"mass": [0.1, 0.4], "com_x": [0, 0.02], "com_y": [0, 0.01], "com_z": [0, -0.05]}
    sim = Simulation(build(light), 2, {f"body.hand.{key}": v for key, v in changes.items()})
    expected = np.stack([stock(light, waves), stock(heavy, waves)], axis=1)
    assert_allclose(play(sim, waves), expected, atol=1e-9)


@pytest.mark.parametrize("contacts", [True, False])
@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"world": SCENERY},
        {"inside": '<geom size="0.01"/><geom pos="0 0 -0.05" size="0.01"/>', "world": SCENERY},
        {"flags": 'contact="disable"', "world": '<geom pos="-0.2 0 0" size="0.05"/>'},
    ],
    ids=["bare", "scenery", "several shapes", "contact flag off"],
)
def test_the_obstacle_stops_the_arm_where_each_simulation_has_it(pendulum, contacts, parts):
    tilt, distance = np.array([0, 0, 0.3, 0]), np.array([-0.1, -0.15, -0.1, -0.1])
    values = {
        "obstacle.present": [1, 1, 1, 0],
        "obstacle.distance": distance,
        "obstacle.tilt_y": tilt,
    }
    sim = Simulation(pendulum(contacts=contacts, law="pd", kp=2, kd=0.5, **parts), 4, values)
    sim.reset(1.6)
    sim.step(0.0, 1500)
    # The ball, of radius 0.02, is at -0.2 cos(q - tilt) along the plane's normal.
    touching = tilt + np.arccos(-(distance + 0.02) / 0.2)
    assert_allclose(sim.q.ravel(), [*touching[:3], 0], atol=3e-3)
