"""`bringup`: tier by tier, from an emulated device to the robot walking free."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from trueup.commissioning.tiers import TierResult, Tiers
from trueup.errors import TrueupError, listing
from trueup.experiments.experiment_log import ExperimentLog, kept
from trueup.experiments.hardware_tests import add_bringup
from trueup.experiments.iteration import Iteration
from trueup.files import BRINGUP, PathLike
from trueup.findings import Finding, Symptom, Unchecked
from trueup.hardware.runtime.bringup_log import TIERS, BringupLog, Hashes
from trueup.hardware.runtime.command_sources import SHARES
from trueup.hardware.runtime.connection import DriverSource, DriverSpec
from trueup.hardware.runtime.operator import Ask
from trueup.hardware.runtime.session import Session
from trueup.policy.contract import load_contract
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.to_json import plain_data
from trueup.workflows.inputs import check_seed

_SYMPTOMS = {"safety.tilt": Symptom(code="fall"), "safety.oscillation": Symptom(code="jitter")}


@dataclass(frozen=True, kw_only=True)
class BringupResult:
    passed: bool
    """Whether every tier that was tried passed."""
    tiers: tuple[TierResult, ...]
    """In order, up to the first that failed."""
    findings: tuple[Finding, ...]
    """Faults first."""
    symptoms: tuple[Symptom, ...]
    unchecked: tuple[Unchecked, ...]
    """The tiers that were not reached, each as `bringup.TIER`."""
    policy_had_authority: bool
    """Whether the policy's commands ever reached the robot."""
    hashes: Hashes
    record: Path
    iteration: str | None = None
    """The one in the project's record that it tested, if there is one."""
    warnings: tuple[str, ...]


def bringup(
    robot: RobotSource,
    driver: DriverSource,
    *,
    tier: str = "free",
    resume: bool = False,
    torque: float = 0.3,
    ask: Ask | None = None,
    faults: Sequence[str] = (),
    emulate: bool = False,
    real_time: bool = False,
    stop: Callable[[], bool] | None = None,
    out: PathLike = BRINGUP,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    keep: bool = True,
    progress: Progress | None = None,
) -> BringupResult:
    """Take a robot through the tiers until one fails, and record each.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        driver: A name, perhaps with `:PORT`; a Driver; or several of them.
        tier: The last to try: loop, rest, frames, joints, shadow, suspended, tethered or free.
        resume: Leave out those that have passed for this configuration.
        torque: The share of its torque with which each joint is first moved.
        ask: Shows a question to the operator and returns the answer, as `input` does. It is called
            from another thread. A simulated robot needs none.
        out: The folder that gains the logs, and the record that `run` reads.

    The other arguments are those of `run`.

    Raises:
        TrueupError: If an input or a device cannot be used.
    """
    check_seed(seed)
    if tier not in TIERS:
        raise TrueupError(f"--tier must be one of {listing(TIERS)}, not '{tier}'.")
    if not 0 < torque < 1:
        raise TrueupError(f"--torque is a share, above 0 and below 1, not {torque:g}.")
    robot = given = load_robot(robot, set)
    progress = progress or silent
    contract = None if robot.config.policy.file is None else load_contract(robot)
    robot = contract.robot if contract else robot
    hookup = DriverSpec(robot, driver, faults, emulate, real_time, seed)
    if hookup.moves:
        hookup.require_motors()
    if ask is None and not hookup.simulated and tier != "loop":
        raise TrueupError("A real robot needs an operator. Give `ask`, such as `ask=input`.")
    settings = {"seed": seed, "faults": faults, "torque": torque}
    session = Session(
        robot=robot, hookup=hookup, out=Path(out), settings=settings, stop=stop, ask=ask
    )
    gates, tiers = BringupLog(Path(out), session.hashes), Tiers(session, contract, torque, seed)
    lacking, results, needs = gates.lacking(TIERS), list[TierResult](), ""
    with ExitStack() as stack:
        connection = None
        for name in (wanted := TIERS[: TIERS.index(tier) + 1]):
            if needs := _needs(name, hookup.moves, contract is not None):
                break
            if resume and name not in lacking:
                results.append(
                    TierResult(name=name, passed=True, measurements={}, remark="As before.")
                )
                continue
            progress(f"Tier {name}", len(results) / len(wanted))
            # Until it ends well, it stands as failed: a crash or a kill must not leave an old pass.
            gates.note({"tier": name, "passed": False})
            if name == "loop":
                results.append(tiers.rehearsal())
            else:
                connection = connection or stack.enter_context(hookup.connect())
                results.append(tiers.on_robot(name, connection))
            entry = plain_data(results[-1]) | {"log": results[-1].log and results[-1].log.name}
            gates.note({"tier": entry.pop("name"), **entry})
            if not results[-1].passed:
                needs = f"{name} to pass"
                break
    findings = [finding for result in reversed(results) for finding in result.findings]
    warnings = [*robot.warnings, *(contract.warnings if contract else ())]
    outcome = BringupResult(
        passed=all(result.passed for result in results),
        tiers=tuple(results),
        findings=tuple(findings),
        symptoms=tuple(_SYMPTOMS[each.code] for each in findings if each.code in _SYMPTOMS),
        unchecked=tuple(
            Unchecked(code=f"bringup.{x}", needs=needs) for x in wanted[len(results) :]
        ),
        policy_had_authority=any(
            r.log and r.name in SHARES and r.name != "shadow" for r in results
        ),
        hashes=session.hashes,
        record=gates.path,
        warnings=tuple(dict.fromkeys([*warnings, *(w for r in results for w in r.warnings)])),
    )

    def note(keeper: ExperimentLog) -> Iteration:
        return add_bringup(keeper, keeper.entry(given), outcome, hookup, seed)

    return kept(outcome, note, given, None) if keep else outcome


def _needs(tier: str, moves: bool, has_policy: bool) -> str:
    if tier == "joints" and not moves:
        return "a driver that can move the servos"
    return "a policy, under [policy] in robot.toml" if tier in SHARES and not has_policy else ""
