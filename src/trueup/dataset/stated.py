"""Applying what robot.toml states about the zero from which a log's angles count."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.discrepancy import rescaled
from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.policy.actions import ActionProcessor, make_action_processor
from trueup.robot.config.robot_config import per_joint
from trueup.robot.robot import Robot

HOME_IS_NEEDED = (
    "State that pose as `home` in robot.toml, with one angle for each of `joints`. If the angles "
    'count from the model\'s zero, say angles = "absolute" under [log].'
)


def as_stated(log: Log, robot: Robot) -> Log:
    """Make a log's angles and targets count from the model's zero, as [log] says."""
    stated = robot.config.log
    if stated.angles is not None:
        guessed = [guess for guess in log.guesses if guess.key == "angles"]
        log = replace(
            log,
            guesses=tuple(x for x in log.guesses if x not in guessed),
            warnings=tuple(x for x in log.warnings if x not in {g.warning for g in guessed}),
        )
    if not log.as_written or not log.has_quantity("q"):
        return log
    if stated.zero is not None:
        zeros = np.array(per_joint(stated.zero, len(robot.joints), "log.zero"))
        for quantity in ("q", "target"):
            if columns := log.joint_columns(quantity, robot.joints):
                log = rescaled(log, columns, zeros=zeros)
        log = replace(log, as_written=False)
    if stated.angles == "from_home":
        if not has_home(robot):
            raise TrueupError(f"{log.label}: its angles count from the home pose. {HOME_IS_NEEDED}")
        log = from_home(log, robot)
    return log


def as_deployed(robot: Robot) -> tuple[Robot, ActionProcessor | None]:
    """Return the robot at its policy's home pose, and the policy's action processor, if any."""
    config = robot.config.policy
    if config.file is None or not (robot.folder / config.file).exists():
        known = config.action_scale is not None
        return robot, make_action_processor(robot, config, robot.home) if known else None
    from trueup.policy.contract import load_action_processor  # onnxruntime is slow to import.

    try:
        processor, home = load_action_processor(robot)
    except TrueupError:
        return robot, None  # Whatever needs the policy says what is wrong with it.
    return replace(robot, home=home), processor


def has_home(robot: Robot) -> bool:
    """Check whether the home pose is stated, or is the one that a stated policy uses."""
    has_policy = bool(robot.config.policy.model_fields_set)
    return robot.config.home is not None or (has_policy and bool(robot.home.any()))


def from_home(log: Log, robot: Robot) -> Log:
    """Add the home pose to a log's angles, and to its targets if they lack it too."""
    angles, targets = (log.joint_columns(name, robot.joints) for name in ("q", "target"))
    assert angles is not None
    if targets is not None:
        gap = _medians(log, targets) - _medians(log, angles)
        if np.abs(gap).sum() < np.abs(gap - robot.home).sum():
            log = rescaled(log, targets, zeros=-robot.home)
    return replace(rescaled(log, angles, zeros=-robot.home), as_written=False)


def _medians(log: Log, columns: list[str]) -> Floats:
    return np.array([np.median(np.nan_to_num(log.channels[name].values)) for name in columns])
