"""The check for NaN and empty values, which are a finding here and an error in other commands."""

from trueup.dataset.missing import missing_rows, without_missing
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import overview
from trueup.errors import listing
from trueup.logs.log import Log


def check_missing(log: Log) -> tuple[CheckOutput, Log]:
    """Report NaNs. The returned log has short gaps filled, and lacks what is mostly missing."""
    output, rows = CheckOutput(), max((len(x.t) for x in log.channels.values()), default=1)
    output.mark_checked("sensor.nan", size=1 / max(rows, 1))
    gaps = missing_rows(log)
    fractions = {name: float(gap.mean()) for name, gap in gaps.items()}
    if not fractions:
        return output, log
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
    return output, repaired
