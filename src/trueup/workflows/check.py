"""`check` tests a model and its policy's contract without any log."""

from collections.abc import Mapping

from trueup.diagnosis.static_checks.run import CheckResult, run_static_checks
from trueup.errors import check_seed
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot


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
        progress: Called with the current step and the fraction that is done.

    Raises:
        TrueupError: If a file cannot be read. A contract of the wrong size is a finding instead.
    """
    check_seed(seed)
    return run_static_checks(load_robot(robot, set), seed, progress or silent)
