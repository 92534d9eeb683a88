"""Turning a simulated episode into the log that the robot would have written."""

import numpy as np

from trueup.dataset.selection import object_columns
from trueup.dataset.trajectory import vector_columns
from trueup.logs.log import Log
from trueup.sim.rollout import Episodes

_SECONDS_AFTER_A_FALL = 0.5


def episode_log(episodes: Episodes, index: int, *, with_imu: bool = True) -> Log:
    """Make the log of one episode of a batch run with `keep_log`. It ends soon after a fall."""
    rows = int(episodes.standing[:, index].sum() + _SECONDS_AFTER_A_FALL / episodes.period) + 2
    signals = {**episodes.logged, "a": episodes.action, "command": episodes.command}
    signals = {name: values[:rows, index] for name, values in signals.items()}
    columns = {name: signals[name] for name in ("q", "dq", "target", "a")}
    for name in ("quaternion", "gyro_body", "velocity_body", "command") if with_imu else ():
        columns |= dict(zip(vector_columns(episodes.robot)[name], signals[name].T, strict=True))
    robot = episodes.robot
    if "touch" in signals:
        columns["touch"] = signals["touch"]
    if "objects" in signals:
        tracks = signals["objects"].reshape(len(signals["q"]), -1).T
        columns |= dict(zip(object_columns(robot), tracks, strict=True))
    if "followers" in signals:
        angles = np.hstack([columns.pop("q"), signals["followers"]]).T
        joints = *robot.joints, *(each.follower for each in robot.couplings)
        columns = {f"q.{j}": x for j, x in zip(joints, angles, strict=True)} | columns
    t = episodes.period * np.arange(len(signals["q"]))
    return Log.from_arrays(
        t, name=f"episode {index}", joints=None, temp=signals["temperature"], **columns
    )
