"""`ablate`: which inputs a policy uses."""

from collections.abc import Mapping
from dataclasses import dataclass

from trueup.dataset.policy_inputs import read_ticks
from trueup.errors import check_seed
from trueup.evaluation.ablation import TermUse, ablate_terms
from trueup.evaluation.gait import log_warnings, logged_track
from trueup.evaluation.margins import FAILING
from trueup.logs.loading import LogSources
from trueup.policy.contract import load_contract
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.tasks.choice import make_exam
from trueup.workflows.inputs import load_dataset


@dataclass(frozen=True, kw_only=True)
class AblateResult:
    passed: bool
    """False if the logs give an input that the policy uses at another scale than simulation."""
    terms: tuple[TermUse, ...]
    failure_rate: float
    """With nothing knocked out."""
    warnings: tuple[str, ...]


def ablate(
    robot: RobotSource,
    logs: LogSources | None = None,
    *,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> AblateResult:
    """Hold each of a policy's inputs at its mean, and see what changes.

    Args:
        robot: With a policy, and a free base or the Baoding task.
        logs: Of the real robot under this policy, to compare each input's scale with.
        set: Parameter values, by name or pattern.
        seed: The same seed gives the same result.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used.
    """
    check_seed(seed)
    robot = load_robot(robot, set)
    contract = load_contract(robot)
    logs = [] if logs is None else load_dataset(robot, logs, "metrics").logs
    ticks = [read_ticks(contract, log) for log in logs]
    terms, rate = ablate_terms(contract, make_exam(contract), ticks, seed, progress or silent)
    warnings = [*robot.warnings, *contract.warnings, *(w for log in logs for w in log.warnings)]
    for each in ticks:
        track = logged_track(contract, each)
        warnings += log_warnings(each, track)
        if 0 < track.fall < len(each.t):
            warnings.append(
                f"{each.log.label}: the robot falls at t = {each.t[track.fall]:.6g} s. The rest is"
                " left out, and an input that the fall alone could stir up is not marked."
            )
        if "command" not in each.signals and any(term.mismatch for term in terms):
            warnings.append(
                f"{each.log.label}: has no cmd_vx to cmd_wz, so the simulation follows other"
                " commands. That alone can set the scales apart."
            )
    if rate >= FAILING:
        warnings.append(
            f"{rate:.0%} of episodes fail with every input intact, so knock-outs say little."
        )
    return AblateResult(
        passed=not any(term.mismatch and term.use != "unused" for term in terms),
        terms=tuple(terms),
        failure_rate=rate,
        warnings=tuple(dict.fromkeys(warnings)),
    )
