"""Metrics and changes in words, for the terminal and for pages."""

from typing import Any

from trueup.experiments.iteration import Change
from trueup.experiments.scores import UNITS
from trueup.signals.statistics import Statistic

_SHOWN = {"fall_rate": (100, "%"), "rmse": (1000, "mrad")}
_LONGEST = 48


def unit_of(metric: str) -> str:
    return _SHOWN[metric][1] if metric in _SHOWN else UNITS.get(metric, "")


def factor_of(metric: str) -> float:
    """From SI to the unit that it is shown in."""
    return _SHOWN[metric][0] if metric in _SHOWN else 1


def amount(metric: str, figure: Statistic | None, sign: str = "") -> str:
    return "-" if figure is None else f"{factor_of(metric) * figure.value:{sign}z.3g}"


def interval(metric: str, figure: Statistic | None) -> str:
    ends = figure.interval if figure and figure.interval else ()
    return " to ".join(f"{factor_of(metric) * end:z.2g}" for end in ends)


def change_cells(change: Change) -> tuple[str, str, str, str]:
    return change.key, _value(change.before), _value(change.after), change.unit


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:z.4g}"
    text = f"[{', '.join(map(_value, value))}]" if isinstance(value, list) else str(value)
    return "-" if value is None else text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
