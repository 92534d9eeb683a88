"""The metrics by which iterations are compared."""

from collections.abc import Sequence

import numpy as np

from trueup.dataset.infer_config import infer_config
from trueup.dataset.policy_inputs import read_ticks
from trueup.dataset.replay_data import make_replay_data
from trueup.identification.replay_metrics import score
from trueup.logs.log import Log
from trueup.policy.contract import Contract, load_contract
from trueup.robot.mass import total_mass
from trueup.robot.robot import Robot
from trueup.signals.statistics import Statistic, ratio
from trueup.sim.rollout import Episodes
from trueup.tasks import gait, scenarios
from trueup.tasks.registry import task_of

UNITS = gait.UNITS | {"rmse": "rad"}
_BLOCK_SECONDS = 2.0


def has_walking_policy(robot: Robot) -> bool:
    """Return whether the robot has a policy whose task is to follow a velocity command."""
    return robot.config.policy.file is not None and task_of(robot).tracks_velocity


def simulate(robot: Robot, seed: int = 0, commands_of: Robot | None = None) -> dict[str, Statistic]:
    """Simulate the policy and return the gait metrics of `evaluate`, or none if it does not walk.

    `commands_of` is a robot whose command ranges are used instead, for a fair comparison.
    """
    if not has_walking_policy(robot):
        return {}
    contract = load_contract(robot)
    if commands_of is not None:
        ranges = task_of(commands_of).command_ranges(load_contract(commands_of))
        contract = scenarios.with_command_ranges(contract, ranges)
    return simulate_walks(contract, seed)[0]


def simulate_walks(
    contract: Contract, seed: int, finer: bool = False
) -> tuple[dict[str, Statistic], Episodes]:
    """Return the gait metrics and the episodes of simulated walks. `finer` shortens the step."""
    episodes = task_of(contract.robot).simulate(
        contract, scenarios.EPISODES, scenarios.SECONDS, seed, finer=finer, until_fall=True
    )
    return _gait_metrics(contract, gait.simulated_traces(contract, episodes)), episodes


def measure(contract: Contract, logs: Sequence[Log]) -> dict[str, Statistic]:
    """Compute the gait metrics from logs, as far as their columns allow."""
    return _gait_metrics(
        contract, [gait.logged_trace(contract, read_ticks(contract, x)) for x in logs]
    )


def replay_error(robot: Robot, logs: Sequence[Log]) -> Statistic:
    """Return the RMSE of open-loop replay [rad], with an interval over blocks of 2 s."""
    robot = infer_config(robot, logs)
    replayed = score(robot, [make_replay_data(robot, log) for log in logs])
    sums = []
    for segment, predicted in zip(replayed.segments, replayed.predicted, strict=True):
        blocks = ((segment.t - segment.t[0]) // _BLOCK_SECONDS).astype(int)
        squares = np.square(predicted - segment.q).mean(axis=1)
        sums.append(np.array([np.bincount(blocks, squares), np.bincount(blocks)]))
    mean = ratio(*np.hstack(sums))
    assert mean is not None
    return Statistic(
        mean.value**0.5, mean.interval and (mean.interval[0] ** 0.5, mean.interval[1] ** 0.5)
    )


def _gait_metrics(contract: Contract, traces: Sequence[gait.GaitTrace]) -> dict[str, Statistic]:
    metrics = gait.walking_metrics(traces, total_mass(contract.robot))
    return {name: value for name in gait.METRICS if (value := metrics.get(name))}
