"""Turns a calibration into changes to robot.toml's `[calibration]`, and applies them."""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tomlkit

from trueup.calibration.imu import ImuEstimate
from trueup.calibration.joints import JointsEstimate
from trueup.calibration.touch import TouchEstimate
from trueup.robot.config.robot_config import parse_config, per_joint
from trueup.robot.config.runtime_config import CalibrationConfig
from trueup.robot.load import reconfigure
from trueup.robot.parameters.parameter import match_names
from trueup.robot.robot import Robot

_MAX_NOISE = 0.05
"""In [rad/s]. A noisier gyro of unknown scale cannot be in that unit."""


@dataclass
class Changes:
    """The changes that a calibration makes to a robot."""

    table: dict[str, Any] = field(default_factory=dict)
    """The keys that change in `[calibration]`."""
    removed: list[str] = field(default_factory=list)
    """The parameters of errors that the calibration removes from the readings."""
    measured: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def text(self) -> str:
        return tomlkit.dumps({"calibration": self.table})


def imu_changes(found: ImuEstimate, earlier: CalibrationConfig) -> Changes:
    """Return the changes for an IMU's mounting, biases, matrices and noise."""
    changes = Changes()
    if found.mounting is not None:
        changes.table["mounting"] = _rounded(found.mounting.quaternion)
        changes.removed += [f"imu.tilt_{axis}" for axis in "xyz"]
        if found.mounting.source == "quaternion":
            changes.removed += ["imu.drift_x", "imu.drift_y"]
    for name, sensor in (("accelerometer", found.accelerometer), ("gyro", found.gyro)):
        if sensor.bias is not None:
            changes.table[name] = {"bias": _rounded(sensor.bias)}
        if (matrix := sensor.matrix()) is not None:
            changes.table[name]["matrix"] = _rounded(matrix)
            if np.abs(np.log(np.abs(sensor.scale or 1))).max() > np.log(1.25):
                changes.warnings.append(
                    f"The {name}'s log is not in SI units, so its calibration is right only with a "
                    "driver that reports in the log's unit."
                )
    if found.gyro.noise is not None:
        changes.removed += [f"imu.bias_{axis}" for axis in "xyz"]
        matrix = np.array(changes.table["gyro"].get("matrix", earlier.gyro.matrix))
        noise = float(np.linalg.norm(matrix * found.gyro.noise.deviation) / np.sqrt(3))
        if found.gyro.scale is not None or noise < _MAX_NOISE:
            changes.measured["imu.noise"] = noise
        else:
            changes.warnings.append(
                "The gyro is too noisy to be in rad/s, and its scale is undetermined: the "
                "calibration takes off its bias, but does not convert it."
            )
    return changes


def joint_changes(found: JointsEstimate, earlier: CalibrationConfig) -> Changes:
    """Return the changes for the joints. An undetermined joint keeps its earlier values."""
    count = len(found.joints)
    signs = list(per_joint(earlier.sign, count, "calibration.sign"))
    zeros = list(per_joint(earlier.zero, count, "calibration.zero"))
    removed = []
    for index, joint in enumerate(found.joints):
        if joint.zero is not None:
            signs[index], zeros[index] = joint.sign, round(joint.zero, 6) + 0.0
            removed.append(f"servo.{joint.name}.offset")
    return Changes({"sign": signs, "zero": zeros}, removed)


def touch_changes(found: TouchEstimate) -> Changes:
    """Return the changes for the pads' thresholds. Broken pads are ignored from then on."""
    pads = found.pads
    table = {
        key: [float(f"{getattr(pad, key):z.7g}") for pad in pads] for key in ("rest", "on", "off")
    }
    ignored = [pad.name for pad in pads if pad.state != "ok"]
    return Changes({"touch": {**table, "ignored": ignored}})


def calibrated(robot: Robot, changes: Changes) -> Robot:
    """Apply changes to a robot and to the text of its robot.toml, keeping the comments."""
    document = tomlkit.parse(robot.config_text)
    removed = {name: robot[name] for name in changes.removed if name in robot.parameters}
    _merge(document, {"calibration": changes.table})
    if ranges := _recentred(robot, removed):
        _merge(document, {"ranges": ranges})
    text = tomlkit.dumps(document)
    stated = parse_config(text, "robot.toml")
    config = robot.config.model_copy(
        update={"calibration": stated.calibration, "ranges": stated.ranges}
    )
    free = robot.parameters.keys() - robot.pinned
    measured = {name: value for name, value in changes.measured.items() if name in free}
    twin = replace(robot, config=config, config_text=text)
    if "touch" in changes.table:
        # The simulated pads' counts follow from the table.
        fresh = reconfigure(twin)
        twin = twin.with_values({n: fresh[n] for n in free if n.startswith("touch.")})
    return twin.with_values(dict.fromkeys(removed, 0.0) | measured)


def _recentred(robot: Robot, removed: Mapping[str, float]) -> dict[str, list[float]]:
    """Shift each range around an error that is now removed, so that it lies around zero."""
    ranges = {
        name: span
        for pattern, span in robot.config.ranges.items()
        for name in match_names(pattern, robot.parameters)
    }
    return {
        name: _rounded(np.subtract(ranges[name], value))
        for name, value in removed.items()
        if name in ranges and abs(np.mean(ranges[name]) - value) < abs(np.mean(ranges[name]))
    }


def _merge(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(value, dict) and key in table:
            _merge(table[key], value)
        elif isinstance(value, dict) and not isinstance(table, tomlkit.TOMLDocument):
            # Under dotted keys, tomlkit would give a table of its own the wrong header.
            table[key] = tomlkit.inline_table()
            _merge(table[key], value)
        else:
            table[key] = value


def _rounded(values: Any) -> Any:
    return [_rounded(each) for each in values] if np.ndim(values) else float(f"{values:z.9g}")
