"""`margins`: how much reality a policy can bear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trueup.errors import check_seed
from trueup.evaluation.margins import (
    FAILING,
    Margin,
    MarginSearch,
    WorstCase,
    find_margins,
    find_worst_case,
)
from trueup.evaluation.perturbations import find_gaps
from trueup.parallel.pools import using_ray
from trueup.policy.contract import load_contract
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.mass import total_mass
from trueup.tasks.choice import make_exam


@dataclass(frozen=True, kw_only=True)
class MarginsResult:
    passed: bool
    """Whether the policy bears the robot as it is known, with room in every measured gap."""
    summary: str
    failure_rate: float
    """Of the robot as it is."""
    margins: tuple[Margin, ...]
    """Empty if the policy fails even on the unchanged model."""
    worst_case: WorstCase | None
    warnings: tuple[str, ...]


def margins(
    robot: RobotSource,
    *,
    only: Sequence[str] = (),
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    ray: str | None = None,
    progress: Progress | None = None,
) -> MarginsResult:
    """Find the value of each parameter at which a policy fails, and say what to do about it.

    Args:
        robot: With a policy, and a free base or the Baoding task. A twin brings its values.
        only: Parameter names or patterns, one a row, in place of the usual ones.
        set: Values that were measured, by name or pattern.
        seed: The same seed gives the same result.
        ray: `local`, or the address of a Ray cluster, to spread the work over.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used.
    """
    check_seed(seed)
    progress = progress or silent
    contract = load_contract(load_robot(robot, set))
    exam = make_exam(contract)
    patterns = [only] if isinstance(only, str) else list(only)
    gaps = find_gaps(contract, exam.height, total_mass(contract.robot), patterns)
    progress("Running the policy", 0.0)
    with using_ray(ray):
        prober = MarginSearch(contract, exam, gaps, seed)
        works = prober.at_base.value < FAILING
        rows = find_margins(prober, progress) if works else []
        worst = find_worst_case(prober, progress) if works else None
    rate = prober.as_is.value
    urgent = [row for row in rows if row.verdict in ("fix the hardware", "retrain")]
    return MarginsResult(
        passed=rate < FAILING and not urgent,
        summary=(
            _summary(rows, rate)
            if works
            else (
                "The policy fails even before any gap is opened, so it has no margins. Run `trueup"
                " check`."
            )
        ),
        failure_rate=rate,
        margins=tuple(rows),
        worst_case=worst,
        warnings=(*contract.robot.warnings, *contract.warnings),
    )


def _summary(rows: Sequence[Margin], rate: float) -> str:
    sentences = [f"On the robot as it is known, {rate:.0%} of episodes fail."]
    for verdict in ("fix the hardware", "retrain", "measure"):
        if names := [row.name for row in rows if row.verdict == verdict]:
            sentences.append(f"{verdict.capitalize()}: {', '.join(names)}.")
    if rate >= FAILING and all(row.verdict in ("measure", "ignore") for row in rows):
        sentences.append("No one gap explains that; they fail together, so retrain on this robot.")
    elif len(sentences) == 1:
        sentences.append("No gap needs action.")
    return " ".join(sentences)
