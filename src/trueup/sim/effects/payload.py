"""A point mass on the root body, or one taken off it."""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.catalog import LIGHTEST_SHARE
from trueup.robot.robot import Robot
from trueup.signals.rotations import rotate
from trueup.sim.effects.effect import Effect
from trueup.sim.values import Values


class Payload(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: Values) -> bool:
        return values.any("payload.mass")

    def configure(self) -> None:
        values, root = self.sim.values, self.sim.robot.root_body
        mass, centre, moments, axes = (
            self.sim.batch.expand(f"body_{field}")[:, root]
            for field in ("mass", "ipos", "inertia", "iquat")
        )
        added = np.maximum(values["payload.mass"], (LIGHTEST_SHARE - 1) * mass)
        for at, offset in enumerate(values.vector("payload.")):
            if added[at] == 0:
                continue
            share = added[at] / (mass[at] + added[at])
            principal = rotate(axes[at], np.eye(3))
            inertia = principal.T * moments[at] @ principal
            inertia += share * mass[at] * (offset @ offset * np.eye(3) - np.outer(offset, offset))
            moments[at], axes[at] = _principal(inertia, LIGHTEST_SHARE * moments[at].min())
            centre[at] += share * offset
            mass[at] += added[at]


def _principal(inertia: Floats, least: float) -> tuple[Floats, Floats]:
    """An inertia matrix's moments and axes. Mass taken off far away could make one negative."""
    moments, axes = np.linalg.eigh(inertia)
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, (axes * np.sign(np.linalg.det(axes))).ravel())
    return np.maximum(moments, least), quaternion
