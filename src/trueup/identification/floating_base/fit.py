"""Fits a twin to floating-base logs, starting from a fixed-base fit if there is one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.errors import listing
from trueup.identification.fit_warnings import range_conflict_warnings, value_warnings
from trueup.identification.fixed_base.fit import Identification, shared_conditions
from trueup.identification.floating_base.search import FloatingBaseFit
from trueup.identification.problem.stages import GROUND_FRICTION
from trueup.identification.uncertainty.estimate import Uncertainty, estimate_uncertainty
from trueup.identification.uncertainty.intervals import Z95, FittedParameter
from trueup.identification.uncertainty.posterior import PosteriorDraws
from trueup.progress import Progress, part_of
from trueup.robot.mass import with_weighed_base
from trueup.robot.parameters.parameter import split_name
from trueup.robot.ranges import with_fitted_ranges
from trueup.robot.robot import Robot

_SIGNAL_NAMES = {"gyro_body": "gyro", "acc_body": "accelerometer", "torque": "torques"}


def after_stand(
    original: Robot, segments: Sequence[ReplayData], stand: Identification | None
) -> Robot:
    """Return the robot whose values are the means of the priors for floating-base logs."""
    if stand is None:
        return original.with_values(shared_conditions(segments))
    # Without its contacts, which a stand can turn off, it would have no ground.
    return replace(stand.twin, config=original.config)


def start_floating_base(
    original: Robot,
    segments: Sequence[ReplayData],
    stand: Identification | None,
    mass: float | None,
    seed: int,
    also: Collection[str] = (),
) -> FloatingBaseFit:
    """Prepare a search on floating-base logs.

    Args:
        original: The robot before any fit.
        segments: The training data, with the IMU's attitude.
        stand: The fit to fixed-base logs, which gives the priors.
        mass: The robot's weighed mass, in [kg].
        seed: The seed of the choice of windows and of the posterior draws.
        also: Keys of `stages.ON_REQUEST`.
    """
    known = {p.name: p for p in stand.parameters} if stand else {}
    return FloatingBaseFit(
        after_stand(original, segments, stand), segments, known, mass, seed, also
    )


def fit_floating_base(
    original: Robot,
    search: FloatingBaseFit,
    step: Callable[[Progress], None],
    stand: Identification | None,
    progress: Progress,
    *,
    intervals: bool = True,
    bayes: bool = False,
) -> Identification:
    """Take a step of a search, and merge its result with a stand's.

    The arguments are those of `fit_fixed_base` and of `start_floating_base`.
    """
    original = original.with_values(shared_conditions(search.segments))
    known = {p.name: p for p in stand.parameters} if stand else {}
    try:
        step(part_of(progress, 0, 0.6) if bayes else progress)
        interrupted = False
    except KeyboardInterrupt:
        interrupted = True
    best = search.best if intervals and not interrupted else search.best.without_jacobian()
    own = estimate_uncertainty(
        original, search.fitted, best, search.seed, bayes, part_of(progress, 0.6, 1)
    )
    own = replace(own, parameters=(*own.parameters, *_derived(original, search, own)))
    uncertainty = _merged(own, stand.uncertainty if stand else Uncertainty(), known)
    twin, lost = with_fitted_ranges(search.twin, uncertainty.ranges)
    latest = known | {parameter.name: parameter for parameter in uncertainty.parameters}
    parameters = [latest[name] for name in twin.parameters if name in latest]
    outdated = value_warnings(original, list(known.values()))
    warnings = [each for each in (stand.warnings if stand else ()) if each not in outdated]
    if interrupted := interrupted or own.interrupted:
        warnings.insert(0, "The fit was interrupted. This twin is the best so far.")
    elif intervals:
        warnings += [*_warnings(search, parameters), *own.warnings]
        warnings += range_conflict_warnings(twin, lost)
    return Identification(
        twin=twin,
        uncertainty=uncertainty,
        torque=stand.torque if stand else None,
        plain_friction=stand.plain_friction if stand else {},
        parameters=tuple(parameters),
        effects=(*(stand.effects if stand else ()), *search.selection.gains.values()),
        warnings=tuple(dict.fromkeys(warnings)),
        interrupted=interrupted,
    )


def _derived(original: Robot, search: FloatingBaseFit, own: Uncertainty) -> list[FittedParameter]:
    """Give the mass that makes up a weighed total the uncertainty of all the others together."""
    twin = search.twin
    slopes = np.array(
        [
            sum(np.hypot(twin[n], x) for n, x in zip(v.names, v.scales, strict=True))
            if v.names[0].endswith(".mass")
            else 0.0
            for v in search.best.variables
        ]
    )
    reach = Z95 * float(np.sqrt(slopes @ own.covariance @ slopes))
    return [
        FittedParameter(
            name=name,
            unit="kg",
            nominal=original[name],
            value=twin[name],
            low=max(twin[name] - reach, 0.0),
            high=twin[name] + reach,
            identified=True,
        )
        for name in search.derived
    ]


def _merged(
    walk: Uncertainty, stand: Uncertainty, known: Mapping[str, FittedParameter]
) -> Uncertainty:
    """Update what a stand showed with what a walk did."""
    parameters = tuple(
        replace(p, identified=True) if p.name in known and known[p.name].identified else p
        for p in walk.parameters
    )
    ranges = dict(stand.ranges)
    for each in (p for p in parameters if p.identified and p.name in walk.ranges):
        # A stand's range holds what varies between runs, and moves with its value.
        shift = each.value - known[each.name].value if each.name in known else 0.0
        ends = [*walk.ranges[each.name], *(end + shift for end in ranges.get(each.name, ()))]
        ranges[each.name] = min(ends), max(ends)
    posterior = walk.posterior
    if posterior and stand.posterior:
        posterior = PosteriorDraws({**stand.posterior.draws, **posterior.draws})
    return replace(walk, parameters=parameters, ranges=ranges, posterior=posterior)


def with_base_mass(found: Identification, original: Robot, mass: float) -> Identification:
    """Set the base's mass in a fixed-base fit so that the total is `mass`, in [kg]."""
    twin = with_weighed_base(found.twin, mass)
    name = f"body.{twin.model.compiled.body(twin.root_body).name}.mass"
    others = [p for p in found.parameters if p.name.endswith(".mass")]
    half_width = sum(p.high - p.low for p in others) / 2
    base = FittedParameter(
        name=name,
        unit="kg",
        nominal=original[name],
        value=twin[name],
        low=max(twin[name] - half_width, 0.0),
        high=twin[name] + half_width,
        identified=True,
    )
    note = f"A stand cannot weigh the base, so {name} is --mass less the other bodies' masses."
    return replace(
        found, twin=twin, parameters=(*found.parameters, base), warnings=(*found.warnings, note)
    )


def _warnings(search: FloatingBaseFit, parameters: Sequence[FittedParameter]) -> list[str]:
    bodies = [p.name for p in parameters if p.name.startswith("body.") and not p.identified]
    named_below = [
        replace(p, identified=p.identified or p.name.startswith("body.")) for p in parameters
    ]
    warnings = value_warnings(search.robot, named_below, scale_known=True)
    if not search.derived and "torque" not in search.fitted.signals:
        warnings.append(
            "Angles show only ratios of masses and torques. The fit takes most parts to be as the "
            "model has them; weigh the robot and give --mass to be sure of the scale."
        )
    if bodies:
        warnings.append(
            "These logs cannot tell the masses or centres of some bodies from others' or from the "
            "servos' values, so they depend on the model's: "
            f"{listing(dict.fromkeys(split_name(name)[1] for name in bodies), 6)}."
        )
    if unused := listing(_SIGNAL_NAMES[key] for key in search.unused):
        warnings.append(
            f"The twin does not explain the logged {unused}, so the fit left that out. The cause "
            "may be vibration, or a wrong unit, sign or frame."
        )
    if (gain := search.selection.gains.get(GROUND_FRICTION.name)) and not gain.kept:
        warnings.append(
            "No other ground friction fits clearly better than the model's. Only feet that slip "
            "show it."
        )
    return warnings
