"""Recognising the CAN frames of RobStride's motors, which would be misread as another maker's."""

from collections.abc import Iterable

from trueup.errors import TrueupError

UNSUPPORTED = (
    "trueup can neither drive nor decode RobStride motors, in their own protocol or in their MIT "
    "one. Log the joints from your own program, as a CSV."
)
_COMMAND, _STATE, _REPORT = 1, 2, 24
"""The kinds of frame, as the top five bits of a 29-bit id give them."""
_MAX_TEMPERATURE = 1600
"""The highest plausible temperature, in tenths of a degree Celsius. The motors stop at 145 °C."""


def native_sender(extended_id: int) -> int | None:
    """Return the motor that a state frame with this 29-bit id would come from, or None."""
    return extended_id >> 8 & 0xFF if extended_id >> 24 in (_STATE, _REPORT) else None


def is_mit_reply(data: bytes) -> bool:
    """Check for a reply that ends in ten times the temperature. CubeMars' would mean -34 °C."""
    return len(data) == 8 and 0 < int.from_bytes(data[6:]) <= _MAX_TEMPERATURE


def refuse_native(source: object, names: Iterable[str]) -> None:
    """Refuse a bus on which a motor is commanded, and answers. `names` are its ids, in hex."""
    ids = [int(name, 16) for name in names if len(name) == 8]
    commanded = {each & 0xFF for each in ids if each >> 24 == _COMMAND}
    if commanded.intersection(map(native_sender, ids)):
        raise TrueupError(f"{source}: has the 29-bit frames of RobStride motors. {UNSUPPORTED}")
