"""Whole lines out of a stream that comes in pieces."""

_LONGEST = 1 << 16
"""Bytes. What runs on for longer without a line break is dropped, up to the next one."""


class Lines:
    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that `data` completes, without their ends."""
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[: _LONGEST + 1]
        return [line.strip() for line in lines if len(line) <= _LONGEST]
