"""Detecting RobStride's CAN frames, so that they are refused and not misread as another maker's."""

from collections.abc import Iterable

from trueup.errors import TrueupError

UNSUPPORTED = (
    "trueup can neither drive nor decode RobStride motors, in their own protocol or in their MIT "
    "one. Log the joints from your own program, as a CSV."
)
_COMMAND, _STATE, _REPORT = 1, 2, 24
"""The frame types, in bits 24 to 28 of an extended CAN id."""
_MAX_TEMPERATURE = 1600
"""The highest plausible temperature, in tenths of a degree Celsius. The motors stop at 145 °C."""


def native_sender(extended_id: int) -> int | None:
    """Return the motor id in a state frame of RobStride's own protocol, or None for other ids."""
    return extended_id >> 8 & 0xFF if extended_id >> 24 in (_STATE, _REPORT) else None


def is_robstride_reply(data: bytes) -> bool:
    """Check whether a reply in MIT mode is RobStride's, which ends in a temperature in 0.1 °C.

    In a CubeMars reply, the same two bytes would mean an implausible -34 °C or less.
    """
    return len(data) == 8 and 0 < int.from_bytes(data[6:]) <= _MAX_TEMPERATURE


def refuse_native(source: object, names: Iterable[str]) -> None:
    """Raise an error if a motor both receives and answers commands in RobStride's own protocol.

    `names` are the CAN ids seen on the bus, in hex. `source` names the log in the message.
    """
    ids = [int(name, 16) for name in names if len(name) == 8]
    commanded = {each & 0xFF for each in ids if each >> 24 == _COMMAND}
    if commanded.intersection(map(native_sender, ids)):
        raise TrueupError(f"{source}: has the 29-bit frames of RobStride motors. {UNSUPPORTED}")
