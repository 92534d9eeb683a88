"""Physical causes: replay the logs, and let the causes compete."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.descriptions import describe
from trueup.diagnosis.model_based.replay_plots import account_plot, improvement
from trueup.diagnosis.model_based.residual_analysis import Latency, check_resonance, measure_latency
from trueup.diagnosis.model_based.suspects import find_causes
from trueup.diagnosis.model_based.wiring_selection import WiringHypothesis, select_wiring
from trueup.diagnosis.signal_checks.limp import find_limp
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
    case: CheckOutput,
    stretches: UsableSegments,
    rewires: Sequence[WiringHypothesis],
    scale_is_open: bool,
    seed: int,
    progress: Progress,
) -> Latency | None:
    rng = np.random.default_rng(seed)
    progress("Trying other wirings", 0.0)
    if not (few := stretches.windows(rng, _SCREENED_SHARE)):
        return None
    replay = stretches.predictor(few)
    if replay.seconds < _GROSS_SECONDS:
        case.replay_needs = "half a second or more of motion before any fall"
        return None
    causes = find_causes(replay, None, scale_is_open)[0]
    base, start = select_wiring(case, replay, causes, list(rewires))
    case.cover("joint.sign", "imu.axes")

    def screened(replay: OneStepPredictor) -> Candidate:
        return base | apply_deviations(replay, list(start), np.array([*start.values()]))

    find_limp(case, stretches, screened)
    if not stretches.segments or not (windows := stretches.windows(rng)):
        return None
    replay = stretches.predictor(windows)
    if replay.seconds < _LEAST_SECONDS and case.faults():
        return None
    causes, others = find_causes(replay, stretches.heat(windows), scale_is_open)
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
            case.cover(code)
        else:
            case.needs[code] = FAULTS[code].informative_log
    latency = _report(case, contest, account, stretches)
    _doubt_simulated_logs(case, replay, account)
    innovations = replay.innovations([contest.candidate(account.x)])[0]
    check_resonance(case, replay, innovations, stretches.longest)
    if latency is None or "timing.latency" not in case.checked:
        return None
    measured = measure_latency(
        case, replay, account.innovations, contest.jacobian(causes[0].deviations[0]), latency
    )
    case.amend("timing.latency", measured.words())
    return measured


def _doubt_simulated_logs(case: CheckOutput, replay: OneStepPredictor, account: Hypothesis) -> None:
    iterations = replay.robot.model.compiled.opt.iterations
    synthetic = any(lead.finding.code == "timing.synthetic" for lead in case.leads)
    if (
        synthetic
        and iterations <= _FEW_ITERATIONS
        and case.faults(*(c.code for c in account.causes))
    ):
        case.warnings.append(
            f"The model cuts MuJoCo's solver short, at iterations = {iterations}. If this log comes"
            " from simulating it so, the solver's own errors show here as physical faults."
        )


def _report(
    case: CheckOutput, contest: ModelSelection, account: Hypothesis, stretches: UsableSegments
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
            improvement(replay, parts[at], whole),
            account_plot(replay, parts[at], whole),
        )
        cause = account.causes[at]
        before, after, own = _values(contest, found, cause)
        recording = next(iter(stretches.trajectories.values()))
        verdict = describe(cause, own, before, after, recording)
        flaws = FaultInjection(values=after)
        harmless = FAULTS[cause.code].harmless_sign * own[0] > 0
        if cause.code == "action.scale":
            flaws = scaled_actions(replay.robot.home, verdict.value)
        if replay.robot.floating and FAULTS[cause.code].weakening_sign * own[0] > 0:
            # The ground holds a limb that is too weak to lift itself.
            case.withdraw("servo.stall", cause.joints or None)
        case.report(
            cause.code,
            f"{verdict.claim}. {evidence}{_rival(contest, account, cause)}",
            verdict.fix,
            plot,
            fault=not harmless and gains[at] > _MINOR * gains[large[0]],
            joints=cause.joints,
            value=verdict.value,
            flaws=flaws,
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
