"""Checks for joints that do not follow their commands at all, being dead or stalled."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import Plot, excerpt
from trueup.diagnosis.signal_checks.pressing import find_presses
from trueup.errors import listing
from trueup.signals.rates import smooth
from trueup.signals.sampling import runs
from trueup.sim.fault_injection import limp_joints
from trueup.sim.statics import gravity_torques

_STILL_SECONDS, _DEAD_SECONDS = 0.5, 1.0
_MIN_PULL, _FAR = 0.12, 0.35
"""The pull is how far the command moves or is from the joint. Both values are in [rad]."""
_STILL_FRACTION, _FROZEN_FRACTION = 0.05, 0.012
"""Fractions of the pull. A loaded leg barely moves either, so a walker's must be smaller."""
_STEADY_SECONDS, _RESPONSE_SECONDS = 0.15, 0.2
_FRICTIONS = (
    ("friction", "stribeck"),
    ("friction_motor", "stribeck_motor"),
    ("friction_load", "stribeck_load"),
)
_MODEL_FACTOR = 2.0
"""The factor by which friction, or a load in proportion to the servo, may differ from a model's."""
_MANY_DEAD_FIX = (
    "So many at once points to the supply, a protection mode, or another controller that holds the"
    " motors. Read the drivers' error flags."
)


def tracking_plot(
    trajectory: Trajectory,
    commands: Floats,
    encoder: int,
    command: int,
    around: float | None = None,
    seconds: float = 3.0,
) -> Plot:
    """Plot one joint's angle beside its own command and that of another joint."""
    assert trajectory.q is not None
    names = trajectory.joints
    lines = {f"reading of {names[encoder]}": trajectory.q[:, encoder]}
    lines |= {f"command for {names[each]}": commands[:, each] for each in (encoder, command)}
    if around is None:
        activity = smooth(np.abs(np.diff(commands[:, command])), trajectory.rows_in(seconds))
        around = trajectory.t[activity.argmax()]
    return excerpt(trajectory.t, lines, "rad", around, seconds)


@dataclass(frozen=True, eq=False)
class Tracking:
    """Where the joints of a trajectory do not follow their commands."""

    trajectory: Trajectory
    since: Floats
    """When each servo died [s], or infinity, of shape (joints,)."""
    stalls: Bools
    """Where a joint is stalled, of shape (rows, joints)."""

    @property
    def excluded(self) -> Bools:
        """The mask of the rows that no model explains, of shape (rows,)."""
        return np.asarray(self.stalls.any(axis=1) | self.after_death)

    @property
    def after_death(self) -> Bools:
        """The mask of the rows from shortly before the first servo is seen to be dead."""
        return np.asarray(self.trajectory.t >= self.since.min(initial=np.inf) - _DEAD_SECONDS)

    def with_dead(self, joint: int, since: float) -> "Tracking":
        """Add a servo that died at a time [s]."""
        return replace(self, since=np.where(np.arange(len(self.since)) == joint, since, self.since))


def check_tracking(tracking: Tracking) -> CheckOutput:
    """Report the dead servos, and the stalls before the first of them died."""
    trajectory, sent = tracking.trajectory, tracking.trajectory.sent
    output = CheckOutput(logs=(trajectory.log.name,))
    if trajectory.q is None or sent is None:
        return output
    if trajectory.t[-1] >= _STILL_SECONDS and np.ptp(sent, axis=0).max() > _MIN_PULL:
        output.mark_checked("servo.dead", "servo.stall")
    if np.isfinite(tracking.since).any():
        _report_dead(output, trajectory, tracking.since)
    if (stalls := tracking.stalls & ~tracking.after_death[:, None]).any():
        _report_stalls(output, trajectory, sent, stalls)
    return output


def find_tracking(trajectory: Trajectory) -> Tracking:
    """Find the dead and the stalled servos that the signals show."""
    q, sent, t, count = trajectory.q, trajectory.sent, trajectory.t, len(trajectory.joints)
    since, stalls = np.full(count, np.inf), np.zeros((len(t), count), dtype=bool)
    if q is None or sent is None or t[-1] < _STILL_SECONDS:
        return Tracking(trajectory, since, stalls)
    stuck, far_off = _not_following(trajectory, q, sent)
    for joint in range(q.shape[1]):
        for start, stop in runs(stuck[:, joint] | far_off[:, joint]):
            rows = slice(start, stop)
            lasts = (
                t[stop - 1] > t[-1] - _STILL_SECONDS / 2 and t[stop - 1] - t[start] > _DEAD_SECONDS
            )
            if lasts and _is_dead(trajectory, joint, rows, stuck):
                since[joint] = t[start]
            elif not _would_stand_still(trajectory, joint, rows, ~stuck[:, joint]):
                stalls[rows, joint] = stuck[rows, joint]
    if trajectory.robot is not None and not trajectory.free:
        stalls |= find_presses(trajectory, trajectory.robot, q, _within_range(trajectory, sent))
    return Tracking(trajectory, since, stalls)


def _not_following(trajectory: Trajectory, q: Floats, sent: Floats) -> tuple[Bools, Bools]:
    """Return masks (samples, joints) of joints that are still under a pull, or long far off."""
    rows = trajectory.rows_in(_STILL_SECONDS) | 1

    def span(values: Floats, rows: int) -> Floats:
        return np.asarray(
            maximum_filter1d(values, rows, axis=0) - minimum_filter1d(values, rows, axis=0)
        )

    sent = _within_range(trajectory, sent)
    error = np.abs(sent - q)
    steady = smooth(sent, trajectory.rows_in(_STEADY_SECONDS))
    # A loaded joint rests short of its target, so what counts is the error that is added to that.
    usual = np.quantile(error, 0.25, axis=0)
    pulled = maximum_filter1d(error, rows, axis=0) > np.minimum(2 * usual, _FAR) + _MIN_PULL / 2
    pull = np.maximum(span(steady, rows), minimum_filter1d(error, rows, axis=0) - 3 * usual)
    # A joint gets time to answer a command that moves only at the end of the window.
    longer = rows + 2 * trajectory.rows_in(_RESPONSE_SECONDS)
    travel = span(smooth(q, trajectory.rows_in(0.06)), longer)
    stuck = (
        pulled
        & (pull > _MIN_PULL)
        & (travel < (_FROZEN_FRACTION if _walks(trajectory) else _STILL_FRACTION) * pull)
    )
    stuck[: longer // 2] = stuck[-longer // 2 :] = False
    early = np.quantile(error[: max(len(q) // 2, 1)], 0.75, axis=0)
    far_off = minimum_filter1d(error, rows, axis=0) > np.maximum(_FAR, 3 * early)
    powered = (
        True
        if trajectory.enabled is None
        else minimum_filter1d(trajectory.enabled, 2 * rows, axis=0) > 0.5
    )
    stuck, far_off = (maximum_filter1d(x & powered, rows, axis=0) for x in (stuck, far_off))
    return _extend_while_still(stuck, q), far_off


def _within_range(trajectory: Trajectory, sent: Floats) -> Floats:
    """Clip the targets to the joint limits, since a joint at its limit is not stalled."""
    return sent if trajectory.limits is None else sent.clip(*trajectory.limits)


def _walks(trajectory: Trajectory) -> bool:
    return trajectory.free and (trajectory.robot is not None or trajectory.quaternion is not None)


def _extend_while_still(stuck: Bools, q: Floats) -> Bools:
    """Extend each stuck segment for as long as the joint does not move."""
    stuck = stuck.copy()
    for joint in np.flatnonzero(stuck.any(axis=0)):
        for start, stop in runs(~stuck[:, joint]):
            stuck[start:stop, joint] = (
                start > 0 and np.ptp(q[start:stop, joint]) < _STILL_FRACTION * _MIN_PULL
            )
    return stuck


def _would_stand_still(trajectory: Trajectory, joint: int, rows: slice, free: Bools) -> bool:
    """Return whether a plausible load, friction and backlash would keep a joint still.

    The ground can put any load on a walker. Otherwise the load lies between the model's and the one
    that the joint's sag shows in the rows that `free` marks.
    """
    robot, q, sent = trajectory.robot, trajectory.q, trajectory.sent
    if robot is None or q is None or sent is None:
        return False
    stiffness, loads = robot.stiffness()[joint], [-np.inf, np.inf]
    if not trajectory.free:
        load = gravity_torques(robot, np.median(q[rows], axis=0)[None])[0, joint]
        sag = np.median((q - sent)[free, joint]) if free.any() else 0.0
        loads = [load / _MODEL_FACTOR, load * _MODEL_FACTOR, stiffness * sag]
    return _unbalanced(trajectory, joint, rows, loads) < stiffness * _MIN_PULL / 2


def _unbalanced(trajectory: Trajectory, joint: int, rows: slice, loads: list[float]) -> float:
    """Return the most torque [N m] that friction leaves, under the best load in a range.

    A soft servo under a load has much friction, and may rightly stay still as its command moves.
    """
    robot, q, sent = trajectory.robot, trajectory.q, trajectory.sent
    assert robot is not None and q is not None and sent is not None
    errors = smooth(sent[rows, joint], trajectory.rows_in(_STEADY_SECONDS)) - q[rows, joint]
    motor = robot.stiffness()[joint] * errors
    load = np.clip(-(motor.min() + motor.max()) / 2, min(loads), max(loads))
    plain, by_motor, by_load = (
        sum(robot.servo_values(each)[joint] for each in pair) for pair in _FRICTIONS
    )
    friction = plain + by_motor * np.median(np.abs(motor)) + by_load * abs(load)
    return float(np.abs(motor + load).max() - _MODEL_FACTOR * friction)


def _is_dead(trajectory: Trajectory, joint: int, rows: slice, stuck: Bools) -> bool:
    """Tell a dead servo from a sound one that is blocked or overloaded until the log ends."""
    assert trajectory.q is not None and trajectory.sent is not None
    fixed = trajectory.robot is not None and not trajectory.free
    if fixed and _unbalanced(trajectory, joint, rows, [-np.inf, np.inf]) < 0:
        return False
    sent = smooth(trajectory.sent[rows, joint], trajectory.rows_in(_STEADY_SECONDS))
    travel = np.abs(np.diff(sent)).sum()
    swings = travel > 2.5 * np.ptp(sent)
    if not stuck[rows, joint].all():
        q = trajectory.q[rows, joint]
        follows = np.mean((q - q.mean()) * (sent - sent.mean())) > 0.3 * q.std() * sent.std()
        return _walks(trajectory) or bool(swings and not follows)
    together = stuck[-1].sum() > max(stuck.shape[1] / 2, 1)
    return bool(together or (swings and np.ptp(sent) > _MIN_PULL))


def _report_dead(output: CheckOutput, trajectory: Trajectory, since: Floats) -> None:
    """Report dead servos. `since` has shape (joints,): when each stopped [s], or infinity."""
    dead, first = np.isfinite(since), int(since.argmin())
    assert trajectory.sent is not None
    together = dead.sum() > max(len(dead) / 2, 1)
    names = trajectory.names(dead)
    who = f"{len(names)} of {len(dead)} joints" if together else listing(names, 4)
    output.report(
        "servo.dead",
        f"{who} stop{'s' if len(names) == 1 else ''}"
        f" following from {since.min():.1f} s on, while the commands go on.",
        tracking_plot(trajectory, trajectory.sent, first, first, since.min(), 5),
        fix=_MANY_DEAD_FIX if together else "",
        joints=names,
        since=since.min(),
        injection=limp_joints(dead, min(since.min(), 2.0)),
    )


def _report_stalls(
    output: CheckOutput, trajectory: Trajectory, sent: Floats, stalls: Bools
) -> None:
    assert trajectory.q is not None
    error = np.abs(sent - trajectory.q) * stalls
    row, joint = np.unravel_index(error.argmax(), error.shape)
    segments = runs(stalls.max(axis=1))
    seconds = sum(trajectory.t[stop - 1] - trajectory.t[start] for start, stop in segments)
    names = trajectory.names(stalls.max(axis=0))
    output.report(
        "servo.stall",
        f"{listing(names, 4)} stood still under a pulling command for {seconds:.1f} s, in "
        f"{len(segments)} segment{'s' * (len(segments) > 1)}, up to {error.max():.2f} rad"
        " short.",
        tracking_plot(trajectory, sent, int(joint), int(joint), trajectory.t[row], 8),
        joints=names,
        value=seconds,
        since=trajectory.t[segments[0][0]],
    )
