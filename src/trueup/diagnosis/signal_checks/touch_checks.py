"""Touch pads that are stuck, drift or feel what is not there, and contacts too brief to feel."""

from collections.abc import Sequence

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.calibration.touch import TouchLog, clear_rows, pad_states, read_touch, rest_of
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot, excerpt, overview
from trueup.errors import listing
from trueup.policy.touch import ContactThreshold
from trueup.robot.robot import Robot
from trueup.signals.sampling import runs
from trueup.sim.fault_injection import FaultInjection

_FALSE_SHARE, _LEAST_CLEAR = 0.02, 100
_DRIFT_SHARE = 0.5
"""Of the way from rest to the threshold."""
_LEAST_CONTACTS, _SURE_TICKS = 20, 3
_BRIEF_SHARE = 0.5
_CALIBRATE = "`trueup calibrate touch`, on a run with the hand empty,"


def check_touch(case: CheckOutput, robot: Robot, recordings: Sequence[Trajectory]) -> None:
    """Pads are judged over all the logs at once, as one of them may press what another does not."""
    read = {each: found for each in recordings if (found := read_touch(each.log, robot))}
    if not read:
        return
    case.logs = tuple(each.log.name for each in read)
    working = _check_stuck(case, robot, list(read.values()))
    _check_drift(case, robot, list(read.values()), working)
    working &= ~_check_false(case, robot, list(read.values()), working)
    for recording, each in read.items():
        if not each.empty:
            case.logs = (each.log.name,)
            _check_brief(case, robot, recording, each, working)


def _check_stuck(case: CheckOutput, robot: Robot, logs: Sequence[TouchLog]) -> Bools:
    """Returns which pads work."""
    case.cover("touch.stuck")
    parts, states = np.array(robot.config.touch), np.array(pad_states(logs))
    ignored = robot.config.calibration.touch.ignored if robot.config.calibration.touch else []
    if (out := states != "ok").any():
        words = [
            f"{listing(parts[states == state])}: {meaning}"
            for state, meaning in (("stuck", "always pressed"), ("dead", "no reading"))
            if state in states
        ]
        quantities = np.where(states == "stuck", "stuck_on", "stuck_off")
        case.report(
            "touch.stuck",
            f"Of {len(parts)} pads, {out.sum()} give one value throughout ({'; '.join(words)}).",
            f"Check their leads. Until then, {_CALIBRATE} turns them off; and train with "
            "touch.*.stuck_off under [ranges].",
            overview(logs[0].t, _lines(logs[0], parts, out), "reading"),
            fault=not set(parts[out]) <= set(ignored),
            joints=parts[out].tolist(),
            value=out.sum(),
            flaws=FaultInjection(
                values={
                    f"touch.{p}.{x}": 1 for p, x in zip(parts[out], quantities[out], strict=True)
                }
            ),
        )
    return np.asarray(~out)


def _check_drift(case: CheckOutput, robot: Robot, logs: Sequence[TouchLog], working: Bools) -> None:
    parts, table = np.array(robot.config.touch), robot.config.calibration.touch
    worst: dict[int, tuple[float, float, TouchLog]] = {}
    for each in logs:
        clear = clear_rows(each)
        for at in np.flatnonzero(working).tolist():
            if rest := rest_of(each.t[clear[:, at]], each.counts[clear[:, at], at]):
                case.cover("touch.drift")
                room = table.on[at] - table.rest[at] if table else robot.config.contact_force
                if abs(rest.drift) > max(_DRIFT_SHARE * room, 4 * rest.noise):
                    settles = bool(table and abs(rest.level - table.rest[at]) < _DRIFT_SHARE * room)
                    worst[at] = (np.inf if not settles else abs(rest.drift)), rest.drift, each
    if not worst:
        return
    first = max(worst, key=lambda at: (worst[at][0], abs(worst[at][1])))
    unsettled, drift, each = np.isinf(worst[first][0]), *worst[first][1:]
    rows = clear_rows(each)[:, first]
    case.report(
        "touch.drift",
        f"Without contact, {listing(parts[sorted(worst)], 4)} drift: {parts[first]} by "
        f"{drift:+.3g} in {each.t[-1]:.0f} s."
        + ("" if unsettled else " They settle where the calibration has them."),
        f"Let the pads warm up before a run. {_CALIBRATE} sets their warm levels."
        if unsettled
        else "Let the pads warm up before a run.",
        overview(each.t[rows], {parts[first]: each.counts[rows, first]}, "reading, untouched"),
        fault=bool(unsettled),
        joints=parts[sorted(worst)].tolist(),
        value=drift,
    )


def _check_false(
    case: CheckOutput, robot: Robot, logs: Sequence[TouchLog], working: Bools
) -> Bools:
    """Returns which pads feel what is not there."""
    parts, gate = np.array(robot.config.touch), ContactThreshold(robot)
    felt = [gate.contacts(each.counts) & clear_rows(each) for each in logs]
    clear = np.sum([clear_rows(each).sum(axis=0) for each in logs], axis=0)
    shares = np.sum([rows.sum(axis=0) for rows in felt], axis=0) / np.maximum(clear, 1)
    judged = working & (clear >= _LEAST_CLEAR)
    if judged.any():
        case.cover("touch.false_contact")
    if (false := judged & (shares > _FALSE_SHARE)).any():
        first = int(np.argmax(shares * false))
        at = int(np.argmax([rows[:, first].sum() for rows in felt]))
        each, table = logs[at], robot.config.calibration.touch
        limit = np.full(len(each.t), table.on[first] if table else robot.config.contact_force)
        lines = {parts[first]: each.counts[:, first], "threshold": limit}
        case.report(
            "touch.false_contact",
            f"With nothing near, {listing(parts[false], 4)} report contact: {parts[first]} in "
            f"{shares[first]:.0%} of such rows.",
            f"{_CALIBRATE} gives each pad a threshold above its own noise.",
            excerpt(each.t, lines, "reading", float(each.t[felt[at][:, first].argmax()])),
            joints=parts[false].tolist(),
            value=shares[first],
        )
    return np.asarray(false)


def _check_brief(
    case: CheckOutput, robot: Robot, recording: Trajectory, each: TouchLog, working: Bools
) -> None:
    """How long a contact lasts goes inversely with the speed of the fingers."""
    rate, felt = robot.config.policy.rate, ContactThreshold(robot).contacts(each.counts)
    seconds = np.array([x for at in np.flatnonzero(working) for x in _spells(each.t, felt[:, at])])
    if rate is None or recording.sent is None or len(seconds) < _LEAST_CONTACTS:
        return
    case.cover("touch.brief")
    usual, needed = float(np.median(seconds)), _SURE_TICKS / rate
    share = float(np.mean(seconds < (_SURE_TICKS - 1.5) / rate))
    if share <= _BRIEF_SHARE:
        return
    stride = recording.rows_in(1 / rate)
    steps = np.abs(recording.sent[stride:] - recording.sent[:-stride]).max(axis=1)
    speed = float(np.median(steps)) / (stride * recording.period)
    slew = float(f"{speed * usual / needed:.2g}")
    edges = np.arange(0.5, 12) / rate
    counts = np.histogram(seconds, np.r_[0, edges])[0]
    case.report(
        "touch.brief",
        f"{share:.0%} of {len(seconds)} contacts last one tick of the policy or less, so it "
        f"misses many. The targets move at {speed:.2g} rad/s.",
        f"Set slew = {slew:g} under [policy], for contacts of {_SURE_TICKS} ticks, and retrain.",
        Plot(edges - 0.5 / rate, {"contacts": counts.astype(float)}, "contacts", "how long, s"),
        value=slew,
    )


def _spells(t: Floats, felt: Bools) -> list[float]:
    """How long each contact lasts, s. One that a pad drops for a single row goes on."""
    bridged = felt.copy()
    bridged[1:-1] |= felt[:-2] & felt[2:]
    return [float(t[stop] - t[start]) for start, stop in runs(bridged) if start and stop < len(t)]


def _lines(each: TouchLog, parts: np.ndarray, chosen: Bools) -> dict[str, Floats]:
    shown = [*np.flatnonzero(chosen)[:3], *np.flatnonzero(~chosen)[:1]]
    return {str(parts[at]): each.counts[:, at] for at in shown}
