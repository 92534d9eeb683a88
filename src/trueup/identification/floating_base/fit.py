"""From logs of a freely moving robot to a twin, starting from what a stand has shown, if any."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.errors import TrueupError, listing
from trueup.identification.fixed_base.fit import Identification, shared_conditions
from trueup.identification.fixed_base.search import EffectGain
from trueup.identification.fixed_base.warnings import lost_range_cautions, value_cautions
from trueup.identification.floating_base.descent import Descent, added_mass
from trueup.identification.floating_base.knobs import Knob, turned
from trueup.identification.floating_base.parts import PriorGroup, find_parts, ground_parts
from trueup.identification.floating_base.supports import WINDOW_SECONDS, guided_replay
from trueup.identification.floating_base.uncertainty import appraise_free
from trueup.identification.problem.open_loop import typical_error
from trueup.identification.uncertainty.estimate import Uncertainty
from trueup.identification.uncertainty.intervals import Z95, FittedParameter
from trueup.progress import Progress
from trueup.robot.mass import total_mass, with_weighed_base
from trueup.robot.parameters.parameter import split_name
from trueup.robot.ranges import with_fitted_ranges
from trueup.robot.robot import Robot

_WORK, _LEAST_WINDOWS = 100_000, 4
"""Steps times degrees of freedom in one replay of all the windows."""
_EARLY_ROUNDS, _LATE_ROUNDS = 6, 5
_GROUND_GAIN = 0.03
_MEASURED_TAILS = 30.0
"""A model may be far off in one part, but a measurement is not."""


class FloatingBaseFit:
    """The main parts on half the windows, the ground if the other half agrees, then everything."""

    def __init__(
        self,
        robot: Robot,
        trials: Sequence[ReplayData],
        known: Mapping[str, FittedParameter],
        mass: float | None,
        seed: int,
        also: Collection[str],
    ) -> None:
        self.robot, self._mass = robot, mass
        windows = cut_windows(trials, WINDOW_SECONDS)
        if not windows:
            raise TrueupError(f"{listing((t.label for t in trials), 3)}: too few new readings.")
        each = robot.model.compiled.nv * WINDOW_SECONDS / guided_replay(robot, windows[:1]).timestep
        count = max(round(_WORK / each), _LEAST_WINDOWS)
        self._windows = windows = pick_windows(windows, count, np.random.default_rng(seed))
        self._fitted, self._checked = (
            guided_replay(robot, side) for side in (windows[::2], windows[1::2] or windows)
        )
        self._parts = [_narrowed(robot, part, known) for part in find_parts(robot, trials, also)]
        if not any(part.main for part in self._parts):
            raise TrueupError("--set leaves nothing to fit.")
        self._on_ground = any(trial.hook is None for trial in trials)
        self.gains: list[EffectGain] = []
        start = self._weighed_start()
        self.descent = Descent(self._fitted, self._main_parts(), start, mass)

    def run(self, progress: Progress) -> None:
        self.descent.leap()
        for round_ in range(_EARLY_ROUNDS):
            progress("Servos and main bodies", 0.3 * round_ / _EARLY_ROUNDS)
            if not self.descent.round():
                break
        before, after = self._errors([{}, self.descent.by_knob])
        self.gains.append(
            EffectGain(name="Servos and main bodies", kept=True, before=before, after=after)
        )
        for name, part in ground_parts(self.robot).items() if self._on_ground else ():
            progress(name, 0.3)
            self._try_ground(name, part)
        fine = guided_replay(self.robot, self._windows, fine=True)
        coarse = guided_replay(self.robot, self._windows)
        self.descent = Descent(fine, self._parts, self.descent.by_knob, self._mass, coarse)
        for round_ in range(_LATE_ROUNDS):
            progress("All together", 0.35 + 0.65 * round_ / _LATE_ROUNDS)
            if not self.descent.round() and round_:
                break

    def _main_parts(self) -> list[PriorGroup]:
        return [part for part in self._parts if part.main]

    def _weighed_start(self) -> dict[Knob, float]:
        """With what the scales show beyond the model in the heaviest body that may change."""
        if self._mass is None:
            return {}
        part = max(self._parts, key=lambda part: added_mass(part.knobs[0]))
        if added_mass(knob := part.knobs[0]) <= 0:
            raise TrueupError("--mass cannot be met, since no body's mass is free to change.")
        self._parts[self._parts.index(part)] = replace(part, main=True)
        setting = (self._mass - total_mass(self.robot)) / added_mass(knob)
        return {knob: float(np.clip(setting, *knob.bounds))}

    def _errors(self, settings: Sequence[Mapping[Knob, float]]) -> list[float]:
        replay = self._checked
        candidates = [turned(replay, list(x), np.array([*x.values()])) for x in settings]
        return list(typical_error(replay.innovations(candidates)[:, replay.scored]).tolist())

    def _try_ground(self, name: str, part: PriorGroup) -> None:
        (knob,), now = part.knobs, self.descent.by_knob
        before, *rungs = self._errors([now, *(now | {knob: x} for x in knob.ladder)])
        after = min(rungs)
        if after < (1 - _GROUND_GAIN / 3) * before:
            # The other parts have been standing in for it, and must first let go.
            start = now | {knob: knob.ladder[rungs.index(after)]}
            descent = Descent(self._fitted, [*self._main_parts(), part], start, self._mass)
            for _ in range(_EARLY_ROUNDS):
                if not descent.round():
                    break
            before, after = self._errors([now, descent.by_knob])
            if kept := after < (1 - _GROUND_GAIN) * before:
                self._parts, self.descent = [*self._parts, part], descent
        else:
            kept = False
        self.gains.append(EffectGain(name=name, kept=kept, before=before, after=after))


def identify_free(
    original: Robot,
    trials: Sequence[ReplayData],
    stand: Identification | None,
    mass: float | None,
    seed: int,
    progress: Progress,
    *,
    also: Collection[str] = (),
    bayes: bool = False,
) -> Identification:
    """Fit a robot to free trials. A KeyboardInterrupt ends the search, and keeps its best.

    Args:
        original: The robot before any fit.
        trials: With the IMU's attitude.
        stand: The fit to logs from a stand, which gives the priors.
        mass: The robot's weighed total, kg.
        seed: Of the choice of windows.
        progress: Is told what is being done.
        also: Keys of `stages.ON_REQUEST`.
        bayes: Whether to draw from the posterior.
    """
    original = original.with_values(shared_conditions(trials))
    known = {p.name: p for p in stand.parameters} if stand else {}
    robot = original
    if stand:
        # Without its contacts, which a stand can turn off, it would have no ground.
        robot = replace(stand.twin, config=original.config)
    search = FloatingBaseFit(robot, trials, known, mass, seed, also)
    try:
        search.run(progress)
        interrupted = False
    except KeyboardInterrupt:
        interrupted = True
    earlier, rng = stand.appraisal if stand else Uncertainty(), np.random.default_rng(seed)
    appraisal = appraise_free(
        original,
        robot,
        search.descent,
        earlier,
        known,
        interrupted=interrupted,
        rng=rng if bayes else None,
    )
    found = {parameter.name: parameter for parameter in appraisal.parameters}
    twin = robot.with_values({name: parameter.value for name, parameter in found.items()})
    twin, lost = with_fitted_ranges(twin, appraisal.ranges)
    latest, outdated = known | found, value_cautions(original, list(known.values()))
    parameters = [latest[name] for name in robot.parameters if name in latest]
    warnings = [each for each in (stand.warnings if stand else ()) if each not in outdated]
    if interrupted:
        warnings.insert(0, "The fit was interrupted. This twin is the best so far.")
    else:
        warnings += _cautions(robot, parameters, search.gains, mass is not None)
        warnings += lost_range_cautions(robot, lost)
    return Identification(
        twin=twin,
        appraisal=appraisal,
        torque=stand.torque if stand else None,
        plain_friction=stand.plain_friction if stand else {},
        parameters=tuple(parameters),
        effects=(*(stand.effects if stand else ()), *search.gains),
        warnings=tuple(dict.fromkeys(warnings)),
        interrupted=interrupted,
    )


def weigh_base(found: Identification, original: Robot, mass: float) -> Identification:
    """A fit on a stand, with the base as heavy as the weighed total, kg, says."""
    twin = with_weighed_base(found.twin, mass)
    name = f"body.{twin.model.compiled.body(twin.root_body).name}.mass"
    others = [p for p in found.parameters if p.name.endswith(".mass")]
    doubt = sum(p.high - p.low for p in others) / 2
    base = FittedParameter(
        name=name,
        unit="kg",
        nominal=original[name],
        value=twin[name],
        low=max(twin[name] - doubt, 0.0),
        high=twin[name] + doubt,
        identified=True,
    )
    note = f"A stand cannot weigh the base, so {name} is what the other bodies leave of --mass."
    return replace(
        found, twin=twin, parameters=(*found.parameters, base), warnings=(*found.warnings, note)
    )


def _narrowed(robot: Robot, part: PriorGroup, known: Mapping[str, FittedParameter]) -> PriorGroup:
    """With a stand's intervals as its priors, doubled because they are the least uncertainty."""
    knobs = []
    for knob in part.knobs:
        if knob.sizes and all(name in known for name in knob.sizes):
            widths = [
                (known[name].high - known[name].low)
                / max(abs(float(size)) * (robot[name] if knob.how == "scale" else 1), 1e-12)
                for name, size in knob.sizes.items()
            ]
            usual = float(np.clip(np.mean(widths) / Z95, knob.probe / 4, knob.usual))
            knob = replace(knob, usual=usual, ladder=())
        knobs.append(knob)
    measured = all(new is not old for new, old in zip(knobs, part.knobs, strict=True))
    return replace(part, knobs=tuple(knobs), tails=_MEASURED_TAILS if measured else part.tails)


def _cautions(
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
    cautions = value_cautions(robot, named_below, scale_known=True)
    if not weighed:
        cautions.append(
            "Angles show only ratios of masses and torques. The fit takes most parts to be as the "
            "model has them; weigh the robot and give --mass to be sure of the scale."
        )
    if bodies:
        cautions.append(
            "These logs cannot tell the following from other bodies' or the servos' values, so "
            "they lean on the model's: "
            + "; ".join(f"{body} ({', '.join(quantities)})" for body, quantities in bodies.items())
            + "."
        )
    fitted = {parameter.name for parameter in parameters} | robot.pinned
    masses = [n for n in robot.parameters if n.startswith("body.") and n.endswith(".mass")]
    if light := [split_name(name)[1] for name in masses if name not in fitted]:
        cautions.append(f"Too light to show, and left as they are: {listing(light)}.")
    if unseen := [gain.name.lower() for gain in gains if not gain.kept]:
        cautions.append(
            f"No other value of {' or '.join(unseen)} fits clearly better than the model's. Only "
            "feet that slip or bounce show them."
        )
    return cautions
