"""`gaps` measures the gaps in proprioception, touch and dynamics, and ranks them by cost."""

from collections.abc import Mapping
from pathlib import Path

from trueup.dataset.infer_config import infer_servos
from trueup.dataset.load import input_paths
from trueup.dataset.selection import with_unique_names
from trueup.diagnosis.gaps.result import GapsResult
from trueup.diagnosis.gaps.run import measure_gaps
from trueup.errors import check_seed
from trueup.files import PathLike, check_output, output_folder
from trueup.logs.loading import LogSources
from trueup.progress import Progress, silent
from trueup.report.gaps_page import gaps_page
from trueup.robot.load import RobotSource, load_robot
from trueup.to_json import record_text
from trueup.workflows.inputs import load_dataset

FORMAT = 1


def gaps(
    robot: RobotSource,
    logs: LogSources,
    *,
    out: PathLike | None = None,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress | None = None,
) -> GapsResult:
    """Measure each of the three gaps apart from the others, and what it costs the task.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        logs: Logs of the robot empty-handed or on a stand, and logs of it doing its task.
        out: A folder for report.html and gaps.json.
        set: Parameter values that are known, by name or pattern.
        seed: The same seed gives the same result.
        force: Replace `out` if it is not empty.
        progress: Called with the current step and the fraction that is done.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    check_seed(seed)
    robot, logs = load_dataset(load_robot(robot, set), logs, "replay")
    logs = with_unique_names(logs)
    if out is not None:
        check_output(Path(out), force, input_paths(robot, logs))
    robot = infer_servos(robot, logs)
    result = measure_gaps(robot, logs, seed, progress or silent)
    if out is not None:
        with output_folder(Path(out), force) as folder:
            page = gaps_page(robot, result.summary, result.gaps, result.unchecked, result.warnings)
            (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
            (folder / "gaps.json").write_text(record_text(result, FORMAT), encoding="utf-8")
    return result
