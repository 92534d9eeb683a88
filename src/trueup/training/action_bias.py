"""Trimming a policy that falls: a search for one gain on its actions, and an offset on each.

A robot that is heavier or softer than the policy knows needs a lasting change of posture. PPO's
noise changes at every tick, and finds that slowly; whole episodes under one change show it at once.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from trueup.arrays import Floats, Ints
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.walk import make_walk
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.vector_env import EnvConfig

GENERATIONS = 30
_PAIRS, _SECONDS, _COMMAND_SECONDS = 96, 4.0, 2.0
_GAIN_SPREAD, _OFFSET_SPREAD = 0.08, 0.055
"""The latter is a share of each joint's compliance."""
_RATE = 9.0


class ActionBiasSearch:
    """An evolution strategy. `setting` holds the offsets, and last the log of the gain."""

    def __init__(self, lesson: EnvConfig, start: Mlp, compliance: Floats) -> None:
        self._lesson, self._start = lesson, start
        contract, path = lesson.contract, lesson.contract.actions
        self._walk = replace(make_walk(contract), ranges=lesson.command_ranges)
        offsets = _OFFSET_SPREAD * compliance[path.order] / np.abs(path.scale).clip(1e-6)
        self._spread = np.append(offsets, _GAIN_SPREAD)
        self.setting = np.zeros_like(self._spread)
        # The middle half: at the ends, what becomes of a robot says little of the setting.
        self._ranges = {
            n: ((3 * a + b) / 4, (a + 3 * b) / 4) for n, (a, b) in lesson.ranges.items()
        }
        self._network = Network(replace(start, squashed=False))
        # The network goes on seeing its own actions as it knows them, where that is linear.
        self._echoes: list[tuple[Ints, Any]] = [
            (frame, term.config.scale)
            for term in contract.terms
            if term.config.term == "actions" and not start.squashed
            for frame in term.inputs
        ]

    @property
    def samples(self) -> int:
        """Of one generation."""
        return 2 * _PAIRS * round(_SECONDS * self._walk.rate)

    def improve(self, seed: int, generation: int) -> dict[str, float]:
        """Opposite changes meet the same robot and the same commands."""
        rng = np.random.default_rng([seed, generation])
        jolts = rng.normal(size=(_PAIRS, len(self.setting)))
        commands = self._walk.commands(_SECONDS, _PAIRS, rng, _COMMAND_SECONDS)
        values = {
            n: np.tile(x, 2)
            for n, x in DomainRandomiser(self._ranges, _PAIRS, rng).values().items()
        }
        policy = _Varied(self, self.setting + self._spread * np.vstack([jolts, -jolts]))
        contract = replace(self._lesson.contract, policy=policy)  # type: ignore[arg-type]
        script = Scenario(commands=np.tile(commands, (1, 2, 1)), values=values)
        episodes = rollout([contract], script, int(rng.integers(2**31)), until_fall=True)
        standing = episodes.standing
        scores = standing.mean(axis=0) + standing[-1] - self._walk.task_error(episodes)
        ranks = scores.argsort().argsort() / len(scores)
        pull = (ranks[:_PAIRS] - ranks[_PAIRS:]) @ jolts / len(scores)
        rate = _RATE * (1 - 0.75 * generation / GENERATIONS)
        self.setting = self.setting + rate * self._spread * pull
        falls = 60 * float(1 - standing[-1].mean()) / _SECONDS
        return {"Trim/score": float(scores.mean()), "Task/failures_a_minute": falls}

    def trimmed(self) -> Mlp:
        """The first network, with the setting folded into it."""
        start, offsets, gain = self._start, self.setting[:-1], np.exp(self.setting[-1])
        mean, deviation = start.mean.copy(), start.deviation.copy()
        for places, scale in self._echoes:
            mean[places] = gain * mean[places] + offsets * scale
            deviation[places] *= gain
        *hidden, (weights, bias) = start.layers
        layers = (*hidden, (gain * weights, gain * bias + offsets))
        return replace(start, mean=mean, deviation=deviation, layers=layers)

    @torch.no_grad()
    def act(self, observations: Floats, settings: Floats) -> Floats:
        """As `trimmed` would, with a setting for each robot."""
        offsets, gains, seen = settings[:, :-1], np.exp(settings[:, -1:]), observations.copy()
        for places, scale in self._echoes:
            seen[:, places] = (seen[:, places] - offsets * scale) / gains
        actions = gains * array(self._network(tensor(seen))) + offsets
        return np.asarray(np.tanh(actions) if self._start.squashed else actions)


class _Varied:
    """Stands in for a Policy."""

    def __init__(self, trimmer: ActionBiasSearch, settings: Floats) -> None:
        self._trimmer, self._settings = trimmer, settings

    def initial_state(self, count: int) -> dict[str, Floats]:
        return {}

    def __call__(self, observations: Floats, *_: object) -> tuple[Floats, dict[str, Floats]]:
        return self._trimmer.act(observations, self._settings), {}
