"""The half-duplex serial port of bus servos."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from time import monotonic, sleep

from trueup.errors import TrueupError
from trueup.hardware.errors import DriverError
from trueup.protocols.servo_frames import BROADCAST, PING, SYNC_READ, SYNC_WRITE, Framing, Reply

_MAX_RETURN_DELAY = 508e-6
_POLL = 0.001
_WRITE_TIMEOUT = 0.1


class ServoLine:
    """An open port. Writes are broadcasts, so neither a silent servo nor noise can delay one.

    Replies may take `timeout` [s] longer than their transmission time.
    """

    def __init__(self, framing: Framing, port: str, baud: int, timeout: float) -> None:
        try:
            import serial
        except ImportError:
            raise TrueupError(
                "Bus servos need the hardware extra. In trueup's clone: pip install '.[hardware]'"
            ) from None
        self._framing, self._name, self._baud, self._timeout = framing, port, baud, timeout
        self._overdue: dict[int, tuple[int, float]] = {}
        try:
            self._port = serial.Serial(
                port, baud, timeout=_POLL, write_timeout=_WRITE_TIMEOUT, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DriverError(
                f"Cannot open {port}: {error}. Check the cable, that you may use the port, and "
                "that no other program has it."
            ) from error
        # FTDI adapters otherwise hold each reply back for 16 ms. Other ports lack the setting.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def ping(self, device: int) -> bool:
        return device in self._request(device, bytes([PING]), [device], None)

    def read(self, devices: Sequence[int], address: int, size: int) -> dict[int, Reply]:
        """Return the replies that came in time and intact, by id."""
        body = bytes([SYNC_READ]) + self._span(address, size) + bytes(devices)
        # A reply does not name its register, so a late one could pass for another of its size.
        overdue, until = self._overdue.get(size, (address, 0.0))
        if overdue != address and (left := until - monotonic()) > 0:
            sleep(left)
        replies = self._request(BROADCAST, body, devices, size)
        if len(replies) < len(devices):
            self._overdue[size] = address, monotonic() + 2 * self._timeout
        return replies

    def write(self, address: int, size: int, values: Mapping[int, int]) -> None:
        """Send each id its unsigned value. The servos do not reply."""
        data = b"".join(bytes([n]) + value.to_bytes(size, "little") for n, value in values.items())
        body = bytes([SYNC_WRITE]) + self._span(address, size) + data
        with self._plugged_in():
            self._port.write(self._framing.pack(BROADCAST, body))

    def _span(self, address: int, size: int) -> bytes:
        return self._framing.word(address) + self._framing.word(size)

    def _request(
        self, to: int, body: bytes, devices: Sequence[int], size: int | None
    ) -> dict[int, Reply]:
        framing, port = self._framing, self._port
        request = framing.pack(to, body)
        on_wire = 10 * (len(request) + len(devices) * (11 + (size or 3))) / self._baud
        replies: dict[int, Reply] = {}
        buffer, over = bytearray(), False
        with self._plugged_in():
            port.read(port.in_waiting)  # Replies that came too late for the last request.
            port.write(request)
            deadline = monotonic() + self._timeout + on_wire + len(devices) * _MAX_RETURN_DELAY
            while not over:
                # Read once more after the deadline, in case this process was delayed.
                over = monotonic() > deadline
                buffer += port.read(port.in_waiting or 1)
                for device, reply in framing.unpack(buffer):
                    if reply is not None and not reply.startswith(framing.status):
                        continue  # Our own request, which some adapters echo.
                    over |= device == devices[-1]
                    reply = (reply or b"")[len(framing.status) :]
                    if reply and device in devices and size in (None, len(reply) - 1):
                        replies[device] = reply[0], reply[1:]
        return replies

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DriverError(f"Lost {self._name}: {error}. Check its cable.") from error
