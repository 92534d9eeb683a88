"""Where a robot's bodies and sensors are, from a row of its log."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.hardware.recording.csv_tail import QUATERNION
from trueup.signals.rotations import compose, inverse, rotate

if TYPE_CHECKING:
    from trueup.robot.robot import Robot

Row = Mapping[str, float]
"""By column name, without the cells that are NaN."""

_OPTICAL = (0.5, -0.5, 0.5, -0.5)
"""A picture's frame (x right, y down, z ahead) in its site's (x ahead, z up)."""


@dataclass(frozen=True, eq=False)
class KinematicTree:
    """All that a follower needs of a Robot's geometry."""

    model: mujoco.MjModel
    home: Floats
    """The model's `qpos` where the log says nothing."""
    offsets: dict[str, float]
    """By joint: the reading minus the true angle, rad."""
    root: int
    moves: bool
    """Whether the root body follows the logged attitude and position."""
    imu: str | None
    """The site whose attitude is logged, if it is not the root body's."""
    sites: tuple[str, ...]
    cameras: dict[str, str]
    """By camera: its site."""


def skeleton_of(robot: Robot) -> KinematicTree:
    model, config = robot.model.compiled, robot.config
    home, offsets = robot.rest_pose(), robot.servo_values("offset")
    home[[model.joint(joint).qposadr[0] for joint in robot.joints]] = robot.home - offsets
    others = [sensor.site for sensor in (*config.imus.values(), *config.cameras.values())]
    return KinematicTree(
        model,
        home,
        dict(zip(robot.joints, offsets.tolist(), strict=True)),
        robot.root_body,
        robot.floating or robot.free_joint is not None,
        config.imu.site,
        tuple(dict.fromkeys(filter(None, (config.imu.site, config.imu.mounted_at, *others)))),
        {name: camera.site for name, camera in config.cameras.items()},
    )


class ForwardKinematics:
    """Forward kinematics, in `data`. What a row lacks stays as it last was."""

    def __init__(self, skeleton: KinematicTree) -> None:
        self._skeleton = skeleton
        self.model = model = copy.copy(skeleton.model)
        self.data = mujoco.MjData(model)
        self.data.qpos = skeleton.home
        self._joints = [
            (f"q.{joint}", model.joint(joint).qposadr[0], offset)
            for joint, offset in skeleton.offsets.items()
        ]
        root = model.body(skeleton.root)
        self._position, self._attitude = root.pos, root.quat
        if root.jntnum[0] and model.jnt_type[root.jntadr[0]] == mujoco.mjtJoint.mjJNT_FREE:
            pose = self.data.qpos[model.jnt_qposadr[root.jntadr[0]] :]
            self._position, self._attitude = pose[:3], pose[3:7]

        bodies = [model.body(at).name or f"body:{at}" for at in range(model.nbody)]
        sites = [model.site(name) for name in skeleton.sites]
        self.frames = [
            *((bodies[model.body_parentid[at]], bodies[at]) for at in range(1, model.nbody)),
            *((bodies[site.bodyid[0]], f"site:{site.name}") for site in sites),
            *((f"site:{site}", camera_frame(name)) for name, site in skeleton.cameras.items()),
        ]
        """Each as (parent, child), in the order of `transforms`."""
        fixed = [[*site.pos, *site.quat] for site in sites]
        self._fixed = np.reshape(fixed + [[0, 0, 0, *_OPTICAL]] * len(skeleton.cameras), (-1, 7))

    def move(self, row: Row) -> None:
        for column, address, offset in self._joints:
            if column in row:
                self.data.qpos[address] = row[column] - offset
        if self._skeleton.moves:
            self._position[:] = [
                row.get(f"pos_{axis}", last)
                for axis, last in zip("xyz", self._position, strict=True)
            ]
            logged = np.array([row.get(column, np.nan) for column in QUATERNION])
            if (length := np.linalg.norm(logged)) > 0.5:
                mujoco.mj_kinematics(self.model, self.data)
                turn = compose(logged / length, inverse(self._imu_attitude()))
                self._attitude[:] = compose(turn, self._attitude)
                self._attitude /= np.linalg.norm(self._attitude)
        mujoco.mj_kinematics(self.model, self.data)

    def transforms(self) -> Floats:
        """Each frame in its parent's: the position, m, and then wxyz, (frames, 7)."""
        position, attitude = self.data.xpos, self.data.xquat
        parents = self.model.body_parentid[1:]
        back = inverse(attitude[parents])
        bodies = [rotate(back, position[1:] - position[parents]), compose(back, attitude[1:])]
        return np.vstack([np.hstack(bodies), self._fixed])

    def _imu_attitude(self) -> Floats:
        if self._skeleton.imu is None:
            return self.data.xquat[self._skeleton.root]
        site = self.model.site(self._skeleton.imu)
        return compose(self.data.xquat[site.bodyid[0]], site.quat)


def camera_frame(camera: str) -> str:
    return f"camera:{camera}"
