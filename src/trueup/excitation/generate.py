"""Generating an excitation motion, and verifying it in simulation."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.excitation import motions
from trueup.excitation.design import design
from trueup.excitation.information import DesignVariables, find_unknowns, information
from trueup.excitation.limit_check import LimitMargin, Usage, measure
from trueup.excitation.limits import MotionLimits, make_limits, slewed
from trueup.excitation.scaling import VERIFIED_ROBOTS, beyond_limits, scale_to_limits, verify
from trueup.excitation.stance import find_stance
from trueup.optim.differences import FiniteDifferences
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot
from trueup.sim.motion_check import Motion, check_motion

_PASSES = 4
_TINY, _SMALL = 0.01, 0.1  # rad. The first is a few counts of a hobby servo's encoder.


@dataclass(frozen=True, kw_only=True)
class ExpectedNarrowing:
    """What a fit of the motion's log should learn about parameters that share one value."""

    names: tuple[str, ...]
    narrowing: float
    """The width of their interval after the fit, as a fraction of its width now."""


@dataclass(frozen=True, kw_only=True)
class ExciteResult:
    """A motion, with the figures that simulation predicts for it."""

    kind: str
    """It is `chirp` in place of `multisine` if a chirp is predicted to do better."""
    standing: bool
    seconds: float
    rate: float
    against: str
    """It is `priors`, or `fit` for the intervals in a twin's fit.json."""
    narrowing: float
    """The geometric mean of the parameters' narrowing."""
    parameters: tuple[ExpectedNarrowing, ...] = field(repr=False)
    margins: tuple[LimitMargin, ...]
    """The tightest limit of each kind, over all the robots."""
    robots: int
    """The number of robots it was verified on: the model, and samples from its ranges."""
    warnings: tuple[str, ...]
    seed: int
    out: Path | None
    targets: Floats = field(repr=False, compare=False, metadata={"json": False})
    """The target angles in [rad], of shape (ticks, joints)."""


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
    """Design and verify a motion. The arguments are those of `trueup.excite`, already checked."""
    rng = np.random.default_rng(seed)
    moving = robot.joint_indices(list(joints) if joints else None, "--joint")
    limits = make_limits(robot, moving, amplitude, rate, standing)
    unknowns, t = find_unknowns(limits.robot), motions.even_times(robot, seconds, rate)
    if standing:
        limits = limits.about(find_stance(limits, rng, part_of(progress, 0.0, 0.25)))
    _require_room(limits)
    verified = {}
    if kind == "multisine":
        # With its own copy of the generator, this is the motion that `--kind chirp` would give.
        with suppress(TrueupError):
            verified["chirp"] = _plain(limits, "chirp", t, deepcopy(rng), progress)
        offsets, unknowns = design(limits, unknowns, len(t), rng, part_of(progress, 0.4, 0.8))
        verified[kind] = verify(
            limits, offsets, limits.pace / rate, rng, lambda: progress("Verifying it", 0.8)
        )
    else:
        verified[kind] = _plain(limits, kind, t, rng, progress)
    progress("Predicting the intervals", 0.9)
    best, expected = _narrowest(limits, unknowns, [offsets for offsets, _ in verified.values()])
    kind, (offsets, usage) = list(verified.items())[best]
    check_motion(robot, Motion(name=f"The {kind}", rate=rate, commands=limits.centre + offsets))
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
        warnings=(*robot.warnings, *_warnings(limits, offsets)),
        seed=seed,
        out=None,
        targets=limits.centre + offsets,
    )


def _require_room(limits: MotionLimits) -> None:
    if not limits.swing.any():
        raise TrueupError("The joints' ranges and `[limits]` leave them no room to move.")
    still = measure(limits, np.zeros((round(2 * limits.rate), 1, len(limits.centre))), {})
    if still.peak.max() >= 1:
        raise beyond_limits(still, "Even without any motion")


def _plain(
    limits: MotionLimits, kind: str, t: Floats, rng: np.random.Generator, progress: Progress
) -> tuple[Floats, Usage]:
    """Scale a chirp or steps into the limits, and verify them."""
    report = partial(progress, f"Fitting the {kind} into the limits", 0.25)
    report()
    max_step = (limits.slew if kind == "steps" else limits.pace) / limits.rate
    shape = motions.shape(kind, np.maximum(limits.swing, 1e-9), limits.pace, t, rng)
    offsets = slewed(limits.swing * shape, max_step)[:, None]
    offsets = scale_to_limits(limits, offsets, {}, _PASSES, max_step)[0][:, 0]
    return verify(limits, offsets, max_step, rng, report)


def _narrowest(
    limits: MotionLimits, unknowns: DesignVariables, candidates: Sequence[Floats]
) -> tuple[int, tuple[ExpectedNarrowing, ...]]:
    """Return the index of the motion that most narrows the intervals, and by how much it does."""
    offsets, differences = np.stack(candidates, axis=1), FiniteDifferences()
    unknowns = unknowns.most_informed(information(limits, unknowns, offsets, differences).mean(0))
    matrices = information(limits, unknowns, offsets, differences)
    best = int(unknowns.mean_narrowing(matrices).argmin())
    ratios = unknowns.narrowing(matrices[best]).tolist()
    return best, tuple(
        ExpectedNarrowing(names=variable.names, narrowing=ratio)
        for variable, ratio in zip(unknowns.variables, ratios, strict=True)
    )


def _warnings(limits: MotionLimits, offsets: Floats) -> list[str]:
    clearance, warnings = limits.clearance, []
    if clearance.ignored:
        warnings.append(
            "Shapes that touch in the home pose are not checked for collisions: "
            f"{'; '.join(clearance.ignored[:6])}."
        )
    elif not clearance.names:
        warnings.append("The model has no shapes that could meet, so collisions are not checked.")
    tiny = (limits.wanted > 0) & (np.abs(offsets).max(axis=0) < _TINY)
    if tiny.any():
        names = listing(np.array(limits.robot.joints)[tiny])
        warnings.append(f"Within these limits, {names} can hardly move.")
    if limits.standing and np.median(np.abs(offsets).max(axis=0)[limits.wanted > 0]) < _SMALL:
        warnings.append(
            "The robot barely stands without a policy, so the motion is small, and a robot that "
            "differs from its model may still fall. Raise the servos' gain with --set."
        )
    return warnings
