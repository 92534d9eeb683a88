"""`excite` designs a motion that excites a robot's parameters, and verifies it in simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trueup.dataset.load import input_paths
from trueup.errors import TrueupError, check_seed, listing
from trueup.excitation import motions
from trueup.excitation.generate import ExciteResult, generate_motion
from trueup.files import PathLike, check_output_file, output_file
from trueup.hardware.runtime.command_sources import default_rate
from trueup.hardware.runtime.session import check_positive
from trueup.logs.log import Log
from trueup.logs.writer import write_csv
from trueup.policy.contract import with_policy_defaults
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.robot import Robot

KINDS = ("multisine", "chirp", "steps")
_SECONDS, _RATES = (2.0, 300.0), (10.0, 1000.0)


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
        kind: `multisine`, `chirp` or `steps`. A multisine is optimised to narrow a fit's intervals,
            and gives way to the chirp if that is predicted to narrow them more.
        standing: Whether the robot stands on its feet. Otherwise it hangs, or its base is fixed.
        joints: The joints that move. By default all do.
        amplitude: The greatest distance of a target from the centre of its motion, in [rad].
        seconds: The duration of the motion.
        rate: The rate of its rows in [Hz]. By default it is the policy's, or 100.
        set: Parameter values, by name or pattern, that are known.
        seed: The same seed gives the same motion.
        force: Replace `out` if it exists.
        progress: Called with what is being done and the fraction that is complete.

    Raises:
        TrueupError: If an input cannot be used, or no motion keeps within the limits. Nothing is
            written then.
    """
    check_seed(seed)
    robot = with_policy_defaults(load_robot(robot, set))
    rate = default_rate(robot) if rate is None else rate
    _check(robot, kind, amplitude, seconds, rate)
    if out is not None:
        if Path(out).suffix.lower() != ".csv":
            raise TrueupError(f"{out}: a motion is a CSV, so its name must end in .csv.")
        check_output_file(Path(out), force, input_paths(robot, []))
    result = generate_motion(
        robot, kind, joints, amplitude, seconds, rate, standing, seed, progress or silent
    )
    if out is not None:
        log = Log.from_arrays(
            motions.even_times(robot, seconds, rate), joints=robot.joints, target=result.targets
        )
        with output_file(Path(out), force) as draft:
            write_csv(log, draft, with_format=True)
    return replace(result, out=None if out is None else Path(out))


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
