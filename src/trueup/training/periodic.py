"""A periodic motion that turns the balls open loop. From scratch, a policy starts by copying it.

PPO's noise changes at every tick, so it takes millions of samples to stumble on a whole turn.
"""

from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError
from trueup.policy.contract import Contract, Term
from trueup.progress import Progress, silent
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import Ranges
from trueup.sim.rollout import Episodes, Scenario, rollout
from trueup.tasks.baoding import turns

GENERATIONS = 80
_CANDIDATES, _SECONDS = 64, 4.0
_HARMONICS = 2
_FIRST_HERTZ = 1.0
_FIRST_SPREAD = np.array([0.15, 0.15, 0.15, 0.03, 0.03])
"""rad: of the mean, and of each harmonic's sine and cosine."""
_PHASES = 64


@dataclass(frozen=True, eq=False)
class PeriodicPolicy:
    """One motion, or one for each robot of a batch. It can stand in for a Policy."""

    weights: Floats
    """Actions: the mean, and then each harmonic's sine and cosine, (..., 5, outputs)."""
    step: Floats
    """Of the phase at each tick, rad, (...,)."""

    def at(self, phase: Floats) -> Floats:
        """The actions, (count, outputs), at phases (count,)."""
        waves = [f(k * phase) for k in range(1, _HARMONICS + 1) for f in (np.sin, np.cos)]
        return (np.stack([np.ones_like(phase), *waves], axis=1)[:, None] @ self.weights)[:, 0]

    def initial_state(self, count: int) -> dict[str, Floats]:
        return {}

    def __call__(self, _: Floats, memory: object, ticks: Ints) -> tuple[Floats, dict[str, Floats]]:
        return self.at(ticks * self.step), {}

    def playing(self, contract: Contract) -> Contract:
        """The contract with this in place of its policy."""
        return replace(contract, policy=self)  # type: ignore[arg-type]


class PhaseTracker:
    """Goes on along a PeriodicPolicy from the point nearest the last action. A policy has no clock."""

    def __init__(self, cycle: PeriodicPolicy, contract: Contract) -> None:
        phases = np.linspace(0, 2 * np.pi, _PHASES, endpoint=False)
        self._points, self._next = cycle.at(phases), cycle.at(phases + cycle.step)
        echo = require_echo(contract)
        self._places, self._scale = echo.inputs[-1], np.array(echo.config.scale)

    def initial_state(self, count: int) -> dict[str, Floats]:
        return {}

    def __call__(self, observations: Floats, *_: object) -> tuple[Floats, dict[str, Floats]]:
        last = observations[:, self._places] / self._scale
        distances = np.square(self._points).sum(axis=1) - 2 * last @ self._points.T
        return self._next[distances.argmin(axis=1)], {}


def require_echo(contract: Contract) -> Term:
    for term in contract.terms:
        if term.config.term == "actions":
            return term
    raise TrueupError("To keep up a periodic motion, a policy needs `actions` among its inputs.")


def find_cycle(
    contract: Contract,
    ranges: Ranges,
    seed: int,
    progress: Progress = silent,
    generations: int = GENERATIONS,
) -> PeriodicPolicy:
    """By a separable natural evolution strategy, each generation on a robot from the ranges."""
    rng, scale = np.random.default_rng(seed), np.abs(contract.actions.scale).clip(1e-6)
    spread = np.append((_FIRST_SPREAD[:, None] / scale).ravel(), 0.05)
    mean = np.zeros_like(spread)
    gains = np.maximum(np.log(_CANDIDATES / 2 + 1) - np.log(np.arange(1, _CANDIDATES + 1)), 0)
    gains = gains / gains.sum() - 1 / _CANDIDATES
    pace = (3 + np.log(len(mean))) / (5 * np.sqrt(len(mean)))

    def cycle(points: Floats) -> PeriodicPolicy:
        weights = points[..., :-1].reshape(*points.shape[:-1], len(_FIRST_SPREAD), len(scale))
        return PeriodicPolicy(
            weights, 2 * np.pi * _FIRST_HERTZ * np.exp(points[..., -1]) / contract.rate
        )

    for generation in range(generations):
        progress("Searching for a periodic motion", generation / generations)
        jolts = rng.normal(size=(_CANDIDATES // 2, len(mean)))
        jolts = np.vstack([jolts, -jolts])
        batch = cycle(mean + spread * jolts)
        drawn = DomainRandomiser(ranges, 1, rng).values()
        script = Scenario(
            commands=np.zeros((round(_SECONDS * contract.rate), _CANDIDATES, 3)),
            values={name: np.tile(values, _CANDIDATES) for name, values in drawn.items()},
        )
        episodes = rollout(
            [batch.playing(contract)], script, int(rng.integers(2**31)), until_fall=True
        )
        scores = _headway(contract, episodes)
        ranked = jolts[np.argsort(-scores)]
        mean = mean + spread * (gains @ ranked)
        spread = spread * np.exp(pace / 2 * gains @ (ranked**2 - 1))
    return cycle(mean)


def _headway(contract: Contract, episodes: Episodes) -> Floats:
    """The greatest advance in turns, once the balls have settled into the motion, (count,).

    A swing that falls back counts too, so that the search can widen it until the balls go over.
    """
    turned, playing = turns(contract.robot, episodes.objects)
    later = turned[round(contract.rate / _FIRST_HERTZ) :]
    advance = (later - np.minimum.accumulate(later)).max(axis=0)
    return np.asarray(advance + 0.1 * playing.mean(axis=0))
