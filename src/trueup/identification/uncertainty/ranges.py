"""Computes domain randomisation ranges from uncertainty, run-to-run variation and model error.

Training draws each parameter independently. A range therefore says how far a parameter may move
alone, whereas an interval says how far it may move while others compensate.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from trueup.arrays import Floats, Ints
from trueup.identification.problem.stages import LIMITS
from trueup.identification.uncertainty.intervals import Z95
from trueup.optim.linearised import Linearised
from trueup.optim.variables import Variable
from trueup.robot.parameters.parameter import split_name

_MAX_HALF_WIDTH = 0.7
"""As a coordinate, and so about 70% of the value."""
_MIN_HALF_WIDTH = 1e-4
_RUN_STD = 0.3
"""The prior standard deviation of one run from the others, as a coordinate."""
_MISS_RATE = 0.05
"""The fraction of the samples that the band of randomised rollouts may miss."""
_UNIFORM_HALF_WIDTH = 3**0.5
"""Half the width of a uniform distribution, in standard deviations."""


def find_ranges(
    fit: Linearised, cov: Floats, run: Ints, unit: Ints, joints: Sequence[str]
) -> dict[str, tuple[float, float]]:
    """Compute the randomisation range of each fitted parameter, in its own unit.

    Args:
        fit: The finished fit.
        cov: The covariance of its coordinates, of shape (variables, variables).
        run: The log of each sample, of shape (samples,).
        unit: The physical robot of each sample, of shape (samples,).
        joints: The names of the residuals' columns.
    """
    runs, units = _group_offsets(fit, run), _group_offsets(fit, unit)
    varying = np.square(runs).sum(axis=0) / max(len(runs) - 1, 1)
    least = np.sqrt(Z95**2 / np.diag(np.linalg.inv(cov)) + _UNIFORM_HALF_WIDTH**2 * varying)
    most = np.minimum(_MAX_HALF_WIDTH, Z95 * fit.prior_stds)
    least = np.clip(least, _MIN_HALF_WIDTH, np.maximum(most, _MIN_HALF_WIDTH))
    if len(units) > 1:
        # The next unit may lie beyond those that were seen.
        reach = np.minimum(_UNIFORM_HALF_WIDTH * units.std(axis=0, ddof=1), most)
        units = np.vstack([units, units.mean(axis=0) - reach, units.mean(axis=0) + reach])
    owners, groups, columns = zip(*_independent_draws(fit, joints), strict=True)
    index = list(owners)
    widths = _widths_that_bracket(fit, index, np.array(columns), least[index], most[index])
    ranges: dict[str, tuple[float, float]] = {}
    for at, names, width in zip(owners, groups, widths, strict=True):
        variable = fit.variables[at]
        for name in names:
            of_units = [variable.values(fit.point[at] + move)[name] for move in units[:, at]]
            ends = [*_around(variable, name, fit.solution.values[name], width), *of_units]
            ranges[name] = float(min(ends)), float(max(ends))
    # A table and a hook are part of the scene, and not of the robot.
    return {
        name: span for name, span in ranges.items() if not name.startswith(("obstacle.", "hook."))
    }


def _group_offsets(fit: Linearised, group: Ints) -> Floats:
    """Compute how far each group's own fit lies from the common one, (groups, variables)."""
    hessians, gradients = map(np.array, zip(*fit.normal_equations(group, power=1), strict=True))
    prior = np.diag(np.minimum(_RUN_STD, fit.prior_stds) ** -2)
    common = np.linalg.solve(hessians.sum(axis=0) + prior, gradients.sum(axis=0))
    return np.linalg.solve(hessians + prior, (hessians @ common - gradients)[..., None])[..., 0]


def _independent_draws(
    fit: Linearised, joints: Sequence[str]
) -> list[tuple[int, tuple[str, ...], Floats]]:
    """List each range's variable, its parameter names and a 0/1 mask of the joints it moves.

    Servos that share a value need not share a range, so each is judged by its own joint.
    """
    columns = np.eye(len(joints))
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
    """Find the half widths whose band of rollouts has the best interval score.

    The score rewards a narrow band with few misses. Model error is thereby assigned to the
    parameters that act where the model errs.
    """
    angles, size = fit.kinds == 0, fit.loss.huber_scales[0]
    errors = np.abs(fit.residual[:, angles].T) / size
    slopes = fit.jacobian.dense()[..., angles].transpose(2, 0, 1)
    powers = np.ascontiguousarray(np.square(Z95 / _UNIFORM_HALF_WIDTH / size * slopes))
    members = np.eye(len(fit.variables))[owners]

    def score(logs: Floats) -> tuple[float, Floats]:
        squares = np.exp(2 * logs)[:, None] * columns
        band = np.sqrt(((squares.T @ members)[:, None] @ powers)[:, 0] + 1e-12)
        missed = np.maximum(errors - band, 0)
        derivative = (1 - (missed > 0) / _MISS_RATE) / band
        jacobian = members @ (powers @ derivative[..., None])[..., 0].T
        return float(np.mean(band + missed / _MISS_RATE)), (jacobian * squares).sum(
            axis=1
        ) / band.size

    bounds = np.log([least, np.maximum(least, most)])
    found = minimize(score, bounds.mean(axis=0), jac=True, bounds=bounds.T, options={"maxiter": 60})
    return np.exp(found.x)


def _around(variable: Variable, name: str, value: float, width: float) -> Floats:
    """Return a range that is symmetric about the value, so that the mean draw is the twin."""
    reach = width * np.hypot(value, variable.scales[variable.names.index(name)])
    if variable.names[0].endswith(LIMITS):
        reach = min(reach, width * value)  # At 0 there would be no limit at all.
    return np.clip([value - reach, value + reach], *variable.physical)
