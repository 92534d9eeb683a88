"""Simulated tests of how a free robot recovers from a push and from a fall."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.policy.contract import Contract
from trueup.signals.rotations import tilt_quaternion
from trueup.signals.statistics import Statistic, threshold
from trueup.sim.rollout import Scenario
from trueup.sim.shared_rollout import run_episodes
from trueup.tasks import gait
from trueup.tasks.scenarios import idle_commands, random_commands

PUSH_SIZES = (0.1, 8.0)
"""The gentlest and the hardest push, as multiples of a brisk walking speed."""
_PUSHES = 40
_PUSH_AT, _PUSH_SECONDS = 0.8, 3.0
_LYING_EPISODES, _LYING_SECONDS = 24, 6.0


def push_recovery(contract: Contract, top_speed: float, seed: int) -> Statistic | None:
    """Find the push [m/s] that a standing robot survives half the time, or None if none topples it.

    Pushes come from all sides, first over a wide range of sizes and then near the answer.
    """
    rng = np.random.default_rng(seed)
    still = np.transpose([contract.robot.config.task.idle_command] * 2)

    def falls(sizes: Floats) -> Bools:
        angles = rng.uniform(0, 2 * np.pi, len(sizes))
        pushes = sizes[:, None] * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        commands = random_commands(still, contract.rate, len(sizes), _PUSH_SECONDS, rng)
        scenario = Scenario(commands=commands, pushes={round(_PUSH_AT * contract.rate): pushes})
        return np.asarray(~run_episodes(contract, scenario, seed).standing[-1])

    wide = top_speed * np.geomspace(*PUSH_SIZES, _PUSHES)
    fell = falls(wide)
    rough = threshold(wide, fell, 0.5, rng)
    if rough is None or fell.all():
        return rough and Statistic(0.0, (0.0, float(wide[0])))
    near = rough.value * np.geomspace(0.65, 1.5, 2 * _PUSHES)
    return threshold(np.append(wide, near), np.append(fell, falls(near)), 0.5, rng)


def fall_recovery(contract: Contract, seed: int) -> Statistic | None:
    """Measure how often the robot gets up from lying on its front, its back and either side."""
    askew = np.random.default_rng(seed).normal(0, 0.15, _LYING_EPISODES)
    sides = np.arange(_LYING_EPISODES) * np.pi / 2 + askew
    attitude = tilt_quaternion(np.pi / 2 * np.cos(sides), np.pi / 2 * np.sin(sides))
    commands = idle_commands(contract, _LYING_EPISODES, _LYING_SECONDS)
    episodes = run_episodes(contract, Scenario(commands=commands, attitude=attitude), seed)
    return gait.fall_recovery(gait.simulated_traces(contract, episodes))
