"""Formatting of metrics and changes, for the terminal and for pages."""

from typing import Any

from trueup.experiments.iteration import Change
from trueup.experiments.scores import UNITS
from trueup.signals.statistics import Statistic

_DISPLAY_UNITS = {"fall_rate": (100, "%"), "rmse": (1000, "mrad")}
_MAX_CHARACTERS = 48


def unit_of(metric: str) -> str:
    """Return the unit that a metric is shown in."""
    return _DISPLAY_UNITS[metric][1] if metric in _DISPLAY_UNITS else UNITS.get(metric, "")


def factor_of(metric: str) -> float:
    """Return the factor from SI to the unit that a metric is shown in."""
    return _DISPLAY_UNITS[metric][0] if metric in _DISPLAY_UNITS else 1


def amount(metric: str, figure: Statistic | None, sign: str = "") -> str:
    """Format a metric's value in its display unit. `sign` is "+" to always show the sign."""
    return "-" if figure is None else f"{factor_of(metric) * figure.value:{sign}z.3g}"


def interval(metric: str, figure: Statistic | None) -> str:
    """Format a metric's interval in its display unit, or return "" if it has none."""
    ends = figure.interval if figure and figure.interval else ()
    return " to ".join(f"{factor_of(metric) * end:z.2g}" for end in ends)


def change_cells(change: Change) -> tuple[str, str, str, str]:
    """Return a change's key, old value, new value and unit as table cells."""
    return change.key, _value(change.before), _value(change.after), change.unit


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:z.4g}"
    text = f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else str(value)
    return (
        "-"
        if value is None
        else text
        if len(text) <= _MAX_CHARACTERS
        else f"{text[:_MAX_CHARACTERS]}…"
    )
