"""`excite`: design a motion that shows a robot's parameters, and prove it in simulation."""

from collections.abc import Mapping, Sequence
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
from trueup.excitation.motion_check import Motion, check_motion
from trueup.excitation.scaling import VERIFIED_ROBOTS, beyond_limits, scale_to_limits, verify
from trueup.excitation.stance import find_stance
from trueup.files import PathLike, check_output_file, output_file
from trueup.hardware.runtime.command_sources import usual_rate
from trueup.hardware.runtime.session import check_positive
from trueup.logs.log import Log
from trueup.logs.writer import write_csv
from trueup.policy.contract import with_policy_defaults
from trueup.progress import Progress, part_of, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.robot import Robot
from trueup.workflows.inputs import check_seed, input_paths

KINDS = ("multisine", "chirp", "steps")
_SECONDS, _RATES = (2.0, 300.0), (10.0, 1000.0)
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


def excite(
    robot: RobotSource,
    *,
    out: PathLike | None = None,
    kind: str = "multisine",
    standing: bool = False,
    joints: Sequence[str] | None = None,
    amplitude: float = 0.5,
    seconds: float = 30.0,
    rate: float | None = None,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress | None = None,
) -> ExciteResult:
    """Design a motion for `record` to play, within the robot's limits.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name. For a
            twin, the motion aims at what its fit left uncertain.
        out: A CSV file for the targets.
        kind: `multisine`, which is optimised; `chirp`; or `steps`.
        standing: For a free base on its feet. Otherwise it hangs, or is on a stand.
        joints: Those that move; all by default.
        amplitude: The most that a target leaves the middle of its motion, rad.
        seconds: Its length.
        rate: Of its rows, Hz; by default the policy's, or 100.
        set: Parameter values, by name or pattern, that are known.
        seed: The same seed gives the same motion.
        force: Replace `out` if it exists.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used, or no motion keeps within the limits. Nothing is
            written then.
    """
    check_seed(seed)
    robot = with_policy_defaults(load_robot(robot, set))
    rate = usual_rate(robot) if rate is None else rate
    _check(robot, kind, amplitude, seconds, rate)
    if out is not None:
        if Path(out).suffix.lower() != ".csv":
            raise TrueupError(f"{out}: a motion is a CSV, so its name must end in .csv.")
        check_output_file(Path(out), force, input_paths(robot, []))
    tell, rng = progress or silent, np.random.default_rng(seed)
    moving = robot.joint_indices(list(joints) if joints else None, "--joint")
    bounds = make_bounds(robot, moving, amplitude, rate, standing)
    unknowns, t = find_unknowns(bounds.robot), motions.even_times(robot, seconds, rate)
    if standing:
        bounds = bounds.about(find_stance(bounds, rng, part_of(tell, 0.0, 0.25)))
    _require_room(bounds)
    most = (bounds.slew if kind == "steps" else bounds.pace) / rate
    if kind == "multisine":
        offsets, unknowns = design(bounds, unknowns, len(t), rng, part_of(tell, 0.25, 0.8))
    else:
        tell(f"Fitting the {kind} into the limits", 0.25)
        shape = motions.shape(kind, np.maximum(bounds.swing, 1e-9), bounds.pace, t, rng)
        offsets = slewed(bounds.swing * shape, most)[:, None]
        offsets = scale_to_limits(bounds, offsets, {}, _PASSES, most)[0][:, 0]
    offsets, usage = verify(bounds, offsets, most, rng, lambda: tell("Verifying it", 0.8))
    check_motion(robot, Motion(name=f"The {kind}", rate=rate, commands=bounds.centre + offsets))
    expected = _expected(bounds, unknowns, offsets)
    if out is not None:
        log = Log.from_arrays(t, joints=robot.joints, target=bounds.centre + offsets)
        with output_file(Path(out), force) as draft:
            write_csv(log, draft, with_format=True)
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
        out=None if out is None else Path(out),
        targets=bounds.centre + offsets,
    )


def _check(robot: Robot, kind: str, amplitude: float, seconds: float, rate: float) -> None:
    check_positive(amplitude=amplitude)
    if kind not in KINDS:
        raise TrueupError(f"--kind must be one of {listing(KINDS)}, not '{kind}'.")
    if amplitude > np.pi:
        raise TrueupError(f"--amplitude is in rad, and at most π; not {amplitude:g}.")
    for name, value, (low, high) in (("seconds", seconds, _SECONDS), ("rate", rate, _RATES)):
        if not low <= value <= high:
            raise TrueupError(f"--{name} must be from {low:g} to {high:g}, not {value:g}.")
    if robot.law == "torque" or not robot.stiffness().all():
        raise TrueupError(
            f"{robot.name}: a designed motion is of angles, which needs a position servo on every "
            'joint. Give law = "pd", kp and kd under [servo] in a robot.toml.'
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
