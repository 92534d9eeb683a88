"""The PpoTrainer: rsl_rl's PPO in an VectorEnv."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict

from trueup.parallel.pools import chunks, pool
from trueup.tasks.baoding import Baoding
from trueup.tasks.walking import Walking, may_creep
from trueup.training.action_bias import GENERATIONS, ActionBiasSearch
from trueup.training.mirror import Mirror, SignedPermutation, find_mirror
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.rollout_worker import TICKS, RolloutBatch, RolloutWorker, one_thread
from trueup.training.vector_env import EnvConfig, VectorEnv

_GROUPS = {"actor": ["policy"], "critic": ["policy", "privileged"]}
_REWARD_SCALE = 0.02
_AVERAGED = 20
"""Over about this many iterations. PPO's weights wander, and their mean often acts better."""
_EASY_ITERATIONS = 500
_APART = 2**32
"""Between the seeds of rollout workers."""
_FEWEST_ROBOTS = 16
"""Of one rollout worker. With fewer, it would mostly run Python."""


@dataclass(frozen=True, kw_only=True)
class PpoConfig:
    robots: int
    noise: float
    """On the actions at the start, as a share of each joint's compliance."""
    critic_alone: int
    """Iterations before the policy changes, so that a blind critic does it no harm."""
    ppo: dict[str, float]


TUNING = PpoConfig(
    robots=256,
    noise=0.1,
    critic_alone=10,
    ppo={"num_learning_epochs": 3, "learning_rate": 1e-4, "entropy_coef": 0, "desired_kl": 0.02},
)
SCRATCH = PpoConfig(
    robots=384,
    noise=0.35,
    critic_alone=0,
    ppo={"num_learning_epochs": 2, "learning_rate": 1e-3, "entropy_coef": 3e-3, "desired_kl": 0.02},
)
HANDLING = PpoConfig(
    robots=256,
    noise=0.3,
    critic_alone=10,
    ppo={"num_learning_epochs": 3, "learning_rate": 3e-4, "entropy_coef": 0, "desired_kl": 0.02},
)
"""For Baoding, whose network is never blank: it starts as a copy of a periodic motion."""


class PpoTrainer:
    def __init__(self, lesson: EnvConfig, start: Mlp, seed: int, trims: bool = False) -> None:
        """If it `trims`, its first iterations are those of a ActionBiasSearch."""
        self._seed, self.iterations = seed, 0
        handles = issubclass(lesson.task, Baoding)
        self._blank = lesson.from_scratch and not handles
        self.recipe = recipe = HANDLING if handles else SCRATCH if self._blank else TUNING
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(seed)
        arena, path = VectorEnv(lesson, recipe.robots, seed, self._blank), lesson.contract.actions
        seen, self._period = self._seen(arena.observations, arena.privileged()), arena.world.period
        parts = chunks(recipe.robots, max(-(-recipe.robots // pool().size), _FEWEST_ROBOTS))
        self.workers = len(parts)
        self._play = pool().actors(
            [
                partial(
                    RolloutWorker, lesson, part.stop - part.start, seed + _APART * at, self._blank
                )
                for at, part in enumerate(parts)
            ]
        )
        gaussian = {"class_name": "GaussianDistribution", "std_type": "log"}
        actor = MLPModel(seen, _GROUPS, "actor", len(path.order), [1], distribution_cfg=gaussian)
        actor.mlp = self._network = Network(start)
        noise = recipe.noise * arena.world.compliance[path.order] / np.abs(path.scale).clip(1e-6)
        actor.distribution.log_std_param.data = tensor(np.log(noise))
        critic = MLPModel(seen, _GROUPS, "critic", 1, [128, 128], obs_normalization=True)
        critic.to(self.device).update_normalization(seen)
        storage = RolloutStorage("rl", recipe.robots, TICKS, seen, [len(path.order)], self.device)
        mirror = None
        if self._blank and arena.task.symmetric:
            mirror = find_mirror(lesson.contract, arena.foot_places, arena.world.standing_height)
        farsighted = handles or (isinstance(arena.task, Walking) and may_creep(arena.world))
        self._ppo = PPO(
            actor,
            critic,
            storage,
            gamma=(0.99 if farsighted else 0.98) ** (50 / lesson.contract.rate),
            num_mini_batches=8,
            use_clipped_value_loss=False,
            symmetry_cfg=mirror and _symmetry(mirror, self.device),
            device=self.device,
            **recipe.ppo,
        )
        if mirror:
            # rsl_rl would run the policy once more, only to plot a loss that it does not use.
            self._ppo.symmetry.compute_loss = lambda *_: torch.zeros(())
        self._average = deepcopy(self._network)
        self._trimmer = ActionBiasSearch(lesson, start, arena.world.compliance) if trims else None

    @property
    def _updates(self) -> int:
        """Iterations of PPO so far; below 0 while trimming."""
        return self.iterations - (GENERATIONS if self._trimmer else 0)

    @property
    def samples(self) -> int:
        updates = max(self._updates, 0)
        trimming = (self.iterations - updates) * self._trimmer.samples if self._trimmer else 0
        return trimming + updates * TICKS * self.recipe.robots

    def candidates(self) -> list[Network]:
        """The policy as it stands, its recent average, and as it was once trimmed."""
        trimmed = [Network(self._trimmer.trimmed()).to(self.device)] if self._trimmer else []
        return [self._network, self._average, *trimmed]

    def iterate(self) -> dict[str, float]:
        """Gather samples and learn from them. Returns figures to plot."""
        if self._trimmer and self._updates < 0:
            return self._trim(self._trimmer)
        ppo, figures = self._ppo, self._gather()
        inputs = ppo.storage.observations["policy"].flatten(0, 1).clone()
        waiting = self._updates < self.recipe.critic_alone
        if self._updates <= self.recipe.critic_alone:
            ppo.actor.requires_grad_(not waiting)
            ppo.schedule = "fixed" if waiting else "adaptive"
            ppo.learning_rate = 1e-3 if waiting else self.recipe.ppo["learning_rate"]
            ppo.optimizer.param_groups[0]["lr"] = ppo.learning_rate
        losses, state = ppo.update()
        self.iterations += 1
        with torch.no_grad():
            if self._blank:
                self._network.follow(inputs, max(1 / self.iterations, 0.005))
            for mean, now in zip(
                self._average.state_dict().values(),
                self._network.state_dict().values(),
                strict=True,
            ):
                mean.lerp_(now, max(1 / self._updates, 1 / _AVERAGED))
        return figures | {f"Loss/{name}": loss for name, loss in losses.items() if loss} | state

    def state(self) -> dict[str, Any]:
        own = {"iterations": self.iterations, "average": self._average.state_dict()}
        if self._trimmer:
            own["trim"] = torch.tensor(self._trimmer.setting)
        return own | self._ppo.save()

    def restore(self, state: dict[str, Any]) -> None:
        self._ppo.load(state, None, strict=True)
        self._average.load_state_dict(state["average"])
        self.iterations = int(state["iterations"])
        if self._trimmer:
            self._trimmer.setting = array(state["trim"])

    def _trim(self, trimmer: ActionBiasSearch) -> dict[str, float]:
        with one_thread():
            figures = trimmer.improve(self._seed, self.iterations)
        self.iterations += 1
        for network in (self._network, self._average):
            network.load_state_dict(Network(trimmer.trimmed()).state_dict())
        return figures

    @torch.no_grad()
    def _gather(self) -> dict[str, float]:
        ppo, difficulty = self._ppo, self.iterations / _EASY_ITERATIONS if self._blank else 1.0
        noise = array(ppo.actor.distribution.log_std_param.exp())
        played = RolloutBatch.joined(self._play(self._network.mlp(), noise, min(difficulty, 1.0)))
        seen = list(map(self._seen, played.policy, played.privileged))
        actions, rewards, ended, timed_out = (
            tensor(each).to(self.device)
            for each in (
                played.actions,
                _REWARD_SCALE * played.reward,
                played.failed | played.timed_out,
                played.timed_out,
            )
        )
        for tick in range(TICKS):
            # PPO notes values and chances as it acts; the actions are then those that were played.
            ppo.act(seen[tick])
            ppo.transition.actions = actions[tick]
            ppo.transition.actions_log_prob = ppo.actor.get_output_log_prob(actions[tick])
            extras = {"time_outs": timed_out[tick]}
            ppo.process_env_step(seen[tick + 1], rewards[tick], ended[tick], extras)
        ppo.compute_returns(seen[-1])
        parts = played.parts | {"total": float(played.reward.sum())}
        figures = {f"Reward/{name}": total / played.reward.size for name, total in parts.items()}
        return figures | {"Task/failures_a_minute": 60 * float(played.failed.mean()) / self._period}

    def _seen(self, policy: np.ndarray, privileged: np.ndarray) -> TensorDict:
        tensors = {"policy": tensor(policy), "privileged": tensor(privileged)}
        return TensorDict(tensors, [len(policy)]).to(self.device)


def _symmetry(mirror: Mirror, device: str) -> dict[str, Any]:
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
