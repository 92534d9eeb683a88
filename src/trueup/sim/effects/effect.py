"""The base of all effects."""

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

    stream: ClassVar[str | None] = None
    """The name that seeds `random`, if it is not the name of the class."""

    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        """Whether the effect does anything at these values. If not, it costs nothing."""
        return True

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        """Change the model. The change may not depend on parameter values."""

    def __init__(self, state: SimState) -> None:
        self.state = state
        self.servo = state.values.servo

    @cached_property
    def random(self) -> np.random.Generator:
        """A stream of its own, so that turning one effect on leaves the others' draws alone."""
        name = self.stream or type(self).__name__
        return np.random.default_rng([self.state.seed, *name.encode()])

    def configure(self) -> None:
        """Write parameter values into the simulations' models."""

    def restore(self) -> None:
        """Undo what steps wrote into the models, ahead of a reset."""

    def place(self, ids: Ints) -> None:
        """Finish the starting poses of the given simulations, once their joints are set."""

    def nudge(self, q: Floats, dq: Floats) -> None:
        """Follow a small change that a replay makes to the driven joints' angles and speeds."""

    def take_over(self, other: Effect) -> None:
        """Keep what lasts a whole episode, from this effect in the Simulation that began it."""

    def reset(self, ids: Ints, signals: Signals) -> None:
        """Restart the given simulations as if `signals` had always held."""

    def command(self, signals: Signals) -> None:
        """Change the command on its way to the servo."""

    def torque(self, signals: Signals) -> None:
        """Make or change the forces of this step."""

    def sense(self, signals: Signals) -> None:
        """Change what the servo's own loop sees, after a step or a reset."""

    def send(self, command: Floats, previous: Floats) -> None:
        """Take note of a message to the servos and of the one before it, once a control tick."""

    def track(self, imu: ImuState) -> ImuState:
        """Change the IMU's motion, after a physics step."""
        return imu

    def settle(self, ids: Ints, imu: ImuState) -> None:
        """Restart the given simulations' `track`, as if the IMU had always moved so."""

    def read(self, readings: Readings) -> Readings:
        """Change what the sensors report, once a read. Arrays are replaced, never written to."""
        return readings


def hooks(effects: Sequence[Effect], name: str) -> list[Callable[..., Any]]:
    """The methods of this name that the effects override."""
    idle = getattr(Effect, name)
    return [getattr(each, name) for each in effects if getattr(type(each), name) is not idle]
