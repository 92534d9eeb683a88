"""Finding physical faults by model selection on the one-step predictor's errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.descriptions import describe
from trueup.diagnosis.model_based.deviations import apply_deviations
from trueup.diagnosis.model_based.model_selection import Cause, Hypothesis, ModelSelection
from trueup.diagnosis.model_based.replay_plots import improvement
from trueup.diagnosis.model_based.residual_analysis import check_resonance, measure_latency
from trueup.diagnosis.model_based.suspects import find_causes
from trueup.diagnosis.result import Latency
from trueup.faults import FAULTS
from trueup.identification.problem.likelihood import COMPLEXITY_PENALTY, negative_log_likelihood
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.progress import Progress
from trueup.sim.fault_injection import FaultInjection, scaled_actions

_MIN_SECONDS = 1.5
"""A replay [s] shorter than this shows only gross faults."""
_FEW_ITERATIONS = 4
_MINOR = 0.2
"""A cause that explains less than this fraction of what the first does is only a note."""


@dataclass(frozen=True, eq=False)
class Physics:
    """The physical faults that a replay shows."""

    output: CheckOutput
    latency: Latency | None = None
    fitted: Mapping[str, float] = field(default_factory=dict)


def check_physics(
    segments: UsableSegments,
    start: Mapping[str, float],
    scale_is_open: bool,
    seed: int,
    progress: Progress,
) -> Physics:
    """Find the physical faults that a replay shows, from some coarse parameter values."""
    output = CheckOutput(logs=tuple(segments.trajectories))
    windows = segments.windows(np.random.default_rng(seed))
    predictor = segments.predictor(windows)
    if predictor.seconds < _MIN_SECONDS:
        return Physics(output)
    causes, others = find_causes(predictor, segments.heat(windows), scale_is_open)
    x = {}
    for deviation in (cause.deviations[0] for cause in causes):
        name, size = next(iter(deviation.sizes.items()), ("action.scale", 1.0))
        if name in start and deviation.mode != "limit" and not name.endswith(".strength"):
            old = float(predictor.value(name).mean()) if deviation.sizes else 1.0
            adds = deviation.sizes and deviation.mode == "add"
            x[deviation] = float((start[name] - old) / size if adds else np.log(start[name] / old))
    selection = ModelSelection(predictor, causes, others, Candidate())
    best = selection.run(x, progress)
    visible = {cause: selection.visibility(best, cause) > COMPLEXITY_PENALTY for cause in causes}
    for code in {cause.code for cause in causes}:
        if np.mean([seen for cause, seen in visible.items() if cause.code == code]) >= 0.5:
            output.mark_checked(code)
        else:
            output.needs[code] = FAULTS[code].informative_log
    latency = _report(output, selection, best, segments)
    _warn_of_simulated_logs(output, predictor, best)
    innovations = predictor.innovations([selection.candidate(best.x)])[0]
    check_resonance(output, predictor, innovations, segments.longest)
    if latency is None or "timing.latency" not in output.checked:
        return Physics(output)
    measured = measure_latency(
        output, predictor, best.innovations, selection.jacobian(causes[0].deviations[0]), latency
    )
    output.amend("timing.latency", measured.words())
    return Physics(output, measured)


def _warn_of_simulated_logs(
    output: CheckOutput, predictor: OneStepPredictor, best: Hypothesis
) -> None:
    iterations = predictor.robot.model.compiled.opt.iterations
    faults = output.faults(*(cause.code for cause in best.causes))
    if faults and output.has("timing.synthetic") and iterations <= _FEW_ITERATIONS:
        output.warnings.append(
            f"The model cuts MuJoCo's solver short, at iterations = {iterations}. If this log comes"
            " from simulating it so, the solver's own errors show here as physical faults."
        )


def _report(
    output: CheckOutput, selection: ModelSelection, best: Hypothesis, segments: UsableSegments
) -> float | None:
    """Report the causes in order of how much each explains, and return the mean latency [s]."""
    predictor, delay = selection.predictor, selection.indices(selection.causes[:1])
    points = [best.x, *(selection.without(best, cause) for cause in best.causes)]
    whole, *parts = predictor.innovations(list(map(selection.candidate, points)))
    gains = np.array(
        [negative_log_likelihood(predictor, x[predictor.scored]) for x in parts]
    ) - negative_log_likelihood(predictor, whole[predictor.scored])
    # MuJoCo moves a joint by the speed at the end of a step, and so runs half a step early.
    found = replace(best, x=best.x.copy())
    found.x[delay] = max(
        found.x[delay[0]] - predictor.timestep / 2, selection.causes[0].deviations[0].bounds[0]
    )
    large = [
        at
        for at in np.argsort(-gains)
        if selection.is_large(found, best.causes[at]) and gains[at] > COMPLEXITY_PENALTY
    ]
    for at in large:
        evidence, plot = improvement(predictor, parts[at], whole)
        cause = best.causes[at]
        before, after, own = _values(selection, found, cause)
        trajectory = next(iter(segments.trajectories.values()))
        description = describe(cause, own, before, after, trajectory)
        injection = FaultInjection(values=after)
        harmless = FAULTS[cause.code].harmless_sign * own[0] > 0
        if cause.code == "action.scale":
            injection = scaled_actions(predictor.robot.home, description.value)
        if predictor.robot.floating and FAULTS[cause.code].weakening_sign * own[0] > 0:
            # The ground holds a limb that is too weak to lift itself.
            output.withdraw("servo.stall", cause.joints or None)
        output.report(
            cause.code,
            f"{description.claim}. {evidence}{_confounder(selection, best, cause)}",
            plot,
            fix=description.fix,
            extra_fix=description.extra_fix,
            fault=not harmless and gains[at] > _MINOR * gains[large[0]],
            joints=cause.joints,
            value=description.value,
            injection=injection,
        )
    return float(np.mean([*_values(selection, found, selection.causes[0])[1].values()]))


def _values(
    selection: ModelSelection, best: Hypothesis, cause: Cause
) -> tuple[dict[str, float], dict[str, float], np.ndarray]:
    """Return a cause's parameters as modelled and as fitted, where they differ most, and its x."""
    predictor, own = selection.predictor, best.x[selection.indices([cause])]
    names = [name for deviation in cause.deviations for name in deviation.sizes]
    changed = apply_deviations(predictor, cause.deviations, own).values
    before, after = {}, {}
    for name in names:
        old, parameter = predictor.value(name), predictor.robot.parameters[name]
        new = np.broadcast_to(changed.get(name, old), old.shape).clip(parameter.low, parameter.high)
        window = np.abs(new - old).argmax()
        before[name], after[name] = float(old[window]), float(new[window])
    return before, after, own


def _confounder(selection: ModelSelection, best: Hypothesis, cause: Cause) -> str:
    other = selection.confounded_with.get(cause)
    if other is None or (other.code, other.joints) == (cause.code, cause.joints):
        return ""
    name = f"{other.code} of {other.joints[0]}" if len(other.joints) == 1 else other.code
    test = (
        "A sweep of each joint on a stand"
        if selection.predictor.robot.floating
        else "A log with wider and faster motion"
    )
    return f" But {name} fits nearly as well. {test} would tell them apart."
