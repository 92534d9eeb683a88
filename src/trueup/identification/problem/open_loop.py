"""The residuals of replaying windows open loop under candidate parameter values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import mujoco
import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.windows import make_windows
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.optim.differences import FiniteDifferences
from trueup.optim.jacobian import Column
from trueup.optim.loss import DIVERGED
from trueup.optim.variables import Variable
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot
from trueup.sim.replay import predict
from trueup.sim.scene import compile_scene

_SAMPLE_PERIOD = 0.015
"""Rows that are closer than this, in [s], carry little more information than one row."""


class OpenLoopProblem(ReplayProblem):
    """The differences between replayed and measured angles in a fixed set of windows.

    The samples do not depend on the timestep, so derivatives carry over from one to another.
    """

    def __init__(
        self,
        robot: Robot,
        windows: Sequence[ReplayData],
        timestep: float,
        differences: FiniteDifferences | None = None,
    ) -> None:
        self.robot, self.windows, self.timestep = robot, windows, timestep
        # MuJoCo runs half a step early, and the twin's delay must suit the model's own step.
        late = max(timestep - float(robot.model.compiled.opt.timestep), 0.0) / 2
        delayed = [replace(window, command_t=window.command_t + late) for window in windows]
        stacked = make_windows(delayed, timestep, robot.law == "torque")
        kept = np.concatenate([_sampled_rows(window) for window in windows])
        self._stacked = replace(
            stacked,
            measured=stacked.measured[kept],
            window=stacked.window[kept],
            step=stacked.step[kept],
        )
        self.window_index = self._stacked.window
        self.coarse_timestep = timestep
        """The timestep at which derivatives are accurate enough, in [s]."""
        self.kinds = np.zeros(len(robot.joints), dtype=np.intp)
        self._scene = compile_scene(robot, [], timestep)
        self._differences = differences or FiniteDifferences()

    def _simulate(self, candidates: Sequence[Mapping[str, float]]) -> Floats:
        residuals = predict(self.robot, self._stacked, candidates) - self._stacked.measured
        return np.nan_to_num(residuals, copy=False, nan=DIVERGED).clip(-DIVERGED, DIVERGED)

    def jacobian(
        self, variables: Sequence[Variable], values: Mapping[str, float], residual: Floats
    ) -> dict[Variable, Column]:
        reached = partial(self.reached_joints, values=values)
        return self._differences(self.residuals, variables, values, residual, reached)

    def coarse_on(self, windows: Sequence[ReplayData]) -> "OpenLoopProblem":
        return OpenLoopProblem(self.robot, windows, self.coarse_timestep)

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


def _sampled_rows(window: ReplayData) -> Bools:
    stride = max(int(_SAMPLE_PERIOD / window.period + 0.5), 1)
    return window.fresh & (np.arange(len(window.t))[::-1] % stride == 0)
