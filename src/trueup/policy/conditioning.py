"""The filters and limits around a policy or a played motion."""

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.policy.filters import Filters, Memory
from trueup.policy.limits import Limits
from trueup.policy.readings import Readings
from trueup.policy.touch import ContactThreshold
from trueup.robot.robot import Robot


class Conditioning:
    """The processing of readings and commands at `rate` in [Hz].

    Call `readings` and then `commands` once a tick. `memory["target"]` holds the last commands, and
    `first`, of shape (count,), marks the robots that have just been reset.
    """

    def __init__(self, robot: Robot, rate: float) -> None:
        self.filters, self.limits = Filters(robot, rate), Limits(robot, rate)
        self._touch = ContactThreshold(robot)

    def readings(self, memory: Memory, readings: Readings, first: Bools) -> Readings:
        """Threshold the touch pads and filter the readings."""
        readings = self._touch.readings(memory, readings, first)
        return self.filters.readings(memory, readings, memory["target"], first)

    def commands(
        self,
        memory: Memory,
        wanted: Floats,
        readings: Readings | None,
        first: Bools,
    ) -> Floats:
        """Filter commands of shape (count, joints), and limit them if there are `readings`."""
        sent = memory["target"]
        commands = self.filters.targets(memory, wanted, sent, first)
        if readings is not None:
            with np.errstate(invalid="ignore"):
                commands = self.limits.apply(commands, sent, readings)
        memory["target"] = commands
        return commands


def conditioning_tables(robot: Robot) -> list[str]:
    """Name those of `filters` and `limits` that are in use, which other runtimes would lack."""
    config = robot.config
    used = {"filters": config.filters, "limits": config.limits.model_fields_set}
    return [table for table, entries in used.items() if entries]
