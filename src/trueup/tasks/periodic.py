"""A periodic motion that turns the balls open loop, which a new Baoding policy first imitates.

PPO's noise changes at every tick, so it would take millions of samples to find a whole turn.
"""

from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError
from trueup.optim.sampling import minimise
from trueup.policy.bound_terms import Term
from trueup.policy.contract import Contract
from trueup.progress import Progress, silent
from trueup.robot.ranges import Ranges
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.rollout import Episodes, Scenario, rollout
from trueup.tasks.ball_turns import episode_turns, turns
from trueup.tasks.jolts import jolted
from trueup.tasks.scenarios import idle_commands, repeated

GENERATIONS = 80
_CANDIDATES, _SECONDS = 64, 4.0
_FIRST_HERTZ = 1.0
_FIRST_SPREAD = np.array([0.15, 0.15, 0.15, 0.03, 0.03])
"""The first search spread [rad] of the mean, and of each harmonic's sine and cosine."""
_REFINEMENTS, _VARIANTS, _HANDS, _TRIAL_SECONDS = 40, 32, 4, 6.0
_FINE_SPREAD = 0.04
_LOST_TURNS = 5.0
"""What a drop costs in a short trial, since it also loses the turns that would have followed."""
_PHASES = 64


def fourier_basis(phase: Floats, harmonics: int) -> Floats:
    """Return 1, and each harmonic's sine and cosine, (count, terms), at phases [rad] (count,)."""
    waves = [f(k * phase) for k in range(1, harmonics + 1) for f in (np.sin, np.cos)]
    return np.stack([np.ones_like(phase), *waves], axis=1)


@dataclass(frozen=True, eq=False)
class PeriodicPolicy:
    """A Fourier series of actions, or one for each robot of a batch. It can replace a Policy."""

    weights: Floats
    """The weight of each term of `fourier_basis`, of shape (..., terms, outputs)."""
    step: Floats
    """The advance of the phase in each tick [rad], of shape (...,)."""

    def at(self, phase: Floats) -> Floats:
        """Return the actions (count, outputs) at phases [rad] of shape (count,)."""
        basis = fourier_basis(phase, self.weights.shape[-2] // 2)
        return (basis[:, None] @ self.weights)[:, 0]

    def initial_state(self, count: int) -> dict[str, Floats]:
        return {}

    def __call__(self, _: Floats, memory: object, ticks: Ints) -> tuple[Floats, dict[str, Floats]]:
        return self.at(ticks * self.step), {}

    def in_contract(self, contract: Contract) -> Contract:
        """Return the contract with this motion in place of its policy."""
        return replace(contract, policy=self)  # type: ignore[arg-type]


class PhaseTracker:
    """Follows a PeriodicPolicy from the point nearest the last action, and so needs no clock."""

    def __init__(self, cycle: PeriodicPolicy, contract: Contract) -> None:
        phases = np.linspace(0, 2 * np.pi, _PHASES, endpoint=False)
        self._points, self._next = cycle.at(phases), cycle.at(phases + cycle.step)
        term = last_action_term(contract)
        self._indices, self._scale = term.inputs[-1], np.array(term.config.scale)

    def initial_state(self, count: int) -> dict[str, Floats]:
        return {}

    def __call__(self, observations: Floats, *_: object) -> tuple[Floats, dict[str, Floats]]:
        last = observations[:, self._indices] / self._scale
        distances = np.square(self._points).sum(axis=1) - 2 * last @ self._points.T
        return self._next[distances.argmin(axis=1)], {}


def last_action_term(contract: Contract) -> Term:
    """Return the term through which the policy sees its last action, or raise an error."""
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
    """Search for the motion that turns the balls furthest, with a new robot in each generation."""
    rng, scale = np.random.default_rng(seed), np.abs(contract.actions.scale).clip(1e-6)
    spread = np.append((_FIRST_SPREAD[:, None] / scale).ravel(), 0.05)
    done = iter(range(generations))

    def cycle(points: Floats) -> PeriodicPolicy:
        weights = points[..., :-1].reshape(*points.shape[:-1], len(_FIRST_SPREAD), len(scale))
        return PeriodicPolicy(
            weights, 2 * np.pi * _FIRST_HERTZ * np.exp(points[..., -1]) / contract.rate
        )

    def score(points: Floats) -> Floats:
        progress("Searching for a periodic motion", next(done) / generations)
        drawn = DomainRandomiser(ranges, 1, rng).values()
        scenario = Scenario(
            commands=idle_commands(contract, _CANDIDATES, _SECONDS),
            values={name: np.tile(values, _CANDIDATES) for name, values in drawn.items()},
        )
        episodes = rollout(
            [cycle(points).in_contract(contract)],
            scenario,
            int(rng.integers(2**31)),
            until_fall=True,
        )
        return -_fitness(contract, episodes)

    start = np.zeros_like(spread)
    found = minimise(score, start, spread, seed, population=_CANDIDATES, generations=generations)
    return cycle(found.mean)


def refine_cycle(
    cycle: PeriodicPolicy,
    contract: Contract,
    ranges: Ranges,
    seed: int,
    progress: Progress = silent,
    generations: int = _REFINEMENTS,
) -> PeriodicPolicy:
    """Search near a motion for the most turns before a drop, under jolts.

    All variants of a generation meet the same hands and the same jolts.
    """
    rng, done = np.random.default_rng(seed), iter(range(generations))

    def varied(points: Floats) -> PeriodicPolicy:
        changes = points[..., :-1].reshape(*points.shape[:-1], *cycle.weights.shape)
        return PeriodicPolicy(cycle.weights + changes, cycle.step * np.exp(points[..., -1]))

    def cost(points: Floats) -> Floats:
        progress("Making the motion withstand jolts", next(done) / generations)
        drawn = DomainRandomiser(ranges, _HANDS, rng).values()
        scenario = Scenario(commands=idle_commands(contract, _HANDS, _TRIAL_SECONDS), values=drawn)
        scenario = repeated(jolted(scenario, contract, rng), _VARIANTS)
        variants = varied(points.repeat(_HANDS, axis=0)).in_contract(contract)
        episodes = rollout([variants], scenario, seed, until_fall=True)
        turned, held = episode_turns(contract.robot, episodes)
        dropped = held < _TRIAL_SECONDS - episodes.period / 2
        return np.asarray((_LOST_TURNS * dropped - turned).reshape(_VARIANTS, _HANDS).mean(axis=1))

    spread = np.full(cycle.weights.size + 1, _FINE_SPREAD)
    found = minimise(cost, 0 * spread, spread, seed, population=_VARIANTS, generations=generations)
    return varied(found.mean)


def _fitness(contract: Contract, episodes: Episodes) -> Floats:
    """Return the greatest advance in turns after the balls have settled, of shape (count,).

    A swing that falls back counts too, so that the search can widen it until the balls go over.
    """
    turned, playing = turns(contract.robot, episodes.objects)
    later = turned[round(contract.rate / _FIRST_HERTZ) :]
    advance = (later - np.minimum.accumulate(later)).max(axis=0)
    return np.asarray(advance + 0.1 * playing.mean(axis=0))
