"""Judging a policy at its task, and measuring its gait."""

from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.evaluation import gait, scenarios, spins
from trueup.robot.load import values_before_measuring
from trueup.robot.mass import total_mass
from trueup.robot.robot import Robot
from trueup.signals.rotations import tilt_quaternion, up_in_body
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.rollout import Episodes, Scenario, standing_height
from trueup.sim.shared_rollout import run_episodes
from trueup.sim.simulation import Simulation
from trueup.tasks.baoding import Baoding
from trueup.tasks.stand_up import StandingUp
from trueup.tasks.task import Gait
from trueup.tasks.walk import Walk, make_walk
from trueup.tasks.walking import Walking, moving
from trueup.training.vector_env import EnvConfig, VectorEnv
from trueup.training.world_updater import GaitMeter

_GAIT_ROBOTS, _GAIT_SECONDS = 48, 4.0
_RISING_SECONDS = 6.0
_LEAST_FOLLOWING = 0.1
"""A walker that removes less than this share of the error of standing still does not walk."""
_LEAST_TURNS = 0.5


@dataclass(frozen=True)
class PolicyScore:
    metrics: dict[str, float | None]
    failures: float
    """The share of episodes."""
    score: float
    """How much of the task gets done, over all episodes. Failing earns no more than idling."""

    def beats(self, other: "PolicyScore") -> bool:
        return self.failures <= other.failures and self.score > other.score


def evaluate_policy(lesson: EnvConfig, seed: int, brief: bool = False) -> PolicyScore:
    """On the robot as it is, as `evaluate` does; or `brief`ly, with half drawn from the ranges.

    Baoding always draws them: a hand meets other balls than its model has.
    """
    rng = np.random.default_rng(seed)
    count = scenarios.EPISODES // (2 if brief else 1)
    ranges = lesson.ranges if brief or lesson.task is Baoding else {}
    drawn, robot = DomainRandomiser(ranges, count, rng).values(), lesson.contract.robot
    values = {name: np.where(np.arange(count) % 2, x, robot[name]) for name, x in drawn.items()}
    if lesson.task is Walking:
        return _walks(lesson, count, scenarios.SECONDS / (2 if brief else 1), values, seed)
    if lesson.task is StandingUp:
        return _rises(lesson, count, values, seed)
    if lesson.task is Baoding:
        return _spins(lesson, count // 2, values, seed)
    arena = VectorEnv(lesson if brief else replace(lesson, ranges={}), count, seed)
    ticks = round(min(arena.task.seconds, scenarios.SECONDS) / arena.world.period)
    outcomes = [arena.step() for _ in range(max(ticks, 1))]
    failed = np.logical_or.accumulate([each.failed for each in outcomes])
    rewards, failures = np.array([each.reward for each in outcomes]), float(failed[-1].mean())
    # What is earned after a restart does not count, but what is lost does.
    earned = float(np.where(failed, np.minimum(rewards, 0.0), rewards).mean())
    return PolicyScore(
        {"failure_rate": failures, "reward": float(rewards.mean())}, failures, earned
    )


def _walks(
    lesson: EnvConfig, count: int, seconds: float, values: dict[str, Floats], seed: int
) -> PolicyScore:
    contract = lesson.contract
    walk = replace(make_walk(contract), ranges=lesson.command_ranges)
    commands = walk.commands(seconds, count, np.random.default_rng(seed))
    episodes = run_episodes(contract, Scenario(commands=commands, values=values), seed)
    tracks = gait.simulated_tracks(contract, episodes)
    figures = gait.walking_figures(tracks, total_mass(contract.robot))
    names = ("fall_rate", "speed_error", "turn_error", "action_rate")
    metrics = {name: figure.value if (figure := figures[name]) else None for name in names}
    failures = float(1 - episodes.standing[-1].mean())
    following = _following(metrics["speed_error"], metrics["turn_error"], commands, walk)
    return PolicyScore(metrics, failures, (1 - failures) * following)


def _following(speed: float | None, turn: float | None, commands: Floats, walk: Walk) -> float:
    """From the errors of speed, m/s, and of turning, rad: 1 for none, and 0 for standing still."""
    if speed is None:
        return 0.0
    # Both as shares of what is commanded, so that neither can be bought with much of the other.
    usual_speed = np.abs(walk.ranges[:2]).max() / 2 or walk.brisk_speed / 2
    error = np.hypot(speed / usual_speed, (turn or 0.0) / (np.pi / 2))
    asked = np.linalg.norm(commands[..., :2], axis=-1).mean()
    if not (when_still := np.hypot(asked / usual_speed, turn is not None)):
        return float(1 / (1 + error))  # Standing still is all that it is told to do.
    removed = float(1 - error / when_still)
    return removed if removed >= _LEAST_FOLLOWING else 0.0


def _spins(lesson: EnvConfig, count: int, values: dict[str, Floats], seed: int) -> PolicyScore:
    some = {name: drawn[:count] for name, drawn in values.items()}
    figures = spins.spin(lesson.contract, count, seed, seconds=scenarios.SECONDS, values=some)[0]
    metrics = {name: figure.value for name, figure in figures.items() if figure}
    drops, turns = metrics["drop_rate"], metrics["rotations"]
    # Balls that only rock in the palm are not being turned.
    turns = turns if turns >= _LEAST_TURNS else 0.0
    return PolicyScore(dict(metrics), drops, (1 - drops) * turns)


def _rises(lesson: EnvConfig, count: int, values: dict[str, Floats], seed: int) -> PolicyScore:
    """From face down. It has risen if it stands for the whole last second."""
    rate = lesson.contract.rate
    askew = np.random.default_rng(seed).normal(0, 0.15, count)
    attitude = tilt_quaternion(np.pi / 2 * np.sin(askew), np.pi / 2 * np.cos(askew))
    commands = np.zeros((round(_RISING_SECONDS * rate), count, 3))
    script = Scenario(commands=commands, attitude=attitude, values=values)
    upright = stands(lesson.contract.robot, run_episodes(lesson.contract, script, seed))
    risen, seconds = (
        float(upright[-round(rate) :].all(axis=0).mean()),
        (~upright).sum(axis=0) / rate,
    )
    metrics: dict[str, float | None] = {
        "face_down_recovery": risen,
        "seconds_down": float(seconds.mean()),
    }
    return PolicyScore(metrics, 1 - risen, risen * (1 - float(seconds.mean()) / _RISING_SECONDS))


def stands(robot: Robot, episodes: Episodes) -> Bools:
    """(ticks, count). Stricter than not having fallen, which sitting or a headstand could be."""
    rise = episodes.position[..., 2] - Simulation(robot).ground_height
    level = up_in_body(episodes.quaternion)[..., 2] > np.cos(np.radians(25))
    return episodes.upright & level & (rise > 0.85 * standing_height(robot))


def measure_gait(lesson: EnvConfig, seed: int) -> tuple[Gait | None, float]:
    """The gait of the lesson's policy, and how far it is from its commands, m/s."""
    arena = VectorEnv(replace(lesson, task=Walking, ranges={}, gait=None), _GAIT_ROBOTS, seed)
    world, meter, errors = arena.world, GaitMeter(), []
    world.difficulty = 0.0
    for _ in range(round(_GAIT_SECONDS / world.period)):
        failed = arena.step().failed
        meter.add(world, moving(world) * (world.time > 0.5))
        missed = np.linalg.norm((world.velocity_body - world.command)[:, :2], axis=1)
        errors.append(missed + failed / world.period)
    return meter.gait(), float(np.mean(errors))


def own_gait(lesson: EnvConfig, seed: int) -> Gait | None:
    """The gait in the model that the policy suits best: this one, or the one before any fit."""
    contract = lesson.contract
    earlier = contract.robot.with_values(values_before_measuring(contract.robot))
    lessons = lesson, replace(lesson, contract=replace(contract, robot=earlier))
    return min((measure_gait(each, seed) for each in lessons), key=lambda each: each[1])[0]
