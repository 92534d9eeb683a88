"""Plant a cause in the closed loop, and see whether the symptom comes back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory, read_trajectory
from trueup.diagnosis.check_output import FindingDetail
from trueup.diagnosis.result import VERBS
from trueup.diagnosis.signal_checks.symptoms import find_symptoms
from trueup.findings import Symptom
from trueup.policy.contract import Contract
from trueup.progress import Progress
from trueup.robot.sites import imu_mounting
from trueup.signals.rotations import compose
from trueup.signals.sampling import hold
from trueup.sim.episode_log import episode_log
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.walk import make_walk

_EPISODES, _SECONDS = 12, (8.0, 12.0)
_MOST_PLANTED = 2
_MORE_OFTEN = 0.25


def prove(
    details: Sequence[FindingDetail],
    symptoms: Sequence[Symptom],
    contract: Contract,
    trajectory: Trajectory,
    latency: float | None,
    seed: int,
    progress: Progress,
) -> list[FindingDetail]:
    """The leads, with what came of planting each of the first faults."""
    faults = [
        detail for detail in details if detail.injection and detail.finding.severity == "fault"
    ]
    if not (planted := faults[:_MOST_PLANTED]):
        return list(details)
    commands = _commands(contract, trajectory, symptoms, seed)
    late = any(detail.finding.code == "timing.latency" for detail in details)
    usual = (
        FaultInjection()
        if latency is None or late
        else FaultInjection(values={"servo.*.delay": latency})
    )
    progress("Planting causes in simulation", 0.0)
    control, proven = _symptom_counts(contract, commands, usual, seed), {}
    for at, detail in enumerate(planted):
        assert detail.injection is not None
        progress("Planting causes in simulation", (at + 1) / (len(planted) + 1))
        counts = _symptom_counts(contract, commands, usual | detail.injection, seed)
        raised = [code for code in VERBS if counts[code] - control[code] >= _MORE_OFTEN * _EPISODES]
        seen = [code for code in VERBS if any(symptom.code == code for symptom in symptoms)]
        told = [
            f"{VERBS[code]} in {counts[code]} of {_EPISODES} runs ({control[code]} without it)"
            for code in seen or raised
        ]
        effect = ", and ".join(told) or "neither falls, shakes nor drifts more than without it"
        words = f"With this planted, the robot {effect}."
        reproduced = bool(set(seen) & set(raised)) if seen else None
        proven[detail] = replace(
            detail, finding=replace(detail.finding, reproduced=reproduced, simulation=words)
        )
    return [proven.get(detail, detail) for detail in details]


def _commands(
    contract: Contract, trajectory: Trajectory, symptoms: Sequence[Symptom], seed: int
) -> Floats:
    """Half the runs get the log's commands from around its first symptom; the rest, the task's."""
    seconds = float(np.clip(trajectory.t[-1], *_SECONDS))
    if not contract.robot.floating:
        return np.zeros((round(seconds * contract.rate), _EPISODES, 3))
    commands = make_walk(contract).commands(seconds, _EPISODES, np.random.default_rng(seed))
    if trajectory.command is not None:
        onset = min((s.start or 0.0 for s in symptoms if s.log == trajectory.log.name), default=0.0)
        times = max(onset - seconds / 2, 0) + np.arange(len(commands)) / contract.rate
        commands[:, ::2] = hold(trajectory.t, trajectory.command, times)[:, None]
    return commands


def _symptom_counts(
    contract: Contract, commands: Floats, injection: FaultInjection, seed: int
) -> Counter[str]:
    episodes = rollout(
        [contract], Scenario(commands=commands, **vars(injection)), seed, keep_log=True
    )
    # A log's symptoms are judged once its sensors' mistakes are undone, so these are too.
    mounting = imu_mounting(contract.robot)
    counts: Counter[str] = Counter()
    for index in range(_EPISODES):
        trajectory = read_trajectory(episode_log(episodes, index), contract.robot, contract.actions)
        rows = len(trajectory.t)
        true = compose(episodes.quaternion[:rows, index], mounting)
        seen = trajectory.quaternion if "structure.frequency" in injection.values else true
        found = {
            s.code
            for s in find_symptoms(replace(trajectory, quaternion=seen, q=episodes.q[:rows, index]))
        }
        counts.update(found | (set() if episodes.standing[-1, index] else {"fall"}))
    return counts
