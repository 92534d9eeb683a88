import hand
import mujoco
import numpy as np
import pytest

import trueup
from trueup.sim.clearance import contact_distances
from trueup.sim.hand_log import Poses
from trueup.tasks.ball_turns import turns

MIMIC = """<mujoco><option gravity="0 0 0"/><worldbody><body>
<joint name="drive" armature="0.01"/><geom size="0.02" contype="0" conaffinity="0"/>
<body pos="0.1 0 0"><joint name="follow" damping="0.5" armature="0.01"/>
<geom size="0.02" contype="0" conaffinity="0"/></body></body></worldbody>
<equality><joint joint1="follow" joint2="drive" polycoef="0 -2 0 0 0"/></equality>
<actuator><position joint="drive" kp="20" kv="1"/></actuator></mujoco>"""


def test_the_hand_has_the_lites_joints_motors_pads_and_mass():
    robot = hand.robot()
    model = robot.model.compiled
    hinges = np.sum(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE)
    assert (hinges, len(robot.joints), len(robot.config.touch)) == (16, 13, 16)
    assert model.body_subtreemass[robot.root_body] == pytest.approx(2.396 - 1.8, abs=0.005)


def test_slack_delays_the_fingertip_by_its_own_size():
    robot, slack = hand.robot(), np.array([0.0, 0.2, 0.4])
    sim = trueup.Simulation(robot, 3, {"tendon.MFJ1.slack": slack})
    driver, target = robot.joints.index("MFJ2"), robot.home.copy()
    target[driver] = 1.5
    sim.step(target, 200)
    assert sim.followers[:, 1] == pytest.approx(sim.q[:, driver] - 0.9 - slack, abs=0.01)


@pytest.mark.parametrize("slack", [0.0, 0.3])
def test_a_mimic_joint_gets_play_both_ways_and_a_fit_of_it(tmp_path, slack):
    (path := tmp_path / "mimic.xml").write_text(MIMIC)
    robot, name = trueup.load_robot(path), "tendon.follow.slack"
    sim, t, rows = trueup.Simulation(robot, 1, {name: slack}), np.arange(400) * 0.01, []
    for target in (targets := 0.4 * np.sin(3 * t)):
        rows.append([sim.q[0, 0], sim.followers[0, 0]])
        sim.step(target, 5)
    drive, follow = np.transpose(rows)
    assert np.ptp(follow + 2 * drive) == pytest.approx(slack, rel=0.15, abs=0.03)
    log = trueup.Log.from_arrays(t, **{"q.drive": drive, "q.follow": follow}, target0=targets)
    found = {f.code: f.value for f in trueup.diagnose(robot, log, quick=True).findings}
    assert found.get("tendon.slack", 0.0) == pytest.approx(slack, rel=0.15)


def test_the_pads_carry_the_balls_weight_and_an_empty_hand_feels_nothing():
    forces = []
    for robot in (hand.robot(), hand.robot().with_objects()):
        sim = trueup.Simulation(robot)
        sim.read()
        sim.step(robot.home, 300)
        forces.append(sim.read().touch.sum())
    assert forces[0] == 0 and 2 * 0.055 * 9.81 < forces[1] < 4 * 0.055 * 9.81


def test_a_pad_warms_up_exponentially_about_its_offset():
    pad = {"offset": 30, "drift": 20, "warm_up": 0.5, "noise": 2}
    robot = hand.robot()
    sim = trueup.Simulation(robot, 400, {f"touch.palm.{key}": x for key, x in pad.items()})
    sim.step(robot.home, round(0.5 / sim.timestep))
    counts = sim.read().touch[:, 0]
    assert counts.mean() == pytest.approx(30 + 20 * (1 - np.exp(-1)), abs=0.4)
    assert counts.std() == pytest.approx(2, rel=0.15)


def test_stuck_pads_last_an_episode_and_are_drawn_anew_for_the_next():
    robot = hand.robot()
    sim = trueup.Simulation(robot, 64, {"touch.*.stuck_on": 0.25})
    first = sim.read().touch > 5
    sim.step(robot.home, 4)
    assert np.array_equal(sim.read().touch > 5, first)
    assert first.mean() == pytest.approx(0.25, abs=0.05)
    sim.restart(np.arange(32), np.tile(robot.home, (32, 1)), None)
    second = sim.read().touch > 5
    assert np.array_equal(second[32:], first[32:]) and (second[:32] != first[:32]).mean() > 0.2


@pytest.mark.parametrize("size", [0.85, 1.0, 1.15])
def test_balls_of_any_size_start_without_being_thrown(size):
    robot = hand.robot().with_objects()
    sim = trueup.Simulation(robot, 1, {"object.*.size": size})
    first, second = sim.objects.positions()[0]
    assert np.linalg.norm(first - second) >= size * 0.0381
    sim.step(robot.home, 2)
    assert np.abs(sim.objects.velocities()).max() < 0.15


def test_shapes_alone_tell_which_pads_the_simulator_presses():
    robot = hand.robot().with_objects()
    sim, rows, forces = trueup.Simulation(robot), [], []
    sim.read()
    for target in hand.task_motion()[:400]:
        sim.step(target, 4)
        rows.append((sim.q[0], sim.followers[0], sim.objects.positions()[0]))
        forces.append(sim.read().touch[0])
    near, forces = (
        contact_distances(robot, Poses(*map(np.array, zip(*rows, strict=True)), None)),
        np.array(forces),
    )
    assert near.clear.mean() > 0.4 and (forces[near.clear] > 0).mean() < 0.002
    assert near.pressed.any() and (forces[near.pressed] > 0).mean() > 0.85


def test_turns_are_the_true_angle_and_end_at_a_drop():
    t = np.linspace(0, 1, 400)[:, None]
    angles = 2 * np.pi * np.hstack([3 * t, -t, 0.4 * np.sin(6 * np.pi * t), 3 * t])
    arm = 0.02 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)
    positions = np.array([0.0105, 0.098, 0.21]) + np.stack([arm, -arm], axis=2)
    positions[200:, 3, 0, 2] -= 0.1
    turned, playing = turns(hand.robot(), positions)
    assert turned[-1] == pytest.approx([3, -1, 0, 1.5], abs=0.01)
    assert playing[-1].tolist() == [True, True, True, False]
