"""Fits a twin to floating-base logs, starting from a fixed-base fit if there is one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.errors import TrueupError, listing
from trueup.identification.fit_warnings import range_conflict_warnings, value_warnings
from trueup.identification.fixed_base.fit import Identification, shared_conditions
from trueup.identification.floating_base.descent import Descent, added_mass
from trueup.identification.floating_base.deviations import Deviation, apply_deviations
from trueup.identification.floating_base.priors import PriorGroup, ground_groups, prior_groups
from trueup.identification.floating_base.supports import WINDOW_SECONDS, make_predictor
from trueup.identification.floating_base.uncertainty import floating_base_uncertainty
from trueup.identification.problem.open_loop import typical_error
from trueup.identification.problem.stages import EffectGain
from trueup.identification.uncertainty.estimate import Uncertainty
from trueup.identification.uncertainty.intervals import Z95, FittedParameter
from trueup.progress import Progress
from trueup.robot.mass import total_mass, with_weighed_base
from trueup.robot.parameters.parameter import split_name
from trueup.robot.ranges import with_fitted_ranges
from trueup.robot.robot import Robot

_BUDGET, _MIN_WINDOWS = 100_000, 4
"""The steps times degrees of freedom in one simulation, and the fewest windows."""
_EARLY_ROUNDS, _LATE_ROUNDS = 6, 5
_GROUND_GAIN = 0.03
_MEASURED_DOF = 30.0
"""The prior from a fixed-base fit is nearly normal, since a measurement is rarely far off."""


class FloatingBaseFit:
    """A fit in progress. Whenever it is interrupted, `descent` holds the best point so far."""

    def __init__(
        self,
        robot: Robot,
        segments: Sequence[ReplayData],
        known: Mapping[str, FittedParameter],
        mass: float | None,
        seed: int,
        also: Collection[str],
    ) -> None:
        self.robot, self._mass = robot, mass
        windows = cut_windows(segments, WINDOW_SECONDS)
        if not windows:
            raise TrueupError(f"{listing((x.label for x in segments), 3)}: too few new readings.")
        each = (
            robot.model.compiled.nv * WINDOW_SECONDS / make_predictor(robot, windows[:1]).timestep
        )
        count = max(round(_BUDGET / each), _MIN_WINDOWS)
        self._windows = windows = pick_windows(windows, count, np.random.default_rng(seed))
        self._fitted, self._checked = (
            make_predictor(robot, side) for side in (windows[::2], windows[1::2] or windows)
        )
        self._groups = [
            _narrowed(robot, group, known) for group in prior_groups(robot, segments, also)
        ]
        if not any(group.main for group in self._groups):
            raise TrueupError("--set leaves nothing to fit.")
        self._on_ground = any(segment.hook is None for segment in segments)
        self.gains: list[EffectGain] = []
        start = self._weighed_start()
        self.descent = Descent(self._fitted, self._main_groups(), start, mass)

    def run(self, progress: Progress) -> None:
        """Fit the main groups on half the windows, test the ground on the rest, then fit all."""
        self.descent.grid_search()
        for round_ in range(_EARLY_ROUNDS):
            progress("Servos and main bodies", 0.3 * round_ / _EARLY_ROUNDS)
            if not self.descent.iterate():
                break
        before, after = self._errors([{}, self.descent.by_deviation])
        self.gains.append(
            EffectGain(name="Servos and main bodies", kept=True, before=before, after=after)
        )
        for name, group in ground_groups(self.robot).items() if self._on_ground else ():
            progress(name, 0.3)
            self._try_ground(name, group)
        fine = make_predictor(self.robot, self._windows, fine=True)
        coarse = make_predictor(self.robot, self._windows)
        self.descent = Descent(fine, self._groups, self.descent.by_deviation, self._mass, coarse)
        for round_ in range(_LATE_ROUNDS):
            progress("All together", 0.35 + 0.65 * round_ / _LATE_ROUNDS)
            if not self.descent.iterate() and round_:
                break

    def _main_groups(self) -> list[PriorGroup]:
        return [group for group in self._groups if group.main]

    def _weighed_start(self) -> dict[Deviation, float]:
        """Assign the weighed mass beyond the model's to the heaviest body that may change."""
        if self._mass is None:
            return {}
        group = max(self._groups, key=lambda group: added_mass(group.deviations[0]))
        if added_mass(deviation := group.deviations[0]) <= 0:
            raise TrueupError("--mass cannot be met, since no body's mass is free to change.")
        self._groups[self._groups.index(group)] = replace(group, main=True)
        amount = (self._mass - total_mass(self.robot)) / added_mass(deviation)
        return {deviation: float(np.clip(amount, *deviation.bounds))}

    def _errors(self, points: Sequence[Mapping[Deviation, float]]) -> list[float]:
        predictor = self._checked
        candidates = [apply_deviations(predictor, list(v), np.array([*v.values()])) for v in points]
        return list(typical_error(predictor.innovations(candidates)[:, predictor.scored]).tolist())

    def _try_ground(self, name: str, group: PriorGroup) -> None:
        (deviation,), now = group.deviations, self.descent.by_deviation
        before, *grid = self._errors([now, *(now | {deviation: v} for v in deviation.start_grid)])
        after = min(grid)
        if after < (1 - _GROUND_GAIN / 3) * before:
            # The other groups have been compensating for it, and must be fitted again.
            start = now | {deviation: deviation.start_grid[grid.index(after)]}
            descent = Descent(self._fitted, [*self._main_groups(), group], start, self._mass)
            for _ in range(_EARLY_ROUNDS):
                if not descent.iterate():
                    break
            before, after = self._errors([now, descent.by_deviation])
            if kept := after < (1 - _GROUND_GAIN) * before:
                self._groups, self.descent = [*self._groups, group], descent
        else:
            kept = False
        self.gains.append(EffectGain(name=name, kept=kept, before=before, after=after))


def fit_floating_base(
    original: Robot,
    segments: Sequence[ReplayData],
    stand: Identification | None,
    mass: float | None,
    seed: int,
    progress: Progress,
    *,
    also: Collection[str] = (),
    bayes: bool = False,
) -> Identification:
    """Fit a robot to floating-base logs. A KeyboardInterrupt keeps the best solution so far.

    Args:
        original: The robot before any fit.
        segments: The training data, with the IMU's attitude.
        stand: The fit to fixed-base logs, which gives the priors.
        mass: The robot's weighed mass, in [kg].
        seed: The seed of the choice of windows and of the posterior draws.
        progress: Receives the current step and the fraction that is done.
        also: Keys of `stages.ON_REQUEST`.
        bayes: Whether to draw from the posterior.
    """
    original = original.with_values(shared_conditions(segments))
    known = {p.name: p for p in stand.parameters} if stand else {}
    robot = original
    if stand:
        # Without its contacts, which a stand can turn off, it would have no ground.
        robot = replace(stand.twin, config=original.config)
    search = FloatingBaseFit(robot, segments, known, mass, seed, also)
    try:
        search.run(progress)
        interrupted = False
    except KeyboardInterrupt:
        interrupted = True
    earlier, rng = stand.uncertainty if stand else Uncertainty(), np.random.default_rng(seed)
    uncertainty = floating_base_uncertainty(
        original,
        robot,
        search.descent,
        earlier,
        known,
        interrupted=interrupted,
        rng=rng if bayes else None,
    )
    found = {parameter.name: parameter for parameter in uncertainty.parameters}
    twin = robot.with_values({name: parameter.value for name, parameter in found.items()})
    twin, lost = with_fitted_ranges(twin, uncertainty.ranges)
    latest, outdated = known | found, value_warnings(original, list(known.values()))
    parameters = [latest[name] for name in robot.parameters if name in latest]
    warnings = [each for each in (stand.warnings if stand else ()) if each not in outdated]
    if interrupted:
        warnings.insert(0, "The fit was interrupted. This twin is the best so far.")
    else:
        warnings += _warnings(robot, parameters, search.gains, mass is not None)
        warnings += range_conflict_warnings(robot, lost)
    return Identification(
        twin=twin,
        uncertainty=uncertainty,
        torque=stand.torque if stand else None,
        plain_friction=stand.plain_friction if stand else {},
        parameters=tuple(parameters),
        effects=(*(stand.effects if stand else ()), *search.gains),
        warnings=tuple(dict.fromkeys(warnings)),
        interrupted=interrupted,
    )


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


def _narrowed(robot: Robot, group: PriorGroup, known: Mapping[str, FittedParameter]) -> PriorGroup:
    """Take the priors from a fixed-base fit's intervals, doubled as those are optimistic."""
    deviations = []
    for deviation in group.deviations:
        if deviation.sizes and all(name in known for name in deviation.sizes):
            widths = [
                (known[name].high - known[name].low)
                / max(abs(float(size)) * (robot[name] if deviation.mode == "scale" else 1), 1e-12)
                for name, size in deviation.sizes.items()
            ]
            prior_std = float(
                np.clip(np.mean(widths) / Z95, deviation.difference_step / 4, deviation.prior_std)
            )
            deviation = replace(deviation, prior_std=prior_std, start_grid=())
        deviations.append(deviation)
    measured = all(new is not old for new, old in zip(deviations, group.deviations, strict=True))
    return replace(
        group, deviations=tuple(deviations), dof=_MEASURED_DOF if measured else group.dof
    )


def _warnings(
    robot: Robot, parameters: Sequence[FittedParameter], gains: Sequence[EffectGain], weighed: bool
) -> list[str]:
    bodies: dict[str, list[str]] = {}
    for parameter in parameters:
        family, body, quantity = split_name(parameter.name)
        if family == "body" and not parameter.identified:
            bodies.setdefault(body, []).append(quantity)
    named_below = [
        replace(p, identified=p.identified or p.name.startswith("body.")) for p in parameters
    ]
    warnings = value_warnings(robot, named_below, scale_known=True)
    if not weighed:
        warnings.append(
            "Angles show only ratios of masses and torques. The fit takes most parts to be as the "
            "model has them; weigh the robot and give --mass to be sure of the scale."
        )
    if bodies:
        warnings.append(
            "These logs cannot tell the following from other bodies' or the servos' values, so "
            "they depend on the model's: "
            + "; ".join(f"{body} ({', '.join(quantities)})" for body, quantities in bodies.items())
            + "."
        )
    fitted = {parameter.name for parameter in parameters} | robot.pinned
    masses = [n for n in robot.parameters if n.startswith("body.") and n.endswith(".mass")]
    if light := [split_name(name)[1] for name in masses if name not in fitted]:
        warnings.append(
            f"These bodies are too light to fit, and were not changed: {listing(light)}."
        )
    if unseen := [gain.name.lower() for gain in gains if not gain.kept]:
        warnings.append(
            f"No other value of {' or '.join(unseen)} fits clearly better than the model's. Only "
            "feet that slip or bounce show them."
        )
    return warnings
