"""The check for what keeps a log from being compared with the robot's model."""

from dataclasses import dataclass

from trueup.dataset.consistency.angles import out_of_range
from trueup.dataset.consistency.targets import copied_targets, shifted_targets
from trueup.dataset.selection import holds_objects
from trueup.dataset.trajectory import Trajectory

_COMMANDS = "q0, ... and target0, ...; or a0, ... and `action_scale` in robot.toml"
_AS_SENT = "the targets as they were sent, and when"
_DISCREPANCIES = (
    (
        out_of_range,
        "angles in radians, within the model's ranges",
        "the angles lie outside the model's ranges",
    ),
    (copied_targets, _AS_SENT, "the targets are copies of the angles"),
    (shifted_targets, _AS_SENT, "the targets are not on the angles' clock"),
)


@dataclass(frozen=True)
class Obstacle:
    """Why a log cannot be replayed."""

    needs: str
    """The log that could be."""
    reason: str | None = None
    """A clause that says why the diagnosis is inconclusive, or None if it is not."""
    warning: str | None = None
    """The whole message with its remedy, if the log contradicts itself or the model."""


def find_obstacle(trajectory: Trajectory) -> Obstacle | None:
    """Return what keeps a log from being replayed on its robot, if it has one."""
    if (robot := trajectory.robot) is None:
        return None
    if trajectory.q is None:
        return Obstacle(_COMMANDS, "no joint angles were read")
    for compare, needs, reason in _DISCREPANCIES:
        if found := next(compare(trajectory), None):
            return Obstacle(needs, reason, str(found.error(trajectory.log)))
    by_torque = robot.law == "torque" and trajectory.torque is not None
    if trajectory.sent is None and trajectory.intended is None and not by_torque:
        return Obstacle(
            _COMMANDS, "no commands were read, so nothing shows how well the servos follow them"
        )
    if robot.floating and trajectory.quaternion is None:
        return Obstacle(
            'imu_qw to imu_qz; or base = "fixed" in robot.toml, if it hung on a stand',
            "the model's base is free, and no attitude was read to show what it did",
        )
    if holds_objects(robot, trajectory.log):
        return Obstacle("a log with the hand empty, as from `trueup record --motion policy`")
    return None
