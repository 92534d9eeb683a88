"""Scaling a motion down at the joints and times at which it comes too near a limit."""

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
_ATTEMPTS, _MIN_GAIN, _MIN_ROOM = 12, 0.4, 0.05
_FALLING_BLOCKS = 3
"""The number of blocks by which a fall starts before it shows."""
_AFTER_A_FALL = 0.9
"""The scale of the rest of a motion, which a robot that fell has not tested."""


def draw_robots(limits: MotionLimits, count: int, rng: np.random.Generator) -> Values:
    """Return the values of `count` robots: the model, and then samples from its ranges."""
    robot = limits.robot
    ranges = {n: r for n, r in training_ranges(robot).items() if n.startswith(_PHYSICAL)}
    drawn = DomainRandomiser(ranges, count - 1, rng).values()
    return {name: np.r_[robot[name], values] for name, values in drawn.items()}


def scale_to_limits(
    limits: MotionLimits, offsets: Floats, robots: Values, passes: int, max_step: Floats
) -> tuple[Floats, Floats]:
    """Scale motions (ticks, motions, joints) down towards `AIM` of every limit.

    Returns:
        The motions, which change by at most `max_step` in a tick, and the greatest fraction of a
        limit that each used before it was last scaled.
    """
    used, left = np.zeros(offsets.shape[1]), np.arange(offsets.shape[1])
    offsets = offsets.copy()
    for done in range(passes):
        usage = measure(limits, offsets[:, left], robots)
        used[left] = usage.peak.max(axis=(0, 2, 3))
        gains = _gains(usage, offsets.shape[2], persistent=done > 0)
        offsets[:, left] = _scaled(limits, offsets[:, left], gains, max_step)
        if not len(left := left[gains.min(axis=(0, 2)) < 0.95]):
            break
    return offsets, used


def verify(
    limits: MotionLimits,
    offsets: Floats,
    max_step: Floats,
    rng: np.random.Generator,
    on_attempt: Callable[[], None],
) -> tuple[Floats, Usage]:
    """Scale a motion (ticks, joints) down until newly drawn robots stay within all limits."""
    offsets = offsets[:, None]
    for attempt in range(_ATTEMPTS):
        on_attempt()
        usage = measure(limits, offsets, draw_robots(limits, VERIFIED_ROBOTS, rng), exact=True)
        if usage.peak.max() < 1:
            return offsets[:, 0], usage
        offsets = _scaled(limits, offsets, _gains(usage, offsets.shape[2], attempt > 0), max_step)
    raise beyond_limits(usage, "However the motion is shrunk")


def beyond_limits(usage: Usage, when: str) -> TrueupError:
    """Return the error for a motion that exceeds a limit. `when` begins its message."""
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


def _gains(usage: Usage, joints: int, persistent: bool) -> Floats:
    """Return the factors for the offsets, of shape (blocks, motions, joints).

    Each joint is scaled for its own limits. If a violation is `persistent`, all joints are.
    """
    room = np.maximum(1 - usage.rest, _MIN_ROOM)
    strain = 1 - (1 - usage.peak) / room
    fallen = np.maximum.accumulate(usage.of("tilt") >= 1, axis=0)
    strain[1:][fallen[:-1]] = 0.0
    strain = strain.max(axis=2)
    own = strain[..., : 3 * joints].reshape(*strain.shape[:2], 3, joints).max(axis=2)
    shared = strain[..., 3 * joints :].max(axis=2, keepdims=True, initial=0.0)
    if persistent:
        shared = np.maximum(shared, AIM * own.max(axis=2, keepdims=True))
    gains = np.clip(AIM / np.maximum(np.maximum(own, shared), AIM), _MIN_GAIN, 1.0)
    falls = np.asarray(np.diff(fallen, axis=0, prepend=False).any(axis=2))
    for ahead in range(1, _FALLING_BLOCKS + 1):
        gains[:-ahead][falls[ahead:]] = np.minimum(gains[:-ahead][falls[ahead:]], AIM)
    return gains * np.where(fallen.any(axis=2), _AFTER_A_FALL, 1.0)[..., None]


def _scaled(limits: MotionLimits, offsets: Floats, gains: Floats, max_step: Floats) -> Floats:
    """Apply gains that are linear between the edges of blocks, and never exceed a block's own."""
    edges = np.minimum(np.concatenate([gains[:1], gains]), np.concatenate([gains, gains[-1:]]))
    block, part = np.divmod(np.arange(len(offsets)), block_ticks(limits))
    fraction = (part / block_ticks(limits))[:, None, None]
    return slewed(offsets * (edges[block] + fraction * (edges[block + 1] - edges[block])), max_step)
