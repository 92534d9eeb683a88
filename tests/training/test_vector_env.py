from dataclasses import replace

import balancer
import crawler
import numpy as np
import pytest

from trueup import Controller, Simulation, Task, TrueupError, load_robot
from trueup.policy.contract import load_contract
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import training_ranges
from trueup.tasks.walking import Walking
from trueup.training.initial_policy import from_scratch
from trueup.training.mirror import find_mirror
from trueup.training.scoring import GaitMeter
from trueup.training.vector_env import EnvConfig, VectorEnv

MEMORIES = {
    "servo.*.delay": 0.03,
    "servo.*.max_speed": 4,
    "servo.*.heating": 30,
    "imu.delay": 0.015,
    "structure.frequency": 15,
}
STILL = np.zeros((3, 2))


def readings(sim):
    read = sim.read()
    return np.hstack([read.q, read.quaternion, read.gyro_body, read.temperature])


def trot(sim, ticks):
    for target in crawler.trot(1 + 0.02 * np.array(ticks)):
        sim.step(target, 5)


def test_a_restart_is_a_fresh_start_for_one_and_nothing_for_the_other(tmp_path):
    robot = crawler.robot(tmp_path)
    sim, untouched, fresh = (Simulation(robot, 2, MEMORIES) for _ in range(3))
    trot(sim, range(20))
    trot(untouched, range(20))
    sim.restart(np.array([1]), robot.home[None], None)
    for ticks in ([], range(20, 30)):
        for each in (sim, untouched, fresh):
            trot(each, ticks)
        np.testing.assert_allclose(readings(sim)[0], readings(untouched)[0], atol=1e-9)
        np.testing.assert_allclose(readings(sim)[1], readings(fresh)[1], atol=1e-6)


def test_a_new_simulation_takes_over_in_mid_stride(tmp_path):
    robot, values = crawler.robot(tmp_path), {"servo.*.delay": 0.03, "servo.*.heating": 30}
    old, new = (Simulation(robot, 1, values) for _ in range(2))
    trot(old, range(20))
    new.take_over(old, np.repeat(crawler.trot(1 + 0.02 * np.arange(20)), 5, axis=0)[:, None])
    trot(old, range(20, 25))
    trot(new, range(20, 25))
    np.testing.assert_allclose(readings(new), readings(old), atol=1e-4)


def test_a_controller_forgets_only_the_robots_that_are_reset(tmp_path):
    terms = [*balancer.TERMS[:1], {"term": "base_ang_vel", "delay": 2}, *balancer.TERMS[2:]]
    robot = load_robot(balancer.write(tmp_path, policy={"observations": terms, "low_pass": 0.5}))
    sim = Simulation(robot, 2)
    some, none, fresh = (Controller(robot, 2, corrupt=True) for _ in range(3))
    for tick in range(12):
        if tick == 6:
            some.reset([1])
            fresh.reset()
        targets = [each.step(sim.read(), [0.5, 0, 0.5]) for each in (some, none, fresh)]
        sim.step(targets[1], 2)
        np.testing.assert_allclose(targets[0], [targets[1][0], targets[2][1]])


def test_ranges_follow_the_twin_and_leave_out_what_is_set(tmp_path):
    folder = balancer.write(tmp_path, ranges={"servo.*.backlash": [0, 0.02]})
    robot = load_robot(folder, {"servo.left.delay": 0.04}).with_values({"servo.right.delay": 0.04})
    ranges = training_ranges(robot)
    assert ranges["servo.left.backlash"] == (0, 0.02)
    assert ranges["servo.right.delay"][0] < 0.04 < ranges["servo.right.delay"][1]
    assert ranges["body.trunk.mass"][0] < 2 < ranges["body.trunk.mass"][1]
    assert not {"servo.left.delay", "servo.left.heating", "link.jitter"} & ranges.keys()
    with pytest.raises(TrueupError, match="can only be 0 to"):
        training_ranges(load_robot(balancer.write(tmp_path, ranges={"servo.*.delay": [0, 9]})))


@pytest.mark.parametrize(("adversarial", "mean"), [(False, (0.45, 0.55)), (True, (0.65, 0.9))])
def test_adversarial_draws_move_to_where_it_hurts(adversarial, mean):
    ranges = dict.fromkeys(["servo.a.delay", "servo.b.delay", "imu.noise"], (0.0, 1.0))
    draws = DomainRandomiser(ranges, 400, np.random.default_rng(0), adversarial)
    for _ in range(4):
        draws.end_episodes(np.arange(400), -draws.values()["servo.a.delay"])
    first, second, harmless = draws.values().values()
    assert mean[0] < first.mean() < mean[1]
    assert first.min() < 0.05 and first.max() <= 1
    assert np.array_equal(first, second)
    assert harmless.mean() == pytest.approx(0.5, abs=0.08)


class Brief(Task):
    seconds = 0.2

    def rewards(self):
        return {"upright": self.world.up_body[:, 2]}

    def failed(self):
        return np.zeros(self.world.count, dtype=bool)


@pytest.mark.parametrize("name", ["servo.left.strength", "servo.left.max_torque"])
@pytest.mark.parametrize("every_step", [False, True])
def test_values_change_with_each_episode_or_each_step(tmp_path, name, every_step):
    folder = balancer.write(tmp_path, task={"every_step": [name] * every_step})
    config = EnvConfig(
        contract=load_contract(load_robot(folder)),
        task=Brief,
        command_ranges=STILL,
        ranges={name: (0.2, 0.9)},
    )
    env, torques, ends = VectorEnv(config, 3, 0), [], []
    for _ in range(20):
        ends.append(env.step(np.full((3, 2), 1.0)).timed_out)
        torques.append(env.world.torque[0, 0])
    assert np.flatnonzero(np.array(ends)[:, 0]).tolist() == [9, 19]
    assert len(set(torques) - {0}) == (18 if every_step else 2)


@pytest.fixture
def crawling(tmp_path):
    contract = from_scratch(crawler.robot(tmp_path), None, (), 0).contract(tmp_path / "new.onnx")
    return EnvConfig(contract=contract, task=Walking, command_ranges=STILL)


def test_the_gait_of_a_known_trot_is_measured(crawling):
    env, meter = VectorEnv(crawling, 1, 0), GaitMeter()
    env.world.difficulty = 0
    for tick, target in enumerate(crawler.trot(0.02 * np.arange(300))):
        env.step(2 * (target - crawler.HOME)[None])
        meter.add(env.world, np.array([tick > 75]))
    assert meter.gait().cadence == pytest.approx(2, rel=0.3)
    assert 0.005 < meter.gait().step_height < 0.04


@pytest.mark.parametrize(("gain", "soft"), [(200, True), (800, False)])
def test_on_soft_servos_the_pull_of_home_does_not_fade(gain, soft):
    duck = load_contract(load_robot("duck", {"servo.*.firmware_kp": gain})).as_deployed()
    env = VectorEnv(EnvConfig(contract=duck, task=Walking, command_ranges=STILL), 4, 0)
    env.world.q[:] = duck.robot.home + np.array([[0.1], [0.15], [0.35], [0.4]])
    near, _, far = -np.diff(env.task.rewards()["posture"])
    assert near > 0 and (far > near) == soft


def test_mirrored_actions_give_mirrored_observations():
    class Still(Walking):
        def start(self, robots):
            return np.tile(self.world.robot.home, (len(robots), 1)), None

    duck = load_contract(load_robot("duck")).as_deployed()
    env = VectorEnv(EnvConfig(contract=duck, task=Still, command_ranges=STILL), 2, 0)
    mirror = find_mirror(duck, env.home_feet, env.world.standing_height)
    action = np.random.default_rng(0).normal(0, 0.3, 14)
    for _ in range(5):
        env.step(np.array([action, mirror.actions.signs * action[mirror.actions.source]]))
    for flip, (first, second) in (
        (mirror.observations, env.observations),
        (mirror.privileged, env.privileged()),
    ):
        image = flip.signs * first[flip.source]
        assert np.linalg.norm(image - second) < 0.1 * np.linalg.norm(first - second)


def test_a_lopsided_pose_has_no_mirror(crawling):
    contract, feet = crawling.contract, VectorEnv(crawling, 1, 0).home_feet
    assert find_mirror(contract, feet, 0.18) is not None
    lopsided = replace(contract.robot, home=crawler.HOME + 0.2 * (np.arange(8) == 0))
    assert find_mirror(replace(contract, robot=lopsided), feet, 0.18) is None
