"""Fits a twin to fixed-base logs, and gathers its uncertainty and its warnings."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import travel
from trueup.errors import TrueupError, listing
from trueup.identification.estimators.tracking import Tracking
from trueup.identification.fit_warnings import (
    data_warnings,
    range_conflict_warnings,
    value_warnings,
)
from trueup.identification.fixed_base.search import FixedBaseFit
from trueup.identification.inverse_dynamics.evidence import TorqueEvidence
from trueup.identification.inverse_dynamics.regression import TorqueFit
from trueup.identification.inverse_dynamics.samples import TorquesByLog
from trueup.identification.problem import stages
from trueup.identification.problem.stages import EffectGain
from trueup.identification.uncertainty.estimate import Uncertainty, estimate_uncertainty
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.optim.least_squares import Solution, least_squares
from trueup.progress import Progress, part_of
from trueup.robot.ranges import with_fitted_ranges
from trueup.robot.robot import Robot
from trueup.sim import actuator_models

_MIN_ROWS = 20
_VARYING_FRICTION = (
    "friction_motor",
    "friction_load",
    *actuator_models.STRIBECK_TERMS,
    *actuator_models.RIPPLE_TERMS,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Identification:
    """A fitted twin that has not yet been saved or validated."""

    twin: Robot
    plain_friction: dict[str, float]
    """The constant friction in [N m] that best approximates a varying one, by parameter name."""
    parameters: tuple[FittedParameter, ...]
    effects: tuple[EffectGain, ...]
    warnings: tuple[str, ...]
    interrupted: bool
    uncertainty: Uncertainty = field(default_factory=Uncertainty)
    torque: TorqueFit | None = None
    tracking: Tracking | None = None


def require_motion(segments: Sequence[ReplayData]) -> None:
    """Refuse logs from which nothing could be learned."""
    labels = listing((segment.label for segment in segments), 3)
    if max(len(segment.t) for segment in segments) < _MIN_ROWS:
        raise TrueupError(f"{labels}: too short to fit; a log needs at least {_MIN_ROWS} rows.")
    if not any(travel(segment).any() for segment in segments):
        raise TrueupError(
            f"{labels}: no motion to fit; no joint moves by more than its noise. Record the robot "
            "while it follows steps or a sweep, and check that its torque is on."
        )


def start_fixed_base(
    robot: Robot,
    segments: Sequence[ReplayData],
    seed: int,
    logged: TorquesByLog | None = None,
    also: Collection[str] = (),
) -> FixedBaseFit:
    """Prepare a search on fixed-base logs.

    Args:
        robot: The model, whose values are the means of the priors.
        segments: The training data.
        seed: The seed of every random choice.
        logged: The torques of the logs that have them.
        also: Keys of `stages.ON_REQUEST`.
    """
    robot = robot.with_values(shared_conditions(segments))
    torques = TorqueEvidence.gather(robot, segments, logged or {})
    return FixedBaseFit(robot, segments, seed, torques, also)


def fit_fixed_base(
    search: FixedBaseFit,
    step: Callable[[Progress], None],
    progress: Progress,
    *,
    intervals: bool = True,
    bayes: bool = False,
) -> Identification:
    """Take a step of a search, and gather its result. A KeyboardInterrupt keeps the best so far.

    Args:
        search: The search.
        step: Runs it, or refits it.
        progress: Receives the current step and the fraction that is done.
        intervals: Whether to estimate the uncertainty, or to report that of the priors.
        bayes: Whether to draw from the posterior.
    """
    robot, torques, seed = search.data.original, search.torques, search.seed
    interrupted, plain_friction = False, {}
    try:
        step(part_of(progress, 0, 0.5) if bayes else progress)
        plain_friction = _plain_friction(search)
    except KeyboardInterrupt:
        interrupted = True
    # The Jacobian of an interrupted search may belong to other windows.
    best = search.best if intervals and not interrupted else search.best.without_jacobian()
    uncertainty = estimate_uncertainty(
        robot, search.fitted, best, seed, bayes, part_of(progress, 0.5, 1)
    )
    twin, lost = with_fitted_ranges(search.twin, uncertainty.ranges)
    parameters = torques.completed(search.twin, uncertainty.parameters)
    parameters.sort(key=lambda parameter: list(robot.parameters).index(parameter.name))
    warnings = data_warnings(search.data, search.twin) + torques.notes
    if interrupted := interrupted or uncertainty.interrupted:
        warnings.insert(
            0, "The fit was interrupted. This twin is the best so far, without intervals."
        )
    elif intervals:
        warnings += value_warnings(robot, parameters, scale_known=torques.scale is not None)
        warnings += [*uncertainty.warnings, *range_conflict_warnings(robot, lost)]
    return Identification(
        twin=twin,
        uncertainty=uncertainty,
        plain_friction=plain_friction,
        parameters=tuple(parameters),
        effects=tuple(search.selection.gains.values()),
        warnings=tuple(warnings),
        interrupted=interrupted,
        torque=torques.result(),
    )


def shared_conditions(segments: Sequence[ReplayData]) -> dict[str, float]:
    """Return the values that every log states alike, such as gains. They belong to the robot."""
    return {
        name: value
        for name, value in segments[0].conditions.items()
        if all(segment.conditions.get(name) == value for segment in segments)
    }


def _plain_friction(search: FixedBaseFit) -> dict[str, float]:
    twin, segments = search.twin, search.data.segments
    if not any(twin.servo_values(quantity).any() for quantity in _VARYING_FRICTION):
        return {}
    plain = twin.with_values({f"servo.*.{quantity}": 0.0 for quantity in _VARYING_FRICTION})
    stage = stages.Stage("", ("servo.*.friction",), tied=False)
    variables = stages.stage_variables(plain.unpinned(), stage, segments)
    values = {name: parameter.value for name, parameter in plain.parameters.items()}
    values = {name: value for name, value in values.items() if value != search.data.robot[name]}
    problem = search.data.problem(search.data.sample(values, 0.7), values)
    start = Solution((), values).extended(variables)
    found = least_squares(problem, start, 2).values
    return {variable.names[0]: found[variable.names[0]] for variable in variables}
