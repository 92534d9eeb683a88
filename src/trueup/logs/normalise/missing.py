"""Handling empty cells, which are either rows of another stream or missed samples."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.errors import listing
from trueup.logs.log import (
    MAX_GAP_SECONDS,
    MAX_MISSING_FRACTION,
    VECTORS,
    Channel,
    has_few_nans,
    is_held,
    long_gaps,
    quantity_of,
)
from trueup.logs.units import unit_of
from trueup.signals.rotations import continuous
from trueup.signals.sampling import hold


def fill_missing(
    t: Floats, columns: Mapping[str, Floats], empty: Mapping[str, Bools], warnings: list[str]
) -> dict[str, Channel]:
    """Put each quantity on the rows that hold it, and fill short gaps among those rows.

    Args:
        t: The times in [s], of shape (n,).
        columns: The values by name, of shape (n,).
        empty: Masks of the empty cells, of shape (n,), for the columns that have any.
        warnings: The list to which a warning is appended.
    """
    channels = {name: Channel(t, values) for name, values in columns.items()}
    if not empty:
        return channels
    groups = defaultdict(list)
    for name in columns:
        if name not in empty or np.sum(~empty[name]) >= (1 if is_held(name) else 2):
            groups[quantity_of(name)].append(name)
    clocks: dict[bytes, Floats] = {}
    missed: dict[str, int] = {}
    for quantity, names in groups.items():
        if not empty.keys() & names:
            continue
        gaps = {name: empty.get(name, np.zeros(len(t), bool)) for name in names}
        sampled = ~np.all(list(gaps.values()), axis=0)
        fractions = {name: gap[sampled].mean() for name, gap in gaps.items()}
        together = [n for n in names if quantity in VECTORS or fractions[n] < MAX_MISSING_FRACTION]
        shared = sampled.copy()
        for name in together:
            shared[sampled] &= ~long_gaps(t[sampled], gaps[name][sampled])
        for name in names:
            rows = shared if name in together and shared.sum() > 1 else ~gaps[name]
            clock = t if rows.all() else clocks.setdefault(np.packbits(rows).tobytes(), t[rows])
            channels[name] = Channel(clock, _filled(name, t, columns, gaps, rows))
            # Commands may begin later than the readings.
            first = int(gaps[name].argmin()) if is_held(name) else 0
            if fractions[name] < MAX_MISSING_FRACTION and _misses_samples(
                t[first:], gaps[name][first:]
            ):
                missed[name] = int(gaps[name].sum())
    if missed:
        warnings.append(
            f"{sum(missed.values())} cells of {listing(missed, 4)} are empty. They were filled "
            f"from their neighbours where the gap is under {MAX_GAP_SECONDS:g} s and the row "
            "has the rest of that quantity, and otherwise skipped."
        )
    return channels


def _filled(
    name: str, t: Floats, columns: Mapping[str, Floats], gaps: Mapping[str, Bools], rows: Bools
) -> Floats:
    values, gap = columns[name], gaps[name]
    if not gap[rows].any():
        return values[rows]
    filled, wanted = values.copy(), gap & rows
    whole = ~np.any(list(gaps.values()), axis=0)
    if is_held(name):
        filled[wanted] = hold(t[~gap], values[~gap], t[wanted])
    elif quantity_of(name) == "imu_q" and len(gaps) == 4 and whole.any():
        # A quaternion may change its sign from one row to the next.
        table = np.column_stack([columns[each] for each in gaps])
        smooth = continuous(table[whole])
        near = np.column_stack([np.interp(t[wanted], t[whole], x) for x in smooth.T])
        signs = np.where(np.nansum(near * table[wanted], axis=1) < 0, -1, 1)
        filled[wanted] = signs * near[:, list(gaps).index(name)]
    else:
        filled[wanted] = np.interp(t[wanted], t[~gap], values[~gap])
    return filled[rows]


def _misses_samples(t: Floats, empty: Bools) -> bool:
    """Tell missed samples from a stream that keeps its own rate among the rows of another."""
    if not 0 < empty.mean() < MAX_MISSING_FRACTION:
        return False
    rows = np.flatnonzero(~empty)
    steps, across = np.diff(t[rows]), np.diff(rows) > 1
    return not across.any() or bool(np.median(steps[across]) > 1.5 * np.median(steps))


def nan_warnings(channels: Mapping[str, Channel]) -> list[str]:
    """Warn of the NaNs that `Log.finite` will fill."""
    names = [name for name, channel in channels.items() if unit_of(name) and has_few_nans(channel)]
    cells = sum(np.isnan(channels[name].values).sum() for name in names)
    warning = f"{cells} cells of {listing(names, 4)} are NaN. A replay or a fit fills them in."
    return [warning] * bool(names)
