"""Checks of the angles' unit, wrapping and zero, against the model's ranges and the commands."""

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
from trueup.dataset.consistency.dynamics import CLEAR_RATIO, unexplained
from trueup.dataset.consistency.speeds import joint_ratios
from trueup.dataset.stated import HOME_IS_NEEDED, from_home, has_home
from trueup.dataset.trajectory import Trajectory
from trueup.errors import listing
from trueup.logs.log import Log
from trueup.logs.options import line

RANGE_SLACK = 0.35
"""How far a healthy joint may read outside the model's range, in [rad]."""
_TURN = 2 * np.pi
_RADIANS, _COUNTS = ("radians", 1.0), "counts of 4096 a turn"
_UNITS = {"degrees": 360 / _TURN, _COUNTS: 4096 / _TURN, "turns": 1 / _TURN}
_NOUNS = {"q": "angles", "target": "targets"}
_MIN_HOME = 0.1
"""The least detectable home angle, in [rad]. A loaded servo's error hides a smaller one."""


def outside(angles: Floats, limits: Floats, slack: float = RANGE_SLACK) -> Floats:
    """Compute for each joint the fraction of `angles` (rows, joints) that is outside its range."""
    return np.asarray(((angles < limits[0] - slack) | (angles > limits[1] + slack)).mean(axis=0))


def angle_units(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find angles or targets that are in degrees, turns or encoder counts."""
    wrong = {name: _not_radians(trajectory, name) for name in _NOUNS}
    both = all(mask.any() for mask in wrong.values())
    for quantity, mask in wrong.items():
        if mask.any() and not (both and quantity == "target"):
            yield from _in_other_unit(trajectory, quantity, mask, both)


def _not_radians(trajectory: Trajectory, quantity: str) -> Bools:
    """Mask the joints whose values exceed a turn, and are too large for any range they have."""
    angles, limits = getattr(trajectory, quantity), trajectory.limits
    if angles is None or (quantity == "target" and _as_intended(trajectory)):
        return np.zeros(len(trajectory.joints), dtype=bool)
    # Within one turn either way, a reading may only be wrapped.
    large = np.mean(np.abs(angles) > 1.05 * _TURN, axis=0) > 0.02
    if limits is None or not np.isfinite(limits).any():
        return np.asarray(large)
    wrong = large & (outside(angles, limits, np.pi if quantity == "q" else _TURN) > 0.02)
    # Joints with a range also reveal the unit of those without one.
    return np.asarray(wrong | (large & wrong.any()))


def _as_intended(trajectory: Trajectory) -> bool:
    """Check whether the targets match the actions. Wild actions give wild targets, in radians."""
    target, intended = trajectory.target, trajectory.intended
    if target is None or intended is None or target.shape != intended.shape:
        return False
    return bool(np.median(np.abs(target - intended)) < RANGE_SLACK)


def _in_other_unit(
    trajectory: Trajectory, quantity: str, wrong: Bools, both: bool
) -> Iterator[Discrepancy]:
    """Identify the unit. With `both`, the targets are as large as the angles and show nothing."""
    angles, limits, noun = getattr(trajectory, quantity), _ranges(trajectory), _NOUNS[quantity]
    has_range = bool(np.isfinite(limits[0, wrong]).any())
    ratios = _implied_ratios(trajectory, quantity, wrong, both)
    unit = next(filter(None, (unit_like(ratio, _UNITS) for ratio in ratios)), None)
    if unit is None and not has_range:
        unit = _by_dynamics(trajectory) if _unit_is_open(trajectory, quantity) else _RADIANS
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
    suffix = _column_suffix(trajectory, quantity, joint) if alone else ""
    lines = [unit_line(trajectory.robot, quantity + suffix, unit[1])] if unit else []
    if unit and quantity == "q" and not both and trajectory.target is not None:
        lines.append(unit_line(trajectory.robot, f"target{suffix}", 1.0))

    def correct(log: Log) -> Log:
        for name in _NOUNS if both else (quantity,):
            log = rescaled(log, log.joint_columns(name, trajectory.joints) or (), factors)
        return log

    yield Discrepancy(
        code="joint.units",
        evidence=f"the {'angles and the targets' if both else noun} are in {unit[0]}"
        if settled and unit
        else _too_large(trajectory, quantity, joint),
        origin="logger" if both else "either",
        settled=settled,
        correct=correct,
        lines=lines,
        remedy=f"If the log is in degrees, say {line('log.units', quantity + suffix, 'deg')}"
        + ". If it is in radians, "
        + ("correct the range in the model" if has_range else 'say "rad" there')
        + ". For encoder counts, give the radians in one there, and the reading at the model's "
        "zero, in radians, as `zero` under [log].",
        fix=f"Divide the {noun} by {unit[1]:.5g} in the driver."
        if unit
        else f"Convert the {noun} to radians from the model's zero.",
        quantity=quantity,
        joints=trajectory.names(wrong | (not alone)),
        factors=factors,
    )


def _unit_is_open(trajectory: Trajectory, quantity: str) -> bool:
    """Check whether large angles are suspect. Policies take radians, and a vehicle has wheels."""
    is_assumed = quantity == "q" and "q" in trajectory.log.assumed_si
    return (
        is_assumed
        and trajectory.robot is not None
        and not trajectory.free
        and trajectory.action is None
    )


def _too_large(trajectory: Trajectory, quantity: str, joint: int) -> str:
    values, (low, high) = getattr(trajectory, quantity)[:, joint], _ranges(trajectory)[:, joint]
    whose = (
        trajectory.joints[joint] if quantity == "q" else f"the target of {trajectory.joints[joint]}"
    )
    span = f"{whose} runs from {values.min():.4g} to {values.max():.4g}"
    if np.isfinite(low):
        return f"{span}, far outside the model's range of {low:.3g} to {high:.3g} rad"
    return f"{span}, which may be many turns in radians, or a smaller motion in another unit"


def _implied_ratios(trajectory: Trajectory, quantity: str, wrong: Bools, both: bool) -> list[float]:
    """List how many times larger the values are than each other signal implies."""
    angles, ratios = getattr(trajectory, quantity), []
    other = trajectory.sent if quantity == "q" else trajectory.q
    other = trajectory.intended if both else other
    if other is not None:
        sizes = (np.linalg.norm(x[:, wrong]) + 1e-12 for x in (angles, other))
        ratios.append(float(np.divide(*sizes)))
    if quantity == "q" and trajectory.dq is not None:
        speeds = np.abs(joint_ratios(trajectory.t, angles, trajectory.dq)[wrong])
        ratios += [float(1 / np.nanmedian(speeds))] if np.isfinite(speeds).any() else []
    return ratios


def _by_dynamics(trajectory: Trajectory) -> tuple[str, float] | None:
    """Find the unit in which gravity clearly explains the commands best, if there is one."""
    units = dict([_RADIANS]) | _UNITS
    left = {
        x: unexplained(trajectory, trajectory.joints, count) or 1.0 for x, count in units.items()
    }
    best, second, *_ = sorted(left, key=left.__getitem__)
    return (best, units[best]) if left[best] < CLEAR_RATIO * left[second] else None


def wrapped_angles(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find readings or targets that are wrapped into one turn, and so jump or lie a turn away."""
    q, target = trajectory.q, trajectory.target
    if q is None:
        return
    hinges, limits = _hinges(trajectory), _ranges(trajectory)
    wraps = {"q": hinges & _is_wrapped(q)}
    whole = np.where(wraps["q"], np.unwrap(q, axis=0), q)
    turns = {"q": hinges * _turns_outside(whole, limits)}
    whole = whole - _TURN * turns["q"]
    if target is not None:
        # A target that steps by most of a turn is not wrapped if the joint goes all that way.
        unwrapped = np.unwrap(target, axis=0)
        follows = np.ptp(unwrapped - whole, axis=0) < np.ptp(target - whole, axis=0) - np.pi
        wraps["target"] = hinges & _is_wrapped(target) & follows
        turns["target"] = hinges * _turns_apart(
            np.where(wraps["target"], unwrapped, target) - whole
        )
    elif trajectory.sent is not None:
        turns["q"] += hinges * np.isinf(limits[0]) * _turns_apart(whole - trajectory.sent)
    wrong = np.any([wraps[name] | (turns[name] != 0) for name in wraps], axis=0)
    if not wrong.any():
        return

    def correct(log: Log) -> Log:
        for name in wraps:
            columns = np.array(log.joint_columns(name, trajectory.joints))[wrong]
            changes = map(partial(partial, _unwrap), wraps[name][wrong], turns[name][wrong])
            log = changed(log, dict(zip(columns.tolist(), changes, strict=True)))
        return log

    yield Discrepancy(
        code="joint.units",
        evidence=f"the angles of {listing(trajectory.names(wrong), 4)} are folded into one turn",
        origin="logger",
        correct=correct,
        fix="Unwrap those angles in the driver, before the policy reads them.",
        quantity="q",
        joints=trajectory.names(wrong),
    )


def _is_wrapped(angles: Floats) -> Bools:
    jumps = np.abs(np.diff(angles, axis=0)).max(axis=0) > 0.75 * _TURN
    return np.asarray(jumps & (np.ptp(angles, axis=0) < 1.01 * _TURN))


def _turns_outside(angles: Floats, limits: Floats) -> Floats:
    """Count the whole turns by which each joint would have to shift to lie inside its range."""
    middle = np.where(np.isfinite(limits), limits, np.median(angles, axis=0)).mean(axis=0)
    turns = np.round((np.median(angles, axis=0) - middle) / _TURN)
    helps = (outside(angles, limits) > 0.5) & (outside(angles - _TURN * turns, limits) == 0)
    return np.asarray(turns * helps)


def _turns_apart(difference: Floats) -> Floats:
    """Count the whole turns in each column of `difference`, where little else remains of it."""
    turns = np.round(np.median(difference, axis=0) / _TURN)
    return np.asarray(turns * (np.median(np.abs(difference - _TURN * turns), axis=0) < RANGE_SLACK))


def _unwrap(is_wrapped: bool, turns: float, values: Floats) -> Floats:
    values, finite = values.copy(), np.isfinite(values)
    if is_wrapped:
        values[finite] = np.unwrap(values[finite])
    return values - _TURN * turns


def angles_from_home(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find angles that count from the home pose, as a policy's inputs do."""
    robot, q = trajectory.robot, trajectory.q
    if robot is None or q is None or robot.config.log.angles is not None:
        return
    guesses = trajectory.log.guesses if trajectory.log.as_written else ()
    named = next((each.reason for each in guesses if each.key == "angles"), None)
    evidence = named or _evidence_of_home(trajectory)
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
            joints=trajectory.joints,
        )


def _evidence_of_home(trajectory: Trajectory) -> str | None:
    robot, q, limits = trajectory.robot, trajectory.q, _ranges(trajectory)
    sent = trajectory.sent if trajectory.intended is None else trajectory.intended
    assert robot is not None and q is not None
    # One joint with such an offset has a wrong zero, and one that never moves may only be stuck.
    bent = np.abs(robot.home) > _MIN_HOME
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


def out_of_range(trajectory: Trajectory) -> Iterator[Discrepancy]:
    """Find angles that spend most of the log where the model's joints cannot go."""
    q, limits = trajectory.q, trajectory.limits
    if q is None or limits is None:
        return
    wrong = (outside(q, limits) > 0.5) | (outside(q, limits, np.pi) > 0)
    if not wrong.any():
        return
    joint = int(wrong.argmax())
    others = trajectory.names(wrong)[1:]
    column = f"q{_column_suffix(trajectory, 'q', joint)}"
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
        evidence=_too_large(trajectory, "q", joint)
        + (f", and the same goes for {listing(others, 4)}" if others else ""),
        origin="either",
        settled=False,
        remedy=f"If the log is in degrees, say {line('log.units', 'q', 'deg')}. Otherwise "
        f"{'; '.join(remedies)}.",
        joints=trajectory.names(wrong),
    )


def _column_suffix(trajectory: Trajectory, quantity: str, joint: int) -> str:
    """Return what follows the quantity in the name of a joint's column, such as `3` or `.knee`."""
    columns = trajectory.log.joint_columns(quantity, trajectory.joints)
    assert columns is not None
    return columns[joint].removeprefix(quantity)


def _ranges(trajectory: Trajectory) -> Floats:
    unlimited = np.outer([-np.inf, np.inf], np.ones(len(trajectory.joints)))
    return unlimited if trajectory.limits is None else trajectory.limits


def _hinges(trajectory: Trajectory) -> Bools:
    if trajectory.robot is None:
        return np.ones(len(trajectory.joints), dtype=bool)
    model = trajectory.robot.model.compiled
    kinds = [model.joint(joint).type[0] for joint in trajectory.joints]
    return np.asarray(np.equal(kinds, mujoco.mjtJoint.mjJNT_HINGE.value))
