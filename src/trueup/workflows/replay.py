"""`replay` measures how well a robot's model predicts its logs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trueup.dataset.infer_config import infer_config
from trueup.dataset.load import input_paths
from trueup.dataset.replay_data import make_replay_data
from trueup.dataset.selection import with_unique_names, without_objects
from trueup.files import PathLike, check_output, output_folder
from trueup.identification.replay_metrics import ReplayMetrics, score
from trueup.logs.loading import LogSources
from trueup.logs.log import Log
from trueup.logs.writer import write_csv
from trueup.robot.load import RobotSource, load_robot
from trueup.workflows.inputs import load_dataset


@dataclass(frozen=True, kw_only=True)
class ReplayResult(ReplayMetrics):
    """The errors of a replay, and what it predicted."""

    warnings: tuple[str, ...]
    predicted: tuple[Log, ...] = field(repr=False, metadata={"json": False})
    """The predicted angles `q0, q1, ...` of each log, at its own times."""


def replay(
    robot: RobotSource,
    logs: LogSources,
    *,
    out: PathLike | None = None,
    set: Mapping[str, float] | None = None,
    force: bool = False,
) -> ReplayResult:
    """Play each log's commands to a model, from its first row and open loop, and compare.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        logs: Files, folders, glob patterns or Logs.
        out: A folder for the predictions, one CSV a log.
        set: Parameter values, by name or pattern. They win over gains that a log states.
        force: Replace `out` if it is not empty.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    robot = load_robot(robot, set)
    robot, logs = load_dataset(robot, logs, "replay")
    logs = with_unique_names(logs)
    if out is not None:
        check_output(Path(out), force, input_paths(robot, logs))
    logs, left_out = without_objects(robot, logs)
    robot = infer_config(robot, logs)
    replayed = score(robot, [make_replay_data(robot, log) for log in logs])
    predicted = tuple(
        Log.from_arrays(segment.t, name=segment.name, q=angles)
        for segment, angles in zip(replayed.segments, replayed.predicted, strict=True)
    )
    if out is not None:
        with output_folder(Path(out), force) as folder:
            for log in predicted:
                write_csv(log, folder / f"{log.name}.csv")
    warnings = *robot.warnings, *left_out
    return ReplayResult(**vars(replayed.metrics), warnings=warnings, predicted=predicted)
