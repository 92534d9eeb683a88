"""The driver that listens to robotd, the daemon that runs a MicroDuck."""

import json
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.hardware.driver import Driver
from trueup.hardware.emulators.microduck import EmulatedDaemon
from trueup.hardware.errors import DriverError
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.lines import Lines
from trueup.protocols.microduck import API_VERSION, JOINT_ARRAYS, JOINTS, MicroDuckSettings
from trueup.protocols.settings import checked_settings
from trueup.robot.robot import Robot

# These are the only requests that are sent, and none moves the robot.
_HELLO, _SUBSCRIBE, _HEALTH = 1, 2, 3
_CALLS = {
    _HELLO: ("hello", {"api_version": API_VERSION}),
    _SUBSCRIBE: ("robot.subscribe", {}),
    _HEALTH: ("robot.health", {}),
}
_HEALTH_PERIOD = 1.0  # s, the period at which the daemon measures its battery
_CHUNK, _MAX_CHUNKS = 1 << 16, 16


class MicroDuck(Driver):
    """A listener to what the daemon reads and commands. It cannot move the robot."""

    emulator: EmulatedDaemon
    """Set only on a driver that `emulate` returned."""

    def __init__(self, robot: Robot, settings: Mapping[str, Any]) -> None:
        super().__init__(robot, settings)
        self.settings = checked_settings(MicroDuckSettings, "microduck", settings)
        if unknown := [joint for joint in robot.joints if joint not in JOINTS]:
            raise TrueupError(
                f"A MicroDuck has no joint called {listing(unknown)}. Name the model's joints as "
                f"its daemon does: {listing(JOINTS, 15)}."
            )
        self.indices = [JOINTS.index(joint) for joint in robot.joints]
        """The index of each of the robot's joints in the daemon's arrays."""
        self._socket: socket.socket | None = None
        self._lines = Lines()
        self._unread: dict[str, Floats] = {}
        self._health_due = 0.0

    def open(self) -> None:
        settings = self.settings
        if not hasattr(socket, "AF_UNIX"):
            raise TrueupError("MicroDuck's daemon has a Unix socket. Run trueup on the robot.")
        self._socket, self._lines, self._unread = socket.socket(socket.AF_UNIX), Lines(), {}
        self._socket.settimeout(settings.wait)
        try:
            self._socket.connect(settings.port)
        except OSError as error:
            raise DriverError(
                f"Cannot reach MicroDuck's daemon at {settings.port}: {error}. Run trueup on the "
                "robot, as a user who may use that socket."
            ) from error
        self._socket.setblocking(False)
        self._call(_HELLO)
        self._call(_SUBSCRIBE)
        deadline = time.monotonic() + settings.wait
        while "q" not in self._unread:
            if time.monotonic() > deadline:
                raise DriverError(
                    f"{settings.port} sent no state of {len(JOINTS)} joints in {settings.wait:g} "
                    "s. Check the servos' power, and `robotctl health`."
                )
            time.sleep(0.005)
            self._unread = self.read()

    def read(self) -> dict[str, Floats]:
        if (now := time.monotonic()) >= self._health_due:
            self._health_due = now + _HEALTH_PERIOD
            self._call(_HEALTH)
        readings, self._unread = self._unread, {}
        state = None
        for message in self._receive():
            if _at(message, "method") == "robot.state":
                state = message.get("params")
            elif _at(message, "id") == _HEALTH:
                volts = _numbers([_at(message, "result", "battery", "volts")], 1)
                readings |= {} if volts is None else {"voltage": volts[0]}
            elif _at(message, "id") == _SUBSCRIBE and message.get("error"):
                raise DriverError(
                    f"{self.settings.port} refuses robot.subscribe: "
                    f"{_at(message, 'error', 'message')!r:.120}. Check that it is robotd's socket."
                )
        return readings | self._readings(state)

    def close(self) -> None:
        connection, self._socket = self._socket, None
        if connection is not None:
            connection.close()

    @contextmanager
    def emulate(self, virtual: VirtualRobot) -> Iterator[Driver]:
        with EmulatedDaemon(virtual, self.indices) as daemon:
            driver = MicroDuck(self.robot, self.settings.model_dump() | {"port": daemon.port})
            driver.emulator = daemon
            yield driver

    def _readings(self, state: Any) -> dict[str, Floats]:
        found = {
            "quaternion": _numbers(_at(state, "imu", "quat"), 4),
            "gyro": _numbers(_at(state, "imu", "gyro"), 3),
            "command": _numbers(_at(state, "move", "applied"), 3),
        }
        for key, (name, unit) in JOINT_ARRAYS.items():
            if (values := _numbers(_at(state, name), len(JOINTS))) is not None:
                found[key] = unit * values[self.indices]
        return {key: values for key, values in found.items() if values is not None}

    def _call(self, id: int) -> None:
        method, params = _CALLS[id]
        request = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        with self._connection() as connection:
            connection.send(json.dumps(request).encode() + b"\n")

    def _receive(self) -> list[Any]:
        lines, messages = [], []
        with self._connection() as connection:
            for _ in range(_MAX_CHUNKS):
                if not (data := connection.recv(_CHUNK)):
                    raise ConnectionError("it hung up")
                lines += self._lines.feed(data)
        for line in lines:
            with suppress(ValueError, RecursionError):
                messages.append(json.loads(line, parse_int=float))
        return messages

    @contextmanager
    def _connection(self) -> Iterator[socket.socket]:
        """Yield the socket. The block ends silently at a call that would have to wait."""
        if self._socket is None:
            raise DriverError("There is no connection to MicroDuck's daemon.")
        try:
            with suppress(BlockingIOError):
                yield self._socket
        except OSError as error:
            raise DriverError(
                f"MicroDuck's daemon at {self.settings.port} is gone: {error}. Check that it runs."
            ) from error


def _at(tree: Any, *keys: str) -> Any:
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def _numbers(values: Any, count: int) -> Floats | None:
    """Return exactly `count` numbers, or else None. The daemon sends a NaN as null."""
    whole = isinstance(values, list) and len(values) == count
    return np.array(values) if whole and all(type(v) is float for v in values) else None
