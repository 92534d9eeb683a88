"""The one check between reading a log and analysing it: does it agree with itself and the model?

Each comparison yields Discrepancies. If the data allows only one interpretation, the log is
corrected. Otherwise the error names the cause and the line of robot.toml that would decide it.
Only `diagnose` treats some discrepancies as faults of the robot.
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
from trueup.dataset.missing import comparable_signals
from trueup.dataset.stated import as_deployed
from trueup.dataset.trajectory import Trajectory
from trueup.logs.log import Log
from trueup.policy.actions import ActionProcessor
from trueup.robot.robot import Robot

Comparison = Callable[[Trajectory], Iterator[Discrepancy]]

_REPLAY_COMPARISONS = (
    copied_targets,
    shifted_targets,
    crossed_wiring,
    out_of_range,
    attitude_frame,
    carried_weight,
)


def reconcile(
    trajectory: Trajectory, rate: float | None
) -> tuple[dict[Discrepancy, Trajectory], Trajectory]:
    """Check a log's units, zeros and clock. Each comparison builds on the corrections before it.

    Args:
        trajectory: A trajectory with increasing times and no NaNs.
        rate: The policy's rate in [Hz], if it is known.

    Returns:
        Each discrepancy in order, with the trajectory in which it was found, and the trajectory
        with all of them corrected.
    """
    found = {}
    of_angles: list[Comparison] = [angle_units, small_targets, wrapped_angles, angles_from_home]
    of_rates: list[Comparison] = [partial(clock_speed, rate=rate), speed_scales, gyro_scale]
    for compare in (*of_angles, *of_rates):
        for each in list(compare(trajectory)):
            found[each] = trajectory
            trajectory = trajectory.with_log(each.correct(trajectory.log))
    if not trajectory.has_yaw:
        trajectory = trajectory.with_log(with_heading(trajectory.log))
    return found, trajectory


def checked_logs(logs: Sequence[Log], robot: Robot, *, for_replay: bool) -> list[Log]:
    """Check logs, and correct them where the data allows only one interpretation.

    With `for_replay`, their commands must also be real commands, and must reach the right joints.

    Raises:
        TrueupError: If the data leaves open how to interpret a log.
    """
    robot, processor = as_deployed(robot)
    return [_checked(log, robot, processor, for_replay) for log in logs]


def _checked(log: Log, robot: Robot, processor: ActionProcessor | None, for_replay: bool) -> Log:
    if (trajectory := comparable_signals(log, robot, processor)) is None:
        return log
    found, trajectory = reconcile(trajectory, robot.config.policy.rate)
    for each in found:
        log = _correct_or_raise(log, each)
    log = with_heading(log)
    for compare in _REPLAY_COMPARISONS if for_replay else ():
        for each in compare(trajectory):
            log = _correct_or_raise(log, each)
    return log


def converted_logs(logs: Sequence[Log], robot: Robot) -> list[Log]:
    """Undo what the logger surely caused, and warn of every other discrepancy.

    A discrepancy that may be a fault of the robot stays, so that `diagnose` can still find it.
    """
    robot, processor = as_deployed(robot)

    def converted(log: Log) -> Log:
        trajectory = comparable_signals(log, robot, processor)
        if trajectory is None:
            return log
        for each in reconcile(trajectory, robot.config.policy.rate)[0]:
            is_stated_rate = each.quantity in {"dq", "gyro"} - log.assumed_si
            if each.settled and each.origin == "logger" and not is_stated_rate:
                log = each.applied(log)
                continue
            remedy = f"If only the log is written so, say {each.stated}." if each.lines else ""
            warning = f"{each.sentence} It was left so. {remedy if each.settled else each.remedy}"
            log = replace(log, warnings=(*log.warnings, warning.strip()))
        return log

    return [converted(log) for log in logs]


def _correct_or_raise(log: Log, found: Discrepancy) -> Log:
    if not found.settled:
        raise found.error(log)
    return found.applied(log)
