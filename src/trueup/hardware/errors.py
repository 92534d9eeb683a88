"""The error that a device raises."""

from trueup.errors import TrueupError


class DriverError(TrueupError):
    """The device is gone or has failed. A run ends in damping mode, as far as it still can."""
