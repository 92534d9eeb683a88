"""`calibrate` finds an IMU's errors, the joints' signs and zeros, or touch thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from trueup.calibration.changes import (
    Changes,
    calibrated,
    imu_changes,
    joint_changes,
    touch_changes,
)
from trueup.calibration.imu import ImuEstimate, estimate_imu
from trueup.calibration.joints import JointsEstimate, estimate_joints
from trueup.calibration.raw_log import imu_trajectories
from trueup.calibration.touch import TouchEstimate, estimate_touch
from trueup.dataset.load import input_paths
from trueup.errors import TrueupError, suggestion
from trueup.experiments.experiment_log import ExperimentLog, log_iteration
from trueup.experiments.iteration import Iteration
from trueup.files import PathLike, check_output, output_folder
from trueup.logs.loading import LogSources, load_imu_logs, load_logs
from trueup.logs.log import Log
from trueup.robot.config.runtime_config import CalibrationConfig
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.reading import read_options
from trueup.robot.robot import Robot
from trueup.robot.twin import write_twin
from trueup.to_json import record_text

FORMAT = 1
STANDARD_GRAVITY = 9.80665
_READERS = {"imu": load_imu_logs, "joints": load_logs, "touch": load_logs}


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    kind: str
    logs: tuple[str, ...]
    table: str
    """The keys that it sets in robot.toml's `[calibration]`, as TOML."""
    out: Path | None
    iteration: str | None = None
    """The twin's name in the project's history, if there is one."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ImuResult(_Outcome, ImuEstimate):
    """What the logs determine of an IMU."""


@dataclass(frozen=True, kw_only=True)
class JointsResult(_Outcome, JointsEstimate):
    """What the logs determine of the joints' signs and zeros."""


@dataclass(frozen=True, kw_only=True)
class TouchResult(_Outcome, TouchEstimate):
    """What the logs determine of the touch pads."""


def calibrate(
    kind: str,
    logs: LogSources,
    *,
    robot: RobotSource | None = None,
    out: PathLike | None = None,
    rate: float | None = None,
    gravity: float | None = None,
    upright: bool = False,
    faces: bool = False,
    stops: bool = False,
    force: bool = False,
    keep: bool = True,
) -> ImuResult | JointsResult | TouchResult:
    """Calibrate an IMU from still poses, joints from being moved by hand, or an empty hand's pads.

    Args:
        kind: `imu`, `joints` or `touch`.
        logs: Files, folders, glob patterns or Logs. An IMU's may be in any unit.
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        out: A folder for calibration.json, and for the twin or, without a robot, its table.
        rate: The rate of the rows of a log without times, in [Hz].
        gravity: For `imu`: the local gravity in [m/s²]. By default the standard one.
        upright: For `imu`: the first pose is the robot upright, and the next is nose down.
        faces: For `imu`: every pose rests on a square face of the robot's base.
        stops: For `joints`: each was swept to both hard stops, which are the model's range.
        force: Replace `out` if it is not empty.
        keep: Add the twin in `out` to the history, if the working folder is in a project.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    _check(kind, rate, gravity, upright, faces, stops)
    robot = None if robot is None else load_robot(robot)
    logs = _READERS[kind](logs, read_options(robot, rate))
    folder = None if out is None else Path(out)
    if folder is not None:
        check_output(folder, force, input_paths(robot, logs))
    earlier = robot.config.calibration if robot else CalibrationConfig()
    result: ImuResult | JointsResult | TouchResult
    if kind == "imu":
        trajectories = imu_trajectories(logs, robot)
        imu = estimate_imu(trajectories, robot, gravity or STANDARD_GRAVITY, upright, faces)
        changes = imu_changes(imu, earlier)
        result = ImuResult(**vars(imu), **vars(_outcome(kind, logs, robot, folder, changes)))
    elif kind == "touch":
        touch = estimate_touch(logs, robot)
        changes = touch_changes(touch)
        result = TouchResult(**vars(touch), **vars(_outcome(kind, logs, robot, folder, changes)))
    elif robot is None:
        raise TrueupError("Calibrating joints needs their model. Name it with --robot.")
    else:
        joints = estimate_joints(logs, robot, stops)
        changes = joint_changes(joints, earlier)
        result = JointsResult(**vars(joints), **vars(_outcome(kind, logs, robot, folder, changes)))
    if folder is not None:
        with output_folder(folder, force) as fresh:
            if robot is None:
                (fresh / "calibration.toml").write_text(result.table, encoding="utf-8")
            else:
                write_twin(calibrated(robot, changes), fresh)
            record = record_text(result, FORMAT, "out", "iteration")
            (fresh / "calibration.json").write_text(record, encoding="utf-8")
    if not (keep and robot and folder):
        return result
    options = {"kind": kind, "rate": rate, "gravity": gravity}
    options |= {"upright": upright, "faces": faces, "stops": stops}

    def add(experiments: ExperimentLog) -> Iteration:
        return experiments.add_calibration(experiments.find_or_add(robot), folder, logs, options)

    return log_iteration(result, add, robot, None)


def _check(
    kind: str, rate: float | None, gravity: float | None, upright: bool, faces: bool, stops: bool
) -> None:
    if kind not in _READERS:
        raise TrueupError(f"Cannot calibrate '{kind}'. {suggestion(kind, _READERS)}")
    options = {
        "imu": {"gravity": gravity is not None, "upright": upright, "faces": faces},
        "joints": {"stops": stops},
    }
    for owner, own in options.items():
        for option, given in own.items():
            if given and owner != kind:
                raise TrueupError(f"--{option} belongs to `calibrate {owner}`. Leave it out.")
    if rate is not None and not 0 < rate < inf:
        raise TrueupError(f"--rate is in Hz and above 0, not {rate:g}.")
    if gravity is not None and not 9.7 < gravity < 9.9:
        raise TrueupError(f"--gravity is in m/s², from 9.7 to 9.9, not {gravity:g}.")


def _outcome(
    kind: str, logs: Sequence[Log], robot: Robot | None, out: Path | None, changes: Changes
) -> _Outcome:
    warnings = [*(robot.warnings if robot else ())]
    warnings += [f"{log.label}: {warning}" for log in logs for warning in log.warnings]
    return _Outcome(
        kind=kind,
        logs=tuple(log.name for log in logs),
        table=changes.text(),
        out=out,
        warnings=(*warnings, *(changes.warnings if out else ())),
    )
