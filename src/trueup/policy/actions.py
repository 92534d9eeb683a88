"""Converting a policy's actions to servo targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trueup.arrays import Floats, Ints, clipped
from trueup.errors import TrueupError
from trueup.policy.filters import Filters, Memory
from trueup.robot.config.policy_config import PolicyConfig
from trueup.robot.config.robot_config import per_joint
from trueup.robot.robot import Robot


@dataclass(frozen=True, eq=False, kw_only=True)
class ActionProcessor:
    """The steps from actions to targets: clip, scale, offset, limit, low-pass and slew limit.

    Its arrays have shape (outputs,), in the policy's order. Targets are in [rad], or in [N m] under
    the torque law.
    """

    order: Ints
    """The index among the robot's joints of each output."""
    clip: Floats
    """The least and the greatest action, of shape (2, outputs)."""
    scale: Floats
    offset: Floats
    low: Floats
    high: Floats
    low_pass: Floats
    """The weight of the new target at each tick."""
    largest_step: Floats
    """The greatest change of a target in one tick."""
    filters: Filters | None
    """The filters of robot.toml, if any act on targets. The Controller runs them afterwards."""

    def clipped(self, actions: Floats) -> Floats:
        """Clip raw actions, of shape (..., outputs), to `policy.action_clip`."""
        return clipped(actions, *self.clip)

    def targets(self, actions: Floats, previous: Floats) -> Floats:
        """Compute the next targets, (count, joints), from clipped actions, (count, outputs)."""
        last = previous[:, self.order]
        wanted = clipped(self.offset + self.scale * actions, self.low, self.high)
        step = clipped(self.low_pass * (wanted - last), -self.largest_step, self.largest_step)
        targets = previous.copy()
        targets[:, self.order] = last + step
        return targets

    def series(self, actions: Floats, home: Floats) -> Floats:
        """Compute the targets of one robot over a whole run, with the filters.

        Args:
            actions: Raw actions, of shape (ticks, outputs).
            home: The targets before the first tick, of shape (joints,).

        Returns:
            Targets of shape (ticks, joints), in the robot's order.
        """
        actions, targets = self.clipped(actions), np.tile(home, (len(actions) + 1, 1))
        if np.all(self.low_pass == 1) and np.all(self.largest_step == np.inf):
            targets[1:] = self.targets(actions, targets[1:])
        else:
            for tick, action in enumerate(actions):
                targets[tick + 1] = self.targets(action[None], targets[[tick]])
        if self.filters is not None:
            memory: Memory = {}
            for row in targets[1:, None]:
                row[:] = self.filters.targets(memory, row, targets[:1], np.zeros(1, dtype=bool))
        return targets[1:]


def make_action_processor(robot: Robot, config: PolicyConfig, home: Floats) -> ActionProcessor:
    """Validate the action keys of [policy] and bind them to a robot with `home` in [rad]."""
    order = robot.joint_indices(config.joints, "policy.joints")

    def each(key: str, default: Any) -> Floats:
        value = getattr(config, key)
        if value is None:
            return np.broadcast_to(default, len(order)).astype(float)
        return np.array(per_joint(value, len(order), f"policy.{key}"), dtype=float)

    if config.action_scale is None:
        raise TrueupError(
            "`policy.action_scale` is needed in robot.toml: target = home + action_scale * action."
        )
    if config.slew is not None and config.rate is None:
        raise TrueupError("`policy.slew` is in rad/s, and so needs `policy.rate`.")
    filtered = any(each.on == "target" for each in robot.config.filters)
    if filtered and config.rate is None:
        raise TrueupError("Filters on the targets need `policy.rate`.")
    filters = Filters(robot, config.rate, targets_only=True) if filtered and config.rate else None
    clip = np.array(config.action_clip or (-np.inf, np.inf))
    if clip.ndim == 2 and len(clip) != len(order):
        raise TrueupError(
            f"`policy.action_clip` has {len(clip)} ranges, but there are {len(order)} joints."
        )
    processor = ActionProcessor(
        filters=filters,
        order=order,
        clip=np.broadcast_to(clip, (len(order), 2)).T,
        scale=each("action_scale", None),
        offset=each("action_offset", 0.0 if robot.law == "torque" else home[order]),
        low=each("target_low", -np.inf),
        high=each("target_high", np.inf),
        low_pass=each("low_pass", 1.0),
        largest_step=each("slew", np.inf) / (config.rate or 1.0),
    )
    for wrong, rule in (
        (
            (processor.low_pass <= 0) | (processor.low_pass > 1),
            "low_pass` must be above 0, and at most 1",
        ),
        (processor.largest_step <= 0, "slew` must be above 0"),
        (processor.low > processor.high, "target_low` must not be above `target_high`"),
    ):
        if wrong.any():
            raise TrueupError(f"`policy.{rule}.")
    return processor
