"""The base of all effects."""

from __future__ import annotations

from typing import TYPE_CHECKING

import mujoco

from trueup.arrays import Ints
from trueup.robot.robot import Robot
from trueup.sim.effects.signals import Signals
from trueup.sim.values import Values

if TYPE_CHECKING:
    from trueup.sim.simulation import Simulation


class Effect:
    """One piece of physics or firmware, vectorised over simulations and joints.

    An effect may edit the model once, before it is compiled, and then acts at any of three
    stages of a step: `command`, `torque` and `sense`. It overrides only what it needs.
    """

    @classmethod
    def needed(cls, robot: Robot, values: Values) -> bool:
        """Whether the effect does anything at these values. If not, it costs nothing."""
        return True

    @classmethod
    def edit(cls, robot: Robot, spec: mujoco.MjSpec) -> None:
        """Change the model. The change may not depend on parameter values."""

    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self.servo = sim.values.servo

    def configure(self) -> None:
        """Write parameter values into the simulations' models."""

    def restore(self) -> None:
        """Undo what steps wrote into the models, ahead of a reset."""

    def reset(self, ids: Ints, signals: Signals) -> None:
        """Restart the given simulations as if `signals` had always held."""

    def command(self, signals: Signals) -> None:
        """Change the command on its way to the servo."""

    def torque(self, signals: Signals) -> None:
        """Make or change the forces of this step."""

    def sense(self, signals: Signals) -> None:
        """Change the readings, after a step or a reset."""
