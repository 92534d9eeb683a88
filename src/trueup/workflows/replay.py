"""`replay` measures how well a robot's model predicts its logs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trueup.dataset.infer_config import infer_config
from trueup.dataset.load import input_paths
from trueup.dataset.selection import with_unique_names, without_objects
from trueup.errors import TrueupError
from trueup.evaluation.gait_comparison import GaitComparison, compare_gait
from trueup.files import PathLike, check_output, output_folder
from trueup.identification.floating_base.supports import MIN_SCORED_SECONDS, bind_to_support
from trueup.identification.replay_metrics import ReplayMetrics
from trueup.identification.scoring import score
from trueup.logs.loading import LogSources
from trueup.logs.log import Log
from trueup.logs.writer import write_csv
from trueup.parallel.threads import physics_first
from trueup.robot.load import RobotSource, load_robot
from trueup.workflows.inputs import load_dataset

_MAX_HORIZON = 60.0


@dataclass(frozen=True, kw_only=True)
class ReplayResult(ReplayMetrics):
    """The errors of a replay, and what it predicted."""

    warnings: tuple[str, ...]
    gait: GaitComparison | None = field(default=None, repr=False, metadata={"json": "if set"})
    """The policy's gait in the logs and on the model, if it was compared."""
    predicted: tuple[Log, ...] = field(repr=False, metadata={"json": False})
    """The predicted angles `q0, q1, ...` of each log, at the times that were compared."""


def replay(
    robot: RobotSource,
    logs: LogSources,
    *,
    horizon: float | None = None,
    out: PathLike | None = None,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    force: bool = False,
) -> ReplayResult:
    """Play each log's commands to a model, open loop, and compare.

    If the robot has a policy and the logs show it walking, the policy also runs on the model,
    closed loop, and the gaits are compared.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        logs: Files, folders, glob patterns or Logs.
        horizon: The time in [s] after which the model restarts from the measured state. By default
            that is 0.2 if the base moves freely, and a log from a stand is replayed whole.
        out: A folder for the predictions, one CSV a log.
        set: Parameter values, by name or pattern. They win over gains that a log states.
        seed: The seed of the policy's runs. Nothing else is random.
        force: Replace `out` if it is not empty.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    if horizon is not None and not 0 < horizon <= _MAX_HORIZON:
        raise TrueupError(
            f"--horizon must be above 0 and at most {_MAX_HORIZON:g} s, not {horizon}."
        )
    robot = load_robot(robot, set)
    robot, logs = load_dataset(robot, logs, "replay")
    logs = with_unique_names(logs)
    if out is not None:
        check_output(Path(out), force, input_paths(robot, logs))
    logs, left_out = without_objects(robot, logs)
    base, robot = robot.config.base, infer_config(robot, logs, may_move=True)
    segments = [bind_to_support(robot, log, base, left_out, MIN_SCORED_SECONDS) for log in logs]
    with physics_first():
        replayed = score(robot, segments, horizon)
        bound = {segment.name: segment for segment in segments}
        models = {"model": robot.with_base(base)}
        gait, not_compared = compare_gait(models, logs, lambda log: bound[log.name], seed)
    predicted = tuple(
        Log.from_arrays(segment.t, name=segment.name, q=angles)
        for segment, angles in zip(replayed.segments, replayed.predicted, strict=True)
    )
    if out is not None:
        with output_folder(Path(out), force) as folder:
            for log in predicted:
                write_csv(log, folder / f"{log.name}.csv")
    warnings = *robot.warnings, *left_out, *not_compared
    return ReplayResult(**vars(replayed.metrics), warnings=warnings, gait=gait, predicted=predicted)
