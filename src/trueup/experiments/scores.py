"""The metrics by which iterations are compared."""

from collections.abc import Sequence

import numpy as np

from trueup.dataset.infer_config import infer_config
from trueup.dataset.policy_inputs import read_ticks
from trueup.dataset.replay_data import make_replay_data
from trueup.evaluation import gait, scenarios
from trueup.identification.replay_metrics import score
from trueup.logs.log import Log
from trueup.policy.contract import Contract, load_contract
from trueup.robot.mass import total_mass
from trueup.robot.robot import Robot
from trueup.signals.statistics import Statistic, ratio
from trueup.sim.rollout import Episodes, Scenario
from trueup.sim.shared_rollout import run_episodes
from trueup.tasks.walk import Walk, make_walk

UNITS = {name: metric.unit for name, metric in gait.METRICS.items()} | {"rmse": "rad"}
_BLOCK_SECONDS = 2.0


def walks(robot: Robot) -> bool:
    config = robot.config
    return robot.floating and config.policy.file is not None and config.task.name == "walk"


def simulate(robot: Robot, seed: int = 0, commands_of: Robot | None = None) -> dict[str, Statistic]:
    """Its policy's walking metrics, as `evaluate` defines them; none if it does not walk."""
    if not walks(robot):
        return {}
    contract = load_contract(robot)
    walk = make_walk(contract if commands_of is None else load_contract(commands_of))
    return walk_out(contract, Walk(contract.rate, walk.ranges, walk.height), seed)[0]


def walk_out(
    contract: Contract, walk: Walk, seed: int, finer: bool = False
) -> tuple[dict[str, Statistic], Episodes]:
    commands = walk.commands(scenarios.SECONDS, scenarios.EPISODES, np.random.default_rng(seed))
    episodes = run_episodes(
        contract, Scenario(commands=commands), seed, finer=finer, until_fall=True
    )
    return _figures(contract, gait.simulated_tracks(contract, episodes)), episodes


def measure(contract: Contract, logs: Sequence[Log]) -> dict[str, Statistic]:
    """The same metrics from logs, as far as their columns allow."""
    return _figures(contract, [gait.logged_track(contract, read_ticks(contract, x)) for x in logs])


def replay_error(robot: Robot, logs: Sequence[Log]) -> Statistic:
    """The RMSE of open-loop replay, rad. Blocks of a few seconds stand in for episodes."""
    robot = infer_config(robot, logs)
    replayed, sums = (
        score(robot, [make_replay_data(robot, log) for log in logs]),
        list[np.ndarray](),
    )
    for trial, predicted in zip(replayed.segments, replayed.predicted, strict=True):
        blocks = ((trial.t - trial.t[0]) // _BLOCK_SECONDS).astype(int)
        squares = np.square(predicted - trial.q).mean(axis=1)
        sums.append(np.array([np.bincount(blocks, squares), np.bincount(blocks)]))
    mean = ratio(*np.hstack(sums))
    assert mean is not None
    return Statistic(
        mean.value**0.5, mean.interval and (mean.interval[0] ** 0.5, mean.interval[1] ** 0.5)
    )


def _figures(contract: Contract, tracks: Sequence[gait.Track]) -> dict[str, Statistic]:
    figures = gait.walking_figures(tracks, total_mass(contract.robot))
    return {name: figure for name in gait.METRICS if (figure := figures.get(name))}
