"""The Baoding task: turning two balls about each other in the palm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.policy.contract import Contract
from trueup.progress import Progress, part_of
from trueup.robot.ranges import Ranges
from trueup.robot.robot import Robot
from trueup.signals.statistics import Statistic, median, proportion
from trueup.sim.objects import GraspRegion
from trueup.sim.ranges import middle_halves
from trueup.sim.rollout import Episodes
from trueup.sim.shared_rollout import run_episodes
from trueup.sim.start import Start
from trueup.tasks import scenarios
from trueup.tasks.ball_turns import bearing, episode_turns, in_play, logged_turns, wrapped
from trueup.tasks.jolts import jolted, jolts
from trueup.tasks.metrics import Evaluation, PolicyScore, Statistics
from trueup.tasks.periodic import PhaseTracker, find_cycle, last_action_term, refine_cycle
from trueup.tasks.ppo_config import PpoConfig
from trueup.tasks.task import Task, Teacher
from trueup.tasks.world import World, roughness

_EVALUATION_SECONDS = 60.0
_TOP_SPEED = 2 * np.pi * 0.8
"""A brisk speed of turning [rad/s]. Turning faster earns little more."""
_DROP_COST = 400.0
"""About 2 s of turning. A drop loses all later turns, most of which the discount would hide."""
_JOLT_INTERVAL = 0.6
"""The mean time between jolts in training [s]. At the tests' rate, drops are too rare to teach."""
_LEAST_TURNS = 0.5
"""With fewer turns than this, the balls only rock in the palm."""


class Baoding(Task):
    """Turn two balls about each other, anticlockwise as seen from above, under jolts."""

    seconds = 10.0
    metric_units: ClassVar[Mapping[str, str]] = {"seconds_held": "s"}
    episode_label = f"spins of up to {_EVALUATION_SECONDS:g} s"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._grasp, self._bearing = GraspRegion(world.robot), np.full(world.count, np.nan)

    def start(self, robots: Ints) -> tuple[Floats, Floats | None] | Start:
        self._bearing[robots] = np.nan
        return super().start(robots)

    def direct(self) -> None:
        world = self.world
        world.push[:] = jolts(self._grasp, world.period / _JOLT_INTERVAL, (world.count,), world.rng)

    def rewards(self) -> dict[str, Floats]:
        world, now = self.world, bearing(self.world.object_position)
        speed = np.nan_to_num(wrapped(now - self._bearing)) / (world.period * _TOP_SPEED)
        self._bearing = now
        offsets = self._grasp.offsets(world.object_position)
        apart = np.linalg.norm(offsets[:, 0] - offsets[:, 1], axis=1)
        furthest = np.linalg.norm(offsets[..., :2], axis=2).max(axis=1)
        return {
            "turning": 5 * np.clip(speed, -3, 1.5),
            "together": 1 - np.clip(apart - 1.1, 0, 1),
            "centred": -4 * np.clip(furthest - 0.7, 0, 1),
            "smoothness": -2 * roughness(world),
            "drop": -_DROP_COST * self.failed(),
        }

    def failed(self) -> Bools:
        return ~in_play(self._grasp, self.world.object_position)

    @classmethod
    def check_robot(cls, robot: Robot) -> None:
        if len(robot.config.objects) != 2:
            raise TrueupError(
                f"Baoding needs two balls, and {robot.name}'s robot.toml lists "
                f"{len(robot.config.objects)} under `objects`."
            )

    @classmethod
    def stays_upright(cls, robot: Robot) -> bool:
        return robot.floating

    @classmethod
    def length_scale(cls, robot: Robot) -> float:
        return GraspRegion(robot).diameter

    @classmethod
    def task_error(cls, contract: Contract, episodes: Episodes) -> Floats:
        """Return the shortfall of turns, relative to those at a brisk speed, of shape (count,)."""
        most = _TOP_SPEED / (2 * np.pi) * len(episodes.q) * episodes.period
        return 1 - np.clip(episode_turns(contract.robot, episodes)[0] / most, -1, 1)

    @classmethod
    def metrics(
        cls, contract: Contract, episodes: Episodes
    ) -> Mapping[str, Statistic | Floats | None]:
        turns, held = episode_turns(contract.robot, episodes)
        return _statistics(turns, held, held < (len(episodes.q) - 0.5) / contract.rate)

    @classmethod
    def evaluate(cls, contract: Contract, count: int, seed: int, progress: Progress) -> Evaluation:
        progress("Turning the balls", 0.0)
        episodes = cls.simulate(contract, count, _EVALUATION_SECONDS, seed, until_fall=True)
        return Evaluation(metrics=dict(cls.measure(contract, episodes)), episodes=episodes)

    @classmethod
    def evaluate_logs(cls, contract: Contract, logs: Sequence[Log]) -> Evaluation:
        cls.check_robot(contract.robot)
        outcomes = [logged_turns(contract.robot, log) for log in logs]
        return Evaluation(
            metrics=_statistics(*map(np.array, zip(*outcomes, strict=True))),
            warnings=[warning for log in logs for warning in log.warnings],
        )

    @classmethod
    def policy_score(
        cls, contract: Contract, ranges: Ranges, seed: int, brief: bool
    ) -> PolicyScore | None:
        """Score the turns under jolts. The ranges always apply, as real balls differ."""
        count = scenarios.EPISODES // (4 if brief else 2)
        values = scenarios.half_randomised(contract.robot, ranges, count, seed)
        rng = np.random.default_rng(seed)
        scenario = jolted(cls.scenario(contract, count, scenarios.SECONDS, rng), contract, rng)
        scenario = replace(scenario, values={**scenario.values, **values})
        episodes = run_episodes(contract, scenario, seed, until_fall=True)
        measured = Baoding.measure(contract, episodes) | cls.measure(contract, episodes)
        metrics = {name: each.value for name, each in measured.items()}
        drops, turns = metrics["drop_rate"], metrics["rotations"]
        return PolicyScore(metrics, drops, (1 - drops) * (turns if turns >= _LEAST_TURNS else 0.0))

    @classmethod
    def ppo_config(cls, robot: Robot, from_scratch: bool) -> PpoConfig:
        """Return settings for a network that already turns the balls, as after `warm_start`."""
        return PpoConfig(noise=0.2, learning_rate=3e-4, discount=0.99, gae_lambda=0.9)

    @classmethod
    def warm_start(
        cls, contract: Contract, ranges: Ranges, seed: int, progress: Progress
    ) -> Teacher | None:
        """Search for a periodic motion that turns usual balls, and then make it drop them less."""
        last_action_term(contract)  # This fails before the long search, and not after it.
        cycle = find_cycle(contract, middle_halves(ranges), seed, part_of(progress, 0, 0.45))
        cycle = refine_cycle(cycle, contract, ranges, seed, part_of(progress, 0.45, 1))
        return PhaseTracker(cycle, contract)


def _statistics(turns: Floats, held: Floats, dropped: Bools) -> Statistics:
    """Summarise each episode's turns, its time until a drop [s], and whether it ends in one."""
    return {
        "rotations": median(turns),
        "rotations_per_10s": median(10 * turns / np.maximum(held, 1.0)),
        "drop_rate": proportion(dropped),
        "seconds_held": median(held),
    }
