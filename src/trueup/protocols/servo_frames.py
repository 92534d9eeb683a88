"""The packets of Dynamixel protocol 2 and of Feetech STS servos."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

BROADCAST = 0xFE
PING, SYNC_READ, SYNC_WRITE = 0x01, 0x82, 0x83

Reply = tuple[int, bytes]  # The error byte and the data.


class Framing(ABC):
    """A packet format, made of a header, an id, a length, a body and a checksum."""

    header: bytes
    width: int
    """The size in bytes of a length, an address and a checksum."""
    status: bytes
    """The bytes that precede the error byte in the body of a reply."""
    escape = (b"", b"")
    """The sequence that a body may not hold, and the one that is sent in its place."""

    @abstractmethod
    def checksum(self, packet: bytes) -> int: ...

    def word(self, value: int) -> bytes:
        return value.to_bytes(self.width, "little")

    def pack(self, device: int, body: bytes) -> bytes:
        body = body.replace(*self.escape)
        packet = self.header + bytes([device]) + self.word(len(body) + self.width) + body
        return packet + self.word(self.checksum(packet))

    def unpack(self, buffer: bytearray) -> Iterator[tuple[int, bytes | None]]:
        """Remove each whole packet from `buffer`. Yield its id and body, or None if corrupt."""
        id_at = len(self.header)
        body_at = id_at + 1 + self.width
        while (start := buffer.find(self.header)) >= 0:
            del buffer[:start]
            if len(buffer) < body_at:
                return
            device, length = buffer[id_at], int.from_bytes(buffer[id_at + 1 : body_at], "little")
            if device > BROADCAST or not self.width < length <= 512:
                del buffer[0]
                continue
            if len(buffer) < body_at + length:
                return
            packet = bytes(buffer[: body_at + length - self.width])
            intact = buffer.startswith(self.word(self.checksum(packet)), len(packet))
            # A corrupt length may have swallowed the packets that follow.
            del buffer[: body_at + length if intact else 1]
            yield device, packet[body_at:].replace(*self.escape[::-1]) if intact else None
        del buffer[:-id_at]


def _crc_of_byte(byte: int) -> int:
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (0x8005 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


_CRC = [_crc_of_byte(byte) for byte in range(256)]


class DynamixelFraming(Framing):
    header, width, status = b"\xff\xff\xfd\x00", 2, b"\x55"
    escape = (b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")

    def checksum(self, packet: bytes) -> int:
        crc = 0
        for byte in packet:
            crc = (crc << 8 & 0xFFFF) ^ _CRC[crc >> 8 ^ byte]
        return crc


class FeetechFraming(Framing):
    header, width, status = b"\xff\xff", 1, b""

    def checksum(self, packet: bytes) -> int:
        return ~sum(packet[2:]) & 0xFF
