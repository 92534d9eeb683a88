"""Generating an excitation motion, and verifying it in simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.excitation import motions
from trueup.excitation.design import design, most_informative
from trueup.excitation.information import DesignVariables, find_unknowns, information, narrowing
from trueup.excitation.limit_check import LimitMargin, measure
from trueup.excitation.limits import MotionLimits, make_bounds, slewed
from trueup.excitation.scaling import VERIFIED_ROBOTS, beyond_limits, scale_to_limits, verify
from trueup.excitation.stance import find_stance
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot
from trueup.sim.motion_check import Motion, check_motion

_PASSES = 4
_TINY, _TIMID = 0.01, 0.1
"""rad. The first is a few counts of a hobby servo's encoder."""


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What a fit of the motion's log should learn of parameters that share one value."""

    names: tuple[str, ...]
    narrowing: float
    """The width of their interval afterwards, as a share of its width now."""


@dataclass(frozen=True, kw_only=True)
class ExciteResult:
    """A motion, and the evidence for it. All of that is from simulation."""

    kind: str
    standing: bool
    seconds: float
    rate: float
    against: str
    """`priors`, or `fit` for the intervals in a twin's fit.json."""
    narrowing: float
    """The geometric mean of the parameters' own."""
    parameters: tuple[Expected, ...] = field(repr=False)
    margins: tuple[LimitMargin, ...]
    """The tightest limit of each kind, over all the robots."""
    robots: int
    """How many it was verified on: the model, and others from its ranges."""
    warnings: tuple[str, ...]
    seed: int
    out: Path | None
    targets: Floats = field(repr=False, compare=False, metadata={"json": False})
    """rad, (ticks, joints)."""


def generate_motion(
    robot: Robot,
    kind: str,
    joints: Sequence[str] | None,
    amplitude: float,
    seconds: float,
    rate: float,
    standing: bool,
    seed: int,
    progress: Progress,
) -> ExciteResult:
    rng = np.random.default_rng(seed)
    moving = robot.joint_indices(list(joints) if joints else None, "--joint")
    bounds = make_bounds(robot, moving, amplitude, rate, standing)
    unknowns, t = find_unknowns(bounds.robot), motions.even_times(robot, seconds, rate)
    if standing:
        bounds = bounds.about(find_stance(bounds, rng, part_of(progress, 0.0, 0.25)))
    _require_room(bounds)
    most = (bounds.slew if kind == "steps" else bounds.pace) / rate
    if kind == "multisine":
        offsets, unknowns = design(bounds, unknowns, len(t), rng, part_of(progress, 0.25, 0.8))
    else:
        progress(f"Fitting the {kind} into the limits", 0.25)
        shape = motions.shape(kind, np.maximum(bounds.swing, 1e-9), bounds.pace, t, rng)
        offsets = slewed(bounds.swing * shape, most)[:, None]
        offsets = scale_to_limits(bounds, offsets, {}, _PASSES, most)[0][:, 0]
    offsets, usage = verify(bounds, offsets, most, rng, lambda: progress("Verifying it", 0.8))
    check_motion(robot, Motion(name=f"The {kind}", rate=rate, commands=bounds.centre + offsets))
    expected = _expected(bounds, unknowns, offsets)
    return ExciteResult(
        kind=kind,
        standing=standing,
        seconds=float(t[-1]),
        rate=rate,
        against="fit" if unknowns.from_a_fit else "priors",
        narrowing=float(np.exp(np.mean(np.log([each.narrowing for each in expected])))),
        parameters=expected,
        margins=tuple(usage.margins()),
        robots=VERIFIED_ROBOTS,
        warnings=(*robot.warnings, *_cautions(bounds, offsets)),
        seed=seed,
        out=None,
        targets=bounds.centre + offsets,
    )


def _require_room(bounds: MotionLimits) -> None:
    if not bounds.swing.any():
        raise TrueupError("The joints' ranges and `[limits]` leave them no room to move.")
    still = measure(bounds, np.zeros((round(2 * bounds.rate), 1, len(bounds.centre))), {})
    if still.peak.max() >= 1:
        raise beyond_limits(still, "Even without any motion")


def _expected(
    bounds: MotionLimits, unknowns: DesignVariables, offsets: Floats
) -> tuple[Expected, ...]:
    matrix = information(bounds, unknowns, offsets[:, None])[0]
    shares = narrowing(matrix).tolist()
    return tuple(
        Expected(names=unknowns.variables[index].names, narrowing=shares[index])
        for index in most_informative(matrix)
    )


def _cautions(bounds: MotionLimits, offsets: Floats) -> list[str]:
    clearance, cautions = bounds.clearance, []
    if clearance.ignored:
        cautions.append(
            "Shapes that touch in the home pose are not checked for collisions: "
            f"{'; '.join(clearance.ignored[:6])}."
        )
    elif not clearance.names:
        cautions.append("The model has no shapes that could meet, so collisions are not checked.")
    tiny = (bounds.wanted > 0) & (np.abs(offsets).max(axis=0) < _TINY)
    if tiny.any():
        names = listing(np.array(bounds.robot.joints)[tiny])
        cautions.append(f"Within these limits, {names} can hardly move.")
    if bounds.standing and np.median(np.abs(offsets).max(axis=0)[bounds.wanted > 0]) < _TIMID:
        cautions.append(
            "The robot barely stands without a policy, so the motion is small, and a robot that "
            "differs from its model may still fall. Raise the servos' gain with --set."
        )
    return cautions
