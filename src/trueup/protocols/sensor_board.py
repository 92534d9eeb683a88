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
    """By default the board's header line names them."""
    scale: dict[str, Number] = Field(default_factory=dict)
    """By column: what its numbers are multiplied by, to give SI units."""
    checksum: Annotated[bool, Field(strict=True)] = False
    """Whether each line must end in `*XX`. One that does is checked in any case."""
    wait: Annotated[Positive, Field(le=60)] = 3.0
    """For the first line, s. Many boards restart when their port is opened."""


def checksum(body: bytes) -> bytes:
    """NMEA's: the exclusive or of all bytes between `$` and `*`, as two hexadecimal digits."""
    return b"%02X" % reduce(xor, body, 0)
