"""An emulator of a sensor board, which prints CSV lines on a pseudo-terminal."""

import numpy as np

from trueup.hardware.emulators.terminal import Terminal
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.sensor_board import SerialSettings, checksum

_HEADER_EVERY = 10
"""The header repeats after this many lines, since a pseudo-terminal cannot detect opening."""


class EmulatedBoard:
    """A board that prints at twice `rate` [Hz] while `terminal` is entered.

    `groups` gives the columns of each reading. Without `settings.columns`, the board prints the
    virtual robot's sensors and `stop`. Anything that the robot does not measure reads 0.
    """

    silent = False
    corrupt = False
    """While it is set, lines have a wrong digit if they have a checksum, or else a letter."""
    stop = False  # The state of the stop button.

    def __init__(
        self,
        virtual: VirtualRobot,
        settings: SerialSettings,
        groups: dict[str, list[str]],
        rate: float,
    ) -> None:
        self.virtual, self._settings, self._groups, self._printed = virtual, settings, groups, 0
        has = {*virtual.sample(), "stop"} - {"voltage"}
        self._columns = settings.columns or [
            column
            for key, columns in self._groups.items()
            if key in has or set(columns) & set(settings.scale)
            for column in columns
        ]
        self.terminal = Terminal(on_tick=self._print, period=0.5 / rate)

    def unplug(self) -> None:
        self.terminal.unplug()

    def _print(self) -> None:
        if self.silent:
            return
        settings = self._settings
        if not settings.columns and self._printed % _HEADER_EVERY == 0:
            self.terminal.send(",".join(self._columns).encode() + b"\r\n")
        self._printed += 1
        sample = {"quaternion": np.eye(4)[0], "stop": np.array(float(self.stop))}
        sample |= self.virtual.sample()
        values = {"t": self.virtual.clock.now()}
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
        self.terminal.send(line + b"\r\n")
