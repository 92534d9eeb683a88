"""Values that are not numbers. Other commands refuse them; here they are a finding."""

from trueup.dataset.missing import missing_rows, without_missing
from trueup.diagnosis.check_output import CheckOutput, overview
from trueup.errors import listing
from trueup.logs.log import Log


def check_missing(case: CheckOutput, log: Log) -> Log:
    """The log with short gaps held over, and without any quantity that is mostly missing."""
    case.cover("sensor.nan")
    gaps = missing_rows(log)
    shares = {name: float(gap.mean()) for name, gap in gaps.items()}
    if not shares:
        return log
    worst = max(shares, key=shares.__getitem__)
    repaired = without_missing(log)
    t = log.channels[worst].t - log.channels[worst].t[0]
    case.report(
        "sensor.nan",
        f"{listing(shares, 4)}: NaN or empty in"
        f" {'every row' if shares[worst] == 1 else f'up to {shares[worst]:.1%} of rows'}.",
        "Find where the driver makes it, as by dividing by a time step of 0. One NaN among a "
        "policy's inputs makes every action NaN.",
        overview(t, {f"{worst} is missing": gaps[worst].astype(float)}, ""),
        fault=len(repaired.channels) < len(log.channels),
        value=shares[worst],
        since=t[gaps[worst].argmax()] or None,
    )
    return repaired
