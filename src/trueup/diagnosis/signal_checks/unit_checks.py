"""Checks for readings that the robot itself gives in a wrong unit or with a wrong sign."""

from collections.abc import Callable, Sequence

import numpy as np

from trueup.dataset.consistency.angles import RANGE_SLACK, angle_units, outside
from trueup.dataset.consistency.check import reconcile
from trueup.dataset.consistency.discrepancy import Discrepancy
from trueup.dataset.consistency.imu import gyro_scale
from trueup.dataset.trajectory import Trajectory, normalised
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import Plot, excerpt, overview
from trueup.diagnosis.signal_checks.observation_checks import rerun_error
from trueup.diagnosis.signal_checks.symptoms import fall_time
from trueup.errors import listing
from trueup.findings import Correction
from trueup.logs.phases import is_our_own
from trueup.policy.contract import Contract
from trueup.signals.rates import RatePair, between_rows
from trueup.signals.rotations import body_rates
from trueup.sim.fault_injection import changed_reading, crossed_joints

_READINGS = {"q": "q", "dq": "dq", "gyro": "gyro_body"}
_CLEAR_ERROR_RATIO = 0.5
"""The policy observed one version of a reading if its error is below this times the other's."""


def check_consistency(
    trajectory: Trajectory,
    contract: Contract | None = None,
    rate: float | None = None,
) -> tuple[CheckOutput, Trajectory, Trajectory]:
    """Report each discrepancy that is the robot's, and warn of each that is only the log's.

    Returns:
        The findings, the trajectory with all discrepancies corrected, and the trajectory as the
        policy observed it.

    Raises:
        TrueupError: If the data does not settle how the log was written.
    """
    found, corrected = reconcile(trajectory, rate)
    output = CheckOutput()

    def without(chosen: Sequence[Discrepancy]) -> Trajectory:
        log = trajectory.log
        for each in chosen:
            log = each.correct(log)
        return normalised(trajectory.with_log(log) if chosen else trajectory)

    log_only = []
    for each, before in found.items():
        observed = _policy_observed(each, list(found), without, contract)
        if _is_the_robots(each, corrected) if observed is None else observed:
            output.update(_report(each, before, is_validated=bool(observed)))
            continue
        if not each.settled:
            raise each.error(trajectory.log)
        log_only.append(each)
        output.warnings.append(each.warning)
        if observed is None and each.origin == "either":
            output.undecided[each.code] = (
                "the policy's file, to tell whether it was fed these numbers"
            )
    return output, corrected, without(log_only)


def check_units_would_show(trajectory: Trajectory, pairs: dict[str, RatePair]) -> CheckOutput:
    """Rule out wrong joint units if the same angles in degrees would have been recognised.

    Speeds, if logged, must be among the trajectory's `pairs`, which compare them with the angles.
    """
    if trajectory.q is None:
        return CheckOutput()
    if trajectory.dq is not None and "the joint speeds" not in pairs:
        return CheckOutput(
            needs={"joint.units": "dq0, ... that follow the angles, over some motion"}
        )
    if any(angle_units(trajectory.with_signals({"q": np.degrees(trajectory.q)}))):
        return CheckOutput(checked={"joint.units"})
    return CheckOutput(needs={"joint.units": "angles well away from zero, and the joints' ranges"})


def check_gyro_scale(trajectory: Trajectory) -> tuple[CheckOutput, Trajectory]:
    """Report a driver's gyro that is not in [rad/s], and return the trajectory corrected."""
    if (found := next(gyro_scale(trajectory), None)) is None:
        return CheckOutput(), trajectory
    corrected = trajectory.with_log(found.correct(trajectory.log))
    return _report(found, trajectory, is_validated=False), corrected


def _policy_observed(
    tested: Discrepancy,
    found: Sequence[Discrepancy],
    without: Callable[[Sequence[Discrepancy]], Trajectory],
    contract: Contract | None,
) -> bool | None:
    """Return whether the policy acted on the numbers as logged, or None if that is unknown."""
    if contract is None or tested.quantity not in _READINGS:
        return None
    others = [each for each in found if each is not tested]
    # The other discrepancies may be the log's or the robot's, so both are tried.
    as_logged, corrected = (
        min(rerun_error(without(chosen), contract) for chosen in choices)
        for choices in (([], others), ([tested], found))
    )
    if min(as_logged, corrected) >= _CLEAR_ERROR_RATIO * max(as_logged, corrected):
        return None
    return as_logged < corrected


def _is_the_robots(found: Discrepancy, corrected: Trajectory) -> bool:
    """Decide without the policy: a stated unit cannot be the log's, and a fall needs a cause."""
    log = corrected.log
    if found.origin == "logger":
        return is_our_own(log) and found.code.endswith(".units") and bool(found.lines)
    has_fallen = fall_time(normalised(corrected)) is not None
    return found.origin == "robot" or found.quantity not in log.assumed_si or has_fallen


def _report(found: Discrepancy, before: Trajectory, is_validated: bool) -> CheckOutput:
    output, evidence, fix, factors = CheckOutput(), found.sentence, found.fix, found.factors
    if is_validated:
        evidence += " Run again, the policy gives the logged actions only from these numbers."
    elif found.lines and found.quantity in before.log.assumed_si:
        fix += f" If only the log is written so, say {found.stated}."
    reading, factor = _READINGS.get(found.quantity), factors[np.abs(factors - 1).argmax()]
    is_scaled = reading is not None and factor != 1
    output.report(
        found.code,
        evidence,
        _plot(found, before),
        fix=fix,
        joints=found.joints,
        value=factor if factor not in (1, -1) else None,
        injection=changed_reading(reading, lambda x: x * factors)
        if reading and is_scaled
        else None,
        correction=Correction(gyro=(np.eye(3) / factor).tolist())
        if reading == "gyro_body"
        else None,
    )
    return output


def _plot(found: Discrepancy, trajectory: Trajectory) -> Plot:
    """Plot the wrong signal as logged. A rate is shown beside the one that its angles imply."""
    t, q, dq, quaternion = trajectory.t, trajectory.q, trajectory.dq, trajectory.quaternion
    named = [trajectory.joints.index(name) for name in found.joints] or slice(None)
    if found.quantity in ("dq", "t") and q is not None and dq is not None:
        logged, implied = dq[:, named], np.diff(q[:, named], axis=0) / np.diff(t)[:, None]
    elif found.quantity in ("gyro", "t") and quaternion is not None:
        assert trajectory.gyro_body is not None
        logged, implied = trajectory.gyro_body, body_rates(t, quaternion)
    else:
        angles = trajectory.target if found.quantity == "target" else q
        assert angles is not None
        joint = int(np.arange(angles.shape[1])[named][np.abs(angles[:, named]).max(0).argmax()])
        return overview(t, {trajectory.joints[joint]: angles[:, joint]}, "as logged")
    column = int(implied.std(axis=0).argmax())
    lines = {"logged": between_rows(logged)[:, column], "from the angles": implied[:, column]}
    return excerpt(between_rows(t), lines, "as logged", t[np.abs(implied[:, column]).argmax()], 2)


def check_ranges(trajectory: Trajectory) -> tuple[CheckOutput, Trajectory]:
    """Report and reverse the joints whose readings fit their range only when reversed."""
    output, q, limits = CheckOutput(), trajectory.q, trajectory.limits
    if q is None or limits is None:
        return output, trajectory
    reversed_ = (outside(q, limits) > 0.5) & (outside(-q, limits) < 0.02)
    # If two readings would fit each other's ranges, only a replay tells a swap from a reversal.
    fits = np.array([outside(column[:, None], limits) < 0.02 for column in q.T])
    reversed_ &= ~(fits & fits.T).any(axis=1)
    sent = trajectory.sent
    if trajectory.action is None and trajectory.log.as_written and sent is not None:
        # A joint that reaches such targets is not reversed: the log has another convention.
        reversed_ &= np.median(np.abs(q - sent), axis=0) > RANGE_SLACK
    if not reversed_.any():
        return output, trajectory
    joint, names = reversed_.argmax(), trajectory.names(reversed_)
    signs = np.where(reversed_, -1.0, 1.0)
    # A servo that is driven backwards too runs to the end of its range, away from its target.
    commands_too = sent is not None and np.median(np.abs(q + sent)[:, joint]) > RANGE_SLACK
    low, high = limits[:, joint]
    output.report(
        "joint.sign",
        f"{names[0]} reads {np.median(q[:, joint]):.2f} rad, which its range of {low:.2f} to "
        f"{high:.2f} allows only with the sign reversed.",
        overview(
            trajectory.t,
            {names[0]: q[:, joint], "its range": 0 * trajectory.t + np.clip(0, low, high)},
            "rad",
        ),
        fix=f"Reverse the sign of {listing(names)} in the driver, for readings"
        + (" and commands alike." if commands_too else "."),
        joints=names,
        injection=crossed_joints(np.arange(len(signs)), signs, commands_too=bool(commands_too)),
    )
    trajectory = trajectory.rewritten("q", lambda x: signs * x).rewritten("dq", lambda x: signs * x)
    if commands_too and sent is not None:
        trajectory = trajectory.with_commands(signs * sent)
    return output, trajectory
