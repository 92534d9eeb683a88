"""The rollout worker, which keeps a VectorEnv and runs the trainer's newest policy in it."""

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
"""The steps of each environment in one iteration."""


@dataclass(frozen=True, eq=False)
class RolloutBatch:
    """One iteration's samples, of shape (ticks, count, ...). Observations have one more tick."""

    policy: np.ndarray
    privileged: np.ndarray
    actions: np.ndarray
    log_probability: np.ndarray
    """That of each action under the policy that took it."""
    reward: np.ndarray
    failed: Bools
    timed_out: Bools
    terms: dict[str, float]
    """The named terms of the reward, each summed over environments and ticks."""

    @classmethod
    def concatenate(cls, batches: list["RolloutBatch"]) -> "RolloutBatch":
        """Join the workers' batches along the axis of environments."""
        arrays = {
            key: np.concatenate([vars(each)[key] for each in batches], axis=1)
            for key in vars(batches[0]).keys() - {"terms"}
        }
        terms = {
            name: sum(each.terms.get(name, 0.0) for each in batches) for name in batches[0].terms
        }
        return cls(**arrays, terms=terms)


class RolloutWorker:
    """Collects samples from its own environments, which carry on from call to call."""

    def __init__(self, config: EnvConfig, count: int, seed: int) -> None:
        self._env = VectorEnv(config, count, seed, coarse=True)
        self._rng = np.random.default_rng([seed, 1])

    @torch.no_grad()
    def __call__(self, policy: Mlp, noise: np.ndarray, difficulty: float) -> RolloutBatch:
        """Run the policy with Gaussian noise of these standard deviations, of shape (outputs,)."""
        env, network = self._env, Network(policy)
        env.world.difficulty = difficulty
        seen, acted, terms = [self._observations()], [], defaultdict[str, float](float)
        with one_thread():
            for _ in range(TICKS):
                means = array(network(tensor(env.observations)))
                draws = self._rng.standard_normal(means.shape)
                actions = (means + noise * draws).astype("f4")
                density = -(draws**2 / 2 + np.log(np.sqrt(2 * np.pi) * noise)).sum(axis=1)
                step = env.step(actions.astype(float))
                seen.append(self._observations())
                acted.append((actions, density, step.reward, step.failed, step.timed_out))
                for name, term in step.terms.items():
                    terms[name] += float(term.sum())
        inputs, privileged = map(np.stack, zip(*seen, strict=True))
        actions, densities, reward, failed, timed_out = map(np.stack, zip(*acted, strict=True))
        return RolloutBatch(
            inputs, privileged, actions, densities, reward, failed, timed_out, dict(terms)
        )

    def _observations(self) -> tuple[np.ndarray, np.ndarray]:
        return self._env.observations.astype("f4"), self._env.privileged().astype("f4")


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch to one thread, so that its sums do not depend on the number of cores.

    Its idle threads would also spin, and take cores from the physics.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
