"""The trainer, which runs rsl_rl's PPO on samples from rollout workers."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from trueup.parallel.pools import chunks, pool
from trueup.training.action_bias import GENERATIONS, ActionBiasSearch
from trueup.training.mirror import Mirror, SignedPermutation, find_mirror
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.rollout_worker import TICKS, RolloutBatch, RolloutWorker
from trueup.training.two_rates import TwoRatePpo
from trueup.training.vector_env import EnvConfig, VectorEnv

_GROUPS = {"actor": ["policy"], "critic": ["policy", "privileged"]}
_REWARD_SCALE = 0.02
_AVERAGED_ITERATIONS = 20
"""PPO's weights wander, and their mean over about this many iterations often acts better."""
_CURRICULUM_ITERATIONS = 200
_WORKER_SEED_STRIDE = 2**32
_MIN_ENVS_PER_WORKER = 16
"""With fewer environments, a rollout worker would mostly run Python."""
_MAX_IMPORTANCE = 2.0


class PpoTrainer:
    """Trains an actor and a privileged critic with the task's PPO settings.

    The workers collect the next batch while this one is learned from, always one update behind.
    Importance weights correct for that, as in decoupled PPO (Hilton and others, NeurIPS 2022).

    Args:
        config: The environments to train in.
        initial: The actor's first weights.
        seed: The seed of the environments, the critic and the action noise.
        may_search: Whether to begin with an ActionBiasSearch, if the task's settings allow one.
    """

    warnings: tuple[str, ...] = ()

    def __init__(
        self, config: EnvConfig, initial: Mlp, seed: int, may_search: bool = False
    ) -> None:
        contract, actions = config.contract, config.contract.actions
        self._settings = settings = config.task.ppo_config(contract.robot, config.from_scratch)
        self.iterations, cold = 0, settings.cold_start
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(seed)
        env = VectorEnv(config, settings.envs, seed, coarse=True)
        obs, self._period = self._tensors(env.observations, env.privileged()), env.world.period
        parts = chunks(settings.envs, max(-(-settings.envs // pool().size), _MIN_ENVS_PER_WORKER))
        self.workers = len(parts)
        self._collect = pool().actors(
            [
                partial(RolloutWorker, config, x.stop - x.start, seed + _WORKER_SEED_STRIDE * i)
                for i, x in enumerate(parts)
            ]
        )
        outputs = len(actions.order)
        gaussian = {"class_name": "GaussianDistribution", "std_type": "log"}
        actor = MLPModel(obs, _GROUPS, "actor", outputs, [1], distribution_cfg=gaussian)
        actor.mlp = self._network = Network(initial)
        compliance = env.world.compliance
        noise = settings.noise * compliance[actions.order] / np.abs(actions.scale).clip(1e-6)
        actor.distribution.log_std_param.data = tensor(np.log(noise))
        critic = MLPModel(obs, _GROUPS, "critic", 1, [128, 128], obs_normalization=True)
        critic.to(self.device).update_normalization(obs)
        mirror = None
        if cold and env.task.symmetric:
            mirror = find_mirror(contract, env.home_feet, env.world.standing_height)
        self._ppo = TwoRatePpo(
            actor,
            critic,
            RolloutStorage("rl", settings.envs, TICKS, obs, [outputs], self.device),
            num_learning_epochs=settings.epochs,
            num_mini_batches=8,
            learning_rate=settings.learning_rate,
            entropy_coef=settings.entropy_coef,
            desired_kl=settings.desired_kl,
            gamma=settings.discount ** (50 / contract.rate),
            lam=settings.gae_lambda,
            use_clipped_value_loss=False,
            symmetry_cfg=mirror and _symmetry(mirror, self.device),
            device=self.device,
        )
        if self._ppo.symmetry:
            # rsl_rl would run the actor a second time, only to report this loss.
            self._ppo.symmetry.compute_loss = lambda *_: torch.zeros(())
        self._collector = ThreadPoolExecutor(1)
        self._next: Future[list[RolloutBatch]] | None = None
        self._average = deepcopy(self._network)
        searches = may_search and settings.bias_search
        self._search = ActionBiasSearch(config, initial, compliance, seed) if searches else None

    @property
    def _updates(self) -> int:
        """The number of PPO iterations so far. It is negative during the bias search."""
        return self.iterations - (GENERATIONS if self._search else 0)

    @property
    def samples(self) -> int:
        """The number of environment steps so far."""
        updates = max(self._updates, 0)
        searched = (self.iterations - updates) * self._search.samples if self._search else 0
        return searched + updates * TICKS * self._settings.envs

    @property
    def ramp(self) -> int:
        """The number of samples over which the task's difficulty rises."""
        return _CURRICULUM_ITERATIONS * TICKS * self._settings.envs * self._settings.cold_start

    def close(self) -> None:
        """Wait for the batch that is being collected."""
        self._collector.shutdown()

    def candidates(self) -> list[Network]:
        """Return the network's recent average, itself, and the result of any bias search."""
        searched = [Network(self._search.folded()).to(self.device)] if self._search else []
        return [self._average, self._network, *searched]

    def iterate(self) -> dict[str, float]:
        """Collect one batch of samples, learn from it, and return the scalars to plot."""
        if self._search and self._updates < 0:
            return self._search_step(self._search)
        ppo, scalars = self._ppo, self._store(self._take_batch())
        inputs = ppo.storage.observations["policy"].flatten(0, 1).clone()
        warming_up = self._updates < self._settings.critic_warmup
        ppo.actor.requires_grad_(not warming_up)
        ppo.schedule = "fixed" if warming_up else "adaptive"
        losses, state = ppo.update()
        self.iterations += 1
        with torch.no_grad():
            if self._settings.cold_start:
                self._network.update_normaliser(inputs, max(1 / self.iterations, 0.005))
            for mean, now in zip(
                self._average.state_dict().values(),
                self._network.state_dict().values(),
                strict=True,
            ):
                mean.lerp_(now, max(1 / self._updates, 1 / _AVERAGED_ITERATIONS))
        return scalars | {f"Loss/{name}": loss for name, loss in losses.items() if loss} | state

    def state(self) -> dict[str, Any]:
        """Return what a checkpoint must hold."""
        own = {"iterations": self.iterations, "average": self._average.state_dict()}
        if self._search:
            own |= self._search.state()
        return own | self._ppo.save()

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from an earlier `state`."""
        self._ppo.load(state, None, strict=True)
        self._average.load_state_dict(state["average"])
        self.iterations = int(state["iterations"])
        if self._search:
            self._search.restore(state)

    def _search_step(self, search: ActionBiasSearch) -> dict[str, float]:
        scalars = search.improve(self.iterations)
        self.iterations += 1
        for network in (self._network, self._average):
            network.load_state_dict(Network(search.folded()).state_dict())
        return scalars

    def _take_batch(self) -> RolloutBatch:
        """Return the batch that was being collected, and start on the next one."""
        batches = (self._next or self._start_batch()).result()
        self._next = self._start_batch()
        return RolloutBatch.concatenate(batches)

    def _start_batch(self) -> Future[list[RolloutBatch]]:
        cold = self._settings.cold_start
        # It rises slowly at first, or standing still may win before a first step is found.
        difficulty = min(self.iterations / _CURRICULUM_ITERATIONS, 1.0) ** 2 if cold else 1.0
        noise = array(self._ppo.actor.distribution.log_std_param.exp())
        collect = partial(self._collect, self._network.mlp(), noise, difficulty)
        return self._collector.submit(copy_context().run, collect)

    @torch.no_grad()
    def _store(self, batch: RolloutBatch) -> dict[str, float]:
        ppo = self._ppo
        obs = list(map(self._tensors, batch.policy, batch.privileged))
        actions, rewards, ended, timed_out = (
            tensor(each).to(self.device)
            for each in (
                batch.actions,
                _REWARD_SCALE * batch.reward,
                batch.failed | batch.timed_out,
                batch.timed_out,
            )
        )
        for tick in range(TICKS):
            # `act` records the values, and its actions are then replaced by those that were taken.
            ppo.act(obs[tick])
            ppo.transition.actions = actions[tick]
            ppo.transition.actions_log_prob = ppo.actor.get_output_log_prob(actions[tick])
            extras = {"time_outs": timed_out[tick]}
            ppo.process_env_step(obs[tick + 1], rewards[tick], ended[tick], extras)
        ppo.compute_returns(obs[-1])
        taken = tensor(batch.log_probability[..., None]).to(self.device)
        importance = (ppo.storage.actions_log_prob - taken).exp()
        ppo.storage.advantages *= importance.clamp(max=_MAX_IMPORTANCE)
        terms = batch.terms | {"total": float(batch.reward.sum())}
        scalars = {f"Reward/{name}": total / batch.reward.size for name, total in terms.items()}
        return scalars | {"Task/failures_a_minute": 60 * float(batch.failed.mean()) / self._period}

    def _tensors(self, policy: np.ndarray, privileged: np.ndarray) -> TensorDict:
        tensors = {"policy": tensor(policy), "privileged": tensor(privileged)}
        return TensorDict(tensors, [len(policy)]).to(self.device)


def _symmetry(mirror: Mirror, device: str) -> dict[str, Any]:
    """Return rsl_rl's configuration for adding the mirror image of each sample."""

    def doubled(values: torch.Tensor, flip: SignedPermutation) -> torch.Tensor:
        return torch.cat([values, values[:, flip.source] * tensor(flip.signs).to(device)])

    def augment(env: None, obs: Any, actions: Any) -> tuple[Any, Any]:
        if obs is not None:
            flips = {"policy": mirror.observations, "privileged": mirror.privileged}
            obs = TensorDict(
                {n: doubled(obs[n], flip) for n, flip in flips.items()}, [2 * len(obs)]
            )
        return obs, None if actions is None else doubled(actions, mirror.actions)

    return {"env": None, "data_augmentation_func": augment, "use_data_augmentation": True}
