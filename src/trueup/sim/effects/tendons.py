"""Joints that follow a driven one: their starting angles, and the slack in their couplings."""

import mujoco
import numpy as np

from trueup.arrays import Ints
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.parameter_batch import ParameterBatch

_MIN_SLACK = 1e-6


class Followers(Effect):
    """Moves each follower from its home angle as far as its coupling demands."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return bool(robot.couplings)

    def place(self, ids: Ints) -> None:
        model, qpos = self.model, self.batch.qpos
        for each in self.robot.couplings:
            driver, follower = model.joint(each.driver), model.joint(each.follower)
            address = follower.qposadr[0]
            stretch = each.stretch(qpos[ids, driver.qposadr[0]], qpos[ids, address])
            allowed = np.clip(stretch, *each.ends(self.values[each.parameter][ids]))
            angle = qpos[ids, address] + each.sign * (allowed - stretch)
            qpos[ids, address] = np.clip(angle, *follower.range) if follower.limited[0] else angle


class Slack(Effect):
    """Widens the range of a coupling's tendon. An equality becomes such a tendon first."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return values.any(*(each.parameter for each in robot.couplings))

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        for each in robot.couplings:
            if each.equality is not None:
                equality = spec.equalities[each.equality]
                equality.active = False
                tendon = spec.add_tendon(
                    name=each.parameter,
                    limited=mujoco.mjtLimited.mjLIMITED_TRUE,
                    range=[-1, 1],
                    solref_limit=equality.solref,
                    solimp_limit=equality.solimp,
                )
                tendon.wrap_joint(each.driver, each.ratio)
                tendon.wrap_joint(each.follower, each.sign)

    def configure(self) -> None:
        model, ranges = self.model, self.batch.expand("tendon_range")
        for each in self.robot.couplings:
            slack = self.values[each.parameter]
            if each.tendon is None:
                ends = each.ends(np.maximum(slack, _MIN_SLACK))
                ranges[:, model.tendon(each.parameter).id] = np.transpose(ends)
            else:
                low, high = model.tendon_range[each.tendon]
                ranges[:, each.tendon, 1] = high + slack * (high - low) / (each.high - each.low)
