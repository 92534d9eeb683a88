"""Walking: following velocity commands."""

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.policy.contract import Contract
from trueup.sim.rollout import Episodes, standing_height
from trueup.tasks.exam import Exam

AXES = ("vx", "vy", "wz")
_FROUDE = 0.5
"""The top forward speed, as a share of sqrt(gravity x standing height): a brisk walk."""
_STRIDE_SECONDS = 0.5


class Walk(Exam):
    @property
    def brisk_speed(self) -> float:
        """The speed that goes with the robot's size, m/s."""
        return _FROUDE * float(np.sqrt(9.81 * self.height))

    def task_error(self, episodes: Episodes) -> Floats:
        """The tracking error over strides, as a share of that of standing still."""
        actual = np.dstack(
            [episodes.velocity_body[..., :2], episodes.angular_velocity_body[..., 2]]
        )
        actual = np.where(episodes.standing[..., None], actual, 0.0)
        stride = min(max(round(_STRIDE_SECONDS * self.rate), 1), len(actual))
        shape = (len(actual) // stride, stride, *actual.shape[1:])
        # Turning counts as the speed of a point that is a standing height from the axis.
        levers = np.array([1.0, 1.0, self.height])
        actual, wanted = (
            x[: shape[0] * stride].reshape(shape).mean(axis=1) * levers
            for x in (actual, episodes.command)
        )
        asked = max(float(np.linalg.norm(wanted, axis=2).mean()), 0.3 * self.brisk_speed)
        return np.linalg.norm(actual - wanted, axis=2).mean(axis=0) / asked


def make_walk(contract: Contract, *, wired_rightly: bool = True) -> Walk:
    """The ranges are [task]'s, or else the trained ones, or else follow from the robot's size.

    If the contract is `wired_rightly`, the last are cut to what its normaliser has seen.
    """
    robot, task = contract.robot, contract.robot.config.task
    if task.name not in ("walk", "stand_up"):
        raise TrueupError(f"`task.name` is '{task.name}', and this needs walk or stand_up.")
    if not robot.floating:
        raise TrueupError(f'{robot.name} has a fixed base, and walking needs base = "free".')
    height = max(standing_height(robot), 1e-3)
    speed = Walk(contract.rate, np.zeros((3, 2)), height).brisk_speed
    ranges = np.outer([speed, speed / 2, 1.0], [-1.0, 1.0])
    terms = [term for term in contract.terms if term.config.term in ("command", "function")]
    if task.name == "stand_up" or (not terms and not contract.mismatch()):
        ranges *= 0
    elif wired_rightly and terms[0].config.term == "command" and contract.policy.normaliser:
        mean, deviation = (each[terms[0].inputs[-1]] for each in contract.policy.normaliser)
        scale = np.where(np.equal(terms[0].config.scale, 0), 1.0, terms[0].config.scale)
        # An even spread reaches sqrt(3) deviations from its mean.
        trained = (mean / scale)[:, None] + np.outer(
            np.sqrt(3) * deviation / np.abs(scale), [-1, 1]
        )
        ranges = np.clip(ranges, trained[:, :1], trained[:, 1:]).clip(ranges[:, :1], ranges[:, 1:])
    stated = contract.metadata.commands if contract.metadata else {}
    for index, axis in enumerate(AXES):
        ranges[index] = getattr(task, axis) or stated.get(axis, ranges[index])
    return Walk(contract.rate, ranges, height)
