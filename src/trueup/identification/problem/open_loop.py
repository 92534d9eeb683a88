"""The residuals of replaying windows open loop under candidate parameter values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import mujoco
import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.windows import make_windows
from trueup.identification.problem.variables import Variable
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot
from trueup.sim.replay import predict, runs_compiled
from trueup.sim.scene import compile_scene

DIVERGED_RESIDUAL = 10.0
"""The residual that is reported for a simulation that diverged, in [rad]."""
_CHEAP_STEPS = 30_000
_SAMPLE_PERIOD = 0.015
"""Rows that are closer than this, in [s], carry little more information than one row."""


class OpenLoopProblem:
    """The differences between replayed and measured angles in a fixed set of windows.

    The samples do not depend on the timestep, so derivatives carry over from one to another.
    """

    def __init__(self, robot: Robot, windows: Sequence[ReplayData], timestep: float) -> None:
        self.robot, self.windows, self.timestep = robot, windows, timestep
        stacked = make_windows(windows, timestep, robot.law == "torque")
        kept = np.concatenate([_sampled_rows(window) for window in windows])
        self._stacked = replace(
            stacked,
            measured=stacked.measured[kept],
            window=stacked.window[kept],
            step=stacked.step[kept],
        )
        self.window_index = self._stacked.window
        """The window of each sample, of shape (samples,)."""
        self.cheap = runs_compiled(robot) and stacked.cost <= _CHEAP_STEPS
        self._scene = compile_scene(robot, [], timestep)

    def residuals(self, candidates: Sequence[Mapping[str, float]]) -> Floats:
        """Compute predicted minus measured angles in [rad], as (candidates, samples, joints)."""
        residuals = predict(self.robot, self._stacked, candidates) - self._stacked.measured
        return np.nan_to_num(residuals, copy=False, nan=DIVERGED_RESIDUAL).clip(
            -DIVERGED_RESIDUAL, DIVERGED_RESIDUAL
        )

    def error(self, values: Mapping[str, float]) -> float:
        """Compute the `typical_error` of one set of values, in [rad]."""
        return float(typical_error(self.residuals([values]))[0])

    def reached_joints(self, variable: Variable, values: Mapping[str, float]) -> Bools:
        """Mark the joints whose motion a variable can change. On a stand, legs are independent."""
        robot, model = self.robot, self.robot.model.compiled
        links = ("supply.resistance", "obstacle.present")
        coupled = any(values.get(name, robot[name]) for name in links if name in robot.parameters)
        if coupled or robot.config.contacts or model.neq or model.ntendon:
            return np.ones(len(robot.joints), dtype=bool)
        return np.any(
            [joints_moved_by(robot, self._scene, name) for name in variable.names], axis=0
        )


def joints_moved_by(robot: Robot, scene: mujoco.MjModel, name: str) -> Bools:
    """Mark the joints that share a kinematic tree with a parameter's servo, spring or body."""
    family, owner, _ = split_name(name)
    trees = scene.body_treeid[[scene.joint(joint).bodyid[0] for joint in robot.joints]]
    if family == "servo":
        return trees == trees[robot.joints.index(owner)]
    if family == "spring":
        return trees == scene.body_treeid[scene.joint(owner).bodyid[0]]
    if family == "body":
        return trees == scene.body_treeid[scene.body(owner).id]
    return np.ones(len(trees), dtype=bool)


def typical_error(residuals: Floats) -> Floats:
    """Compute the geometric mean of MAE and RMSE, which balances small and large errors.

    Args:
        residuals: An array of shape (candidates, samples, joints).

    Returns:
        The errors in the residuals' unit, of shape (candidates,).
    """
    mae = np.abs(residuals).mean(axis=(1, 2))
    return np.sqrt(mae * np.sqrt(np.square(residuals).mean(axis=(1, 2))))


def _sampled_rows(window: ReplayData) -> Bools:
    stride = max(int(_SAMPLE_PERIOD / window.period + 0.5), 1)
    return window.fresh & (np.arange(len(window.t))[::-1] % stride == 0)
