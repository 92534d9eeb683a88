"""Joint readings in other units than radians, or on the wrong side of zero."""

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.recording import Recording
from trueup.diagnosis.case import Case, excerpt, overview
from trueup.errors import listing
from trueup.signals.rates import pair_rates
from trueup.sim.flaws import changed_reading, crossed_joints

_ANGLE_UNITS = {
    "degrees": 180 / np.pi,
    "counts of 4096 a turn": 4096 / (2 * np.pi),
    "turns": 1 / (2 * np.pi),
}
_SPEED_UNITS = {"deg/s": 180 / np.pi, "rpm": 30 / np.pi, "turns a second": 1 / (2 * np.pi)}
_RANGE_SLACK = 0.35
"""rad."""
_LIKE = 1.35
"""A ratio this near to a unit's counts as that unit."""


def unit_like(ratio: float, units: dict[str, float]) -> tuple[str, float] | None:
    """The unit, and its count in one SI unit, that a ratio suggests."""
    fitting = ((n, x) for n, x in units.items() if abs(np.log(ratio / x)) < np.log(_LIKE))
    return next(fitting, None)


def check_joint_units(case: Case, recording: Recording) -> Recording:
    """The recording in radians, as far as the unit can be told."""
    if recording.q is None:
        return recording
    if recording.robot or recording.target is not None or recording.dq is not None:
        case.cover("joint.units")
    for quantity, what in (("q", "angles"), ("target", "targets")):
        recording = _check_angles(case, recording, quantity, what)
    return _check_speeds(case, recording)


def check_ranges(case: Case, recording: Recording) -> Recording:
    """The recording with joints reversed whose readings fit their range only when reversed."""
    q, limits = recording.q, recording.limits
    if q is None or limits is None:
        return recording
    outside = _outside(q, limits) > 0.5
    reversed_ = outside & (_outside(-q, limits) < 0.02)
    sent = recording.sent
    if not reversed_.any():
        return recording
    joint, names = reversed_.argmax(), recording.names(reversed_)
    signs = np.where(reversed_, -1.0, 1.0)
    # A servo that is driven backwards too runs to the end of its range, away from its target.
    commands_too = sent is not None and np.median(np.abs(q + sent)[:, joint]) > _RANGE_SLACK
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


def is_in_range(recording: Recording) -> bool:
    """Whether the angles are near enough to the model's ranges to be replayed."""
    limits = recording.limits
    return (
        recording.q is None
        or limits is None
        or bool(_outside(recording.q, limits, np.pi).max() == 0)
    )


def _outside(angles: Floats, limits: Floats, slack: float = _RANGE_SLACK) -> Floats:
    """Each joint's share of rows."""
    return ((angles < limits[0] - slack) | (angles > limits[1] + slack)).mean(axis=0)


def _as_intended(recording: Recording) -> bool:
    """A policy that is fed nonsense asks for wild targets, but in the right unit."""
    target, intended = recording.target, recording.intended
    if target is None or intended is None or target.shape != intended.shape:
        return False
    return bool(np.median(np.abs(target - intended)) < _RANGE_SLACK)


def _check_angles(case: Case, recording: Recording, quantity: str, what: str) -> Recording:
    angles, limits = getattr(recording, quantity), recording.limits
    if angles is None or (quantity == "target" and _as_intended(recording)):
        return recording
    unit, reason = None, ""
    if limits is not None and np.isfinite(limits).any():
        wrong = _outside(angles, limits, 2 * np.pi) > 0.2
        if not wrong.any():
            return recording
        reason = (
            f"The {what} reach {np.abs(angles[:, wrong]).max():.4g}, far outside the model's ranges"
        )
        fitting = (
            u for u in _ANGLE_UNITS.items() if _outside(angles / u[1], limits, 1).max() < 0.2
        )
        unit = next(fitting, None)
        everywhere = wrong.sum() > 1 or len(wrong) == 1
    else:
        other = recording.target if quantity == "q" else recording.q
        wrong, everywhere = np.ones(angles.shape[1], dtype=bool), True
        ratio = 1.0 if other is None else _spread(angles) / _spread(other)
        unit = unit_like(ratio, _ANGLE_UNITS) if np.abs(angles).max() > 2 * np.pi else None
        if unit is None:
            return recording
        reason = (
            f"The {what} are {ratio:.3g} times the size of the"
            f" {'targets' if quantity == 'q' else 'angles'}"
        )
    factors = np.where(wrong | everywhere, unit[1] if unit else 1.0, 1.0)
    joint = wrong.argmax()
    case.report(
        "joint.units",
        (
            f"{reason}; they suit {unit[0]}."
            if unit
            else f"{reason}, as encoder counts or percentages would be."
        ),
        (
            f"Divide the {what} by {unit[1]:.5g} in the driver."
            if unit
            else f"Convert the {what} to radians from the model's zero."
        ),
        overview(recording.t, {recording.joints[joint]: angles[:, joint]}, "as logged"),
        joints=recording.names(wrong | everywhere),
        value=unit[1] if unit else None,
        flaws=changed_reading("q", lambda q: q * factors) if unit and quantity == "q" else None,
    )
    return recording.rewritten(quantity, lambda x: x / factors)


def _spread(angles: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(angles)))) + 1e-12


def _check_speeds(case: Case, recording: Recording) -> Recording:
    if recording.q is None or recording.dq is None:
        return recording
    slopes = np.diff(recording.q, axis=0) / np.diff(recording.t)[:, None]
    pair = pair_rates(recording.t, slopes, recording.dq)
    ratio = 1 / pair.ratio
    # A smaller ratio could be the clock's, or a filter's.
    if not pair.alike or abs(np.log(ratio)) < np.log(6):
        return recording
    if (
        recording.robot is None
        and (unit := unit_like(pair.ratio, _ANGLE_UNITS))
        and np.abs(recording.q).max() > 2 * np.pi
    ):
        quantity, what, name, factor = "q", "angles", *unit
    else:
        name, factor = unit_like(ratio, _SPEED_UNITS) or ("another unit", ratio)
        quantity, what = "dq", "speeds"
    case.report(
        "joint.units",
        f"The speeds are {ratio:.3g} times what the angles imply, as if the {what} were in {name}.",
        f"Divide the {what} by {factor:.5g} in the driver.",
        excerpt(pair.t, pair.lines(), "as logged", pair.liveliest, 2),
        joints=recording.joints,
        value=factor,
        flaws=changed_reading(quantity, lambda x: x * factor),
    )
    return recording.rewritten(quantity, lambda x: x / factor)
