"""What a robot says of how its logs are to be read."""

from trueup.logs.options import ReadOptions
from trueup.robot.referenced_files import referenced_file
from trueup.robot.robot import Robot


def read_options(robot: Robot | None, rate: float | None = None) -> ReadOptions:
    """`rate`, Hz, is for logs without times, unless robot.toml states one."""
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
