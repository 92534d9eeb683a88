"""The page that shows a fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from trueup.arrays import Floats
from trueup.identification.replay_metrics import ScoredReplay
from trueup.identification.result import FitResult
from trueup.report.changes import main_changes
from trueup.report.pages import render
from trueup.robot.parameters.parameter import abbreviate

_MAX_LOGS = 8
_MAX_POINTS = 150_000
"""The limit on points for each kind of trace, over all logs and joints, to bound page size."""
_MAX_BINS = 400


def fit_page(
    result: FitResult,
    before: ScoredReplay,
    after: ScoredReplay,
    model_file: str,
) -> str:
    """Render a fit as HTML, from the held-out replays of the original model and of the twin."""
    robot = result.twin
    by_name = {p.name: (replace(p, name=""), result.ranges.get(p.name)) for p in result.parameters}
    return render(
        "fit.html",
        result=result,
        robot=robot,
        rows=abbreviate(by_name, robot.joints).items(),
        changes=main_changes(result),
        model_file=model_file,
        seconds=sum(segment.duration for segment in after.segments),
        plots={"logs": _traces(before, after), "spectra": _spectra(before, after)},
    )


def _traces(before: ScoredReplay, after: ScoredReplay) -> list[dict[str, Any]]:
    """Return the traces of a sample of the logs, from the twin's worst to its best."""
    errors = [after.metrics.logs[segment.name].rmse for segment in after.segments]
    ranked = np.argsort(errors)[::-1]
    shown = ranked[np.unique(np.linspace(0, len(ranked) - 1, _MAX_LOGS).round().astype(int))]
    rows = _MAX_POINTS // (len(shown) * after.segments[0].q.shape[1])
    logs = []
    for index in shown:
        segment = after.segments[index]
        thinned = slice(None, None, len(segment.t) // max(rows, 100) + 1)
        logs.append(
            {
                "name": f"{segment.name} ({1000 * errors[index]:.1f} mrad)",
                "t": (segment.t[thinned] - segment.t[0]).round(4).tolist(),
                "measured": _columns(segment.q[thinned]),
                "before": _columns(before.predicted[index][thinned]),
                "after": _columns(after.predicted[index][thinned]),
            }
        )
    return logs


def _spectra(before: ScoredReplay, after: ScoredReplay) -> dict[str, Any]:
    bins = np.unique(np.geomspace(1, len(after.frequencies), _MAX_BINS).astype(int)) - 1
    powers = {
        "measured": after.measured_power,
        "before": before.predicted_power,
        "after": after.predicted_power,
    }
    amplitudes = {
        key: [[float(f"{value:.3g}") for value in column] for column in np.sqrt(power[bins].T)]
        for key, power in powers.items()
    }
    return {"hz": after.frequencies[bins].round(3).tolist(), **amplitudes}


def _columns(angles: Floats) -> list[list[float]]:
    return angles.T.round(4).tolist()
