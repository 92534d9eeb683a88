"""Choosing the pieces of multisine that together tell most: a D-optimal design."""

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.excitation.information import DesignVariables, gain, information
from trueup.excitation.limit_check import Values, block_ticks, decimation, settling_ticks
from trueup.excitation.limits import MotionLimits
from trueup.excitation.multisine import draw_pieces, vary
from trueup.excitation.scaling import draw_robots, scale_to_limits
from trueup.progress import Progress

_PIECE_SECONDS = 2.5
_WORK = 14_000_000
"""Steps times degrees of freedom for the search. It is counted, not timed, so a design repeats."""
_GENERATIONS, _MOST_TRIES, _LEAST_TRIES = 8, 60, 2
"""Tries are for each piece of the motion."""
_MOST_PIECES = 16
"""A longer motion repeats them."""
_MOST_UNKNOWNS, _SCREENING_PIECES = 24, 3
_PASSES, _STANDING_ROBOTS = 3, 5
_UNSEEN = 1e-3


def most_informative(matrix: Floats) -> Ints:
    """Each unknown costs a simulation, so those that a motion hardly shows are left out."""
    shown = np.diag(matrix)
    ranked = np.argsort(-shown, kind="stable")[:_MOST_UNKNOWNS]
    return np.sort(ranked[shown[ranked] >= min(_UNSEEN, shown.max())])


def design(
    bounds: MotionLimits,
    unknowns: DesignVariables,
    ticks: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, DesignVariables]:
    """Offsets (ticks, joints), and the unknowns that they were chosen for."""
    pieces = max(round(ticks / bounds.rate / _PIECE_SECONDS), 1)
    length, wanted = ticks // pieces, min(pieces, _MOST_PIECES)
    robots = draw_robots(bounds, _STANDING_ROBOTS, rng) if bounds.standing else {}
    sizes = _joint_sizes(bounds, length, robots, rng) if bounds.standing else np.ones(1)

    def safe(offsets: Floats) -> tuple[Floats, Floats]:
        # A piece that leaves the robot toppling would pass if it ended there.
        offsets = np.pad(offsets, [(0, block_ticks(bounds) * bounds.standing), (0, 0), (0, 0)])
        offsets, used = scale_to_limits(bounds, offsets, robots, _PASSES, bounds.pace / bounds.rate)
        return offsets[:length], used

    pool = safe(sizes * draw_pieces(bounds, length, _SCREENING_PIECES, rng))[0]
    unknowns = unknowns.only(most_informative(information(bounds, unknowns, pool).mean(0)))
    runs = len(unknowns.variables) + 1 + _PASSES * (_STANDING_ROBOTS if robots else 1)
    steps = (length + settling_ticks(bounds)) * decimation(bounds, exact=False)
    tries = _WORK / (runs * steps * bounds.robot.model.compiled.nv)
    tries = np.clip(tries, _LEAST_TRIES * wanted, _MOST_TRIES * wanted)
    brood = max(int(tries / (_GENERATIONS + 1)), 2)

    pool, matrices = pool[:, :0], np.zeros((0, *2 * [len(unknowns.variables)]))
    offspring = sizes * draw_pieces(bounds, length, max(2 * brood, wanted), rng)
    for generation in range(_GENERATIONS):
        progress("Designing the motion", generation / _GENERATIONS)
        offspring, used = safe(offspring)
        # A robot that is about to fall is very sensitive, and would seem to tell most.
        told = information(bounds, unknowns, offspring) * (used < 1)[:, None, None]
        offspring[:, used >= 1] /= 2
        pool, matrices = np.hstack([pool, offspring]), np.concatenate([matrices, told])
        chosen = choose(matrices / wanted, wanted)
        offspring = vary(bounds, pool[:, chosen], brood, sizes, rng)
    order = np.resize(rng.permutation(chosen), pieces)
    motion = np.concatenate(pool[:, order].transpose(1, 0, 2))
    return np.pad(motion, [(0, ticks - len(motion)), (0, 0)]), unknowns


def choose(matrices: Floats, count: int) -> list[int]:
    """The `count` matrices whose sum gains most: picked greedily, and then exchanged one by one."""
    chosen: list[int] = []
    for _ in range(4 * count):
        chosen = chosen[len(chosen) == count :]
        gains = gain(matrices[chosen].sum(axis=0) + matrices)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return chosen


def _joint_sizes(
    bounds: MotionLimits, ticks: int, robots: Values, rng: np.random.Generator
) -> Floats:
    """The share of a full motion for each joint: an ankle upsets a robot far sooner than a neck."""
    joints = len(bounds.centre)
    alone = draw_pieces(bounds, ticks, joints, rng) * np.eye(joints)
    tamed = scale_to_limits(bounds, alone, robots, _PASSES, bounds.pace / bounds.rate)[0]
    before, after = (np.abs(each).sum(axis=(0, 1)) for each in (alone, tamed))
    return np.asarray(after / np.maximum(before, 1e-12) / joints**0.25)
