"""The check for NaN and empty values, which are a finding here and an error in other commands."""

from trueup.dataset.missing import missing_rows, without_missing
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import overview
from trueup.errors import listing
from trueup.logs.log import Log


def check_missing(output: CheckOutput, log: Log) -> Log:
    """Return the log with short gaps filled, and without any quantity that is mostly missing."""
    output.mark_checked("sensor.nan")
    gaps = missing_rows(log)
    fractions = {name: float(gap.mean()) for name, gap in gaps.items()}
    if not fractions:
        return log
    worst = max(fractions, key=fractions.__getitem__)
    repaired = without_missing(log)
    t = log.channels[worst].t - log.channels[worst].t[0]
    output.report(
        "sensor.nan",
        f"{listing(fractions, 4)}: NaN or empty in"
        f" {'every row' if fractions[worst] == 1 else f'up to {fractions[worst]:.1%} of rows'}.",
        overview(t, {f"{worst} is missing": gaps[worst].astype(float)}, ""),
        fault=len(repaired.channels) < len(log.channels),
        value=fractions[worst],
        since=t[gaps[worst].argmax()] or None,
    )
    return repaired
