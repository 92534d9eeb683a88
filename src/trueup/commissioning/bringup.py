"""Running the tiers of bring-up in order, and recording the outcome of each."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from trueup.commissioning.tiers import TierResult, Tiers
from trueup.findings import Finding, Symptom, Unchecked
from trueup.hardware.runtime.bringup_log import TIERS, BringupLog, Hashes
from trueup.hardware.runtime.command_sources import TIER_FRACTIONS
from trueup.hardware.runtime.session import Session
from trueup.policy.contract import Contract
from trueup.progress import Progress
from trueup.to_json import plain_data

_SYMPTOMS = {"safety.tilt": Symptom(code="fall"), "safety.oscillation": Symptom(code="jitter")}


@dataclass(frozen=True, kw_only=True)
class BringupResult:
    """The outcome of bring-up."""

    passed: bool
    """Whether every tier that was tried passed."""
    tiers: tuple[TierResult, ...]
    """The tiers in order, up to the first that failed."""
    findings: tuple[Finding, ...]
    """The findings of all tiers, with faults first."""
    symptoms: tuple[Symptom, ...]
    unchecked: tuple[Unchecked, ...]
    """The tiers that were not reached, each as `bringup.TIER`."""
    policy_had_authority: bool
    """Whether the policy's commands ever reached the robot."""
    hashes: Hashes
    record: Path
    iteration: str | None = None
    """The iteration in the project's history that was tested, if there is one."""
    warnings: tuple[str, ...]


def run_tiers(
    session: Session,
    contract: Contract | None,
    last: str,
    resume: bool,
    torque: float,
    seed: int,
    progress: Progress,
) -> BringupResult:
    """Run the tiers up to `last` until one fails. The options are those of `trueup.bringup`."""
    robot, drivers = session.robot, session.drivers
    # A policy whose inputs would have to be invented never runs, not even on an emulator.
    runnable = None if contract and contract.unstated else contract
    bringup_log = BringupLog(session.out, session.hashes)
    tiers = Tiers(session, runnable, torque, seed)
    not_passed, results, needs = bringup_log.not_passed(TIERS), list[TierResult](), ""
    with ExitStack() as stack:
        connection = None
        for name in (wanted := TIERS[: TIERS.index(last) + 1]):
            if needs := _needs(name, drivers.moves, contract is not None):
                break
            if name in TIER_FRACTIONS and contract and contract.unstated:
                results.append(_refusal(name, contract))
                needs = f"{name} to pass"
                break
            if resume and name not in not_passed:
                results.append(
                    TierResult(name=name, passed=True, measurements={}, remark="As before.")
                )
                continue
            progress(f"Tier {name}", len(results) / len(wanted))
            # Record a failure first, so that a crash or a kill cannot leave an old pass valid.
            bringup_log.note({"tier": name, "passed": False})
            if name == "loop":
                results.append(tiers.on_emulator())
            else:
                connection = connection or stack.enter_context(drivers.connect())
                results.append(tiers.on_robot(name, connection))
            entry = plain_data(results[-1]) | {"log": results[-1].log and results[-1].log.name}
            bringup_log.note({"tier": entry.pop("name"), **entry})
            if not results[-1].passed:
                needs = f"{name} to pass"
                break
    findings = [finding for result in reversed(results) for finding in result.findings]
    warnings = [*robot.warnings, *(contract.warnings if contract else ())]
    return BringupResult(
        passed=all(result.passed for result in results),
        tiers=tuple(results),
        findings=tuple(findings),
        symptoms=tuple(_SYMPTOMS[each.code] for each in findings if each.code in _SYMPTOMS),
        unchecked=tuple(
            Unchecked(code=f"bringup.{x}", needs=needs) for x in wanted[len(results) :]
        ),
        policy_had_authority=any(
            r.log and r.name in TIER_FRACTIONS and r.name != "shadow" for r in results
        ),
        hashes=session.hashes,
        record=bringup_log.path,
        warnings=tuple(dict.fromkeys([*warnings, *(w for r in results for w in r.warnings)])),
    )


def _needs(tier: str, moves: bool, has_policy: bool) -> str:
    if tier == "joints" and not moves:
        return "a driver that can move the servos"
    if tier in TIER_FRACTIONS and not has_policy:
        return "a policy, under [policy] in robot.toml"
    return ""


def _refusal(tier: str, contract: Contract) -> TierResult:
    evidence, fix = contract.refusal()
    finding = Finding(code="observation.unknown", severity="fault", evidence=evidence, fix=fix)
    return TierResult(name=tier, passed=False, findings=(finding,), measurements={})
