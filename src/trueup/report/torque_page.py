"""The page that shows a fit to torques alone."""

from collections.abc import Sequence

import numpy as np

from trueup.identification.inverse_dynamics.regression import PredictedTorques
from trueup.identification.result import FitResult
from trueup.report.pages import render


def torque_page(result: FitResult, predicted: Sequence[PredictedTorques]) -> str:
    """Render a fit to torques as HTML, with the held-out segments laid end to end."""
    spans = [each.samples.t - each.samples.t[0] for each in predicted]
    starts = np.cumsum([0, *(span[-1] + span[1] for span in spans[:-1])])
    t = np.concatenate([start + span for start, span in zip(starts, spans, strict=True)])
    traces = {
        kind: np.concatenate([getattr(each, kind) for each in predicted]).T.round(5).tolist()
        for kind in ("before", "measured", "after")
    }
    plots = {"t": t.round(3).tolist(), "traces": traces}
    return render("torque.html", result=result, robot=result.twin, plots=plots)
