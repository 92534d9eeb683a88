"""The driver of Feetech STS servos, as on the SO-101."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.hardware.drivers.servo_bus import MIDDLE, STEP, Register, ServoBus
from trueup.hardware.emulators.feetech import EmulatedFeetechs
from trueup.hardware.emulators.servo_bus import EmulatedBus
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.servo_frames import FeetechFraming
from trueup.protocols.servo_settings import FeetechSettings

_MODEL = Register("model number", 3, 2)
_LIMITS = Register("Minimum Angle Limit", 9, 2), Register("Maximum Angle Limit", 11, 2)
_PHASE = Register("Phase", 18)
_RESOLUTION = Register("Angular Resolution", 30)
_OPERATING_MODE = Register("Operating Mode", 33)
_LOCK = Register("Lock Flag", 55)
_POSITION = Register("Present Position", 56, 2)
_STATUS = Register("Servo Status", 65)
_STATE = np.dtype(
    {
        "names": ["q", "dq", "voltage", "temperature", "status", "current"],
        "formats": ["<u2", "<u2", "u1", "u1", "u1", "<u2"],
        "offsets": [address - _POSITION.address for address in (56, 58, 62, 63, 65, 69)],
    }
)

_STS3215, _STS3250 = 777, 2825
_FINE_SPEED = 0x04
"""The bit of Phase that makes the unit of speed 1 step/s instead of 50."""
_DAMPING = 2
_AMPERES = 0.0065


class Feetech(ServoBus[FeetechSettings]):
    _name = "feetech"
    _settings_type = FeetechSettings
    _framing = FeetechFraming()
    _torque = Register("Torque Switch", 40)
    _goal = Register("Target Position", 42, 2)
    _duty = Register("Torque Limit", 48, 2)
    _full_duty = Register("Maximum Torque", 16, 2)
    _gains = Register("P gain", 21), Register("I gain", 23), Register("D gain", 22)
    _max_gain = 254
    _flag_names = (
        "a voltage error",
        "an encoder error",
        "overheating",
        "overcurrent",
        "",
        "an overload",
    )
    _speed_units: Floats

    def read(self) -> dict[str, Floats]:
        replies = self._line.read(self.ids, _POSITION.address, _STATE.itemsize)
        self._check_flags(np.array([replies[n][0] if n in replies else -1 for n in self.ids]))
        state = self._block(replies, _STATE)
        if state is None:
            return {}
        self._check_flags(state["status"].astype(np.intp))
        if self._check_due():
            self._check_torque()
        return {
            "q": (_signed(state["q"]) - MIDDLE) * STEP,
            "dq": _signed(state["dq"]) * self._speed_units,
            "current": _signed(state["current"]) * _AMPERES,
            "temperature": state["temperature"].astype(float),
            "voltage": np.array([state["voltage"].mean() / 10]),
        }

    def damp(self) -> None:
        if not self.settings.own_damping:
            return super().damp()
        self._enabled = False
        return self._store([(self._torque, _DAMPING)], purpose="damping mode. Cut the power")

    def _inspect(self) -> Sequence[Ints]:
        self._refuse(
            ~np.isin(self._read_register(_MODEL), [_STS3215, _STS3250]),
            "is not an STS3215 or an STS3250, so its registers are unknown",
        )
        low, high = (self._read_register(limit) for limit in _LIMITS)
        self._refuse(
            (self._read_register(_OPERATING_MODE) != 0)
            | (self._read_register(_RESOLUTION) != 1)
            | (low >= high)
            | (high > 4095),
            "is not in position control over one turn. Set its Operating Mode to 0, its Angular "
            "Resolution to 1, and angle limits between 0 and 4095",
        )
        self._check_flags(self._read_register(_STATUS))
        self._speed_units = np.where(self._read_register(_PHASE) & _FINE_SPEED, 1, 50) * STEP
        return low, high

    def _angles(self) -> Ints:
        return _signed(self._read_register(_POSITION))

    def _set_gain(self, register: Register, gain: Ints) -> None:
        # Gains lie in EEPROM, but under the lock they last only until the power goes.
        self._store([(_LOCK, 1)])
        super()._set_gain(register, gain)

    def _emulated(self, virtual: VirtualRobot, settings: dict[str, Any]) -> EmulatedBus:
        return EmulatedFeetechs(virtual, settings["ids"])


def _signed(words: Ints) -> Ints:
    """Decode sign-magnitude words, whose sign is bit 15."""
    return np.where(words & 0x8000, -1, 1) * (words & 0x7FFF)
