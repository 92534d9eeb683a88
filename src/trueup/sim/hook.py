"""A hanging robot: one point of its base is fixed in the world, and the base swings about it."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.robot.mjcf.model import Model
from trueup.robot.robot import Robot
from trueup.signals.rotations import rotate
from trueup.sim.base import BodyProbe
from trueup.sim.simulation import Simulation

_HOOK = "trueup_hook"
_LIFT = 10.0
"""The height to which the robot is lifted clear of the ground, in [m]."""
_hooked: WeakKeyDictionary[Model, Model] = WeakKeyDictionary()


def with_hook(robot: Robot) -> Robot:
    """Add a constraint to the robot that does nothing until `hang` is called."""
    if robot.model not in _hooked:
        _hooked[robot.model] = robot.model.edited(partial(_add_hook, robot.root_body))
    return replace(robot, model=_hooked[robot.model])


def _add_hook(body: int, spec: mujoco.MjSpec) -> None:
    root = spec.bodies[body]
    root.name = root.name or _HOOK
    spec.add_equality(
        name=_HOOK,
        type=mujoco.mjtEq.mjEQ_CONNECT,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1=root.name,
        active=False,
        solimp=[0.99, 0.99, 0.001, 0.5, 2],
    )


def hang(sim: Simulation, hooks_body: Floats) -> None:
    """After a reset, lift robots off the ground and hold each by a point of its base.

    Args:
        sim: A simulation of a robot `with_hook`.
        hooks_body: The points in the base frame, in [m], of shape (count, 3). A robot whose point
            is NaN stays on the ground.
    """
    hung = np.isfinite(hooks_body[:, 0])
    base, hook = BodyProbe(sim.batch, sim.robot.root_body), hooks_body[hung]
    attitude, equality = base.qpos[hung, 3:], sim.model.equality(_HOOK).id
    base.qpos[hung, 2] += _LIFT
    base.qvel[hung, :3] = -rotate(attitude, np.cross(base.qvel[hung, 3:], hook))
    anchors = np.hstack([hook, base.qpos[hung, :3] + rotate(attitude, hook)])
    sim.batch.expand("eq_data")[hung, equality, :6] = anchors
    sim.batch.bind("eq_active")[hung, equality] = True
