"""Inferring from logs what a robot's files leave open. Each guess comes with a warning."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.logs.log import VECTORS, Log
from trueup.robot.load import BUILTIN, reconfigure
from trueup.robot.nominal import joint_sizes
from trueup.robot.parameters.presets import PRESETS, preset_name
from trueup.robot.robot import Robot
from trueup.signals.rotations import up_in_body

_GUESSED_GAINS = (
    "Neither the model nor the logs state servo gains, so the original model is scored with gains "
    "guessed from its inertias. If you know them, give kp and kd under [servo]."
)
_GUESSED_BANDWIDTH = 25.0
"""The bandwidth of the servo loop from which unknown gains are guessed, in [rad/s]."""
MAX_STAND_TILT = 0.1
"""The most that a base on a stand tilts, in [rad]."""


def infer_config(robot: Robot, logs: Sequence[Log], *, may_move: bool = False) -> Robot:
    """Give the robot the servo type or law that the logs show, and hold its base still.

    Logs in which the base moves are refused, unless it `may_move`.
    """
    robot, warnings = infer_servos(robot, logs), list[str]()
    if robot.floating:
        if not may_move:
            _check_base_is_still(robot, logs)
        if not all(map(has_attitude, logs)):
            warnings.append(
                "The model's base is free, and the logs have no IMU to show what it did. It is "
                'taken to be on a stand; base = "fixed" in robot.toml confirms that.'
            )
        robot = robot.on_stand()
    warnings += [warning for log in logs for warning in log.warnings]
    return replace(robot, warnings=tuple(dict.fromkeys([*robot.warnings, *warnings])))


def infer_servos(robot: Robot, logs: Sequence[Log]) -> Robot:
    """Give the robot the servo type or law that the logs show."""
    warnings = list(robot.warnings)
    if robot.config.bench:
        robot = _bench_servo(robot, logs, warnings)
    elif robot.law != "dc_motor":
        robot = _position_control(robot, logs, warnings)
    elif any(log.joint_columns("kp", robot.joints) for log in logs):
        warnings.append("The logs' kp and kd are not used: a dc_motor has firmware_kp instead.")
    return replace(robot, warnings=tuple(dict.fromkeys([*robot.warnings, *warnings])))


def _bench_servo(robot: Robot, logs: Sequence[Log], warnings: list[str]) -> Robot:
    motors = sorted(
        {preset_name(str(log.metadata["motor"])) for log in logs if "motor" in log.metadata}
    )
    if len(motors) > 1:
        raise TrueupError(f"The logs are of different servos ({listing(motors)}). Give one kind.")
    if not motors:
        return robot
    preset = get_close_matches(motors[0], PRESETS, n=1, cutoff=0)[0]
    # Only the last parts are compared, since a Ray worker may have trueup in another place.
    if robot.folder.parts[-4:] != (BUILTIN / "bench").parts[-4:]:
        if preset != robot.config.servo.preset:
            warnings.append(f"The logs are of a {motors[0]}, which this twin was not made from.")
        return robot
    if preset != motors[0]:
        warnings.append(f"There is no preset for the {motors[0]}; starting from the {preset}'s.")
    if preset == robot.config.servo.preset:
        return robot  # Reloading it would lose any values that were set or fitted since.
    return reconfigure(robot, servo=robot.config.servo.model_copy(update={"preset": preset}))


def _position_control(robot: Robot, logs: Sequence[Log], warnings: list[str]) -> Robot:
    """Give PD servos to a model with bare motors or none, if the robot was sent positions."""
    joints = robot.joints
    sent_positions = any(log.has_quantity(key) for log in logs for key in ("target", "a"))
    if robot.law == "torque" and robot.config.servo.law is None and sent_positions:
        values = {name: parameter.value for name, parameter in robot.parameters.items()}
        servo = robot.config.servo.model_copy(update={"law": "pd"})
        robot = reconfigure(robot, servo=servo).with_values(values)
    if robot.law != "pd" or all(log.joint_columns("kp", joints) for log in logs):
        return robot
    guesses = {}
    for joint, inertia in zip(joints, joint_sizes(robot.model.compiled, joints)[1], strict=True):
        if robot[f"servo.{joint}.kp"] == 0 and f"servo.{joint}.kp" not in robot.pinned:
            guesses[f"servo.{joint}.kp"] = inertia * _GUESSED_BANDWIDTH**2
            if robot[f"servo.{joint}.kd"] == 0 and f"servo.{joint}.kd" not in robot.pinned:
                guesses[f"servo.{joint}.kd"] = inertia * _GUESSED_BANDWIDTH
    if guesses:
        warnings.append(_GUESSED_GAINS)
    return replace(robot.with_values(guesses), guessed=robot.guessed.union(guesses))


def is_from_a_stand(robot: Robot, log: Log) -> bool:
    """Check whether a motion was played with the base held. A policy's log never counts."""
    if not robot.floating:
        return True
    has_actions = any(name == "a0" or name.startswith("a.") for name in log.channels)
    return not (has_actions or (has_attitude(log) and base_moves(log)))


def has_attitude(log: Log) -> bool:
    """Check whether a log has all four columns of the IMU's quaternion."""
    return all(column in log.channels for column in VECTORS["imu_q"])


def tilt_swing(quaternion: Floats) -> float:
    """Return how far an attitude of shape (rows, 4) tilts from its median, roughly in [rad]."""
    up = up_in_body(quaternion)
    return float(np.linalg.norm(up - np.median(up, axis=0), axis=1).max())


def base_moves(log: Log, threshold: float = MAX_STAND_TILT) -> bool:
    """Check whether the base tilts by more than `threshold` in [rad], or is commanded to move."""
    swing = tilt_swing(np.column_stack([log.finite(name).values for name in VECTORS["imu_q"]]))
    travels = any(np.any(log.channels[c].values) for c in VECTORS["cmd"] if c in log.channels)
    return swing > threshold or travels


def _check_base_is_still(robot: Robot, logs: Sequence[Log]) -> None:
    remedy = 'If the robot was on a stand, say base = "fixed" in robot.toml.'
    if robot.config.base == "free":
        raise TrueupError(f"Open-loop replays need the base held still. {remedy}")
    for log in logs:
        if has_attitude(log) and base_moves(log):
            raise TrueupError(
                f"{log.label}: the base moves in this log, and open-loop replay needs it held "
                f"still. `trueup replay` scores such logs. {remedy}"
            )
