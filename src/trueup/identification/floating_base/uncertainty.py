"""Estimates the uncertainty of a floating-base fit from the covariance of its variables."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.identification.floating_base.descent import Descent
from trueup.identification.floating_base.deviations import deviated_values
from trueup.identification.uncertainty.collinearity import CollinearGroup, collinear_groups
from trueup.identification.uncertainty.estimate import Uncertainty
from trueup.identification.uncertainty.intervals import IDENTIFIED, Z95, FittedParameter
from trueup.identification.uncertainty.posterior import DRAWS, PosteriorDraws
from trueup.robot.robot import Robot


def floating_base_uncertainty(
    original: Robot,
    robot: Robot,
    descent: Descent,
    stand: Uncertainty,
    known: Mapping[str, FittedParameter],
    *,
    interrupted: bool,
    rng: np.random.Generator | None,
) -> Uncertainty:
    """Estimate the intervals of the parameters that the fit moved, and update the rest.

    Args:
        original: The robot before any fit.
        robot: The robot with every deviation at zero.
        descent: The solver's final state.
        stand: The uncertainty of the fixed-base fit, whose ranges and draws are carried over.
        known: The parameters of that fit.
        interrupted: Whether the fit was interrupted. If so, the intervals are those of the priors.
        rng: A generator for draws from the posterior, or None for no draws.
    """
    if interrupted:
        cov, unused = np.diag(descent.prior_stds() ** 2), descent.x == 0
        return replace(stand, parameters=_intervals(original, robot, descent, cov, unused, known))
    unused, cov = descent.drop_insignificant(), descent.covariance()
    found = _intervals(original, robot, descent, cov, unused, known)
    ranges = dict(stand.ranges)
    # Training draws each value on its own, so a range holds the other variables still.
    alone = np.diag(1 / np.diag(np.linalg.inv(cov)))
    reaches = _intervals(original, robot, descent, alone, unused, known)
    for each in (v for v, p in zip(reaches, found, strict=True) if p.identified and v.low < v.high):
        # A stand's range holds what varies between runs, and moves with its value.
        shift = each.value - known[each.name].value if each.name in known else 0.0
        low, high = np.add(ranges.get(each.name, each.value), [shift, shift]).tolist()
        ranges[each.name] = min(low, each.low), max(high, each.high)
    posterior = None
    if rng is not None:
        earlier = stand.posterior.draws if stand.posterior else {}
        posterior = PosteriorDraws({**earlier, **_draws(robot, descent, cov, unused, found, rng)})
    return Uncertainty(
        parameters=found,
        inseparable=tuple(_collinear(robot, descent, cov, unused)),
        ranges=ranges,
        posterior=posterior,
    )


def _collinear(
    robot: Robot, descent: Descent, covariance: Floats, unused: Bools
) -> list[CollinearGroup]:
    groups = [[name for name, size in d.sizes.items() if size > 0] for d in descent.deviations]
    kept = [at for at, names in enumerate(groups) if names and not unused[at]]
    loose = IDENTIFIED * descent.prior_stds()
    hessian = np.linalg.inv(covariance / np.outer(loose, loose))[np.ix_(kept, kept)]
    return collinear_groups([groups[at] for at in kept], hessian.astype(float), robot)


def _draws(
    robot: Robot,
    descent: Descent,
    covariance: Floats,
    unused: Bools,
    found: tuple[FittedParameter, ...],
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """Draw the variables from a normal distribution, clipped to their bounds."""
    deviations = descent.deviations
    moves = rng.multivariate_normal(0 * descent.x, covariance, DRAWS, method="eigh")
    points = (descent.x + moves * ~unused).clip(*np.transpose([k.bounds for k in deviations]))
    rows = [deviated_values(robot.__getitem__, deviations, point) for point in points]
    return {
        name: np.clip([row.get(name, p.value) for row in rows], p.low, p.high)
        for name, p in ((each.name, robot.parameters[each.name]) for each in found)
    }


def _intervals(
    original: Robot,
    robot: Robot,
    descent: Descent,
    covariance: Floats,
    unused: Bools,
    known: Mapping[str, FittedParameter],
) -> tuple[FittedParameter, ...]:
    deviations, x = descent.deviations, descent.x
    names = dict.fromkeys(
        n for k, idle in zip(deviations, unused, strict=True) if not idle for n in k.sizes
    )

    def values(x: Floats) -> Floats:
        changed = deviated_values(robot.__getitem__, deviations, x)
        return np.array([changed.get(name, robot[name]) for name in names], dtype=float)

    found, prior_stds = values(x), descent.prior_stds()
    steps = 1e-4 * prior_stds
    jacobian = np.array([values(x + step) - found for step in np.diag(steps)]).T / steps
    sigmas = np.sqrt(np.einsum("pa,ab,pb->p", jacobian, covariance, jacobian))
    priors = np.linalg.norm(jacobian * prior_stds, axis=1)
    at_bound = {
        name
        for d, amount in zip(deviations, x, strict=True)
        if np.isclose(amount, d.bounds, rtol=1e-3, atol=0).any()
        for name in d.sizes
    }
    assessed = {}
    for name, value, sigma, prior in zip(names, found, sigmas, priors, strict=True):
        parameter = robot.parameters[name]
        ends = value + Z95 * sigma * np.array([-1, 0, 1])
        low, value, high = ends.clip(parameter.low, parameter.high).tolist()
        assessed[name] = FittedParameter(
            name=name,
            unit=parameter.unit,
            nominal=original[name],
            value=value,
            low=low,
            high=high,
            identified=bool(sigma < IDENTIFIED * prior)
            or (name in known and known[name].identified),
            at_bound=name in at_bound and value > 1e-9 + min(parameter.low, 0),
        )
    return tuple(assessed.values())
