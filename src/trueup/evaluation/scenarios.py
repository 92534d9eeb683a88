"""The simulated tests that `evaluate` puts a policy through."""

import numpy as np

from trueup.arrays import Floats
from trueup.evaluation import gait
from trueup.policy.contract import Contract
from trueup.progress import Progress
from trueup.robot.mass import total_mass
from trueup.signals.rotations import tilt_quaternion
from trueup.signals.statistics import Statistic, threshold
from trueup.sim.rollout import Episodes, Scenario
from trueup.sim.shared_rollout import run_episodes
from trueup.sim.simulation import Simulation
from trueup.tasks.walk import Walk

EPISODES = 200
SECONDS = 20.0
_STANDING_EPISODES = 12
_PUSHES = 40
_PUSH_AT, _PUSH_SECONDS = 0.8, 3.0
_PUSH_SIZES = (0.1, 8.0)
"""The least and the most, in brisk walking speeds."""
_LYING_EPISODES, _LYING_SECONDS = 24, 6.0


def run_drills(
    contract: Contract, walk: Walk, seed: int, episodes: int, progress: Progress
) -> tuple[gait.Figures, dict[str, str], Episodes]:
    """Every metric, why any is missing, and the walking episodes."""
    rng = np.random.default_rng(seed)
    progress("Walking", 0.0)
    commands = walk.commands(SECONDS, episodes + _STANDING_EPISODES, rng)
    commands[:, episodes:] = 0
    walked = run_episodes(contract, Scenario(commands=commands), seed)
    tracks = gait.simulated_tracks(contract, walked)
    figures = gait.walking_figures(tracks[:episodes], total_mass(contract.robot))
    figures["standing_duration"] = gait.standing_duration(tracks[episodes:])
    progress("Pushes", 0.8)
    figures["push_recovery"] = _push_recovery(contract, walk, seed)
    progress("Getting up", 0.95)
    can_lie_down = Simulation(contract.robot).can_lie_down
    figures["fall_recovery"] = _fall_recovery(contract, walk, seed) if can_lie_down else None
    reasons = {
        "turn_error": "commands to turn, and a robot that stays up for one",
        "push_recovery": (
            f"a push that fells it; up to {_PUSH_SIZES[1] * walk.brisk_speed:.1f} m/s none does"
        ),
        "fall_recovery": "a collision shape on the base; in this model it sinks through the ground",
    }
    missing = [name for name in gait.METRICS if figures[name] is None]
    return figures, {name: reasons.get(name, "a robot that stays up") for name in missing}, walked


def _push_recovery(contract: Contract, walk: Walk, seed: int) -> Statistic | None:
    """Standing robots are pushed from any side: first over a wide range, then near the answer."""
    rng = np.random.default_rng(seed)

    def falls(sizes: Floats) -> np.ndarray:
        angles = rng.uniform(0, 2 * np.pi, len(sizes))
        pushes = sizes[:, None] * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        commands = 0 * walk.commands(_PUSH_SECONDS, len(sizes), rng)
        script = Scenario(commands=commands, pushes={round(_PUSH_AT * walk.rate): pushes})
        return ~run_episodes(contract, script, seed).standing[-1]

    wide = walk.brisk_speed * np.geomspace(*_PUSH_SIZES, _PUSHES)
    fell = falls(wide)
    rough = threshold(wide, fell, 0.5, rng)
    if rough is None or fell.all():
        return rough and Statistic(0.0, (0.0, float(wide[0])))
    near = rough.value * np.geomspace(0.65, 1.5, 2 * _PUSHES)
    return threshold(np.append(wide, near), np.append(fell, falls(near)), 0.5, rng)


def _fall_recovery(contract: Contract, walk: Walk, seed: int) -> Statistic | None:
    """From the front, the back and both sides."""
    rng = np.random.default_rng(seed)
    sides = np.arange(_LYING_EPISODES) * np.pi / 2 + rng.normal(0, 0.15, _LYING_EPISODES)
    attitude = tilt_quaternion(np.pi / 2 * np.cos(sides), np.pi / 2 * np.sin(sides))
    commands = 0 * walk.commands(_LYING_SECONDS, _LYING_EPISODES, rng)
    episodes = run_episodes(contract, Scenario(commands=commands, attitude=attitude), seed)
    return gait.fall_recovery(gait.simulated_tracks(contract, episodes))
