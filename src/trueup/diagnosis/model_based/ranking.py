"""Validating a cause by injecting it in closed loop, to see whether the symptom comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory, read_trajectory
from trueup.diagnosis.check_output import FindingDetail
from trueup.diagnosis.result import VERBS
from trueup.diagnosis.signal_checks.symptoms import find_symptoms
from trueup.evaluation.counterfactual import counterfactual
from trueup.findings import Symptom
from trueup.policy.contract import Contract
from trueup.progress import Progress
from trueup.robot.sites import imu_mounting
from trueup.signals.rotations import compose
from trueup.signals.sampling import hold
from trueup.sim.episode_log import episode_log
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.rollout import Episodes, Scenario
from trueup.tasks.locomotion import is_mobile
from trueup.tasks.registry import task_of

_EPISODES, _SECONDS = 12, (8.0, 12.0)
_MAX_INJECTED = 2
_MORE_OFTEN = 0.25


def rank_causes(
    details: Sequence[FindingDetail],
    symptoms: Sequence[Symptom],
    contract: Contract | None,
    trajectories: Sequence[Trajectory],
    fitted: Mapping[str, float],
    seed: int,
    progress: Progress,
) -> tuple[list[FindingDetail], list[Symptom]]:
    """Order the findings, and return them with the symptoms."""
    details = [
        replace(x, finding=replace(x.finding, fix=f"{x.finding.fix} {x.advice.words()}"))
        if x.advice
        else x
        for x in details
    ]
    if contract is None or contract.unstated:
        return list(details), list(symptoms)
    worst = max(trajectories, key=lambda x: sum(s.log == x.log.name for s in symptoms))
    return validate_causes(details, symptoms, contract, worst, None, seed, progress), list(symptoms)


def validate_causes(
    details: Sequence[FindingDetail],
    symptoms: Sequence[Symptom],
    contract: Contract,
    trajectory: Trajectory,
    latency: float | None,
    seed: int,
    progress: Progress,
) -> list[FindingDetail]:
    """Return the findings, with the outcome of injecting each of the first faults."""
    faults = [
        detail for detail in details if detail.injection and detail.finding.severity == "fault"
    ]
    if not (injected := faults[:_MAX_INJECTED]):
        return list(details)
    commands = _commands(contract, trajectory, symptoms, seed)
    late = any(detail.finding.code == "timing.latency" for detail in details)
    usual = (
        FaultInjection()
        if latency is None or late
        else FaultInjection(values={"servo.*.delay": latency})
    )
    validated = {}
    scenario = Scenario(commands=commands, **vars(usual))
    variants = [detail.injection for detail in injected if detail.injection]
    measure = partial(_symptoms, contract)
    effects = counterfactual(contract, scenario, variants, measure, seed=seed, progress=progress)
    for detail, paired in zip(injected, effects, strict=True):
        control = {code: int(each.baseline.sum()) for code, each in paired.items()}
        counts = {code: int(each.variant.sum()) for code, each in paired.items()}
        raised = [code for code in VERBS if counts[code] - control[code] >= _MORE_OFTEN * _EPISODES]
        seen = [code for code in VERBS if any(symptom.code == code for symptom in symptoms)]
        told = [
            f"{VERBS[code]} in {counts[code]} of {_EPISODES} runs ({control[code]} without it)"
            for code in seen or raised
        ]
        effect = ", and ".join(told) or "neither falls, shakes nor drifts more than without it"
        sentence = f"With this injected, the robot {effect}."
        reproduced = bool(set(seen) & set(raised)) if seen else None
        validated[detail] = replace(
            detail, finding=replace(detail.finding, reproduced=reproduced, simulation=sentence)
        )
    return [validated.get(detail, detail) for detail in details]


def _commands(
    contract: Contract, trajectory: Trajectory, symptoms: Sequence[Symptom], seed: int
) -> Floats:
    """Give half the runs the log's commands around its first symptom, and the rest the task's."""
    seconds = float(np.clip(trajectory.t[-1], *_SECONDS))
    rng, task = np.random.default_rng(seed), task_of(contract.robot)
    commands = task.scenario(contract, _EPISODES, seconds, rng).commands
    if is_mobile(contract.robot) and trajectory.command is not None:
        onset = min((s.start or 0.0 for s in symptoms if s.log == trajectory.log.name), default=0.0)
        times = max(onset - seconds / 2, 0) + np.arange(len(commands)) / contract.rate
        commands[:, ::2, :3] = hold(trajectory.t, trajectory.command, times)[:, None]
    return commands


def _symptoms(
    contract: Contract, episodes: Episodes, injection: FaultInjection
) -> dict[str, Floats]:
    """Return 1 for each episode that shows a symptom and 0 for the others, by its code."""
    # A log's symptoms are judged once its sensors' mistakes are undone, so these are too.
    mounting = imu_mounting(contract.robot)
    shown = {code: np.zeros(_EPISODES) for code in VERBS}
    for index in range(_EPISODES):
        trajectory = read_trajectory(episode_log(episodes, index), contract.robot, contract.actions)
        rows = len(trajectory.t)
        true = compose(episodes.quaternion[:rows, index], mounting)
        seen = trajectory.quaternion if "structure.frequency" in injection.values else true
        found = {
            s.code
            for s in find_symptoms(replace(trajectory, quaternion=seen, q=episodes.q[:rows, index]))
        }
        for code in shown.keys() & (found | (set() if episodes.standing[-1, index] else {"fall"})):
            shown[code][index] = 1.0
    return shown
