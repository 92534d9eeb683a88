"""Splitting a byte stream into lines."""

_MAX_LENGTH = 1 << 16
"""The longest line in bytes. A longer one is dropped, up to the next line break."""


class Lines:
    """A buffer that collects chunks of a stream and returns whole lines."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        """Return the lines that `data` completes, without their line endings."""
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[: _MAX_LENGTH + 1]
        return [line.strip() for line in lines if len(line) <= _MAX_LENGTH]
