"""Ranges to randomise a twin over: what is uncertain, what varies, and what the model lacks.

Training draws each parameter on its own. So a range says how far its parameter may move alone,
and not how far it may while another makes up for it, as an interval does.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from trueup.arrays import Floats, Ints
from trueup.identification.problem.linearised import Linearised
from trueup.identification.problem.stages import LIMITS
from trueup.identification.problem.variables import Variable
from trueup.identification.uncertainty.intervals import Z95
from trueup.robot.parameters.parameter import split_name

_WIDEST = 0.7
"""Half a range, as a coordinate: about 70% of the value."""
_NARROWEST = 1e-4
_RUNS_DIFFER = 0.3
"""The prior on how far one run is from the rest, as a coordinate."""
_MISSED = 0.05
"""The share of the samples that the band of rollouts may leave out."""
_EVEN = 3**0.5
"""Half the width of an even distribution, in standard deviations."""


def find_ranges(
    fit: Linearised, spread: Floats, run: Ints, unit: Ints, joints: Sequence[str]
) -> dict[str, tuple[float, float]]:
    """By parameter name, in its unit.

    Args:
        fit: The finished fit.
        spread: The covariance of its coordinates.
        run: The log of each sample.
        unit: The robot of each sample.
        joints: The names of the residuals' columns.
    """
    runs, units = _own_fits(fit, run), _own_fits(fit, unit)
    varying = np.square(runs).sum(axis=0) / max(len(runs) - 1, 1)
    least = np.sqrt(Z95**2 / np.diag(np.linalg.inv(spread)) + _EVEN**2 * varying)
    most = np.minimum(_WIDEST, Z95 * fit.priors)
    least = np.clip(least, _NARROWEST, np.maximum(most, _NARROWEST))
    if len(units) > 1:
        # The next unit may lie beyond those that were seen.
        reach = np.minimum(_EVEN * units.std(axis=0, ddof=1), most)
        units = np.vstack([units, units.mean(axis=0) - reach, units.mean(axis=0) + reach])
    owners, groups, columns = zip(*_drawn_apart(fit, joints), strict=True)
    index = list(owners)
    widths = _widths_that_bracket(fit, index, np.array(columns), least[index], most[index])
    ranges: dict[str, tuple[float, float]] = {}
    for at, names, width in zip(owners, groups, widths, strict=True):
        variable, value = fit.variables[at], fit.solution.values[names[0]]
        of_units = [variable.value(fit.point[at] + move) for move in units[:, at]]
        ends = [*_around(variable, value, width), *of_units]
        ranges |= dict.fromkeys(names, (float(min(ends)), float(max(ends))))
    # A table is part of the scene, and not of the robot.
    return {name: span for name, span in ranges.items() if not name.startswith("obstacle.")}


def _own_fits(fit: Linearised, group: Ints) -> Floats:
    """How far each group's own fit lies from the common one, (groups, variables)."""
    hessians, gradients = map(np.array, zip(*fit.parts(group, power=1), strict=True))
    prior = np.diag(np.minimum(_RUNS_DIFFER, fit.priors) ** -2)
    common = np.linalg.solve(hessians.sum(axis=0) + prior, gradients.sum(axis=0))
    return np.linalg.solve(hessians + prior, (hessians @ common - gradients)[..., None])[..., 0]


def _drawn_apart(
    fit: Linearised, joints: Sequence[str]
) -> list[tuple[int, tuple[str, ...], Floats]]:
    """A variable, names that get one range, and the columns that they move, as ones.

    Servos that share a value need not share a range: each is judged by its own joint.
    """
    columns = np.eye(fit.residual.shape[1])
    drawn: list[tuple[int, tuple[str, ...], Floats]] = []
    for at, variable in enumerate(fit.variables):
        if len(variable.names) > 1 and variable.names[0].startswith("servo."):
            for name in variable.names:
                drawn.append((at, (name,), columns[joints.index(split_name(name)[1])]))
        else:
            drawn.append((at, variable.names, columns.sum(axis=0)))
    return drawn


def _widths_that_bracket(
    fit: Linearised, owners: list[int], columns: Floats, least: Floats, most: Floats
) -> Floats:
    """The half widths whose band of rollouts has the best interval score: narrow, with few misses.

    What the model lacks is thereby put on the parameters that act where it errs.
    """
    errors = np.abs(fit.residual.T) / fit.cost.huber_scale
    powers = np.square(Z95 / _EVEN * fit.jacobian / fit.cost.huber_scale).transpose(2, 0, 1).copy()
    members = np.eye(len(fit.variables))[owners]

    def score(logs: Floats) -> tuple[float, Floats]:
        squares = np.exp(2 * logs)[:, None] * columns
        band = np.sqrt(((squares.T @ members)[:, None] @ powers)[:, 0] + 1e-12)
        missed = np.maximum(errors - band, 0)
        pull = (1 - (missed > 0) / _MISSED) / band
        jacobian = members @ (powers @ pull[..., None])[..., 0].T
        return float(np.mean(band + missed / _MISSED)), (jacobian * squares).sum(axis=1) / band.size

    bounds = np.log([least, np.maximum(least, most)])
    found = minimize(score, bounds.mean(axis=0), jac=True, bounds=bounds.T, options={"maxiter": 60})
    return np.exp(found.x)


def _around(variable: Variable, value: float, width: float) -> Floats:
    """Even about the value, so that the mean draw is the twin."""
    reach = width * np.hypot(value, variable.scale)
    if variable.names[0].endswith(LIMITS):
        reach = min(reach, width * value)  # At 0 there would be no limit at all.
    return np.clip([value - reach, value + reach], *variable.physical)
