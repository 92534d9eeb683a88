"""An emulator of MicroDuck's daemon, on a Unix socket in a temporary folder."""

import json
import select
import socket
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from trueup.hardware.emulators.thread import EmulatorThread
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.lines import Lines
from trueup.protocols.microduck import API_VERSION, JOINT_ARRAYS, JOINTS

_PERIOD = 0.02  # s, of the daemon's loop


class EmulatedDaemon(EmulatorThread):
    """A daemon at `port` that serves one client, and reports the robot without commanding it.

    `indices` gives the place of each of the robot's joints in the daemon's arrays.
    """

    def __init__(self, virtual: VirtualRobot, indices: list[int]) -> None:
        self.virtual, self._indices = virtual, indices
        self.methods: set[str] = set()
        """The methods that clients have called."""
        self._client: socket.socket | None = None
        self._subscribed, self._due, self._began = False, 0.0, virtual.clock.now()

    def _connect(self) -> None:
        self._folder = TemporaryDirectory(prefix="trueup-")
        self.port = str(Path(self._folder.name) / "robotd.sock")
        self._listener = socket.create_server(self.port, family=socket.AF_UNIX)

    def _disconnect(self) -> None:
        self._hang_up()
        self._listener.close()
        self._folder.cleanup()

    def _hang_up(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client, self._subscribed = None, False

    def _serve(self) -> None:
        wait = max(self._due - time.monotonic(), 0.0)
        try:
            if select.select([self._client or self._listener], [], [], wait)[0]:
                self._listen()
            if (now := time.monotonic()) >= self._due:
                self._due = max(self._due + _PERIOD, now)
                if self._subscribed:
                    self._send({"method": "robot.state", "params": self._state()})
        except ConnectionError:
            self._hang_up()

    def _listen(self) -> None:
        if self._client is None:
            self._client, self._lines = self._listener.accept()[0], Lines()
            self._client.setblocking(False)
            return
        if not (data := self._client.recv(4096)):
            raise ConnectionError
        for request in map(json.loads, self._lines.feed(data)):
            self.methods.add(request["method"])
            if "id" in request and not self.silent:
                self._send({"id": request["id"], **self._answer(request["method"])})

    def _answer(self, method: str) -> dict[str, Any]:
        if method == "hello":
            return {
                "result": {"api_version": API_VERSION, "daemon_version": None, "revision": None}
            }
        if method == "robot.subscribe":
            self._subscribed = True
            return {"result": {"accepted": True}}
        if method == "robot.health":
            health: dict[str, Any] = {"healthy": True}
            for volts in np.ravel(self.virtual.sample().get("voltage", [])):
                health["battery"] = {
                    "volts": volts,
                    "percent": np.interp(volts, [6.6, 8.2], [0, 100]),
                }
            return {"result": health}
        return {"error": {"code": -32601, "message": f"unknown method {method}"}}

    def _state(self) -> dict[str, Any]:
        sample = self.virtual.sample() | {"target": self.virtual.servos.target}
        state: dict[str, Any] = {"t": self.virtual.clock.now() - self._began, "policy": "held"}
        state["move"] = {"requested": [0.0] * 3, "applied": [0.0] * 3}
        for key, (name, unit) in JOINT_ARRAYS.items():
            if key in sample:
                values = np.zeros(len(JOINTS))
                values[self._indices] = sample[key] / unit
                state[name] = (abs(values) if key == "current" else values).tolist()
        if "gyro" in sample:
            state["imu"] = {"gyro": sample["gyro"].tolist(), "quat": sample["quaternion"].tolist()}
        return state

    def _send(self, message: dict[str, Any]) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}).encode()
        if self._client is not None and not self.silent:
            # As with the real one, a slow reader loses frames.
            with suppress(BlockingIOError):
                self._client.send((line[: len(line) // 2] if self.corrupt else line) + b"\n")
