"""The driver of a sensor board that prints CSV lines on a serial port."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing, suggestion
from trueup.hardware.columns import column_names
from trueup.hardware.driver import Driver
from trueup.hardware.emulators.serial_lines import EmulatedBoard
from trueup.hardware.errors import DriverError
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.lines import Lines
from trueup.protocols.sensor_board import SerialSettings, checksum
from trueup.protocols.settings import checked_settings
from trueup.robot.robot import Robot

if TYPE_CHECKING:
    from serial import Serial

_SKIPPED = ("t", "-")
_VECTORS = ("quaternion", "gyro", "acc", "velocity", "position")
_CHUNK, _MAX_CHUNKS = 4096, 32


def board_columns(robot: Robot, named: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return the columns that hold each key of `Driver.read`.

    If the robot lists no touch sensors, it has as many as there are among `named`.
    """
    pads = len(robot.config.touch) or sum(bool(re.fullmatch(r"touch\d+", c)) for c in named)
    sensors = ["", *(f"{name}." for name in (*robot.config.imus, *robot.config.cameras))]
    keys = [*(sensor + key for sensor in sensors for key in _VECTORS), "voltage", "stop"]
    groups = {key: column_names(robot, key, 1) for key in keys}
    return groups | ({"touch": column_names(robot, "touch", pads)} if pads else {})


class _Layout:
    """The cells of a line that make each reading. `source` names their origin in errors."""

    def __init__(
        self, robot: Robot, names: Sequence[str], scale: Mapping[str, float], source: str
    ) -> None:
        groups = board_columns(robot, names)
        known = [column for columns in groups.values() for column in columns]
        used = [name for name in names if name not in _SKIPPED]
        for name in used:
            if name not in known:
                raise TrueupError(
                    f"{source}: unknown column {name!r:.40}. {suggestion(name, known)} "
                    'In `columns`, "-" skips one.'
                )
            if used.count(name) > 1:
                raise TrueupError(f"{source}: names {name} twice. Rename or skip one.")
        if not used:
            raise TrueupError(f"{source}: names no reading. Name some, such as gyro_x.")
        for name, factor in scale.items():
            if name not in used or not factor:
                raise TrueupError(
                    f"[driver.serial] in robot.toml: cannot scale {name!r:.40} by {factor:g}. "
                    f"Give a factor other than 0 to any of {listing(used, 16)}."
                )
        self.width = len(names)
        self.cells = [(names.index(name), scale.get(name, 1.0)) for name in used]
        self.places: dict[str, Any] = {}
        for key, columns in groups.items():
            missing = [column for column in columns if column not in used]
            if not missing:
                places = [used.index(column) for column in columns]
                self.places[key] = places[0] if key in ("voltage", "stop") else places
            elif missing != columns:
                raise TrueupError(
                    f"{source}: `{key}` lacks {listing(missing)}. Give all of it, or none."
                )


class SerialLines(Driver):
    """An IMU, a touch board or a stop button. Nothing is ever written to the port."""

    emulator: EmulatedBoard
    """Set only on a driver that `emulate` returned."""

    def __init__(self, robot: Robot, settings: Mapping[str, Any]) -> None:
        super().__init__(robot, settings)
        self.settings = checked_settings(SerialSettings, "serial", settings)
        if not find_spec("serial"):
            raise TrueupError(
                "A serial port needs the hardware extra. In trueup's clone: "
                "pip install '.[hardware]'"
            )
        self._port: Serial | None = None
        self._lines = Lines()
        self._layout: _Layout | None = None
        self._unread: list[list[float]] = []
        if columns := self.settings.columns:
            source = "[driver.serial] `columns` in robot.toml"
            self._layout = _Layout(robot, columns, self.settings.scale, source)

    def open(self) -> None:
        import serial

        settings = self.settings
        if not settings.port:
            raise TrueupError(
                "The serial driver needs a port: --driver serial:/dev/ttyACM0, or `port` under "
                "[driver.serial] in robot.toml."
            )
        try:
            self._port = serial.Serial(settings.port, settings.baud, timeout=0, exclusive=True)
        except (OSError, ValueError) as error:
            raise DriverError(
                f"Cannot open {settings.port}: {error}. Check that the board is plugged in, that "
                "you may use the port, and that no other program has it."
            ) from error
        self._lines = Lines()
        self._wait_for_readings()

    def read(self) -> dict[str, Floats]:
        rows, self._unread = self._unread + self._rows(self._receive()), []
        if not rows or self._layout is None:
            return {}
        readings = {key: np.take(rows[-1], place) for key, place in self._layout.places.items()}
        if isinstance(stop := self._layout.places.get("stop"), int):
            # A press that is over by the newest line still counts.
            readings["stop"] = np.array(float(any(row[stop] for row in rows)))
        return readings

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(OSError):
                port.close()

    @contextmanager
    def emulate(self, virtual: VirtualRobot) -> Iterator[Driver]:
        robot, settings = self.robot, self.settings
        groups = board_columns(robot, settings.columns or list(settings.scale))
        board = EmulatedBoard(virtual, settings, groups, robot.config.policy.rate or 100.0)
        with board.terminal as terminal:
            driver = SerialLines(robot, settings.model_dump() | {"port": terminal.path})
            driver.emulator = board
            yield driver

    def _wait_for_readings(self) -> None:
        settings = self.settings
        deadline = time.monotonic() + settings.wait
        last: bytes | None = None
        problem: TrueupError | None = None
        self._unread = []
        while not self._unread and time.monotonic() < deadline:
            time.sleep(0.005)
            for line in self._receive():
                try:
                    self._take_header(line)
                except TrueupError as error:
                    # The port may have opened in the middle of it, and a whole one may follow.
                    problem = error
                # The remainder of the first line can look like a whole one, with a wrong number.
                if last is not None:
                    self._unread += self._rows([line])
                last = line
        if self._unread:
            return
        if problem is not None:
            raise problem
        if last is None:
            raise DriverError(
                f"{settings.port} printed no line in {settings.wait:g} s. Check it, and `baud`."
            )
        wanted = f"{self._layout.width} numbers" if self._layout else "a header that names columns"
        raise DriverError(
            f"{settings.port} printed {last!r:.80}, but no good line of {wanted}. Check `baud`, "
            "`columns` and `checksum` under [driver.serial] in robot.toml."
        )

    def _take_header(self, line: bytes) -> None:
        if self.settings.columns:
            return
        rename = self.robot.config.log.rename
        cells = line.lstrip(b"$#").partition(b"*")[0].decode(errors="replace").split(",")
        names = [rename.get(name, name) for name in map(str.strip, cells)]
        if any(set(names) & set(each) for each in board_columns(self.robot, names).values()):
            source = f"The header on {self.settings.port}"
            self._layout = _Layout(self.robot, names, self.settings.scale, source)

    def _rows(self, lines: list[bytes]) -> list[list[float]]:
        """Parse the valid lines, and return their used cells in SI units."""
        rows: list[list[float]] = []
        if (layout := self._layout) is None:
            return rows
        for line in lines:
            body, star, stated = line.removeprefix(b"$").partition(b"*")
            if (star or self.settings.checksum) and stated.upper() != checksum(body):
                continue
            if len(cells := body.split(b",")) == layout.width:
                with suppress(ValueError):
                    rows.append([float(cells[index]) * scale for index, scale in layout.cells])
        return rows

    def _receive(self) -> list[bytes]:
        if self._port is None:
            raise DriverError("The serial port is not open.")
        lines = []
        try:
            for _ in range(_MAX_CHUNKS):
                if not (data := self._port.read(_CHUNK)):
                    break
                lines += self._lines.feed(data)
        except OSError as error:
            raise DriverError(f"{self.settings.port} is gone: {error}. Check its cable.") from error
        return lines
