"""From a policy's outputs to servo targets."""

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
    """Clip, scale, offset, target limits, low-pass and slew limit. Arrays are in policy order."""

    order: Ints
    """The index among the robot's joints of each output."""
    clip: tuple[float, float]
    scale: Floats
    offset: Floats
    low: Floats
    high: Floats
    low_pass: Floats
    """The new target's share at each tick."""
    largest_step: Floats
    """rad a tick."""
    filters: Filters | None
    """robot.toml's, where they act on targets. The Controller runs them after this path."""

    def clipped(self, actions: Floats) -> Floats:
        return clipped(actions, *self.clip)

    def targets(self, actions: Floats, previous: Floats) -> Floats:
        """The next targets, from clipped actions (count, outputs) and the last (count, joints)."""
        last = previous[:, self.order]
        wanted = clipped(self.offset + self.scale * actions, self.low, self.high)
        step = clipped(self.low_pass * (wanted - last), -self.largest_step, self.largest_step)
        targets = previous.copy()
        targets[:, self.order] = last + step
        return targets

    def series(self, actions: Floats, home: Floats) -> Floats:
        """The targets (ticks, joints) of one robot's raw actions, from a start at `home`."""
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
    path = ActionProcessor(
        filters=Filters(robot, config.rate, targets_only=True)
        if filtered and config.rate
        else None,
        order=order,
        clip=config.action_clip or (-np.inf, np.inf),
        scale=each("action_scale", None),
        offset=each("action_offset", 0.0 if robot.law == "torque" else home[order]),
        low=each("target_low", -np.inf),
        high=each("target_high", np.inf),
        low_pass=each("low_pass", 1.0),
        largest_step=each("slew", np.inf) / (config.rate or 1.0),
    )
    for wrong, rule in (
        ((path.low_pass <= 0) | (path.low_pass > 1), "low_pass` must be above 0, and at most 1"),
        (path.largest_step <= 0, "slew` must be above 0"),
        (path.low > path.high, "target_low` must not be above `target_high`"),
    ):
        if wrong.any():
            raise TrueupError(f"`policy.{rule}.")
    return path
