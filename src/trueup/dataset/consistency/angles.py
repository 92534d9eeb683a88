"""Angles against the model's ranges and the commands: their unit, their turns and their zero."""

from collections.abc import Iterator
from functools import partial

import mujoco
import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.consistency.discrepancy import (
    Discrepancy,
    changed,
    rescaled,
    unit_like,
    unit_line,
)
from trueup.dataset.consistency.dynamics import CLEARLY, unexplained
from trueup.dataset.consistency.speeds import joint_ratios
from trueup.dataset.stated import HOME_IS_NEEDED, from_home, has_home
from trueup.dataset.trajectory import Trajectory
from trueup.errors import listing
from trueup.logs.log import Log
from trueup.logs.options import line

RANGE_SLACK = 0.35
"""How far a healthy joint may read outside the model's range, rad."""
_TURN = 2 * np.pi
_RADIANS, _COUNTS = ("radians", 1.0), "counts of 4096 a turn"
_UNITS = {"degrees": 360 / _TURN, _COUNTS: 4096 / _TURN, "turns": 1 / _TURN}
_WHAT = {"q": "angles", "target": "targets"}
_LEAST_HOME = 0.1
"""rad. Under a load, a servo's error would hide a home pose that is nearer to zero."""


def outside(angles: Floats, limits: Floats, slack: float = RANGE_SLACK) -> Floats:
    """The share of rows of `angles` (rows, joints) that each joint has outside its range."""
    return np.asarray(((angles < limits[0] - slack) | (angles > limits[1] + slack)).mean(axis=0))


def angle_units(recording: Trajectory) -> Iterator[Discrepancy]:
    """Angles or targets in degrees, turns or encoder counts."""
    wrong = {name: _not_radians(recording, name) for name in _WHAT}
    both = all(mask.any() for mask in wrong.values())
    for quantity, mask in wrong.items():
        if mask.any() and not (both and quantity == "target"):
            yield from _in_other_unit(recording, quantity, mask, both)


def _not_radians(recording: Trajectory, quantity: str) -> Bools:
    """The joints whose values are more than a turn, and too large for their range if any."""
    angles, limits = getattr(recording, quantity), recording.limits
    if angles is None or (quantity == "target" and _as_intended(recording)):
        return np.zeros(len(recording.joints), dtype=bool)
    # Within one turn either way, a reading may only be folded.
    large = np.mean(np.abs(angles) > 1.05 * _TURN, axis=0) > 0.02
    if limits is None or not np.isfinite(limits).any():
        return np.asarray(large)
    wrong = large & (outside(angles, limits, np.pi if quantity == "q" else _TURN) > 0.02)
    # Joints with a range witness the unit of those without one.
    return np.asarray(wrong | (large & wrong.any()))


def _as_intended(recording: Trajectory) -> bool:
    """A policy that is fed nonsense asks for wild targets, but in the right unit."""
    target, intended = recording.target, recording.intended
    if target is None or intended is None or target.shape != intended.shape:
        return False
    return bool(np.median(np.abs(target - intended)) < RANGE_SLACK)


def _in_other_unit(
    recording: Trajectory, quantity: str, wrong: Bools, both: bool
) -> Iterator[Discrepancy]:
    """`both` says that the targets are as large as the angles, and so witness nothing."""
    angles, limits, what = getattr(recording, quantity), _ranges(recording), _WHAT[quantity]
    has_range = bool(np.isfinite(limits[0, wrong]).any())
    ratios = _witnessed_ratios(recording, quantity, wrong, both)
    unit = next(filter(None, (unit_like(ratio, _UNITS) for ratio in ratios)), None)
    if unit is None and not has_range:
        unit = _by_dynamics(recording) if _unit_is_open(recording, quantity) else _RADIANS
    if unit == _RADIANS:
        return
    # Counts seldom start at the model's zero, and only the other angle could show that they do.
    settled = unit is not None and not (both and unit[1] == _UNITS[_COUNTS])
    settled = settled and unit is not None and outside(angles / unit[1], limits).max() <= 0.5
    if unit is None and has_range:
        suited = (x for x in _UNITS.items() if outside(angles / x[1], limits, 1).max() < 0.2)
        unit = next(suited, None)
    joint = int(np.abs(angles * wrong).max(axis=0).argmax())
    # A single joint may have a unit of its own, as a gripper often has.
    alone = has_range and wrong.sum() == 1 and len(wrong) > 1
    factors = np.where(wrong | (not alone), unit[1] if unit else 1.0, 1.0)
    member = _member(recording, quantity, joint) if alone else ""
    lines = [unit_line(recording.robot, quantity + member, unit[1])] if unit else []
    if unit and quantity == "q" and not both and recording.target is not None:
        lines.append(unit_line(recording.robot, f"target{member}", 1.0))

    def correct(log: Log) -> Log:
        for name in _WHAT if both else (quantity,):
            log = rescaled(log, log.joint_columns(name, recording.joints) or (), factors)
        return log

    yield Discrepancy(
        code="joint.units",
        evidence=f"the {'angles and the targets' if both else what} are in {unit[0]}"
        if settled and unit
        else _too_large(recording, quantity, joint),
        origin="logger" if both else "either",
        settled=settled,
        correct=correct,
        lines=lines,
        remedy=f"If the log is in degrees, say {line('log.units', quantity + member, 'deg')}"
        + ". If it is in radians, "
        + ("correct the range in the model" if has_range else 'say "rad" there')
        + ". For encoder counts, give the radians in one there, and the reading at the model's "
        "zero, in radians, as `zero` under [log].",
        fix=f"Divide the {what} by {unit[1]:.5g} in the driver."
        if unit
        else f"Convert the {what} to radians from the model's zero.",
        quantity=quantity,
        joints=recording.names(wrong | (not alone)),
        factors=factors,
    )


def _unit_is_open(recording: Trajectory, quantity: str) -> bool:
    """Whether large angles need explaining. Policies take radians, and a vehicle has wheels."""
    is_assumed = quantity == "q" and "q" in recording.log.assumed_si
    return (
        is_assumed
        and recording.robot is not None
        and not recording.free
        and recording.action is None
    )


def _too_large(recording: Trajectory, quantity: str, joint: int) -> str:
    values, (low, high) = getattr(recording, quantity)[:, joint], _ranges(recording)[:, joint]
    whose = (
        recording.joints[joint] if quantity == "q" else f"the target of {recording.joints[joint]}"
    )
    span = f"{whose} runs from {values.min():.4g} to {values.max():.4g}"
    if np.isfinite(low):
        return f"{span}, far outside the model's range of {low:.3g} to {high:.3g} rad"
    return f"{span}, which may be many turns in radians, or a smaller motion in another unit"


def _witnessed_ratios(
    recording: Trajectory, quantity: str, wrong: Bools, both: bool
) -> list[float]:
    """How many times as large the values are as each other signal implies."""
    angles, ratios = getattr(recording, quantity), []
    other = recording.sent if quantity == "q" else recording.q
    if other is not None and not both:
        sizes = (np.linalg.norm(x[:, wrong]) + 1e-12 for x in (angles, other))
        ratios.append(float(np.divide(*sizes)))
    if quantity == "q" and recording.dq is not None:
        speeds = np.abs(joint_ratios(recording.t, angles, recording.dq)[wrong])
        ratios += [float(1 / np.nanmedian(speeds))] if np.isfinite(speeds).any() else []
    return ratios


def _by_dynamics(recording: Trajectory) -> tuple[str, float] | None:
    """The unit in which gravity clearly explains the commands best, if there is one."""
    units = dict([_RADIANS]) | _UNITS
    left = {x: unexplained(recording, recording.joints, count) or 1.0 for x, count in units.items()}
    best, second, *_ = sorted(left, key=left.__getitem__)
    return (best, units[best]) if left[best] < CLEARLY * left[second] else None


def wrapped_angles(recording: Trajectory) -> Iterator[Discrepancy]:
    """Readings or targets that are folded into one turn, and so jump or lie a turn away."""
    q, target = recording.q, recording.target
    if q is None:
        return
    hinges, limits = _hinges(recording), _ranges(recording)
    folds = {"q": hinges & _is_folded(q)}
    whole = np.where(folds["q"], np.unwrap(q, axis=0), q)
    turns = {"q": hinges * _turns_outside(whole, limits)}
    whole = whole - _TURN * turns["q"]
    if target is not None:
        # A target that steps by most of a turn is not folded if the joint goes all that way.
        unfolded = np.unwrap(target, axis=0)
        follows = np.ptp(unfolded - whole, axis=0) < np.ptp(target - whole, axis=0) - np.pi
        folds["target"] = hinges & _is_folded(target) & follows
        turns["target"] = hinges * _turns_apart(np.where(folds["target"], unfolded, target) - whole)
    elif recording.sent is not None:
        turns["q"] += hinges * np.isinf(limits[0]) * _turns_apart(whole - recording.sent)
    wrong = np.any([folds[name] | (turns[name] != 0) for name in folds], axis=0)
    if not wrong.any():
        return

    def correct(log: Log) -> Log:
        for name in folds:
            columns = np.array(log.joint_columns(name, recording.joints))[wrong]
            changes = map(partial(partial, _unfolded), folds[name][wrong], turns[name][wrong])
            log = changed(log, dict(zip(columns.tolist(), changes, strict=True)))
        return log

    yield Discrepancy(
        code="joint.units",
        evidence=f"the angles of {listing(recording.names(wrong), 4)} are folded into one turn",
        origin="logger",
        correct=correct,
        fix="Unwrap those angles in the driver, before the policy reads them.",
        quantity="q",
        joints=recording.names(wrong),
    )


def _is_folded(angles: Floats) -> Bools:
    jumps = np.abs(np.diff(angles, axis=0)).max(axis=0) > 0.75 * _TURN
    return np.asarray(jumps & (np.ptp(angles, axis=0) < 1.01 * _TURN))


def _turns_outside(angles: Floats, limits: Floats) -> Floats:
    """The whole turns by which each joint lies outside its range, if it would then lie inside."""
    middle = np.where(np.isfinite(limits), limits, np.median(angles, axis=0)).mean(axis=0)
    turns = np.round((np.median(angles, axis=0) - middle) / _TURN)
    helps = (outside(angles, limits) > 0.5) & (outside(angles - _TURN * turns, limits) == 0)
    return np.asarray(turns * helps)


def _turns_apart(difference: Floats) -> Floats:
    """The whole turns in each column of `difference`, where nothing else is left of it."""
    turns = np.round(np.median(difference, axis=0) / _TURN)
    return np.asarray(turns * (np.median(np.abs(difference - _TURN * turns), axis=0) < RANGE_SLACK))


def _unfolded(is_folded: bool, turns: float, values: Floats) -> Floats:
    values, finite = values.copy(), np.isfinite(values)
    if is_folded:
        values[finite] = np.unwrap(values[finite])
    return values - _TURN * turns


def angles_from_home(recording: Trajectory) -> Iterator[Discrepancy]:
    """Angles that count from the home pose, as a policy's inputs do."""
    robot, q = recording.robot, recording.q
    if robot is None or q is None or robot.config.log.angles is not None:
        return
    guesses = recording.log.guesses if recording.log.as_written else ()
    named = next((each.reason for each in guesses if each.key == "angles"), None)
    evidence = named or _evidence_of_home(recording)
    if evidence is not None:
        yield Discrepancy(
            code="joint.offset",
            evidence=evidence,
            origin="logger",
            settled=has_home(robot),
            correct=lambda log: from_home(log, robot) if has_home(robot) else log,
            lines=[("log", "angles", "from_home")],
            remedy=HOME_IS_NEEDED,
            fix="Subtract the home pose from the angles only once, and add it to the targets.",
            quantity="q",
            joints=recording.joints,
        )


def _evidence_of_home(recording: Trajectory) -> str | None:
    robot, q, limits = recording.robot, recording.q, _ranges(recording)
    sent = recording.sent if recording.intended is None else recording.intended
    assert robot is not None and q is not None
    # One joint with such an offset has a wrong zero, and one that never moves may only be stuck.
    bent = np.abs(robot.home) > _LEAST_HOME
    as_is, shifted = (outside(x, limits) for x in (q, q + robot.home))
    if bent.sum() < min(2, len(bent)) or (shifted > np.maximum(as_is, 0.5)).any():
        return None
    claim = "the angles count from the home pose, as only then do they"
    near_zero = np.abs(np.median(q, axis=0))[bent].sum() < np.abs(robot.home[bent]).sum() / 2
    if near_zero and np.sum(as_is > 0.5) >= min(2, len(bent)) and shifted.max() < 0.02:
        return f"{claim} lie within the model's ranges"
    # A driver that leaves the home pose out of its targets also gives angles near zero, but the
    # robot then starts at home.
    if sent is None or np.abs(q[0] - robot.home).sum() < np.abs(q[0]).sum() / 2:
        return None
    gap = np.median(sent - q, axis=0)[bent]
    nearer = np.abs(gap - robot.home[bent]) < np.abs(gap)
    halved = np.abs(gap - robot.home[bent]).sum() < np.abs(gap).sum() / 2
    # A load also keeps a lone joint from its target, but not always by its home angle.
    return (
        f"{claim} follow the commands" if halved and nearer.sum() > max(1, 0.6 * len(gap)) else None
    )


def out_of_range(recording: Trajectory) -> Iterator[Discrepancy]:
    """Angles that spend most of the log where the model's joints cannot go."""
    q, limits = recording.q, recording.limits
    if q is None or limits is None:
        return
    wrong = (outside(q, limits) > 0.5) | (outside(q, limits, np.pi) > 0)
    if not wrong.any():
        return
    joint = int(wrong.argmax())
    others = recording.names(wrong)[1:]
    column = f"q{_member(recording, 'q', joint)}"
    reversed_ = f"say {line('log.units', column, -1)} if it turns the other way"
    remedies = [
        reversed_,
        f"say {line('log', 'angles', 'from_home')} if the angles count from `home`",
        "give each joint's reading at the model's zero as `zero` under [log]",
        "or list `joints` in the order of numbered columns",
    ]
    if outside(-q, limits)[joint] > 0.02:
        remedies.remove(reversed_)
    yield Discrepancy(
        code="joint.offset",
        evidence=_too_large(recording, "q", joint)
        + (f", and the same goes for {listing(others, 4)}" if others else ""),
        origin="either",
        settled=False,
        remedy=f"If the log is in degrees, say {line('log.units', 'q', 'deg')}. Otherwise "
        f"{'; '.join(remedies)}.",
        joints=recording.names(wrong),
    )


def _member(recording: Trajectory, quantity: str, joint: int) -> str:
    """What follows the quantity in the name of a joint's column: `3`, or `.knee`."""
    columns = recording.log.joint_columns(quantity, recording.joints)
    assert columns is not None
    return columns[joint].removeprefix(quantity)


def _ranges(recording: Trajectory) -> Floats:
    unlimited = np.outer([-np.inf, np.inf], np.ones(len(recording.joints)))
    return unlimited if recording.limits is None else recording.limits


def _hinges(recording: Trajectory) -> Bools:
    if recording.robot is None:
        return np.ones(len(recording.joints), dtype=bool)
    model = recording.robot.model.compiled
    kinds = [model.joint(joint).type[0] for joint in recording.joints]
    return np.asarray(np.equal(kinds, mujoco.mjtJoint.mjJNT_HINGE.value))
