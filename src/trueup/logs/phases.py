"""The part of a log that is analysed, and the `phase` column that marks it in trueup's own."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from trueup.logs.log import Channel, Log, quantity_of

_LONGEST_HOLD = 1.0
"""s. A policy that runs on real readings never repeats its action for so long."""


class Phase(IntEnum):
    OFF = 0
    STARTING = 1
    """On its way to the first pose, perhaps in someone's hands."""
    RUNNING = 2
    DAMPING = 3
    FALLING = 4
    """Damping, after too great a tilt."""


def is_our_own(log: Log) -> bool:
    """Whether trueup's recorder wrote it, and so on a monotonic clock."""
    return "start" in log.metadata


def was_driven(log: Log) -> bool:
    """Of one of our own: whether a policy or a motion was in control. A shadow logs its inputs."""
    phase, in_shadow = log.channels.get("phase"), "obs0" in log.channels
    return phase is not None and not in_shadow and bool(np.sum(phase.values == Phase.RUNNING) > 1)


def under_control(log: Log, *, with_fall: bool = False) -> Log:
    """A recorder's log without its soft start and its damping, which no twin would predict."""
    phase = log.channels.get("phase")
    if phase is None or not is_our_own(log):
        return log
    if np.count_nonzero(phase.values == Phase.RUNNING) < 2:
        return log
    kept = (phase.values == Phase.RUNNING) | (with_fall & (phase.values == Phase.FALLING))
    t = phase.t[kept]
    rows = {n: Channel(t, c.values[kept]) for n, c in log.channels.items() if c.t is phase.t}
    return replace(log, channels={**log.channels, **rows})


def since_the_policy_started(log: Log) -> Log:
    """Another program's log without what precedes the policy's run, such as standing up.

    Such a program holds its logged action meanwhile, and sends targets that the action does not
    show. A log that has the targets themselves stays whole.
    """
    actions = [x for name, x in log.channels.items() if quantity_of(name) == "a"]
    if not actions or log.path is None or is_our_own(log) or log.has_quantity("target"):
        return log
    t = actions[0].t
    changes = t[1:][np.any([np.diff(x.values) != 0 for x in actions if x.t is t], axis=0)]
    edges = np.flatnonzero(np.diff(changes, prepend=t[0]) > _LONGEST_HOLD)
    bursts = [burst for burst in np.split(changes, edges) if len(burst)]
    longest = max(bursts, key=len, default=changes)
    if not len(edges) or 2 * len(longest) <= len(changes) or longest[0] < changes[edges[0]]:
        return log
    if longest[-1] - longest[0] < _LONGEST_HOLD:
        return log
    warning = f"{log.name}: the {longest[0] - t[0]:.1f} s before the policy starts were left out."
    return replace(log.between(longest[0], np.inf), warnings=(*log.warnings, warning))
