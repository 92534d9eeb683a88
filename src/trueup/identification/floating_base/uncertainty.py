"""How far a fit of a free base can be trusted, from the covariance of its knobs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.identification.floating_base.descent import Descent
from trueup.identification.floating_base.knobs import turned_values
from trueup.identification.uncertainty.collinearity import CollinearGroup, name_trade_offs
from trueup.identification.uncertainty.estimate import Uncertainty
from trueup.identification.uncertainty.intervals import IDENTIFIED, Z95, FittedParameter
from trueup.identification.uncertainty.posterior import DRAWS, PosteriorDraws
from trueup.robot.robot import Robot


def appraise_free(
    original: Robot,
    robot: Robot,
    descent: Descent,
    stand: Uncertainty,
    known: Mapping[str, FittedParameter],
    *,
    interrupted: bool,
    rng: np.random.Generator | None,
) -> Uncertainty:
    """Its parameters are only those that it moved. The rest includes what the stand gave.

    Args:
        original: The robot before any fit.
        robot: With every knob at rest.
        descent: The search, as it ended.
        stand: Of the fit to logs from a stand.
        known: That fit's parameters.
        interrupted: If so, it gets only its priors' intervals.
        rng: For draws from the posterior, if those are wanted.
    """
    if interrupted:
        spread, unused = np.diag(descent.spreads() ** 2), descent.settings == 0
        return replace(
            stand, parameters=_intervals(original, robot, descent, spread, unused, known)
        )
    unused, spread = descent.drop_needless(), descent.covariance()
    found = _intervals(original, robot, descent, spread, unused, known)
    ranges = dict(stand.ranges)
    # Training draws each value on its own, so a range holds the other knobs still.
    alone = np.diag(1 / np.diag(np.linalg.inv(spread)))
    reaches = _intervals(original, robot, descent, alone, unused, known)
    for each in (x for x, p in zip(reaches, found, strict=True) if p.identified and x.low < x.high):
        # A stand's range holds what varies between runs, and moves with its value.
        shift = each.value - known[each.name].value if each.name in known else 0.0
        low, high = np.add(ranges.get(each.name, each.value), [shift, shift]).tolist()
        ranges[each.name] = min(low, each.low), max(high, each.high)
    posterior = None
    if rng is not None:
        earlier = stand.posterior.draws if stand.posterior else {}
        posterior = PosteriorDraws(
            {**earlier, **_draws(robot, descent, spread, unused, found, rng)}
        )
    return Uncertainty(
        parameters=found,
        inseparable=tuple(_trade_offs(robot, descent, spread, unused)),
        ranges=ranges,
        posterior=posterior,
    )


def _trade_offs(
    robot: Robot, descent: Descent, covariance: Floats, unused: Bools
) -> list[CollinearGroup]:
    kins = [[name for name, size in knob.sizes.items() if size > 0] for knob in descent.knobs]
    kept = [at for at, names in enumerate(kins) if names and not unused[at]]
    loose = IDENTIFIED * descent.spreads()
    hessian = np.linalg.inv(covariance / np.outer(loose, loose))[np.ix_(kept, kept)]
    return name_trade_offs([kins[at] for at in kept], hessian.astype(float), robot)


def _draws(
    robot: Robot,
    descent: Descent,
    covariance: Floats,
    unused: Bools,
    found: tuple[FittedParameter, ...],
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """Normal in the settings, and cut off at the bounds."""
    knobs = descent.knobs
    moves = rng.multivariate_normal(0 * descent.settings, covariance, DRAWS, method="eigh")
    points = (descent.settings + moves * ~unused).clip(*np.transpose([k.bounds for k in knobs]))
    rows = [turned_values(robot.__getitem__, knobs, point) for point in points]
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
    knobs, settings = descent.knobs, descent.settings
    names = dict.fromkeys(
        n for k, idle in zip(knobs, unused, strict=True) if not idle for n in k.sizes
    )

    def values(settings: Floats) -> Floats:
        changed = turned_values(robot.__getitem__, knobs, settings)
        return np.array([changed.get(name, robot[name]) for name in names], dtype=float)

    found, spreads = values(settings), descent.spreads()
    steps = 1e-4 * spreads
    slopes = np.array([values(settings + step) - found for step in np.diag(steps)]).T / steps
    sigmas = np.sqrt(np.einsum("pa,ab,pb->p", slopes, covariance, slopes))
    priors = np.linalg.norm(slopes * spreads, axis=1)
    held_back = {
        name
        for knob, setting in zip(knobs, settings, strict=True)
        if np.isclose(setting, knob.bounds, rtol=1e-3, atol=0).any()
        for name in knob.sizes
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
            at_bound=name in held_back and value > 1e-9 + min(parameter.low, 0),
        )
    return tuple(assessed.values())
