"""Where a joint does not follow its command at all: dead, or held back."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot, excerpt
from trueup.diagnosis.signal_checks.presses import find_presses
from trueup.errors import listing
from trueup.signals.rates import smooth
from trueup.signals.sampling import runs
from trueup.sim.fault_injection import limp_joints
from trueup.sim.statics import gravity_torques

_STILL_SECONDS, _DEAD_SECONDS = 0.5, 1.0
_LEAST_PULL, _FAR = 0.12, 0.35
"""rad."""
_STILL_SHARE, _FROZEN_SHARE = 0.05, 0.012
"""Of the pull. A leg that takes weight barely moves either, so it must be stiller to count."""
_STEADY_SECONDS, _ANSWER_SECONDS = 0.15, 0.2
_FRICTIONS = (
    ("friction", "stribeck"),
    ("friction_motor", "stribeck_motor"),
    ("friction_load", "stribeck_load"),
)
_GRIP_DOUBT, _LOAD_DOUBT = 2.0, 0.3
"""How far an unfitted model may be off: a factor on its friction, and a share of its load."""


def following_plot(
    recording: Trajectory,
    drive: Floats,
    encoder: int,
    command: int,
    around: float | None = None,
    seconds: float = 3.0,
) -> Plot:
    assert recording.q is not None
    names = recording.joints
    lines = {f"reading of {names[encoder]}": recording.q[:, encoder]}
    lines |= {f"command for {names[each]}": drive[:, each] for each in (encoder, command)}
    if around is None:
        lively = smooth(np.abs(np.diff(drive[:, command])), recording.rows_in(seconds))
        around = recording.t[lively.argmax()]
    return excerpt(recording.t, lines, "rad", around, seconds)


def check_following(case: CheckOutput, recording: Trajectory) -> Bools:
    """The rows in which some joint is held back, or has stopped following for good."""
    q, sent, t = recording.q, recording.sent, recording.t
    if q is None or sent is None or t[-1] < _STILL_SECONDS:
        return np.zeros(len(t), dtype=bool)
    if np.ptp(sent, axis=0).max() > _LEAST_PULL:
        case.cover("servo.dead", "servo.stall")
    stuck, astray = _not_following(recording, q, sent)
    since, stalls = np.full(q.shape[1], np.inf), np.zeros_like(stuck)
    for joint in range(q.shape[1]):
        for start, stop in runs(stuck[:, joint] | astray[:, joint]):
            explained, gripped = _friction_holds(recording, joint, slice(start, stop))
            if explained:
                continue
            lasts = (
                t[stop - 1] > t[-1] - _STILL_SECONDS / 2 and t[stop - 1] - t[start] > _DEAD_SECONDS
            )
            if lasts and not gripped and _is_dead(recording, joint, slice(start, stop), stuck):
                since[joint] = t[start]
            else:
                stalls[start:stop, joint] = stuck[start:stop, joint]
    if recording.robot is not None and not recording.free:
        stalls |= find_presses(recording, recording.robot, q, _within_range(recording, sent))
    dead = np.isfinite(since)
    if dead.any():
        report_dead(case, recording, since)
        stalls[t > since.min() - _DEAD_SECONDS] = False
    if stalls.any():
        _report_stalls(case, recording, sent, stalls)
    return stalls.any(axis=1) | (t >= since.min() - _DEAD_SECONDS)


def _not_following(recording: Trajectory, q: Floats, sent: Floats) -> tuple[Bools, Bools]:
    """By row and joint: still while its command moves or pulls hard; and far off for long."""
    rows = recording.rows_in(_STILL_SECONDS) | 1

    def span(values: Floats, rows: int) -> Floats:
        return np.asarray(
            maximum_filter1d(values, rows, axis=0) - minimum_filter1d(values, rows, axis=0)
        )

    sent = _within_range(recording, sent)
    error = np.abs(sent - q)
    steady = smooth(sent, recording.rows_in(_STEADY_SECONDS))
    # A loaded joint rests short of its target, so what counts is the error that is added to that.
    usual = np.quantile(error, 0.25, axis=0)
    pulled = maximum_filter1d(error, rows, axis=0) > np.minimum(2 * usual, _FAR) + _LEAST_PULL / 2
    pull = np.maximum(span(steady, rows), minimum_filter1d(error, rows, axis=0) - 3 * usual)
    # A joint gets time to answer a command that moves only at the end of the window.
    longer = rows + 2 * recording.rows_in(_ANSWER_SECONDS)
    travel = span(smooth(q, recording.rows_in(0.06)), longer)
    stuck = (
        pulled
        & (pull > _LEAST_PULL)
        & (travel < (_FROZEN_SHARE if _walks(recording) else _STILL_SHARE) * pull)
    )
    stuck[: longer // 2] = stuck[-longer // 2 :] = False
    early = np.quantile(error[: max(len(q) // 2, 1)], 0.75, axis=0)
    astray = minimum_filter1d(error, rows, axis=0) > np.maximum(_FAR, 3 * early)
    powered = (
        True
        if recording.enabled is None
        else minimum_filter1d(recording.enabled, 2 * rows, axis=0) > 0.5
    )
    stuck, astray = (maximum_filter1d(x & powered, rows, axis=0) for x in (stuck, astray))
    return _joined(stuck, q), astray


def _within_range(recording: Trajectory, sent: Floats) -> Floats:
    """A joint at the end of its range is not stalled."""
    return sent if recording.limits is None else sent.clip(*recording.limits)


def _walks(recording: Trajectory) -> bool:
    return recording.free and (recording.robot is not None or recording.quaternion is not None)


def _joined(stuck: Bools, q: Floats) -> Bools:
    """A joint that has not moved since it was stuck is stuck still."""
    stuck = stuck.copy()
    for joint in np.flatnonzero(stuck.any(axis=0)):
        for start, stop in runs(~stuck[:, joint]):
            stuck[start:stop, joint] = (
                start > 0 and np.ptp(q[start:stop, joint]) < _STILL_SHARE * _LEAST_PULL
            )
    return stuck


def _friction_holds(recording: Trajectory, joint: int, rows: slice) -> tuple[bool, bool]:
    """Whether friction would keep it still: under the model's load, and under some other load.

    A soft servo under a load grips hard, and may rightly stay put while its command moves.
    """
    robot, q, sent = recording.robot, recording.q, recording.sent
    if robot is None or recording.free or q is None or sent is None:
        return False, False
    pose = np.median(q[rows], axis=0)
    load = gravity_torques(robot, pose[None])[0, joint]
    errors = smooth(sent[rows, joint], recording.rows_in(_STEADY_SECONDS)) - q[rows, joint]
    motor = robot.stiffness()[joint] * errors
    plain, by_motor, by_load = (
        sum(robot.servo_values(each)[joint] for each in pair) for pair in _FRICTIONS
    )
    grip = plain + by_motor * np.abs(motor) + by_load * abs(load)
    explained = np.all(np.abs(motor + load) < _GRIP_DOUBT * grip + _LOAD_DOUBT * abs(load))
    return bool(explained), bool(np.ptp(motor) / 2 < _GRIP_DOUBT * np.median(grip))


def _is_dead(recording: Trajectory, joint: int, rows: slice, stuck: Bools) -> bool:
    """A joint that is pressed against something, or overloaded, until the log ends may be well."""
    assert recording.q is not None and recording.sent is not None
    sent = smooth(recording.sent[rows, joint], recording.rows_in(_STEADY_SECONDS))
    travel = np.abs(np.diff(sent)).sum()
    swings = travel > 2.5 * np.ptp(sent)
    if not stuck[rows, joint].all():
        q = recording.q[rows, joint]
        follows = np.mean((q - q.mean()) * (sent - sent.mean())) > 0.3 * q.std() * sent.std()
        return _walks(recording) or bool(swings and not follows)
    together = stuck[-1].sum() > max(stuck.shape[1] / 2, 1)
    return bool(together or (swings and np.ptp(sent) > _LEAST_PULL))


def report_dead(case: CheckOutput, recording: Trajectory, since: Floats) -> None:
    """`since` is when each joint stopped following, s, or infinity."""
    dead, first = np.isfinite(since), int(since.argmin())
    assert recording.sent is not None
    together = dead.sum() > max(len(dead) / 2, 1)
    names = recording.names(dead)
    who = f"{len(names)} of {len(dead)} joints" if together else listing(names, 4)
    case.report(
        "servo.dead",
        f"{who} stop{'s' if len(names) == 1 else ''}"
        f" following from {since.min():.1f} s on, while the commands go on.",
        (
            "So many at once points to the supply, a protection mode, or another controller that "
            "holds the motors. Read the drivers' error flags."
            if together
            else (
                "Read its error flags for overload or overheating, and check its cable and its"
                " encoder."
            )
        ),
        following_plot(recording, recording.sent, first, first, since.min(), 5),
        joints=names,
        since=since.min(),
        flaws=limp_joints(dead, min(since.min(), 2.0)),
    )


def _report_stalls(case: CheckOutput, recording: Trajectory, sent: Floats, stalls: Bools) -> None:
    assert recording.q is not None
    error = np.abs(sent - recording.q) * stalls
    row, joint = np.unravel_index(error.argmax(), error.shape)
    stretches = runs(stalls.max(axis=1))
    seconds = sum(recording.t[stop - 1] - recording.t[start] for start, stop in stretches)
    names = recording.names(stalls.max(axis=0))
    case.report(
        "servo.stall",
        f"{listing(names, 4)} stood still under a pulling command for {seconds:.1f} s, in "
        f"{len(stretches)} stretch{'es' * (len(stretches) > 1)}, up to {error.max():.2f} rad"
        " short.",
        "Look for what blocks it there: a table, a cable, another link, or a load above its "
        "torque. Keep targets out of it, since a stalled servo overheats.",
        following_plot(recording, sent, int(joint), int(joint), recording.t[row], 8),
        joints=names,
        value=seconds,
        since=recording.t[stretches[0][0]],
    )
