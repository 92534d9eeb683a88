"""Shrinking a motion, where and when it comes too near a limit."""

from collections.abc import Callable

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.excitation.limit_check import Usage, Values, block_ticks, measure
from trueup.excitation.limits import MotionLimits, slewed
from trueup.excitation.motions import AIM
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import training_ranges

VERIFIED_ROBOTS = 24
_PHYSICAL = ("servo.", "body.", "supply.", "ground.", "payload.", "base.")
_ATTEMPTS, _DEEPEST_CUT, _LEAST_ROOM = 12, 0.4, 0.05
_FALLING_BLOCKS = 3
"""A fall begins this long before it shows."""
_AFTER_A_FALL = 0.9
"""What is kept of the rest of a motion, which a robot that fell has not tried."""


def draw_robots(bounds: MotionLimits, count: int, rng: np.random.Generator) -> Values:
    """The robot as it is modelled, and then others from its ranges: `count` in all."""
    robot = bounds.robot
    ranges = {n: r for n, r in training_ranges(robot).items() if n.startswith(_PHYSICAL)}
    drawn = DomainRandomiser(ranges, count - 1, rng).values()
    return {name: np.r_[robot[name], values] for name, values in drawn.items()}


def scale_to_limits(
    bounds: MotionLimits, offsets: Floats, robots: Values, passes: int, most: Floats
) -> tuple[Floats, Floats]:
    """Shrink motions (ticks, motions, joints) towards `AIM` of every limit.

    Returns:
        The motions, which change by at most `most` a tick, and the greatest share of a limit
        that each used before its last cut.
    """
    used, left = np.zeros(offsets.shape[1]), np.arange(offsets.shape[1])
    offsets = offsets.copy()
    for done in range(passes):
        usage = measure(bounds, offsets[:, left], robots)
        used[left] = usage.peak.max(axis=(0, 2, 3))
        gains = _gains(usage, offsets.shape[2], stubborn=done > 0)
        offsets[:, left] = _scaled(bounds, offsets[:, left], gains, most)
        if not len(left := left[gains.min(axis=(0, 2)) < 0.95]):
            break
    return offsets, used


def verify(
    bounds: MotionLimits,
    offsets: Floats,
    most: Floats,
    rng: np.random.Generator,
    on_attempt: Callable[[], None],
) -> tuple[Floats, Usage]:
    """Shrink a motion (ticks, joints) until robots that it has not met keep within all limits."""
    offsets = offsets[:, None]
    for attempt in range(_ATTEMPTS):
        on_attempt()
        usage = measure(bounds, offsets, draw_robots(bounds, VERIFIED_ROBOTS, rng), exact=True)
        if usage.peak.max() < 1:
            return offsets[:, 0], usage
        offsets = _scaled(bounds, offsets, _gains(usage, offsets.shape[2], attempt > 0), most)
    raise beyond_limits(usage, "However the motion is shrunk")


def beyond_limits(usage: Usage, when: str) -> TrueupError:
    margins = usage.margins()
    fall = [each for each in margins if each.kind in ("balance", "tilt") and each.used >= 1]
    if fall:
        return TrueupError(
            f"{when}, some robots from the ranges lose their balance in simulation, so nothing "
            "was written. Raise the servos' gain, or hang the robot up and leave --standing out."
        )
    worst = max(margins, key=lambda margin: margin.used)
    return TrueupError(
        f"{when}, the {worst.kind} limit of {worst.where} is passed in simulation "
        f"({worst.used:.0%}), so nothing was written. Check `home`, `[limits]` and the gains."
    )


def _gains(usage: Usage, joints: int, stubborn: bool) -> Floats:
    """What to multiply the offsets by, (blocks, motions, joints).

    A joint answers for its own limits. If those are `stubborn`, the others share the blame.
    """
    room = np.maximum(1 - usage.rest, _LEAST_ROOM)
    strain = 1 - (1 - usage.peak) / room
    fallen = np.maximum.accumulate(usage.of("tilt") >= 1, axis=0)
    strain[1:][fallen[:-1]] = 0.0
    strain = strain.max(axis=2)
    own = strain[..., : 3 * joints].reshape(*strain.shape[:2], 3, joints).max(axis=2)
    shared = strain[..., 3 * joints :].max(axis=2, keepdims=True, initial=0.0)
    if stubborn:
        shared = np.maximum(shared, AIM * own.max(axis=2, keepdims=True))
    gains = np.clip(AIM / np.maximum(np.maximum(own, shared), AIM), _DEEPEST_CUT, 1.0)
    falls = np.asarray(np.diff(fallen, axis=0, prepend=False).any(axis=2))
    for ahead in range(1, _FALLING_BLOCKS + 1):
        gains[:-ahead][falls[ahead:]] = np.minimum(gains[:-ahead][falls[ahead:]], AIM)
    return gains * np.where(fallen.any(axis=2), _AFTER_A_FALL, 1.0)[..., None]


def _scaled(bounds: MotionLimits, offsets: Floats, gains: Floats, most: Floats) -> Floats:
    """The gain runs straight between the blocks' edges, and nowhere exceeds a block's own."""
    edges = np.minimum(np.concatenate([gains[:1], gains]), np.concatenate([gains, gains[-1:]]))
    block, part = np.divmod(np.arange(len(offsets)), block_ticks(bounds))
    share = (part / block_ticks(bounds))[:, None, None]
    return slewed(offsets * (edges[block] + share * (edges[block + 1] - edges[block])), most)
