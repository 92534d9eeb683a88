"""The one check between reading a log and analysing it: does it agree with itself and the model?

Each comparison gives Discrepancies. Where the data settles one, the log is read rightly. Where it
does not, the error names the cause and the line of robot.toml that would. `diagnose` alone takes
some of them for faults of the robot.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from trueup.dataset.consistency.angles import (
    angle_units,
    angles_from_home,
    out_of_range,
    wrapped_angles,
)
from trueup.dataset.consistency.discrepancy import Discrepancy
from trueup.dataset.consistency.dynamics import carried_weight
from trueup.dataset.consistency.imu import attitude_frame, gyro_scale, with_heading
from trueup.dataset.consistency.speeds import clock_speed, speed_scales
from trueup.dataset.consistency.targets import copied_targets, shifted_targets, small_targets
from trueup.dataset.consistency.wiring import crossed_wiring
from trueup.dataset.missing import comparable
from trueup.dataset.stated import as_deployed
from trueup.dataset.trajectory import Trajectory
from trueup.logs.log import Log
from trueup.policy.actions import ActionProcessor
from trueup.robot.robot import Robot

Comparison = Callable[[Trajectory], Iterator[Discrepancy]]

_BEFORE_A_REPLAY = (
    copied_targets,
    shifted_targets,
    crossed_wiring,
    out_of_range,
    attitude_frame,
    carried_weight,
)


def reconcile(
    recording: Trajectory, rate: float | None
) -> tuple[dict[Discrepancy, Trajectory], Trajectory]:
    """Compare a log's units, zeros and clock. Each comparison builds on those before it.

    Args:
        recording: Its times advance, and it has no NaN.
        rate: The policy's, Hz, if it is known.

    Returns:
        Each discrepancy with the recording in which it was found, in order; and the recording with
        all of them corrected.
    """
    found = {}
    of_angles: list[Comparison] = [angle_units, small_targets, wrapped_angles, angles_from_home]
    of_rates: list[Comparison] = [partial(clock_speed, rate=rate), speed_scales, gyro_scale]
    for compare in (*of_angles, *of_rates):
        for each in list(compare(recording)):
            found[each] = recording
            recording = recording.with_log(each.correct(recording.log))
    return found, recording if recording.has_yaw else recording.with_log(
        with_heading(recording.log)
    )


def checked_logs(logs: Sequence[Log], robot: Robot, *, for_replay: bool) -> list[Log]:
    """The logs as their data says that they are to be read.

    Args:
        logs: As robot.toml states them.
        robot: Whose they are.
        for_replay: Whether their commands will be played to the model. They must then be commands,
            and reach the joints that are said to follow them.

    Raises:
        TrueupError: If the data does not settle how a log is to be read.
    """
    robot, path = as_deployed(robot)
    return [_checked(log, robot, path, for_replay) for log in logs]


def _checked(log: Log, robot: Robot, path: ActionProcessor | None, for_replay: bool) -> Log:
    if (recording := comparable(log, robot, path)) is None:
        return log
    found, recording = reconcile(recording, robot.config.policy.rate)
    for each in found:
        log = _settled(log, each)
    log = with_heading(log)
    for compare in _BEFORE_A_REPLAY if for_replay else ():
        for each in compare(recording):
            log = _settled(log, each)
    return log


def converted_logs(logs: Sequence[Log], robot: Robot) -> list[Log]:
    """The logs with what is surely the logger's doing undone, and a warning of all else.

    A discrepancy that may be a fault of the robot stays, so that `diagnose` can still find it.
    """
    robot, path = as_deployed(robot)

    def converted(log: Log) -> Log:
        recording = comparable(log, robot, path)
        for each in () if recording is None else reconcile(recording, robot.config.policy.rate)[0]:
            if each.settled and each.origin == "logger":
                log = each.applied(log)
                continue
            remedy = f"If only the log is written so, say {each.stated}." if each.lines else ""
            warning = f"{each.sentence} It was left so. {remedy if each.settled else each.remedy}"
            log = replace(log, warnings=(*log.warnings, warning.strip()))
        return log

    return [converted(log) for log in logs]


def _settled(log: Log, found: Discrepancy) -> Log:
    if not found.settled:
        raise found.error(log)
    return found.applied(log)
