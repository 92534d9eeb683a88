"""`check`: is the policy wired rightly, and is the model sound?"""

from collections.abc import Mapping
from dataclasses import dataclass

from trueup.diagnosis.static_checks.closed_loop import check_closed_loop
from trueup.diagnosis.static_checks.contract_checks import (
    check_contract,
    confirmed_codes,
    other_statements,
)
from trueup.diagnosis.static_checks.model_checks import check_model
from trueup.errors import check_seed
from trueup.findings import Finding, Symptom, Unchecked
from trueup.policy.contract import load_contract
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    passed: bool
    """Whether no finding is a fault."""
    findings: tuple[Finding, ...]
    """Faults first, the likeliest cause leading."""
    symptoms: tuple[Symptom, ...]
    unchecked: tuple[Unchecked, ...]
    closed_loop: str | None
    """How the robot did in the short run, in words."""
    warnings: tuple[str, ...]


def check(
    robot: RobotSource,
    *,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> CheckResult:
    """Check a model and its policy's contract, and run them briefly, before any hardware.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        set: Parameter values, by name or pattern.
        seed: The same seed gives the same result.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If a file cannot be read. A contract of the wrong size is a finding instead.
    """
    check_seed(seed)
    robot = load_robot(robot, set)
    if robot.config.policy.file is None:
        needs = Unchecked(code="contract", needs="a policy, under [policy] in robot.toml")
        return _result(check_model(robot), [needs], None, False, robot.warnings)
    contract = load_contract(robot, check_sizes=False)
    others = other_statements(contract)
    findings, unchecked = check_contract(contract, others)
    ran, outcome = check_closed_loop(contract, confirmed_codes(others), seed, progress or silent)
    # What the files disagree on explains a fall better than a guess does.
    explained = any(finding.severity == "fault" for finding in findings)
    ran = [each for each in ran if not (explained and each.code.startswith("policy."))]
    findings = [*findings, *ran, *check_model(contract.robot)]
    if contract.unstated:
        unchecked.append(Unchecked(code="policy.falls", needs="every input, to run the policy"))
    elif not robot.floating:
        unchecked.append(Unchecked(code="joint.order", needs="a free base, and so a task to fail"))
    told = outcome is not None and robot.floating
    words = f"The robot {outcome}." if told else None
    falls = outcome is not None and outcome.falls
    return _result(findings, unchecked, words, falls, (*robot.warnings, *contract.warnings))


def _result(
    findings: list[Finding],
    unchecked: list[Unchecked],
    words: str | None,
    falls: bool,
    warnings: tuple[str, ...],
) -> CheckResult:
    return CheckResult(
        passed=all(finding.severity == "note" for finding in findings),
        findings=tuple(sorted(findings, key=lambda finding: finding.severity == "note")),
        symptoms=(Symptom(code="fall"),) if falls else (),
        unchecked=tuple(unchecked),
        closed_loop=words,
        warnings=warnings,
    )
