"""The base class of all effects."""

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

    An effect may edit the model once, before it is compiled, and then acts at any of three
    stages of a step: `command`, `torque` and `sense`. In closed loop there are three more, which
    open-loop replay never runs: `send`, `track` and `read`. It overrides only what it needs.
    """

    enabled_by: ClassVar[tuple[str, ...]] = ()
    """The parameters that switch the effect on when any is not zero. With none, it is always on."""
    stream: ClassVar[str | None] = None
    """The name that seeds `random`, if it is not the name of the class."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        """Tell whether the effect does anything at these values. If not, it is never built."""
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
        """Complete the starting poses of the simulations `ids`, once their joints are set."""

    def nudge(self, q: Floats, dq: Floats) -> None:
        """Follow an observer's correction of the joint angles [rad] and speeds [rad/s]."""

    def take_over(self, other: Effect) -> None:
        """Copy what lasts a whole episode from this effect in the Simulation that began it."""

    def reset(self, ids: Ints, signals: Signals) -> None:
        """Restart the simulations `ids` as if `signals` had always held."""

    def command(self, signals: Signals) -> None:
        """Change the command on its way to the servo."""

    def torque(self, signals: Signals) -> None:
        """Make or change the forces of this step."""

    def sense(self, signals: Signals) -> None:
        """Change what the servo's own loop sees, after a step or a reset."""

    def send(self, command: Floats, previous: Floats) -> None:
        """Note a message to the servos and the one before it, once a control tick."""

    def track(self, imu: ImuState) -> ImuState:
        """Change the IMU's motion, after a physics step."""
        return imu

    def settle(self, ids: Ints, imu: ImuState) -> None:
        """Restart `track` for the simulations `ids`, as if the IMU had always moved like this."""

    def read(self, readings: Readings) -> Readings:
        """Change what the sensors report, once a read. Arrays are replaced, never written to."""
        return readings


def hooks(effects: Sequence[Effect], name: str) -> list[Callable[..., Any]]:
    """Collect the methods of this name that the effects override."""
    default = getattr(Effect, name)
    return [getattr(each, name) for each in effects if getattr(type(each), name) is not default]
