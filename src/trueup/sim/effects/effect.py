"""The base class of effects, which add backlash, delay, noise and the like to a simulation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import mujoco
import numpy as np

from trueup.arrays import Floats, Ints
from trueup.policy.readings import Readings
from trueup.robot.robot import Robot
from trueup.sim.effects.signals import ImuState, Signals
from trueup.sim.parameter_batch import ParameterBatch
from trueup.sim.state import SimState


class Effect:
    """One piece of physics or firmware, vectorised over simulations and joints.

    A subclass overrides only the hooks that it needs. `edit` runs once, before the model is
    compiled. Each physics step runs `command` and `torque` before MuJoCo integrates, and `sense`
    after. `send`, `track` and `read` run only in closed loop, and never in open-loop replay.
    """

    enabled_by: ClassVar[tuple[str, ...]] = ()
    """The effect is on if any of these parameters is nonzero, or if none is listed."""
    stream: ClassVar[str | None] = None
    """The name that seeds `random`, if it is not the name of the class."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        """Check whether the effect does anything at these values. If not, it is never built."""
        return not cls.enabled_by or values.any(*cls.enabled_by)

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        """Change the model before it is compiled. The change may not depend on parameter values."""

    def __init__(self, state: SimState) -> None:
        self.state, self.robot, self.model = state, state.robot, state.model
        self.batch, self.values, self.servo = state.batch, state.values, state.values.servo

    @cached_property
    def random(self) -> np.random.Generator:
        """The effect's own random stream, so that enabling it leaves the others' draws alone."""
        name = self.stream or type(self).__name__
        return np.random.default_rng([self.state.seed, *name.encode()])

    def configure(self) -> None:
        """Write parameter values into the simulations' models."""

    def restore(self) -> None:
        """Undo what steps wrote into the models, ahead of a reset."""

    def place(self, ids: Ints) -> None:
        """Place passive joints and objects in the simulations `ids`, after the driven joints."""

    def nudge(self, q: Floats, dq: Floats) -> None:
        """Keep the effect's state consistent after an observer has corrected the joints.

        `q` in [rad] and `dq` in [rad/s] are the increments, of shape (simulations, joints).
        """

    def take_over(self, other: Effect) -> None:
        """Copy lasting state, such as stuck pads, from `other` to continue its episode."""

    def reset(self, ids: Ints, signals: Signals) -> None:
        """Reset the simulations `ids` to the steady state for constant `signals`."""

    def command(self, signals: Signals) -> None:
        """Change the command on its way to the servo."""

    def torque(self, signals: Signals) -> None:
        """Set or change the torques of this physics step."""

    def sense(self, signals: Signals) -> None:
        """Change what the servo's own loop sees, after a step or a reset."""

    def send(self, command: Floats, previous: Floats) -> None:
        """Receive this control tick's command to the servos, and the previous tick's.

        Both are in [rad], or in [N m] under the torque law, of shape (simulations, joints).
        """

    def track(self, imu: ImuState) -> ImuState:
        """Return the attitude and angular velocity as the IMU senses them, after a physics step."""
        return imu

    def settle(self, ids: Ints, imu: ImuState) -> None:
        """Reset the state of `track` in the simulations `ids` to the steady state for `imu`."""

    def read(self, readings: Readings) -> Readings:
        """Return the readings with this effect's errors, without editing their arrays in place."""
        return readings


def hooks(effects: Sequence[Effect], name: str) -> list[Callable[..., Any]]:
    """Collect the methods of this name that the effects override."""
    default = getattr(Effect, name)
    return [getattr(each, name) for each in effects if getattr(type(each), name) is not default]
