"""A sensor board that prints CSV lines on a pseudo-terminal."""

from typing import Self

import numpy as np

from trueup.hardware.drivers.serial_lines import SerialLines, board_columns, checksum
from trueup.hardware.emulators.terminal import Terminal
from trueup.hardware.virtual.robot import VirtualRobot

_HEADER_EVERY = 10
"""Lines. A pseudo-terminal cannot tell that it was opened, as a board that restarts can."""


class EmulatedBoard:
    """The board that `like` expects. Without `columns`, it has the machine's sensors and `stop`.

    It prints twice a tick while the context lasts. What the machine does not measure reads 0.
    """

    driver: SerialLines
    """Not yet open."""
    silent = False
    corrupt = False
    """While set, a digit is wrong where there is a checksum to show it, and otherwise a letter."""
    stop = False
    """Its button."""

    def __init__(self, machine: VirtualRobot, like: SerialLines) -> None:
        self.machine, self._like, self._printed = machine, like, 0
        settings = like.settings
        self._groups = board_columns(like.robot, settings.columns or list(settings.scale))
        has = {*machine.sample(), "stop"} - {"voltage"}
        self._columns = settings.columns or [
            column
            for key, columns in self._groups.items()
            if key in has or set(columns) & set(settings.scale)
            for column in columns
        ]
        period = 0.5 / (like.robot.config.policy.rate or 100.0)
        self._terminal = Terminal(on_tick=self._print, period=period)

    def __enter__(self) -> Self:
        port = self._terminal.__enter__().path
        self.driver = SerialLines(
            self._like.robot, self._like.settings.model_dump() | {"port": port}
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._terminal.__exit__()

    def unplug(self) -> None:
        self._terminal.unplug()

    def _print(self) -> None:
        if self.silent:
            return
        settings = self._like.settings
        if not settings.columns and self._printed % _HEADER_EVERY == 0:
            self._terminal.send(",".join(self._columns).encode() + b"\r\n")
        self._printed += 1
        sample = {"quaternion": np.eye(4)[0], "stop": np.array(float(self.stop))}
        sample |= self.machine.sample()
        values = {"t": self.machine.clock.now()}
        for key in self._groups.keys() & sample.keys():
            values.update(zip(self._groups[key], np.ravel(sample[key]), strict=True))
        line = b",".join(
            b"%.7g" % (values.get(name, 0.0) / settings.scale.get(name, 1.0))
            for name in self._columns
        )
        if settings.checksum:
            line = b"$%b%b*%b" % (line, b"1" * self.corrupt, checksum(line))
        elif self.corrupt:
            line = line.replace(b",", b"x") + b"x"
        self._terminal.send(line + b"\r\n")
