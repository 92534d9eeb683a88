"""Building the motion that `record` plays, and scaling it down until it is slow enough."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.excitation import motions
from trueup.excitation.limit_check import BLOCK, measure
from trueup.excitation.limits import make_limits
from trueup.files import PathLike
from trueup.robot.robot import Robot
from trueup.sim.motion_check import Motion, MotionTooFastError

DEFAULT_SECONDS = 20.0
_SCALES = (1.0, 0.7, 0.5, 0.25, 0.1)
"""The fractions of its full size at which a chirp or steps are tried, in this order."""
Plan = TypeVar("Plan")


class MotionRequest(NamedTuple):
    """The arguments of `record` that describe its motion."""

    motion: PathLike
    """One of `motions.KINDS`, or the path of a log to play."""
    joints: Sequence[str] | None
    amplitude: float  # rad
    seconds: float | None
    rate: float  # Hz
    seed: int


def prepare_motion(
    robot: Robot, request: MotionRequest, standing: bool, plan: Callable[[Motion], Plan]
) -> tuple[Plan, float]:
    """Return `plan(motion)` at the largest scale that `plan` accepts, and that scale.

    `plan` rejects a motion by raising MotionTooFastError. A motion from a file is never scaled.
    With `standing`, a motion that topples the robot in simulation is refused.
    """
    for scale in _SCALES:
        motion = _build_motion(robot, request, scale)
        if standing:
            _require_balance(robot, motion.commands, request.rate)
        try:
            planned = plan(motion)
            break
        except MotionTooFastError:
            if request.motion not in motions.KINDS or scale == _SCALES[-1]:
                raise
    return planned, scale


def _require_balance(robot: Robot, commands: Floats, rate: float) -> None:
    if robot.law == "torque":
        raise TrueupError("--standing needs position servos: torques alone keep no robot up.")
    limits = make_limits(robot, np.arange(len(robot.joints)), 0.0, rate, standing=True)
    usage = measure(limits, (commands - limits.centre)[:, None], {}, exact=True, look=BLOCK)
    if (fallen := usage.of("tilt").ravel() >= 1).any():
        raise TrueupError(
            f"The robot falls in simulation within {(fallen.argmax() + 1) * BLOCK:g} s of this "
            "motion, so it is not played. Design one with `trueup excite --standing`."
        )


def _build_motion(robot: Robot, request: MotionRequest, scale: float) -> Motion:
    motion, joints, amplitude, seconds, rate, seed = request
    if motion not in motions.KINDS:
        if not Path(motion).exists():
            raise TrueupError(f"--motion {motion}: no such file, nor {listing(motions.KINDS)}.")
        return motions.from_file(robot, Path(motion), rate, seconds)
    t = motions.even_times(robot, seconds or DEFAULT_SECONDS, rate)
    if motion == "policy":
        targets = motions.simulated(robot, t, seed)
    else:
        chosen = robot.joint_indices(list(joints) if joints else None, "--joint")
        targets = motions.designed(robot, str(motion), chosen, amplitude, t, seed, scale)
    return Motion(name=str(motion), rate=rate, commands=targets, trusted=motion == "policy")
