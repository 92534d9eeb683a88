"""An emulator of STS3215 servos with factory settings."""

from collections.abc import Mapping
from types import MappingProxyType

from trueup.hardware.emulators.servo_bus import ControlTable, EmulatedBus, Field
from trueup.protocols.servo_frames import FeetechFraming

MODEL, MIN_ANGLE, MAX_ANGLE, MAX_TORQUE, PHASE = (3, 2), (9, 2), (11, 2), (16, 2), (18, 1)
P_GAIN, D_GAIN, RESOLUTION = (21, 1), (22, 1), (30, 1)
TORQUE, GOAL_POSITION, TORQUE_LIMIT, LOCK = (40, 1), (42, 2), (48, 2), (55, 1)
POSITION, SPEED, VOLTAGE, TEMPERATURE = (56, 2), (58, 2), (62, 1), (63, 1)
STATUS, CURRENT = (65, 1), (69, 2)


class EmulatedFeetechs(EmulatedBus):
    """A bus of STS3215s, which assumes the worst where the maker's documents are unclear.

    The EEPROM therefore starts unlocked, and a goal turns torque on.
    """

    _framing = FeetechFraming()
    _factory = MappingProxyType(
        {
            MODEL: 777,
            MAX_ANGLE: 4095,
            MAX_TORQUE: 1000,
            PHASE: 12,
            P_GAIN: 32,
            D_GAIN: 32,
            RESOLUTION: 1,
            TORQUE_LIMIT: 1000,
        }
    )

    def _sense(self, table: ControlTable, joint: Mapping[str, float]) -> None:
        speed = round(joint["dq"] / 50) * (50 if table.get(PHASE) & 4 else 1)
        table.put(POSITION, round(joint["q"]) % 4096)
        table.put(SPEED, min(abs(speed), 0x7FFF) + 0x8000 * (speed < 0))
        table.put(CURRENT, abs(joint["current"]) / 0.0065)
        table.put(VOLTAGE, joint["voltage"] * 10)
        table.put(TEMPERATURE, min(max(joint["temperature"], 0), 255))

    def _write(self, table: ControlTable, field: Field, value: int) -> None:
        if field < TORQUE and not table.get(LOCK):
            self.eeprom_writes += 1
        if field == GOAL_POSITION:
            table.put(TORQUE, 1)
        table.put(field, value)

    def _output(self, table: ControlTable) -> tuple[int, int, bool]:
        goal = min(max(table.get(GOAL_POSITION), table.get(MIN_ANGLE)), table.get(MAX_ANGLE))
        seeks = table.get(TORQUE) == 1 and table.get(TORQUE_LIMIT)
        return goal, table.get(P_GAIN) if seeks else 0, bool(table.get(TORQUE))

    def _error(self, table: ControlTable) -> int:
        return table.get(STATUS)
