"""The page of a project's iterations."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueup.experiments.history_rows import HistoryRow
from trueup.experiments.iteration import Metrics
from trueup.experiments.prediction import Prediction
from trueup.report import figures
from trueup.report.pages import render

MAIN_METRICS = ("fall_rate", "speed_error", "turn_error", "action_rate", "rmse")


def history_page(
    entries: Sequence[HistoryRow],
    baseline: str | None,
    prediction: Mapping[str, Prediction],
    problems: Sequence[str],
) -> str:
    """Render a project's iterations as HTML."""
    values = history_values(entries, baseline, prediction)
    return render("history.html", problems=problems, **values)


def history_values(
    entries: Sequence[HistoryRow], baseline: str | None, prediction: Mapping[str, Prediction]
) -> dict[str, Any]:
    """Return the template variables that the macros of `record.html` need."""
    metrics = [m for m in MAIN_METRICS if any(m in e.simulated or m in e.measured for e in entries)]
    first = next((entry for entry in entries if entry.name == baseline), None)
    plots = [
        {
            "title": f"{metric}, {figures.unit_of(metric)}",
            "names": [entry.name for entry in entries],
            "simulated": _points(metric, [entry.simulated for entry in entries]),
            "measured": _points(metric, [entry.measured for entry in entries]),
            "baseline": _points(metric, [first.simulated if first else {}])[0],
        }
        for metric in metrics
    ]
    return {
        "entries": entries,
        "baseline": baseline,
        "metrics": metrics,
        "plots": plots,
        "prediction": prediction,
        "figures": figures,
    }


def _points(metric: str, rows: Sequence[Metrics]) -> list[list[float] | None]:
    """Return each row's value and interval ends in display units, or None where it has none."""
    found = (row.get(metric) for row in rows)
    return [
        [figures.factor_of(metric) * y for y in (x.value, *(x.interval or [x.value] * 2))]
        if x
        else None
        for x in found
    ]
