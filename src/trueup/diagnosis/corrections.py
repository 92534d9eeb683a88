"""Choosing the finding to act on, and applying it to the robot's model or calibration."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from trueup.arrays import Floats
from trueup.calibration.changes import Changes, calibrated
from trueup.diagnosis.result import DiagnoseResult
from trueup.faults import FAULTS
from trueup.findings import Correction, Finding
from trueup.robot.config.robot_config import per_joint
from trueup.robot.ranges import with_stated_ranges
from trueup.robot.robot import Robot
from trueup.signals.rotations import compose, from_rotation_vector, inverse, rotate
from trueup.sim.ranges import stale_ranges

_CALIBRATED = ("imu.*", *(x for f in FAULTS.values() if f.origin == "setup" for x in f.parameters))
"""The patterns of the parameters that belong to the sensors' calibration or to a mistake."""


def best_finding(findings: Sequence[Finding]) -> Finding | None:
    """Return the fault to act on. Mistakes of set-up come first, then correctable faults."""
    faults = [each for each in findings if each.severity == "fault"]
    mistakes = [each for each in faults if is_mistake(each)]
    return next(iter(mistakes or [each for each in faults if each.correction] or faults), None)


def is_mistake(finding: Finding) -> bool:
    """Return whether a finding is a mistake of set-up, which no model should be fitted to."""
    fault = FAULTS.get(finding.code)
    return fault.origin == "setup" if fault else finding.code.startswith("bringup.")


def shows_on_a_stand(finding: Finding, robot: Robot) -> bool:
    """Return whether a fit on logs from a stand can measure this finding of `diagnose`."""
    return not is_mistake(finding) and (
        FAULTS[finding.code].origin == "servos" or not robot.floating
    )


def model_values(diagnosis: DiagnoseResult, robot: Robot) -> dict[str, float]:
    """Return the values of a diagnosis's joint fit that belong in the robot's model.

    There are none beside a mistake of set-up, since the fit assumed that it had been undone.
    """
    if any(each.severity == "fault" and is_mistake(each) for each in diagnosis.findings):
        return {}
    return {
        name: value
        for name, value in diagnosis.fitted.items()
        if name in robot.parameters and name not in robot.pinned
        if not any(fnmatchcase(name, pattern) for pattern in _CALIBRATED)
    }


def corrected(
    robot: Robot, finding: Finding, fitted: Mapping[str, float] | None = None
) -> Robot | None:
    """Return the robot with a finding applied, or None if a person has to fix it.

    A sensor's error goes into the calibration, and any other fault goes into the model. It takes
    the `fitted` values with it, since its own were estimated together with those.
    """
    if (correction := finding.correction) is None:
        return None
    if not is_mistake(finding):
        return robot.with_values(fitted or {}).with_values(correction.values)
    table = _imu_table(robot, correction) | _joints_table(robot, correction)
    return calibrated(robot, Changes(table)) if table else None


def without_stale_ranges(robot: Robot) -> Robot:
    """Drop the stated ranges that are out of date, so that training samples around the twin."""
    if not (stale := stale_ranges(robot)):
        return robot
    ranges = {key: span for key, span in robot.config.ranges.items() if key not in stale}
    return with_stated_ranges(robot, ranges)


def _imu_table(robot: Robot, correction: Correction) -> dict[str, object]:
    """Return the IMU's new calibration. The correction applies on top of the present one."""
    if robot.config.imu.mounted_at is not None or robot.config.imu.frame != "own":
        return {}
    calibration, table = robot.config.calibration, dict[str, object]()
    mounting = np.divide(calibration.mounting, np.linalg.norm(calibration.mounting))
    matrix = np.array(calibration.gyro.matrix)
    tilt, bias = (_vector(correction, f"imu.{name}_") for name in ("tilt", "bias"))
    if tilt.any():
        table["mounting"] = _listed(compose(from_rotation_vector(tilt), mounting))
    if bias.any():
        raw = np.linalg.solve(matrix, rotate(inverse(mounting), bias))
        table["gyro"] = {"bias": _listed(calibration.gyro.bias + raw)}
    if correction.gyro is not None:
        to_body = rotate(mounting, np.eye(3)).T
        table["gyro"] = {"matrix": _listed(to_body.T @ correction.gyro @ to_body @ matrix)}
    return table


def _joints_table(robot: Robot, correction: Correction) -> dict[str, object]:
    names = [f"servo.{joint}.offset" for joint in robot.joints]
    offsets = np.array([correction.values.get(name, robot[name]) - robot[name] for name in names])
    calibration = robot.config.calibration
    signs, zeros = (
        per_joint(x, len(names), "calibration") for x in (calibration.sign, calibration.zero)
    )
    return {"zero": _listed(np.add(zeros, signs * offsets))} if offsets.any() else {}


def _vector(correction: Correction, prefix: str) -> Floats:
    return np.array([correction.values.get(prefix + axis, 0.0) for axis in "xyz"])


def _listed(values: Floats) -> list[float]:
    return list((np.round(values, 9) + 0.0).tolist())
