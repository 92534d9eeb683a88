"""An off-policy learner in place of trueup's PPO, with the same task, actor and tests.

It follows FastSAC (Seo and others, arXiv 2512.01996): a categorical critic with layer norm, the
mean of two critics, fast target updates, and a small tuned entropy weight. Its networks and batches
are cut down to suit a CPU.
"""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.rollout_worker import TICKS
from trueup.training.vector_env import EnvConfig, VectorEnv

ENVS, CAPACITY, BATCH, WIDTH = 128, 4096, 512, 128
DISCOUNT, TAU, RAMP = 0.97, 0.125, 500_000
CRITIC_RATE, NEW_ACTOR_RATE, TRAINED_ACTOR_RATE = 1e-3, 3e-4, 3e-5
REWARD_SCALE, SUPPORT = 0.02, torch.linspace(-2, 10, 51)


def _critic(inputs: int) -> nn.Module:
    hidden = [
        layer
        for size in (inputs, WIDTH)
        for layer in (nn.Linear(size, WIDTH), nn.LayerNorm(WIDTH), nn.SiLU())
    ]
    return nn.Sequential(*hidden, nn.Linear(WIDTH, len(SUPPORT)))


def projected(values: torch.Tensor, chances: torch.Tensor) -> torch.Tensor:
    """Share the chance of each value (..., atoms) between the two nearest atoms."""
    place = ((values - SUPPORT[0]) / (SUPPORT[1] - SUPPORT[0])).clamp(0, len(SUPPORT) - 1.001)
    below, part = place.long(), place.frac()
    shared = torch.zeros_like(chances).scatter_add_(-1, below, chances * (1 - part))
    return shared.scatter_add_(-1, below + 1, chances * part)


class FastSac:
    """A `Trainer` that updates its critics twice and its actor once at each tick."""

    device, workers, warnings = "cpu", 1, ()

    def __init__(self, config: EnvConfig, initial: Mlp, seed: int, _: bool) -> None:
        torch.manual_seed(seed)
        settings = config.task.ppo_config(config.contract.robot, config.from_scratch)
        self.cold, self.iterations, self.ticks = settings.cold_start, 0, 0
        self.ramp, self.env = RAMP * self.cold, VectorEnv(config, ENVS, seed, coarse=True)
        actions, self.inputs = config.contract.actions, config.contract.inputs
        # Actions are measured in units of the noise that PPO begins with.
        compliance = self.env.world.compliance[actions.order]
        self.unit = tensor(settings.noise * compliance / np.abs(actions.scale))
        self.actor = Network(initial)
        self.average = deepcopy(self.actor)
        self.log_std = nn.Parameter(torch.zeros(len(self.unit)))
        self.log_alpha = nn.Parameter(torch.tensor(1e-3).log())
        states = self.observed().shape[1]
        self.critics = nn.ModuleList(_critic(states + len(self.unit)) for _ in range(2))
        self.targets = deepcopy(self.critics).requires_grad_(False)
        self.widths = states, len(self.unit), 1, 1, 1
        self.memory = torch.zeros(CAPACITY, ENVS, sum(self.widths))
        self.mean, self.deviation = torch.zeros(states), torch.ones(states)
        acting = [*self.actor.parameters(), self.log_std, self.log_alpha]
        self.actor_steps, self.critic_steps = (
            torch.optim.AdamW(group, rate, (0.9, 0.95), weight_decay=1e-3, fused=True)
            for group, rate in (
                (acting, NEW_ACTOR_RATE if self.cold else TRAINED_ACTOR_RATE),
                (self.critics.parameters(), CRITIC_RATE),
            )
        )
        self.warmup = 0 if self.cold else settings.critic_warmup

    @property
    def samples(self) -> int:
        return self.ticks * ENVS

    def observed(self) -> torch.Tensor:
        return tensor(np.hstack([self.env.observations, self.env.privileged()]))

    def act(self, states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return noisy actions, and the entropy relative to that of half the first noise."""
        mean = self.actor(states[:, : self.inputs])
        noise = self.log_std.exp() * self.unit * torch.randn_like(mean)
        return mean + noise, (self.log_std + np.log(2)).sum()

    def logits(
        self, critics: nn.ModuleList, states: torch.Tensor, actions: torch.Tensor
    ) -> torch.Tensor:
        inputs = torch.cat([(states - self.mean) / self.deviation, actions / (2 * self.unit)], 1)
        return torch.stack([critic(inputs) for critic in critics])

    def iterate(self) -> dict[str, float]:
        self.env.world.difficulty = min(self.samples / self.ramp, 1) if self.cold else 1.0
        steps, seen = [], []
        for _ in range(TICKS):
            with torch.no_grad():
                seen.append(self.observed())
                actions = self.act(seen[-1])[0]
            steps.append(step := self.env.step(array(actions)))
            outcome = np.column_stack([REWARD_SCALE * step.reward, step.failed, step.timed_out])
            self.memory[self.ticks % CAPACITY] = torch.cat([seen[-1], actions, tensor(outcome)], 1)
            self.ticks += 1
            if self.iterations:
                self.update(actor_too=False)
                self.update(actor_too=self.iterations > self.warmup)
        self.iterations += 1
        with torch.no_grad():
            states, weight = torch.cat(seen), max(1 / self.iterations, 0.005)
            self.mean.lerp_(states.mean(dim=0), weight)
            self.deviation.lerp_(states.std(dim=0) + 0.01, weight)
            if self.cold:
                self.actor.update_normaliser(states[:, : self.inputs], weight)
            for name, mean in self.average.state_dict().items():
                mean.lerp_(self.actor.state_dict()[name], max(weight, 0.2))
        failures = np.mean([step.failed for step in steps]) / self.env.world.period
        return {
            "Reward/total": float(np.mean([step.reward for step in steps])),
            "Task/failures_a_minute": 60 * failures,
        }

    def update(self, actor_too: bool) -> None:
        ticks = torch.randint(max(self.ticks - CAPACITY, 0), self.ticks - 1, (BATCH,))
        envs = torch.randint(ENVS, (BATCH,))
        rows = self.memory[ticks % CAPACITY, envs]
        states, actions, reward, failed, timed_out = rows.split(self.widths, 1)
        after = self.memory[(ticks + 1) % CAPACITY, envs, : self.widths[0]]
        with torch.no_grad():
            chances = self.logits(self.targets, after, self.act(after)[0]).softmax(-1)
            values = (reward + DISCOUNT * (1 - failed) * SUPPORT).expand_as(chances)
            # What follows a timeout belongs to another episode, so it teaches nothing.
            wanted = projected(values, chances) * (1 - timed_out)
        found = self.logits(self.critics, states, actions).log_softmax(-1)
        self.critic_steps.zero_grad()
        (-(wanted * found).sum(-1).mean()).backward()
        self.critic_steps.step()
        with torch.no_grad():
            for old, new in zip(self.targets.parameters(), self.critics.parameters(), strict=True):
                old.lerp_(new, TAU)
        if actor_too:
            actions, entropy = self.act(states)
            value = (self.logits(self.critics, states, actions).softmax(-1) @ SUPPORT).mean()
            alpha = self.log_alpha.exp()
            loss = alpha * entropy.detach() - alpha.detach() * entropy - value
            self.actor_steps.zero_grad()
            loss.backward(inputs=self.actor_steps.param_groups[0]["params"])
            self.actor_steps.step()

    def candidates(self) -> list[Network]:
        return [self.average, self.actor]

    def state(self) -> dict:
        return {}

    def close(self) -> None:
        pass
