"""Values that are not numbers. Other commands refuse them; here they are a finding."""

import re
from dataclasses import replace

import numpy as np

from trueup.dataset.recording import VECTORS
from trueup.diagnosis.case import Case, overview
from trueup.errors import listing
from trueup.logs.log import Channel, Log
from trueup.logs.units import unit_of
from trueup.signals.sampling import hold

_BEYOND_REASON = 1e12
_USELESS_SHARE = 0.5


def check_missing(case: Case, log: Log) -> Log:
    """The log with short gaps held over, and without any quantity that is mostly missing."""
    case.cover("sensor.nan")
    known = [name for name in log.channels if unit_of(name)]
    gaps = {name: ~(np.abs(log.channels[name].values) < _BEYOND_REASON) for name in known}
    shares = {name: float(gap.mean()) for name, gap in gaps.items() if gap.any()}
    if not shares:
        return log
    worst = max(shares, key=shares.__getitem__)
    useless = {_quantity(name) for name, share in shares.items() if share >= _USELESS_SHARE}
    t = log.channels[worst].t - log.channels[worst].t[0]
    case.report(
        "sensor.nan",
        f"{listing(shares, 4)}: NaN or empty in"
        f" {'every row' if shares[worst] == 1 else f'up to {shares[worst]:.1%} of rows'}.",
        "Find where the driver makes it, as by dividing by a time step of 0. One NaN among a "
        "policy's inputs makes every action NaN.",
        overview(t, {f"{worst} is missing": gaps[worst].astype(float)}, ""),
        fault=bool(useless),
        value=shares[worst],
        since=t[gaps[worst].argmax()] or None,
    )
    channels = {n: c for n, c in log.channels.items() if _quantity(n) not in useless}
    for name in shares.keys() & channels.keys():
        channel, good = channels[name], ~gaps[name]
        channels[name] = Channel(channel.t, hold(channel.t[good], channel.values[good], channel.t))
    return replace(log, channels=channels)


def _quantity(column: str) -> str:
    vectors = (name for name, columns in VECTORS.items() if column in columns)
    return next(vectors, re.split(r"\.|\d+$", column)[0])
