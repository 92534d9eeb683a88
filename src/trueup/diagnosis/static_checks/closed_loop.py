"""A short closed-loop run of a contract, beside every likely correction of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from trueup.arrays import Floats
from trueup.diagnosis.contract_corrections import (
    ContractCorrection,
    contract_corrections,
    keyframe_home,
)
from trueup.errors import listing
from trueup.findings import Finding
from trueup.policy.contract import Contract
from trueup.progress import Progress
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.registry import task_of
from trueup.tasks.scenarios import random_commands

_SCREEN = (4, 3.0)
"""Episodes, and seconds, for each correction."""
_CONFIRM = (24, 6.0)
_FINALISTS = 3
_MOST_FALLS = 0.25
_POOR_TRACKING = 0.75
_FAR = 4.0
"""In the normaliser's standard deviations."""
_FAINT = 1 / 25
_LIVELY_TERMS = ("base_ang_vel", "joint_pos", "joint_vel", "actions")
_FIXED_TERMS = ("constant", "height_scan")


@dataclass(frozen=True, eq=False)
class RolloutSummary:
    fall_rate: float
    task_error: float
    broken: bool
    shift: Floats | None
    """Each input's mean, from the normaliser's, in its standard deviations."""
    spread: Floats | None
    """Each input's standard deviation, over the normaliser's."""

    @property
    def falls(self) -> bool:
        return self.fall_rate > _MOST_FALLS

    @property
    def badness(self) -> float:
        return self.fall_rate + self.task_error

    @property
    def oddness(self) -> float:
        """How unlike training the inputs are; 0 without a normaliser."""
        if self.shift is None or self.spread is None:
            return 0.0
        # Training has pushes and rough starts, so a calmer input is less odd than a wilder one.
        size = np.log(np.maximum(self.spread, 0.02))
        return float(np.mean(np.log1p(np.abs(self.shift)) + np.maximum(size, -size - np.log(2))))

    def __str__(self) -> str:
        falls = f"falls in {self.fall_rate:.0%} of short runs" if self.fall_rate else "stays up"
        return f"{falls} and misses its commands by {self.task_error:.0%}"


def check_closed_loop(
    contract: Contract, confirmed: set[str], seed: int, progress: Progress
) -> tuple[list[Finding], RolloutSummary | None]:
    """Findings, and how the contract did as it is, if it can be run.

    Args:
        contract: Perhaps of the wrong size.
        confirmed: Finding codes on which another source has had its say.
        seed: For commands and noise.
        progress: Takes a step and a share.
    """
    if contract.unstated:
        return _without_inputs(contract), None
    if not contract.robot.floating:
        return _on_fixed_base(contract, seed)
    progress("Trying other wirings", 0.1)
    changes = {r: c for r, c in contract_corrections(contract).items() if r.code not in confirmed}
    screened = dict(
        zip(changes, _run(list(changes.values()), contract, *_SCREEN, seed), strict=True)
    )
    finalists = sorted(changes, key=lambda r: screened[r].badness + screened[r].oddness / 2)[
        :_FINALISTS
    ]
    mismatch = contract.mismatch()
    keyframe = None if mismatch or "joint.home" in confirmed else keyframe_home(contract)
    if keyframe is not None:
        finalists.append(keyframe)
        changes[keyframe] = contract.changed(keyframe.home)
    progress("Running the policy", 0.7)
    runs = [changes[correction] for correction in finalists] + ([] if mismatch else [contract])
    results = _run(runs, contract, *_CONFIRM, seed + 1)
    outcomes = dict(zip(finalists, results, strict=False))
    working = [r for r in finalists if not outcomes[r].falls]
    best = min(working, key=lambda r: outcomes[r].badness + outcomes[r].oddness / 2, default=None)
    if mismatch:
        return [_wrong_size(mismatch, best, outcomes)], None
    now = results[-1]
    findings = []
    if best is not None and outcomes[best].badness < 0.7 * now.badness - 0.03:
        sure = not best.by_degree or now.falls or outcomes[best].oddness < 0.8 * now.oddness
        findings.append(_cause(best, outcomes[best], now, "fault" if sure else "note"))
        if sure:
            return findings, now
    if keyframe is not None:
        findings.append(_home_finding(keyframe, outcomes[keyframe], now))
    return [*findings, *_odd_inputs(contract, now), *_symptoms(now)], now


def _run(
    contracts: Sequence[Contract], stated: Contract, count: int, seconds: float, seed: int
) -> list[RolloutSummary]:
    """Every contract gets the same commands."""
    task, outcomes = task_of(stated.robot), {}
    ranges = task.command_ranges(stated, trust_normaliser=False)
    for rate in {contract.rate for contract in contracts}:
        alike = [contract for contract in contracts if contract.rate == rate]
        rng = np.random.default_rng(seed)
        commands = random_commands(ranges, rate, count, seconds, rng, hold=seconds / 2)
        script = Scenario(commands=np.tile(commands, (1, len(alike), 1)))
        episodes = rollout(alike, script, seed, keep_observations=True)
        assert episodes.observations is not None
        errors = task.task_error(replace(stated, rate=rate), episodes)
        task_error = np.nan_to_num(errors, nan=2.0).clip(max=2.0)
        for index, contract in enumerate(alike):
            part = slice(index * count, (index + 1) * count)
            standing = episodes.standing[:, part] | (np.arange(len(commands)) == 0)[:, None]
            seen = np.nan_to_num(episodes.observations[:, part][standing].astype(float))
            shift = spread = None
            if (normaliser := contract.policy.normaliser) is not None:
                shift = (seen.mean(axis=0) - normaliser[0]) / normaliser[1]
                spread = seen.std(axis=0) / normaliser[1]
            falls, broken = 1 - standing[-1].mean(), episodes.broken[part].any()
            outcomes[contract] = RolloutSummary(
                float(falls), float(task_error[part].mean()), bool(broken), shift, spread
            )
    return [outcomes[contract] for contract in contracts]


def _without_inputs(contract: Contract) -> list[Finding]:
    evidence, fix = contract.refusal()
    findings = [Finding(code="observation.unknown", severity="fault", evidence=evidence, fix=fix)]
    if mismatch := contract.mismatch():
        findings.append(_wrong_size(mismatch, None, {}))
    return findings


def _on_fixed_base(contract: Contract, seed: int) -> tuple[list[Finding], RolloutSummary | None]:
    """With no task to fail, no wiring can be told from another."""
    if mismatch := contract.mismatch():
        return [_wrong_size(mismatch, None, {})], None
    (now,) = _run([contract], contract, *_SCREEN, seed)
    return [*_odd_inputs(contract, now), *(_symptoms(now) if now.broken else [])], now


def _wrong_size(
    mismatch: str,
    best: ContractCorrection | None,
    outcomes: dict[ContractCorrection, RolloutSummary],
) -> Finding:
    evidence, fix = mismatch, "Compare `policy.observations` and `joints` with the training config."
    if best is not None and outcomes[best].task_error < _POOR_TRACKING:
        evidence, fix = f"{mismatch} With {best.change}, the robot {outcomes[best]}.", best.fix
    return Finding(code="contract.size", severity="fault", evidence=evidence, fix=fix)


def _cause(
    correction: ContractCorrection,
    then: RolloutSummary,
    now: RolloutSummary,
    severity: Literal["fault", "note"],
) -> Finding:
    evidence = f"As it is wired, the robot {now}. With {correction.change}, it {then}."
    if then.oddness < 0.8 * now.oddness:
        evidence += " Its inputs are then also closer to the statistics of its normaliser."
    return Finding(
        code=correction.code,
        severity=severity,
        joints=correction.joints,
        value=correction.value,
        unit=correction.unit,
        evidence=evidence,
        fix=correction.fix,
    )


def _home_finding(
    keyframe: ContractCorrection, then: RolloutSummary, now: RolloutSummary
) -> Finding:
    """A policy half bears a wrong home pose, so it is the departure that has to prove itself."""
    proven = now.badness + now.oddness < 0.95 * (then.badness + then.oddness)
    finding = _cause(keyframe, then, now, "note" if proven else "fault")
    differs = f"`home` differs from the model's keyframe by up to {keyframe.value:.2f} rad."
    settle = "If `home` is what training used, name the training config under `sources`."
    fix = settle if proven else f"{keyframe.fix}. {settle}"
    return replace(finding, evidence=f"{differs} {finding.evidence}", fix=fix)


def _odd_inputs(contract: Contract, now: RolloutSummary) -> list[Finding]:
    if now.shift is None or now.spread is None:
        return []
    odd = {}
    for term in contract.terms:
        shift, spread = np.abs(now.shift[term.inputs]).max(), np.median(now.spread[term.inputs])
        faint = term.config.term in _LIVELY_TERMS and contract.robot.floating and spread < _FAINT
        wild = spread > _FAR and not (now.falls and term.config.term == "actions")
        if shift > _FAR:
            odd[term.name] = f"{term.name} lies {shift:.0f} standard deviations from its mean"
        elif wild or (faint and now.task_error > 0.1):
            odd[term.name] = f"{term.name} varies {spread:.2g} times as much"
    if not odd:
        return []
    fixed = [term.name for term in contract.terms if term.config.term in _FIXED_TERMS]
    fixes = []
    if held := [name for name in odd if name in fixed]:
        fixes.append(
            f"robot.toml holds {listing(held, 4)} at a `value` that training did not see. Give "
            "another, or compute it with a `function` term."
        )
    if sensed := [name for name in odd if name not in fixed]:
        fixes.append(
            f"Check the place, scale and units of {listing(sensed, 4)} against the training config."
        )
    struggling = now.falls or now.task_error > _POOR_TRACKING
    return [
        Finding(
            code="observation.statistics",
            severity="fault" if struggling and contract.robot.floating else "note",
            evidence=f"Against the network's normaliser, {listing(odd.values(), 4)}.",
            fix=" ".join(fixes),
        )
    ]


def _symptoms(now: RolloutSummary) -> list[Finding]:
    unexplained = (
        "No single change of wiring cures it. Compare the gains and the model with training's"
    )
    if now.broken:
        code, evidence = "policy.unstable", "The simulation blows up, or the network gives NaN."
    elif now.falls or now.task_error > _POOR_TRACKING:
        code = "policy.falls" if now.falls else "policy.tracking"
        evidence = f"The robot {now}."
    else:
        return []
    severity: Literal["fault", "note"] = "note" if code == "policy.tracking" else "fault"
    fix = f"{unexplained}; on a twin, `trueup margins` shows which difference is to blame."
    return [Finding(code=code, severity=severity, evidence=evidence, fix=fix)]
