"""The error that a device raises."""

from trueup.errors import TrueupError


class DriverError(TrueupError):
    """The device is gone or has failed. The run ends in damping mode if that is still possible."""
