"""A pose in which a free base stays on its feet with no policy to balance it.

Soft servos often cannot hold a home pose that was chosen for walking.
"""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.excitation.limit_check import measure
from trueup.excitation.limits import MotionLimits
from trueup.excitation.motions import AIM
from trueup.excitation.multisine import draw_pieces
from trueup.excitation.scaling import draw_robots
from trueup.progress import Progress
from trueup.sim.simulation import Simulation

_ROUNDS, _POSES, _BEST = 13, 40, 7
_SECONDS, _RECOVERY = 1.2, 0.5
_FIRST_WOBBLE, _GROWTH = 0.1, 1.35
"""The share of a full motion that poses must bear. It grows as they improve."""
_WIDE, _NARROW = 0.4, 0.03
"""The first spread of the poses, rad: where the soles stay flat, and where they do not."""
_STEADY, _BEARABLE, _FALLEN = 0.3, 0.6, 2.0
"""Shares of the balance limit."""


def find_stance(bounds: MotionLimits, rng: np.random.Generator, progress: Progress) -> Floats:
    """The home pose if it is steady, or else the steadiest that a cross-entropy search finds."""
    mean, wobble = np.zeros(len(bounds.centre)), _FIRST_WOBBLE
    if _unsteadiness(bounds, mean[None], wobble, rng)[0] < _STEADY:
        return bounds.centre
    low, high = (AIM * (end - bounds.centre) for end in (bounds.low, bounds.high))
    level = _level_changes(bounds)
    covariance = _WIDE**2 * level + _NARROW**2 * np.eye(len(mean))
    for done in range(_ROUNDS):
        progress("Looking for a steady stance", done / _ROUNDS)
        draws = rng.normal(size=(_POSES - 1, len(mean))) @ np.linalg.cholesky(covariance).T
        poses = np.clip(mean + np.vstack([0 * mean, draws]), low, high)
        costs = _unsteadiness(bounds, poses, wobble, rng)
        best = np.argsort(costs)[:_BEST]
        steps = poses[best] - mean
        covariance = 0.75 * covariance + 0.25 * steps.T @ steps / _BEST + _NARROW**2 * level
        mean = poses[best].mean(axis=0)
        wobble *= _GROWTH if costs[best[-1]] < _BEARABLE and wobble * _GROWTH < 1 else 1
    return bounds.centre + mean


def _unsteadiness(
    bounds: MotionLimits, poses: Floats, size: float, rng: np.random.Generator
) -> Floats:
    """Each pose meets a wobble and its opposite, so that none wins by leaning against it."""
    wobble = size * draw_pieces(bounds, round(_SECONDS * bounds.rate), 1, rng)
    wobble = np.pad(wobble, [(0, round(_RECOVERY * bounds.rate)), (0, 0), (0, 0)])
    offsets = np.hstack([poses + wobble, poses - wobble])
    usage = measure(bounds, offsets, draw_robots(bounds, 2, rng), look=_SECONDS)
    swaying = np.minimum(usage.of("balance", "tilt"), _FALLEN).mean(axis=0)
    straining = np.clip(usage.of("torque", "angle", "collision")[0] - AIM, 0, 1) / (1 - AIM)
    costs = np.hstack(np.split(swaying + straining, 2))
    return np.asarray((costs.mean(axis=1) + costs.max(axis=1)) / 2)


def _level_changes(bounds: MotionLimits) -> Floats:
    """The projection onto changes of pose that keep the soles flat, and at one height."""
    sim = Simulation(bounds.robot)
    model, data = sim.model, mujoco.MjData(sim.model)
    data.qpos = sim.batch.bind("qpos")[0]
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    shifts, turns = np.zeros((2, len(sim.feet), 3, model.nv))
    for shift, turn, geom in zip(shifts, turns, sim.feet.soles, strict=True):
        mujoco.mj_jacGeom(model, data, shift, turn, geom)
    rows = np.vstack([shifts[:, 2] - shifts[:, 2].mean(axis=0), *turns[:, :2]])[:, sim.dofs]
    return np.asarray(np.eye(rows.shape[1]) - np.linalg.pinv(rows, rcond=1e-4) @ rows)
