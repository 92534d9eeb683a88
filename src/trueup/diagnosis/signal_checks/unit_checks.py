"""Findings of readings in another unit or with another sign, where the log is not to blame."""

from collections.abc import Callable, Sequence

import numpy as np

from trueup.dataset.consistency.angles import RANGE_SLACK, outside
from trueup.dataset.consistency.check import reconcile
from trueup.dataset.consistency.discrepancy import Discrepancy
from trueup.dataset.trajectory import Trajectory, normalised
from trueup.diagnosis.check_output import CheckOutput, Plot, excerpt, overview
from trueup.diagnosis.signal_checks.observation_checks import rerun_error
from trueup.diagnosis.signal_checks.symptoms import fall_time
from trueup.errors import listing
from trueup.findings import Correction
from trueup.logs.phases import is_our_own
from trueup.policy.contract import Contract
from trueup.signals.rates import between_rows
from trueup.signals.rotations import body_rates
from trueup.sim.fault_injection import changed_reading, crossed_joints

_READINGS = {"q": "q", "dq": "dq", "gyro": "gyro_body"}
_CLEARLY = 0.5
"""The share of the other reading's error under which the policy is known to have had this one."""


def check_consistency(
    case: CheckOutput,
    recording: Trajectory,
    contract: Contract | None = None,
    rate: float | None = None,
) -> tuple[Trajectory, Trajectory]:
    """Report each discrepancy that is the robot's, and warn of each that is only the log's.

    Returns:
        The recording with all of them corrected, and the recording as the policy had it.

    Raises:
        TrueupError: If the data does not settle how the log was written.
    """
    found, corrected = reconcile(recording, rate)
    witnesses = recording.robot or recording.target is not None or recording.dq is not None
    if recording.q is not None and witnesses:
        case.cover("joint.units")

    def without(chosen: Sequence[Discrepancy]) -> Trajectory:
        log = recording.log
        for each in chosen:
            log = each.correct(log)
        return normalised(recording.with_log(log) if chosen else recording)

    of_the_log = []
    for each, before in found.items():
        was_fed = _was_fed(each, list(found), without, contract)
        if _is_the_robots(each, corrected) if was_fed is None else was_fed:
            _report(case, each, before, is_proven=bool(was_fed))
            continue
        if not each.settled:
            raise each.error(recording.log)
        of_the_log.append(each)
        case.warnings.append(each.warning)
        if was_fed is None and each.origin == "either":
            case.doubts[each.code] = "the policy's file, to tell whether it was fed these numbers"
    return corrected, without(of_the_log)


def _was_fed(
    doubted: Discrepancy,
    found: Sequence[Discrepancy],
    without: Callable[[Sequence[Discrepancy]], Trajectory],
    contract: Contract | None,
) -> bool | None:
    """Whether the policy acted on the numbers as they are logged. None if that cannot be told."""
    if contract is None or doubted.quantity not in _READINGS:
        return None
    others = [each for each in found if each is not doubted]
    # The other discrepancies may be the log's or the robot's, so both are tried.
    as_logged, corrected = (
        min(rerun_error(without(chosen), contract) for chosen in choices)
        for choices in (([], others), ([doubted], found))
    )
    if min(as_logged, corrected) >= _CLEARLY * max(as_logged, corrected):
        return None
    return as_logged < corrected


def _is_the_robots(found: Discrepancy, corrected: Trajectory) -> bool:
    """Without the policy: a unit that was stated cannot be the log's, and a fall needs a cause."""
    log = corrected.log
    if found.origin == "logger":
        return is_our_own(log) and found.code.endswith(".units") and bool(found.lines)
    has_fallen = fall_time(normalised(corrected)) is not None
    return found.origin == "robot" or found.quantity not in log.assumed_si or has_fallen


def _report(case: CheckOutput, found: Discrepancy, before: Trajectory, is_proven: bool) -> None:
    evidence, fix, factors = found.sentence, found.fix, found.factors
    if is_proven:
        evidence += " Run again, the policy gives the logged actions only from these numbers."
    elif found.lines and found.quantity in before.log.assumed_si:
        fix += f" If only the log is written so, say {found.stated}."
    reading, factor = _READINGS.get(found.quantity), factors[np.abs(factors - 1).argmax()]
    is_scaled = reading is not None and factor != 1
    case.report(
        found.code,
        evidence,
        fix,
        _plot(found, before),
        joints=found.joints,
        value=factor if factor not in (1, -1) else None,
        flaws=changed_reading(reading, lambda x: x * factors) if reading and is_scaled else None,
        correction=Correction(gyro=(np.eye(3) / factor).tolist())
        if reading == "gyro_body"
        else None,
    )


def _plot(found: Discrepancy, recording: Trajectory) -> Plot:
    """The wrong signal as it is logged; a rate stands beside the one that its angle implies."""
    t, q, dq, quaternion = recording.t, recording.q, recording.dq, recording.quaternion
    named = [recording.joints.index(name) for name in found.joints] or slice(None)
    if found.quantity in ("dq", "t") and q is not None and dq is not None:
        logged, implied = dq[:, named], np.diff(q[:, named], axis=0) / np.diff(t)[:, None]
    elif found.quantity in ("gyro", "t") and quaternion is not None:
        assert recording.gyro_body is not None
        logged, implied = recording.gyro_body, body_rates(t, quaternion)
    else:
        angles = recording.target if found.quantity == "target" else q
        assert angles is not None
        joint = int(np.arange(angles.shape[1])[named][np.abs(angles[:, named]).max(0).argmax()])
        return overview(t, {recording.joints[joint]: angles[:, joint]}, "as logged")
    column = int(implied.std(axis=0).argmax())
    lines = {"logged": between_rows(logged)[:, column], "from the angles": implied[:, column]}
    return excerpt(between_rows(t), lines, "as logged", t[np.abs(implied[:, column]).argmax()], 2)


def check_ranges(case: CheckOutput, recording: Trajectory) -> Trajectory:
    """The recording with joints reversed whose readings fit their range only when reversed."""
    q, limits = recording.q, recording.limits
    if q is None or limits is None:
        return recording
    reversed_ = (outside(q, limits) > 0.5) & (outside(-q, limits) < 0.02)
    sent = recording.sent
    if recording.action is None and recording.log.as_written and sent is not None:
        # A joint that reaches such targets is not reversed: the log has another convention.
        reversed_ &= np.median(np.abs(q - sent), axis=0) > RANGE_SLACK
    if not reversed_.any():
        return recording
    joint, names = reversed_.argmax(), recording.names(reversed_)
    signs = np.where(reversed_, -1.0, 1.0)
    # A servo that is driven backwards too runs to the end of its range, away from its target.
    commands_too = sent is not None and np.median(np.abs(q + sent)[:, joint]) > RANGE_SLACK
    low, high = limits[:, joint]
    case.report(
        "joint.sign",
        f"{names[0]} reads {np.median(q[:, joint]):.2f} rad, which its range of {low:.2f} to "
        f"{high:.2f} allows only with the sign reversed.",
        f"Reverse the sign of {listing(names)} in the driver, for readings"
        + (" and commands alike." if commands_too else "."),
        overview(
            recording.t,
            {names[0]: q[:, joint], "its range": 0 * recording.t + np.clip(0, low, high)},
            "rad",
        ),
        joints=names,
        flaws=crossed_joints(np.arange(len(signs)), signs, commands_too=bool(commands_too)),
    )
    recording = recording.rewritten("q", lambda x: signs * x).rewritten("dq", lambda x: signs * x)
    return recording.with_commands(signs * sent) if commands_too and sent is not None else recording
