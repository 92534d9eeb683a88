"""The base class of emulated bus servos, which move a VirtualRobot."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from math import tau
from typing import ClassVar

import numpy as np

from trueup.arrays import Floats
from trueup.hardware.emulators.terminal import Terminal
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.servo_frames import BROADCAST, PING, SYNC_READ, SYNC_WRITE, Framing

STEPS_PER_RADIAN = 4096 / tau

Field = tuple[int, int]  # An address, and a size in bytes.


class ControlTable(bytearray):
    """A device's registers. Emulators repeat the addresses, as a check on the drivers'."""

    def get(self, field: Field) -> int:
        return int.from_bytes(self[field[0] : sum(field)], "little")

    def put(self, field: Field, value: float) -> None:
        address, size = field
        self[address : address + size] = (round(value) % 256**size).to_bytes(size, "little")


class EmulatedBus(ABC):
    """A bus that answers ping, sync read and sync write while `terminal` is entered.

    Attributes:
        tables: The registers of each device, by id.
        silent: Whether replies are lost. Writes still arrive.
        corrupt: Whether every reply has a bad checksum.
        dropped: The ids that neither receive nor reply.
        eeprom_writes: The number of writes to permanent memory.
    """

    _framing: ClassVar[Framing]
    _factory: ClassVar[Mapping[Field, int]]

    def __init__(self, virtual: VirtualRobot, ids: Sequence[int]) -> None:
        self.virtual, self.ids = virtual, list(ids)
        self.silent = self.corrupt = False
        self.dropped: set[int] = set()
        self.eeprom_writes = 0
        self.tables = {n: ControlTable(256) for n in ids}
        for table in self.tables.values():
            for field, value in self._factory.items():
                table.put(field, value)
        self.terminal = Terminal(self._receive, self._tick)
        self._buffer = bytearray()
        self._gains, self._angles = virtual.servos.kp.copy(), virtual.servos.target.copy()

    def unplug(self) -> None:
        self.terminal.unplug()

    @abstractmethod
    def _sense(self, table: ControlTable, joint: Mapping[str, float]) -> None:
        """Fill in a servo's present values. `q` and `dq` are in steps, the rest in SI units."""

    @abstractmethod
    def _write(self, table: ControlTable, field: Field, value: int) -> None: ...

    @abstractmethod
    def _output(self, table: ControlTable) -> tuple[int, int, bool]:
        """Return the goal in steps, the P gain (0 when braking), and whether torque is on."""

    @abstractmethod
    def _error(self, table: ControlTable) -> int: ...

    def _identity(self, table: ControlTable) -> bytes:
        return b""

    def _tick(self, heard: bool = False) -> None:  # noqa: B027
        """Run the servos' timers."""

    def _refresh(self) -> Mapping[str, Floats]:
        sample = self.virtual.sample()
        self._angles = sample["q"]
        values = {
            "q": sample["q"] * STEPS_PER_RADIAN + 2048,
            "dq": sample["dq"] * STEPS_PER_RADIAN,
            "current": sample.get("current", 0.0),
            "temperature": sample.get("temperature", 25.0),
            "voltage": sample.get("voltage", 5.0),
        }
        for n, *row in zip(self.ids, *np.broadcast_arrays(*values.values()), strict=True):
            self._sense(self.tables[n], dict(zip(values, map(float, row), strict=True)))
        return sample

    def _drive(self) -> None:
        goals, gains, powered = np.array([self._output(self.tables[n]) for n in self.ids]).T
        if self.virtual.robot.law != "dc_motor":
            gains = self._gains * (gains > 0)
        # Firmware without an active goal starts its next ramp from where the joint is.
        targets = np.where(gains * powered, (goals - 2048) / STEPS_PER_RADIAN, self._angles)
        self.virtual.command(target=targets, kp=gains, powered=powered)

    def _receive(self, data: bytes) -> None:
        self._buffer += data
        for device, body in self._framing.unpack(self._buffer):
            if body is not None:
                self._tick(heard=True)
                self._execute(device, body[0], body[1:])

    def _execute(self, device: int, instruction: int, data: bytes) -> None:
        width = self._framing.width
        address, size = (int.from_bytes(data[at : at + width], "little") for at in (0, width))
        data = data[2 * width :]
        present = {n: table for n, table in self.tables.items() if n not in self.dropped}
        replies = {}
        if instruction == PING and device in present:
            replies[device] = self._identity(present[device])
        elif instruction == SYNC_READ and device == BROADCAST:
            self._refresh()
            for n in data:
                if n not in present:
                    break  # Each waits for the reply before its own.
                replies[n] = bytes(present[n][address : address + size])
        elif instruction == SYNC_WRITE and device == BROADCAST:
            for at in range(0, len(data) - size, size + 1):
                if data[at] in present:
                    value = int.from_bytes(data[at + 1 : at + 1 + size], "little")
                    self._write(present[data[at]], (address, size), value)
        self._drive()
        if not self.silent:
            self.terminal.send(b"".join(self._status(n, reply) for n, reply in replies.items()))

    def _status(self, device: int, data: bytes) -> bytes:
        body = self._framing.status + bytes([self._error(self.tables[device])]) + data
        packet = self._framing.pack(device, body)
        return packet[:-1] + bytes([packet[-1] ^ self.corrupt])
