"""The checksum of a sensor board's CSV lines, and the table [driver.serial] of robot.toml."""

from functools import reduce
from operator import xor
from typing import Annotated

from pydantic import Field

from trueup.robot.config.section import Number, Positive, Section


class SerialSettings(Section):
    port: str | None = None
    baud: Annotated[int, Field(strict=True, gt=0, lt=2**31)] = 115_200
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    """By default the board's header line names the columns."""
    scale: dict[str, Number] = Field(default_factory=dict)
    """The factor that converts each column to SI units."""
    checksum: Annotated[bool, Field(strict=True)] = False
    """Whether every line must end in `*XX`. A checksum that is present is always checked."""
    wait: Annotated[Positive, Field(le=60)] = 3.0
    """How long to wait for the first line, in [s]. Many boards restart when the port opens."""


def checksum(body: bytes) -> bytes:
    """Return the NMEA checksum: the XOR of the bytes between `$` and `*`, as two hex digits."""
    return b"%02X" % reduce(xor, body, 0)
