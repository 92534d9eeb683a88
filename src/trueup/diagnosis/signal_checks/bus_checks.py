"""The check of a CAN bus's timing: each id's period, its late frames and its reply latency."""

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.speeds import MIN_ROWS
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import overview
from trueup.diagnosis.result import IdTiming
from trueup.diagnosis.signal_checks.clock_checks import (
    HARMFUL_OVERRUNS,
    OVERRUN_PERIODS,
    PAUSE_PERIODS,
)
from trueup.diagnosis.signal_checks.resolution import NOTABLE_FRACTION, least_fraction, resolved
from trueup.errors import listing
from trueup.logs.log import Log
from trueup.logs.readers.candump import ERRORS, PREFIX

_MIN_LATE_SECONDS = 0.001
_REGULAR_FRACTION = 0.7
"""An id is periodic if at least this fraction of its frames come on time."""
_MAX_PAIRED = 64


def has_bus(log: Log) -> bool:
    """Return whether the log holds CAN frames."""
    return any(name.startswith(PREFIX) for name in log.channels)


def check_bus(log: Log) -> tuple[CheckOutput, list[IdTiming]]:
    """Report late and error frames, and return the timing of each id that has enough frames."""
    clocks = {n.removeprefix(PREFIX): c.t for n, c in log.channels.items() if n.startswith(PREFIX)}
    errors = [clocks.pop(name) for name in list(clocks) if name.endswith(f".{ERRORS}")]
    clocks = {name: t for name, t in clocks.items() if len(t) >= MIN_ROWS and np.ptp(t)}
    timings = [_timing(log, name, clocks) for name in clocks]
    if not timings:
        return CheckOutput(), []
    periods = max((len(_bursts(clocks[x.id])[1]) for x in timings if x.late is not None), default=0)
    needs = "a longer log of an id that is sent at a steady rate"
    output = resolved("timing.bus", least_fraction(periods), HARMFUL_OVERRUNS, needs)
    bad = [
        x
        for x in timings
        if x.late and (x.late > NOTABLE_FRACTION or x.longest > PAUSE_PERIODS * x.period)
    ]
    count = sum(map(len, errors))
    if bad or count:
        worst = max(bad or timings, key=lambda each: each.late or 0)
        t, steps = _bursts(clocks[worst.id])
        sentences = [f"The bus reports {count} error frames."] * bool(count) + [
            f"Frames of {listing((each.id for each in bad), 4)} come late or not at all: "
            f"{worst.late or 0:.1%} of {worst.id}'s {1000 * worst.period:.3g} ms periods, and once "
            f"for {1000 * worst.longest:.3g} ms."
        ] * bool(bad)
        output.report(
            "timing.bus",
            " ".join(sentences),
            overview(t - t[0], {f"time between frames of {worst.id}": 1000 * steps}, "ms"),
            fault=(worst.late or 0) > HARMFUL_OVERRUNS or count > NOTABLE_FRACTION * worst.frames,
            value=worst.late or 0,
        )
    return output, timings


def _bursts(t: Floats) -> tuple[Floats, Floats]:
    """Return each burst's start and the time since the last [s]. Motors may share an id."""
    steps = np.diff(t)
    order = np.sort(steps)
    # The median step weighted by its duration, so that the steps within a burst do not count.
    spent = np.cumsum(order.clip(max=np.quantile(steps, 0.98)))
    usual = order[np.searchsorted(spent, spent[-1] / 2)]
    starts = t[np.concatenate([[True], steps > usual / 4])]
    return starts[1:], np.diff(starts)


def _timing(log: Log, name: str, clocks: dict[str, Floats]) -> IdTiming:
    t = clocks[name]
    steps = _bursts(t)[1]
    period = float(np.median(steps))
    late = steps > max(OVERRUN_PERIODS * period, period + _MIN_LATE_SECONDS)
    is_regular = np.mean(np.abs(steps / period - 1) < OVERRUN_PERIODS - 1) > _REGULAR_FRACTION
    bus = name.rpartition(".")[0]
    others = [x for x in clocks if x != name and x.rpartition(".")[0] == bus][:_MAX_PAIRED]
    latencies = {
        other: latency for other in others if (latency := _reply_latency(clocks[other], t, period))
    }
    follows = min(latencies, key=latencies.__getitem__, default=None)
    return IdTiming(
        log=log.name,
        id=name,
        frames=len(t),
        period=period,
        longest=float(steps.max()),
        late=float(late.mean()) if is_regular else None,
        follows=follows,
        latency=latencies.get(follows or ""),
    )


def _reply_latency(requests: Floats, replies: Floats, period: float) -> float | None:
    """Return the median time [s] from a request to its reply, if the frames come in pairs."""
    if not 0.8 < len(replies) / len(requests) < 1.05:
        return None
    replies = replies[:: len(replies) // 2000 + 1]
    latencies = replies - requests[np.searchsorted(requests, replies) - 1]
    low, usual, high = np.quantile(latencies, [0.1, 0.5, 0.9])
    return float(usual) if low > 0 and high < period / 2 else None
