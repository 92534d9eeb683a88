"""From a robot and its training logs to a twin, with what the user should know about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import travel
from trueup.errors import TrueupError, listing
from trueup.identification.estimators.tracking import Tracking
from trueup.identification.fixed_base.search import EffectGain, FixedBaseFit
from trueup.identification.fixed_base.warnings import (
    data_cautions,
    lost_range_cautions,
    value_cautions,
)
from trueup.identification.inverse_dynamics.evidence import TorqueEvidence
from trueup.identification.inverse_dynamics.regression import TorqueFit
from trueup.identification.inverse_dynamics.samples import Logged
from trueup.identification.problem import stages
from trueup.identification.problem.solver import Solution, descend
from trueup.identification.uncertainty.estimate import Uncertainty, estimate_uncertainty
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.progress import Progress, part_of
from trueup.robot.ranges import with_fitted_ranges
from trueup.robot.robot import Robot
from trueup.sim import actuator_models

_LEAST_ROWS = 20
_VARYING_FRICTION = (
    "friction_motor",
    "friction_load",
    *actuator_models.STRIBECK_TERMS,
    *actuator_models.RIPPLE_TERMS,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Identification:
    twin: Robot
    plain_friction: dict[str, float]
    """By parameter name: the constant friction, N m, that best stands in for one that varies."""
    parameters: tuple[FittedParameter, ...]
    effects: tuple[EffectGain, ...]
    warnings: tuple[str, ...]
    interrupted: bool
    appraisal: Uncertainty = field(default_factory=Uncertainty)
    torque: TorqueFit | None = None
    tracking: Tracking | None = None


def require_motion(trials: Sequence[ReplayData]) -> None:
    """Refuse logs from which nothing could be learned."""
    labels = listing((trial.label for trial in trials), 3)
    if max(len(trial.t) for trial in trials) < _LEAST_ROWS:
        raise TrueupError(f"{labels}: too short to fit; a log needs at least {_LEAST_ROWS} rows.")
    if not any(travel(trial).any() for trial in trials):
        raise TrueupError(
            f"{labels}: no motion to fit; no joint moves by more than its noise. Record the robot "
            "while it follows steps or a sweep, and check that its torque is on."
        )


def identify(
    robot: Robot,
    trials: Sequence[ReplayData],
    seed: int,
    progress: Progress,
    *,
    logged: Logged | None = None,
    also: Collection[str] = (),
    bayes: bool = False,
) -> Identification:
    """Fit a robot's parameters. A KeyboardInterrupt ends the search, and keeps its best."""
    robot = robot.with_values(shared_conditions(trials))
    torques = TorqueEvidence.gather(robot, trials, logged or {})
    search = FixedBaseFit(robot, trials, seed, torques, also)
    interrupted, plain_friction = False, {}
    try:
        search.run(part_of(progress, 0, 0.5) if bayes else progress)
        plain_friction = _plain_friction(search, seed)
    except KeyboardInterrupt:
        interrupted = True
    # Slopes from an interrupted search may belong to other windows.
    best = search.best.without_slopes() if interrupted else search.best
    appraisal = estimate_uncertainty(
        robot, search.fitted, best, seed, bayes, part_of(progress, 0.5, 1)
    )
    twin, lost = with_fitted_ranges(search.twin, appraisal.ranges)
    parameters = torques.completed(search.twin, appraisal.parameters)
    parameters.sort(key=lambda parameter: list(robot.parameters).index(parameter.name))
    warnings = data_cautions(search.data, search.twin) + torques.notes
    if interrupted:
        warnings.insert(
            0, "The fit was interrupted. This twin is the best so far, without intervals."
        )
    else:
        warnings += value_cautions(robot, parameters, scale_known=torques.scale is not None)
        warnings += [*appraisal.warnings, *lost_range_cautions(robot, lost)]
    return Identification(
        twin=twin,
        appraisal=appraisal,
        plain_friction=plain_friction,
        parameters=tuple(parameters),
        effects=tuple(search.gains.values()),
        warnings=tuple(warnings),
        interrupted=interrupted,
        torque=torques.result(),
    )


def shared_conditions(trials: Sequence[ReplayData]) -> dict[str, float]:
    """What every log states alike, such as its gains, is a fact about the robot."""
    return {
        name: value
        for name, value in trials[0].conditions.items()
        if all(trial.conditions.get(name) == value for trial in trials)
    }


def _plain_friction(search: FixedBaseFit, seed: int) -> dict[str, float]:
    twin, trials = search.twin, search.data.trials
    if not any(twin.servo_values(quantity).any() for quantity in _VARYING_FRICTION):
        return {}
    plain = twin.with_values({f"servo.*.{quantity}": 0.0 for quantity in _VARYING_FRICTION})
    stage = stages.Stage("", ("servo.*.friction",), tied=False)
    variables = stages.stage_variables(plain.unpinned(), stage, trials)
    values = {name: parameter.value for name, parameter in plain.parameters.items()}
    values = {name: value for name, value in values.items() if value != search.data.robot[name]}
    objective = search.data.objective(search.data.sample(values, 0.7), values)
    start = Solution((), values).extended(plain, variables)
    found = descend(objective, start, 2, np.random.default_rng(seed)).values
    return {variable.names[0]: found[variable.names[0]] for variable in variables}
