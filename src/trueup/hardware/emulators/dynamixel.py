"""An emulator of XL330 servos with factory settings, and of MicroDuck's IMU board."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np

from trueup.arrays import Floats
from trueup.hardware.emulators.servo_bus import ControlTable, EmulatedBus, Field
from trueup.hardware.virtual.robot import VirtualRobot
from trueup.protocols.servo_frames import DynamixelFraming
from trueup.signals.rotations import compose, inverse, rotate

MODEL, FIRMWARE, OPERATING_MODE, PWM_LIMIT = (0, 2), (6, 1), (11, 1), (36, 2)
MAX_POSITION, MIN_POSITION = (48, 4), (52, 4)
TORQUE, HARDWARE_ERROR, P_GAIN, WATCHDOG = (64, 1), (70, 1), (84, 2), (98, 1)
GOAL_PWM, GOAL_POSITION = (100, 2), (116, 4)
CURRENT, VELOCITY, POSITION = (126, 2), (128, 4), (132, 4)
VOLTAGE, TEMPERATURE = (144, 2), (146, 1)
TRIPPED = 0xFF


class EmulatedDynamixels(EmulatedBus):
    """A bus of XL330s. A servo whose watchdog trips holds its present angle."""

    _framing = DynamixelFraming()
    _factory = MappingProxyType(
        {
            MODEL: 1200,
            FIRMWARE: 52,
            OPERATING_MODE: 3,
            PWM_LIMIT: 885,
            MAX_POSITION: 4095,
            P_GAIN: 400,
            GOAL_PWM: 885,
        }
    )

    def __init__(
        self, virtual: VirtualRobot, ids: Sequence[int], imu_id: int | None, mounting: Floats
    ) -> None:
        super().__init__(virtual, ids)
        self._imu, self._mounting = ControlTable(256), mounting
        if imu_id is not None:
            self.tables[imu_id] = self._imu
        self._last_packet = dict.fromkeys(ids, virtual.clock.now())

    def _refresh(self) -> Mapping[str, Floats]:
        sample = super()._refresh()
        if "quaternion" in sample:
            counts = np.degrees(rotate(inverse(self._mounting), sample["gyro"])) / 0.0175
            chip = compose(sample["quaternion"], self._mounting)
            self._imu[124:130] = np.rint(counts).clip(-32767, 32767).astype("<i2").tobytes()
            self._imu[130:136] = (np.copysign(1, chip[0]) * chip[1:]).astype("<f2").tobytes()
        return sample

    def _sense(self, table: ControlTable, joint: Mapping[str, float]) -> None:
        table.put(POSITION, joint["q"])
        table.put(VELOCITY, joint["dq"] / 4096 * 60 / 0.229)
        table.put(CURRENT, joint["current"] * 1000)
        table.put(VOLTAGE, joint["voltage"] * 10)
        table.put(TEMPERATURE, min(max(joint["temperature"], 0), 255))

    def _write(self, table: ControlTable, field: Field, value: int) -> None:
        if field in (GOAL_PWM, GOAL_POSITION) and table.get(WATCHDOG) == TRIPPED:
            return
        if field == WATCHDOG and value and table.get(WATCHDOG) == TRIPPED:
            return
        if field == GOAL_POSITION and not table.get(MIN_POSITION) <= value <= table.get(
            MAX_POSITION
        ):
            return
        if field < TORQUE:
            if table.get(TORQUE):
                return
            self.eeprom_writes += 1
        table.put(field, value)

    def _output(self, table: ControlTable) -> tuple[int, int, bool]:
        gain = table.get(P_GAIN) if table.get(GOAL_PWM) else 0
        return table.get(GOAL_POSITION), gain, bool(table.get(TORQUE))

    def _error(self, table: ControlTable) -> int:
        return 0x80 if table.get(HARDWARE_ERROR) else 0

    def _identity(self, table: ControlTable) -> bytes:
        return bytes(table[0:2] + table[6:7])

    def _tick(self, heard: bool = False) -> None:
        now = self.virtual.clock.now()
        timed_out = []
        for n in self.ids:
            table = self.tables[n]
            armed = table.get(TORQUE) and 0 < table.get(WATCHDOG) < TRIPPED
            if armed and now - self._last_packet[n] > 0.02 * table.get(WATCHDOG):
                timed_out.append(table)
            if heard and n not in self.dropped:
                self._last_packet[n] = now
        if timed_out:
            self._refresh()
            for table in timed_out:
                table.put(WATCHDOG, TRIPPED)
                table.put(GOAL_POSITION, min(table.get(POSITION), 4095))
            self._drive()
