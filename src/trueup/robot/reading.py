"""The options with which a robot's logs are read."""

from trueup.logs.options import ReadOptions
from trueup.robot.referenced_files import referenced_file
from trueup.robot.robot import Robot


def read_options(robot: Robot | None, rate: float | None = None) -> ReadOptions:
    """Build the options. `rate` in [Hz] serves logs without times, unless robot.toml has one."""
    if robot is None:
        return ReadOptions(rate=rate)
    stated = robot.config.log
    return ReadOptions(
        rename=stated.rename,
        units=stated.units,
        offsets=stated.offsets,
        rate=stated.rate or rate,
        policy_rate=robot.config.policy.rate if robot.config.policy else None,
        decimal=stated.decimal,
        columns=tuple(stated.columns),
        quaternion=stated.quaternion,
        calibration=referenced_file(robot, stated.calibration) if stated.calibration else None,
        joints=tuple(robot.joints),
        takes_torques=robot.law == "torque",
    )
