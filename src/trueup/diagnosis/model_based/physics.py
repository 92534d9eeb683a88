"""Physical causes: replay the logs, and let the causes compete."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.dead_servos import find_dead_servo
from trueup.diagnosis.model_based.descriptions import describe
from trueup.diagnosis.model_based.replay_plots import describe_improvement, innovation_plot
from trueup.diagnosis.model_based.residual_analysis import check_resonance, measure_latency
from trueup.diagnosis.model_based.suspects import find_causes
from trueup.diagnosis.model_based.wiring_selection import WiringHypothesis, select_wiring
from trueup.diagnosis.result import Latency
from trueup.faults import FAULTS
from trueup.identification.floating_base.deviations import apply_deviations
from trueup.identification.floating_base.model_selection import Cause, Hypothesis, ModelSelection
from trueup.identification.problem.likelihood import COMPLEXITY_PENALTY, negative_log_likelihood
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.progress import Progress, part_of
from trueup.sim.fault_injection import FaultInjection, scaled_actions

_SCREENED_SHARE = 0.35
_GROSS_SECONDS, _LEAST_SECONDS = 0.25, 1.5
"""With less than the first, replay tells nothing; with less than the second, only gross causes."""
_FEW_ITERATIONS = 4
_MINOR = 0.2
"""A cause that explains less than this share of what the first does is only a note."""


def check_physics(
    output: CheckOutput,
    segments: UsableSegments,
    hypotheses: Sequence[WiringHypothesis],
    scale_is_open: bool,
    seed: int,
    progress: Progress,
) -> Latency | None:
    rng = np.random.default_rng(seed)
    progress("Trying other wirings", 0.0)
    if not (few := segments.windows(rng, _SCREENED_SHARE)):
        return None
    replay = segments.predictor(few)
    if replay.seconds < _GROSS_SECONDS:
        output.replay_needs = "half a second or more of motion before any fall"
        return None
    causes = find_causes(replay, None, scale_is_open)[0]
    base, start = select_wiring(output, replay, causes, list(hypotheses))
    output.mark_checked("joint.sign", "imu.axes")

    def screened(replay: OneStepPredictor) -> Candidate:
        return base | apply_deviations(replay, list(start), np.array([*start.values()]))

    find_dead_servo(output, segments, screened)
    if not segments.segments or not (windows := segments.windows(rng)):
        return None
    replay = segments.predictor(windows)
    if replay.seconds < _LEAST_SECONDS and output.faults():
        return None
    causes, others = find_causes(replay, segments.heat(windows), scale_is_open)
    laddered = [
        deviation for cause in causes for deviation in cause.deviations if deviation.start_grid
    ]
    contest = ModelSelection(replay, causes, others, base)
    account = contest.run(
        dict(zip(laddered, start.values(), strict=True)), part_of(progress, 0.15, 1)
    )
    visible = {cause: contest.visibility(account, cause) > COMPLEXITY_PENALTY for cause in causes}
    for code in {cause.code for cause in causes}:
        if np.mean([seen for cause, seen in visible.items() if cause.code == code]) >= 0.5:
            output.mark_checked(code)
        else:
            output.needs[code] = FAULTS[code].informative_log
    latency = _report(output, contest, account, segments)
    _doubt_simulated_logs(output, replay, account)
    innovations = replay.innovations([contest.candidate(account.x)])[0]
    check_resonance(output, replay, innovations, segments.longest)
    if latency is None or "timing.latency" not in output.checked:
        return None
    measured = measure_latency(
        output, replay, account.innovations, contest.jacobian(causes[0].deviations[0]), latency
    )
    output.amend("timing.latency", measured.words())
    return measured


def _doubt_simulated_logs(
    output: CheckOutput, replay: OneStepPredictor, account: Hypothesis
) -> None:
    iterations = replay.robot.model.compiled.opt.iterations
    synthetic = output.has("timing.synthetic")
    if (
        synthetic
        and iterations <= _FEW_ITERATIONS
        and output.faults(*(c.code for c in account.causes))
    ):
        output.warnings.append(
            f"The model cuts MuJoCo's solver short, at iterations = {iterations}. If this log comes"
            " from simulating it so, the solver's own errors show here as physical faults."
        )


def _report(
    output: CheckOutput, contest: ModelSelection, account: Hypothesis, segments: UsableSegments
) -> float | None:
    """Report the causes by how much each explains. Returns the mean latency."""
    replay, delay = contest.predictor, contest.indices(contest.causes[:1])
    settings = [account.x, *(contest.without(account, cause) for cause in account.causes)]
    whole, *parts = replay.innovations(list(map(contest.candidate, settings)))
    gains = np.array(
        [negative_log_likelihood(replay, x[replay.scored]) for x in parts]
    ) - negative_log_likelihood(replay, whole[replay.scored])
    # MuJoCo moves a joint by the speed at the end of a step, and so runs half a step early.
    found = replace(account, x=account.x.copy())
    found.x[delay] = max(
        found.x[delay[0]] - replay.timestep / 2, contest.causes[0].deviations[0].bounds[0]
    )
    large = [
        at
        for at in np.argsort(-gains)
        if contest.is_large(found, account.causes[at]) and gains[at] > COMPLEXITY_PENALTY
    ]
    for at in large:
        evidence, plot = (
            describe_improvement(replay, parts[at], whole),
            innovation_plot(replay, parts[at], whole),
        )
        cause = account.causes[at]
        before, after, own = _values(contest, found, cause)
        trajectory = next(iter(segments.trajectories.values()))
        verdict = describe(cause, own, before, after, trajectory)
        injection = FaultInjection(values=after)
        harmless = FAULTS[cause.code].harmless_sign * own[0] > 0
        if cause.code == "action.scale":
            injection = scaled_actions(replay.robot.home, verdict.value)
        if replay.robot.floating and FAULTS[cause.code].weakening_sign * own[0] > 0:
            # The ground holds a limb that is too weak to lift itself.
            output.withdraw("servo.stall", cause.joints or None)
        output.report(
            cause.code,
            f"{verdict.claim}. {evidence}{_rival(contest, account, cause)}",
            plot,
            fix=verdict.fix,
            fault=not harmless and gains[at] > _MINOR * gains[large[0]],
            joints=cause.joints,
            value=verdict.value,
            injection=injection,
        )
    return float(np.mean([*_values(contest, found, contest.causes[0])[1].values()]))


def _values(
    contest: ModelSelection, account: Hypothesis, cause: Cause
) -> tuple[dict[str, float], dict[str, float], np.ndarray]:
    """A cause's parameters as modelled and as found, in the window where they differ most."""
    replay, own = contest.predictor, account.x[contest.indices([cause])]
    names = [name for deviation in cause.deviations for name in deviation.sizes]
    changed = apply_deviations(replay, cause.deviations, own).values
    before, after = {}, {}
    for name in names:
        old, parameter = replay.value(name), replay.robot.parameters[name]
        new = np.broadcast_to(changed.get(name, old), old.shape).clip(parameter.low, parameter.high)
        window = np.abs(new - old).argmax()
        before[name], after[name] = float(old[window]), float(new[window])
    return before, after, own


def _rival(contest: ModelSelection, account: Hypothesis, cause: Cause) -> str:
    rival = contest.confounded_with.get(cause)
    if rival is None or (rival.code, rival.joints) == (cause.code, cause.joints):
        return ""
    name = f"{rival.code} of {rival.joints[0]}" if len(rival.joints) == 1 else rival.code
    test = (
        "A sweep of each joint on a stand"
        if contest.predictor.robot.floating
        else "A log with wider and faster motion"
    )
    return f" But {name} fits nearly as well. {test} would tell them apart."
