"""Random jolts of a hand, which move the objects in it."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.policy.contract import Contract
from trueup.sim.objects import GraspRegion
from trueup.sim.rollout import Scenario

_TEST_INTERVAL = 2.0
"""The mean time between jolts in a test [s]."""
_HARDEST = 0.8
"""The hardest jolt along each horizontal axis, as a fraction of sqrt(gravity x diameter)."""


def jolts(
    grasp: GraspRegion, chance: float, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Draw pushes [m/s] of shape (*shape, 3). Each happens with this `chance`, or else is zero."""
    hardest = _HARDEST * np.sqrt(9.81 * grasp.diameter)
    happens = rng.random((*shape, 1)) < chance
    return np.asarray(happens * rng.uniform(-hardest, hardest, (*shape, 3)) * [1, 1, 0])


def jolted(scenario: Scenario, contract: Contract, rng: np.random.Generator) -> Scenario:
    """Return the scenario with random jolts in every episode."""
    grasp = GraspRegion(contract.robot)
    pushes = jolts(grasp, 1 / (_TEST_INTERVAL * contract.rate), scenario.commands.shape[:2], rng)
    return replace(scenario, pushes={tick: x for tick, x in enumerate(pushes) if x.any()})
