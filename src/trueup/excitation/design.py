"""Designing a motion from the segments of multisine that most narrow a fit's intervals."""

import numpy as np

from trueup.arrays import Floats
from trueup.excitation.information import DesignVariables, information
from trueup.excitation.limit_check import Values, block_ticks, decimation, settling_ticks
from trueup.excitation.limits import MotionLimits
from trueup.excitation.multisine import draw_segments, mutate
from trueup.excitation.scaling import draw_robots, scale_to_limits
from trueup.optim.differences import FiniteDifferences
from trueup.progress import Progress

_SEGMENT_SECONDS = 2.5
_WORK = 14_000_000
"""The search's budget in steps times degrees of freedom. Counting it keeps designs repeatable."""
_GENERATIONS, _MAX_TRIES, _MIN_TRIES = 8, 60, 2
"""The numbers of tries are for each segment of the motion."""
_MAX_SEGMENTS = 16  # A longer motion repeats its segments.
_SCREENING_SEGMENTS, _PASSES, _STANDING_ROBOTS = 3, 3, 5


def design(
    limits: MotionLimits,
    unknowns: DesignVariables,
    ticks: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, DesignVariables]:
    """Return offsets (ticks, joints) in [rad], and the variables that they were designed for."""
    segments = max(round(ticks / limits.rate / _SEGMENT_SECONDS), 1)
    length, wanted = ticks // segments, min(segments, _MAX_SEGMENTS)
    robots = draw_robots(limits, _STANDING_ROBOTS, rng) if limits.standing else {}
    sizes = _joint_sizes(limits, length, robots, rng) if limits.standing else np.ones(1)

    def safe(offsets: Floats) -> tuple[Floats, Floats]:
        # A segment that leaves the robot toppling would pass if it ended there.
        offsets = np.pad(offsets, [(0, block_ticks(limits) * limits.standing), (0, 0), (0, 0)])
        offsets, used = scale_to_limits(limits, offsets, robots, _PASSES, limits.pace / limits.rate)
        return offsets[:length], used

    pool = safe(sizes * draw_segments(limits, length, _SCREENING_SEGMENTS, rng))[0]
    differences = FiniteDifferences()
    unknowns = unknowns.most_informed(information(limits, unknowns, pool, differences).mean(0))
    runs = len(unknowns.variables) + 1 + _PASSES * (_STANDING_ROBOTS if robots else 1)
    steps = (length + settling_ticks(limits)) * decimation(limits, exact=False)
    tries = _WORK / (runs * steps * limits.robot.model.compiled.nv)
    tries = np.clip(tries, _MIN_TRIES * wanted, _MAX_TRIES * wanted)
    population = max(int(tries / (_GENERATIONS + 1)), 2)

    pool, matrices = pool[:, :0], np.zeros((0, *2 * [len(unknowns.variables)]))
    offspring = sizes * draw_segments(limits, length, max(2 * population, wanted), rng)
    for generation in range(_GENERATIONS):
        progress("Designing the motion", generation / _GENERATIONS)
        offspring, used = safe(offspring)
        # A robot that is about to fall is very sensitive, and would seem most informative.
        gained = information(limits, unknowns, offspring, differences) * (used < 1)[:, None, None]
        offspring[:, used >= 1] /= 2
        pool, matrices = np.hstack([pool, offspring]), np.concatenate([matrices, gained])
        chosen = choose(unknowns, matrices / wanted, wanted)
        offspring = mutate(limits, pool[:, chosen], population, sizes, rng)
    order = np.resize(rng.permutation(chosen), segments)
    motion = np.concatenate(pool[:, order].transpose(1, 0, 2))
    return np.pad(motion, [(0, ticks - len(motion)), (0, 0)]), unknowns


def choose(unknowns: DesignVariables, matrices: Floats, count: int) -> list[int]:
    """Select `count` matrices for the narrowest intervals, greedily and then by exchanges."""
    chosen: list[int] = []
    for _ in range(4 * count):
        chosen = chosen[len(chosen) == count :]
        widths = unknowns.mean_narrowing(matrices[chosen].sum(axis=0) + matrices)
        widths[chosen] = np.inf
        chosen.append(int(widths.argmin()))
    return chosen


def _joint_sizes(
    limits: MotionLimits, ticks: int, robots: Values, rng: np.random.Generator
) -> Floats:
    """Return a scale for each joint, since an ankle topples a robot far sooner than a neck."""
    joints = len(limits.centre)
    alone = draw_segments(limits, ticks, joints, rng) * np.eye(joints)
    scaled = scale_to_limits(limits, alone, robots, _PASSES, limits.pace / limits.rate)[0]
    before, after = (np.abs(each).sum(axis=(0, 1)) for each in (alone, scaled))
    return np.asarray(after / np.maximum(before, 1e-12) / joints**0.25)
