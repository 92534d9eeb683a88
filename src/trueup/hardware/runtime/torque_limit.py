"""How much of its torque a tethered policy gets: a limit must not be what makes it fall."""

from dataclasses import replace

import numpy as np

from trueup.policy.contract import Contract
from trueup.policy.limits import Limits
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.walk import make_walk

_HIGHER = (0.9, 1.0)
_WALKS, _SECONDS, _MOST_FALLS = 16, 8.0, 1


def min_torque_fraction(contract: Contract, usual: float) -> float:
    """`usual`, unless the policy falls with that share in simulation, and not with a higher one."""
    robot = contract.robot
    if not robot.floating or robot.config.task.name != "walk":
        return usual
    commands = usual * make_walk(contract).commands(_SECONDS, _WALKS, np.random.default_rng(0))
    for share in (usual, *_HIGHER):
        torque = Limits(robot, contract.rate, share).torque
        stated = {} if torque is None else {"torque": torque.tolist()}
        config = robot.config.model_copy(
            update={"limits": robot.config.limits.model_copy(update=stated)}
        )
        limited = replace(contract, robot=replace(robot, config=config))
        walks = rollout([limited], Scenario(commands=commands), 0, until_fall=True)
        if np.sum(~walks.standing[-1]) <= _MOST_FALLS:
            return share
    return usual
