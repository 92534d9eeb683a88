"""A CAN bus's rhythm: how often each id speaks, what it misses, and how soon it is answered."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.diagnosis.check_output import CheckOutput, overview
from trueup.errors import listing
from trueup.logs.log import Log
from trueup.logs.readers.candump import ERRORS, PREFIX

_LEAST_FRAMES = 20
_LATE, _LEAST_LATE, _PAUSE = 1.5, 0.001, 25
"""In usual periods; and in s."""
_REGULAR = 0.7
"""The share of an id's frames that come on time, if it has a rhythm at all."""
_NOTABLE, _HARMFUL = 0.005, 0.04
_MOST_PAIRED = 64


@dataclass(frozen=True, kw_only=True)
class IdTiming:
    """The frames of one CAN id."""

    log: str
    id: str
    """The interface and the id in hex, as in `can0.1a2`."""
    frames: int
    period: float
    """The usual time between bursts of frames, s."""
    longest: float
    """s."""
    late: float | None
    """The share of periods that last half as long again; None if it keeps no rhythm."""
    follows: str | None
    """The id that comes just before it, once each time, as a request does before its reply."""
    latency: float | None
    """After that id, s."""


def has_bus(log: Log) -> bool:
    return any(name.startswith(PREFIX) for name in log.channels)


def check_bus(case: CheckOutput, log: Log) -> list[IdTiming]:
    """The timing of each id that speaks often enough."""
    clocks = {n.removeprefix(PREFIX): c.t for n, c in log.channels.items() if n.startswith(PREFIX)}
    errors = [clocks.pop(name) for name in list(clocks) if name.endswith(f".{ERRORS}")]
    clocks = {name: t for name, t in clocks.items() if len(t) >= _LEAST_FRAMES and np.ptp(t)}
    timings = [_timing(log, name, clocks) for name in clocks]
    if not timings:
        return []
    case.cover("timing.bus")
    bad = [x for x in timings if x.late and (x.late > _NOTABLE or x.longest > _PAUSE * x.period)]
    count = sum(map(len, errors))
    if bad or count:
        worst = max(bad or timings, key=lambda each: each.late or 0)
        t, steps = _bursts(clocks[worst.id])
        sentences = [f"The bus reports {count} error frames."] * bool(count) + [
            f"Frames of {listing((each.id for each in bad), 4)} come late or not at all: "
            f"{worst.late or 0:.1%} of {worst.id}'s {1000 * worst.period:.3g} ms periods, and once "
            f"for {1000 * worst.longest:.3g} ms."
        ] * bool(bad)
        case.report(
            "timing.bus",
            " ".join(sentences),
            "Check the termination (60 ohm across the lines), the connectors and the bus's load. "
            "If all ids miss together, look at the sender's loop.",
            overview(t - t[0], {f"time between frames of {worst.id}": 1000 * steps}, "ms"),
            fault=(worst.late or 0) > _HARMFUL or count > _NOTABLE * worst.frames,
            value=worst.late or 0,
        )
    return timings


def _bursts(t: Floats) -> tuple[Floats, Floats]:
    """When each burst begins, and how long since the last. Several motors may share an id."""
    steps = np.diff(t)
    order = np.sort(steps)
    # The step that a moment drawn at random usually lies in, but for long pauses.
    spent = np.cumsum(order.clip(max=np.quantile(steps, 0.98)))
    usual = order[np.searchsorted(spent, spent[-1] / 2)]
    starts = t[np.concatenate([[True], steps > usual / 4])]
    return starts[1:], np.diff(starts)


def _timing(log: Log, name: str, clocks: dict[str, Floats]) -> IdTiming:
    t = clocks[name]
    steps = _bursts(t)[1]
    period = float(np.median(steps))
    late = steps > max(_LATE * period, period + _LEAST_LATE)
    is_regular = np.mean(np.abs(steps / period - 1) < _LATE - 1) > _REGULAR
    bus = name.rpartition(".")[0]
    others = [x for x in clocks if x != name and x.rpartition(".")[0] == bus][:_MOST_PAIRED]
    waits = {other: wait for other in others if (wait := _wait(clocks[other], t, period))}
    follows = min(waits, key=waits.__getitem__, default=None)
    return IdTiming(
        log=log.name,
        id=name,
        frames=len(t),
        period=period,
        longest=float(steps.max()),
        late=float(late.mean()) if is_regular else None,
        follows=follows,
        latency=waits.get(follows or ""),
    )


def _wait(requests: Floats, replies: Floats, period: float) -> float | None:
    """The usual time from one to the other, if they come in pairs."""
    if not 0.8 < len(replies) / len(requests) < 1.05:
        return None
    replies = replies[:: len(replies) // 2000 + 1]
    waits = replies - requests[np.searchsorted(requests, replies) - 1]
    low, usual, high = np.quantile(waits, [0.1, 0.5, 0.9])
    return float(usual) if low > 0 and high < period / 2 else None
