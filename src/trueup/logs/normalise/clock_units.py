"""Finding the unit of a time column: as stated, or from its size, its steps and the motion."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.logs.log import quantity_of
from trueup.logs.names.time_column import letters
from trueup.logs.normalise.clocks import DAY, UNITS, Stamps, is_shuffled, usual_step
from trueup.logs.normalise.naming import NamedColumn
from trueup.logs.options import ConfigHint, ReadOptions, line
from trueup.logs.raw_table import RawFile, RawTable, floats
from trueup.logs.units import other_unit_in_name, per_si, split_unit

_SINCE_1970 = (9.4e8, 4.2e9)
"""The years 2000 to 2100 as Unix times, in [s]."""
_SINCE_1900 = (36526, 73051)
"""The same years in a spreadsheet's days."""
_SLOWEST, _FASTEST = 0.5, 8e-5
"""The range of periods in [s] at which robots are commonly logged."""
_SHORTEST = 2e-5
"""The shortest period in [s] that is accepted when other evidence supports it."""
_MIN_CORRELATION = 0.7
_MAX_FACTOR = 10
"""How far the speeds may be from the angles' derivatives. The units are a factor of 1000 apart."""


def seconds(
    raw: RawFile, table: RawTable, stamps: Stamps, columns: list[NamedColumn], options: ReadOptions
) -> Floats:
    """Convert a table's stamps to [s], of shape (rows,). `columns` names its other columns."""
    if stamps.raw_name is None:
        return stamps.values
    ticks = _stated(raw, stamps.raw_name, table.units.get(stamps.raw_name), options)
    return stamps.values / (ticks or _guessed(raw, table, stamps.values, columns, options))


def _stated(raw: RawFile, raw_name: str, unit: str | None, options: ReadOptions) -> float | None:
    """Return the ticks per second, if the column's name, the format or robot.toml gives them."""
    unit = unit or split_unit(raw_name)[1] or other_unit_in_name("t", raw_name)
    if ticks := per_si("s", unit or letters(raw_name)):
        return ticks
    stated = None if raw.is_si else options.units.get(raw_name, options.units.get("t"))
    if stated is not None:
        return per_si("s", stated) or 1.0 if isinstance(stated, str) else 1 / stated
    if unit:
        raise TrueupError(
            f"{raw.path}: its time is in '{unit}', which is not known. State how many seconds "
            f"one lasts, as {line('log.units', 't', 0.001)}."
        )
    return 1.0 if raw.is_si else None


def _guessed(
    raw: RawFile, table: RawTable, times: Floats, columns: list[NamedColumn], options: ReadOptions
) -> float:
    timed = times[np.isfinite(times)]
    steps = np.diff(np.sort(timed) if is_shuffled(timed) else timed)
    if not (usual := usual_step(steps)):
        return 1.0
    size = np.median(timed)
    if _SINCE_1900[0] < size < _SINCE_1900[1] and usual * DAY < _SLOWEST:
        reason = "the time is a spreadsheet's date, in days"
        raw.guesses.append(ConfigHint("log.units", "t", DAY, reason))
        return 1 / DAY
    dated = [name for name, x in UNITS.items() if _SINCE_1970[0] < size / x < _SINCE_1970[1]]
    unit = next(iter(_with_period(dated, usual, _SHORTEST, 1)), None)
    why = f"rows are {usual:.4g} apart"
    if unit is None and usual > _SLOWEST:
        # Steps of 1 may count rows, or milliseconds, or seconds. A counter at 200 Hz would pass
        # for milliseconds, so the speeds have to agree closely.
        counts = 4 * np.sum(steps == 1) > 3 * len(steps)
        if unit := _by_speeds(times, _motion(table, columns), 1.2 if counts else _MAX_FACTOR):
            why = "the speeds then agree with the angles"
        elif options.rate and counts and not raw.comments:
            raw.metadata["clock"] = "counted"
            return options.rate
        elif options.rate:
            unit = _unit_near(usual * options.rate, 2)
        if not unit and not np.isin(steps[steps > 0], 1).all():
            unit = _by_period(raw, usual)
    if unit is None or unit == "s":
        for named in raw.comments:
            if usual / (per_si("s", named) or np.inf) >= _SHORTEST:
                raise raw.ambiguous_unit(named, "t", named)
        return 1.0
    raw.guesses.append(ConfigHint("log.units", "t", unit, f"the time is in {unit}, as {why}"))
    return UNITS[unit]


def _with_period(units: Iterable[str], step: float, least: float, most: float) -> list[str]:
    """Return the `units` in which `step` lasts from `least` to `most` seconds."""
    return [name for name in units if least <= step / UNITS[name] <= most]


def _unit_near(ticks: float, factor: float) -> str | None:
    """Return the unit that has about `ticks` per second, to within a `factor`."""
    return next(iter(_with_period(UNITS, ticks, 1 / factor, factor)), None)


def _by_period(raw: RawFile, step: float) -> str | None:
    """Return the one unit that gives a common rate, and refuse the file if several do."""
    fitting = _with_period(UNITS, step, _FASTEST, _SLOWEST)
    if len(fitting) > 1:
        rates = " or ".join(f"{UNITS[x] / step:.5g} Hz in {x}" for x in fitting)
        raise TrueupError(
            f"{raw.path}: its times are {step:.6g} apart, which is {rates}. State their unit, "
            f'as {line("log.units", "t", fitting[0])}; the other is "{fitting[1]}".'
        )
    return fitting[0] if fitting else None


def _motion(table: RawTable, columns: list[NamedColumn]) -> dict[str, Floats]:
    """Return a table's angles and speeds by standard name, in SI if their units are stated."""
    return {
        each.name: floats(table.columns[each.raw_name].cast(pl.Float64, strict=False)) / each.per_si
        for each in columns
        if each.raw_name in table.columns and quantity_of(each.name) in ("q", "dq")
    }


def _by_speeds(times: Floats, motion: Mapping[str, Floats], factor: float) -> str | None:
    """Return the unit in which the speeds integrate to the angles, if there is one."""
    ticks = []
    for name in (name for name in motion if f"d{name}" in motion):
        samples = np.column_stack([times, motion[name], motion[f"d{name}"]])
        t, q, dq = samples[np.isfinite(samples).all(axis=1)].T
        # Over one row of a fast log, an angle changes less than its noise.
        span = max(round(np.sqrt(len(t)) / 4), 1)
        with np.errstate(all="ignore"):
            added = np.cumsum(np.r_[0, (dq[1:] + dq[:-1]) / 2 * np.diff(t).clip(min=0)])
            summed, moved = added[span:] - added[:-span], q[span:] - q[:-span]
            sizes = np.linalg.norm(summed), np.linalg.norm(moved)
            if len(t) > 20 and abs(summed @ moved) > _MIN_CORRELATION * sizes[0] * sizes[1]:
                ticks.append(sizes[0] / sizes[1])
    return _unit_near(float(np.median(ticks)), factor) if ticks else None
