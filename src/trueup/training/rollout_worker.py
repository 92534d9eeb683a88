"""A rollout worker: it keeps an VectorEnv, and plays the learner's newest policy in it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from trueup.arrays import Bools
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.vector_env import EnvConfig, VectorEnv

TICKS = 24
"""Of each robot, in one iteration."""


@dataclass(frozen=True, eq=False)
class RolloutBatch:
    """Arrays are (ticks, robots, ...), and those of what was seen have one more tick."""

    policy: np.ndarray
    privileged: np.ndarray
    actions: np.ndarray
    reward: np.ndarray
    failed: Bools
    timed_out: Bools
    parts: dict[str, float]
    """Of the reward, each summed over robots and ticks."""

    @classmethod
    def joined(cls, shares: list["RolloutBatch"]) -> "RolloutBatch":
        arrays = {
            key: np.concatenate([vars(each)[key] for each in shares], axis=1)
            for key in vars(shares[0]).keys() - {"parts"}
        }
        parts = {
            name: sum(each.parts.get(name, 0.0) for each in shares) for name in shares[0].parts
        }
        return cls(**arrays, parts=parts)


class RolloutWorker:
    def __init__(self, lesson: EnvConfig, count: int, seed: int, coarse: bool) -> None:
        self._arena, self._rng = (
            VectorEnv(lesson, count, seed, coarse),
            np.random.default_rng([seed, 1]),
        )

    @torch.no_grad()
    def __call__(self, policy: Mlp, noise: np.ndarray, difficulty: float) -> RolloutBatch:
        """`noise` is each action's standard deviation."""
        arena, network = self._arena, Network(policy)
        arena.world.difficulty = difficulty
        seen, acted, parts = [self._seen()], [], defaultdict[str, float](float)
        with one_thread():
            for _ in range(TICKS):
                means = array(network(tensor(arena.observations)))
                actions = (means + noise * self._rng.standard_normal(means.shape)).astype("f4")
                outcome = arena.step(actions.astype(float))
                seen.append(self._seen())
                acted.append(
                    (actions, outcome.reward.astype("f4"), outcome.failed, outcome.timed_out)
                )
                for name, part in outcome.parts.items():
                    parts[name] += float(part.sum())
        inputs, privileged = map(np.stack, zip(*seen, strict=True))
        actions, reward, failed, timed_out = map(np.stack, zip(*acted, strict=True))
        return RolloutBatch(inputs, privileged, actions, reward, failed, timed_out, dict(parts))

    def _seen(self) -> tuple[np.ndarray, np.ndarray]:
        return self._arena.observations.astype("f4"), self._arena.privileged().astype("f4")


@contextmanager
def one_thread() -> Iterator[None]:
    """Torch's idle threads spin, and would take the cores from the physics."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
