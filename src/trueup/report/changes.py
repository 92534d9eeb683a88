"""The largest differences between a model and its twin, for the summary of a fit."""

from collections.abc import Iterable

import numpy as np

from trueup.identification.result import FitResult
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.robot.parameters.parameter import split_name

_MAX_CHANGES = 8


def main_changes(result: FitResult) -> list[tuple[str, str, str, str]]:
    """Return rows of name, original, twin and unit, for values that moved beyond their interval.

    The servos get one row for each quantity. The largest change relative to its prior is first.
    """
    groups: dict[str, list[FittedParameter]] = {}
    for parameter in result.parameters:
        if not parameter.pinned and not parameter.low <= parameter.nominal <= parameter.high:
            family, _, quantity = split_name(parameter.name)
            key = f"servo.*.{quantity}" if family == "servo" else parameter.name
            groups.setdefault(key, []).append(parameter)

    def prior_distance(parameter: FittedParameter) -> float:
        prior = result.twin.parameters[parameter.name]
        old, new = np.arcsinh(np.array([parameter.nominal, parameter.value]) / prior.scale)
        return float(abs(new - old) / prior.spread)

    rows = []
    for key, members in sorted(
        groups.items(), key=lambda group: -max(map(prior_distance, group[1]))
    ):
        if len(members) == 1:
            key = members[0].name
        elif len(members) < len(result.twin.joints):
            key += f" ({len(members)} joints)"
        old, new = _span(p.nominal for p in members), _span(p.value for p in members)
        rows.append((key, old, new, members[0].unit))
    return rows[:_MAX_CHANGES]


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (ordered[0], ordered[-1])))
