"""Finding a pose in which a robot stands without a policy to balance it.

Soft servos often cannot hold a home pose that was chosen for walking.
"""

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.excitation.limit_check import measure
from trueup.excitation.limits import MotionLimits
from trueup.excitation.motions import AIM
from trueup.excitation.multisine import draw_segments
from trueup.excitation.scaling import draw_robots
from trueup.optim.sampling import SamplingSearch
from trueup.progress import Progress
from trueup.sim.simulation import Simulation

_GENERATIONS, _POSES, _BEST = 13, 40, 7
_SECONDS, _RECOVERY = 1.2, 0.5
_FIRST_DISTURBANCE, _GROWTH = 0.1, 1.35
"""The fraction of a full motion that poses must tolerate. It grows once the best ones do."""
_WIDE, _NARROW = 0.4, 0.03
"""The first standard deviations [rad], along changes that keep the soles flat and all others."""
_STEADY, _TOLERABLE, _FALLEN = 0.3, 0.6, 2.0  # fractions of the balance limit


def find_stance(limits: MotionLimits, rng: np.random.Generator, progress: Progress) -> Floats:
    """Return the home pose in [rad] if it is steady, or else search for a steadier one."""
    home, disturbance = np.zeros(len(limits.centre)), _FIRST_DISTURBANCE
    if _unsteadiness(limits, home[None], disturbance, rng)[0] < _STEADY:
        return limits.centre
    low, high = (AIM * (end - limits.centre) for end in (limits.low, limits.high))
    level = _level_changes(limits)
    spread = _WIDE * level + _NARROW * (np.eye(len(home)) - level)
    search = SamplingSearch(home, np.ones(len(home)), int(rng.integers(2**32)), population=_POSES)
    for done in range(_GENERATIONS):
        progress("Looking for a steady stance", done / _GENERATIONS)
        points = search.ask()
        costs = _unsteadiness(limits, np.clip(points @ spread, low, high), disturbance, rng)
        search.tell(points, costs)
        if np.sum(costs < _TOLERABLE) >= _BEST and disturbance * _GROWTH < 1:
            disturbance *= _GROWTH
    return np.asarray(limits.centre + np.clip(search.mean @ spread, low, high))


def _unsteadiness(
    limits: MotionLimits, poses: Floats, size: float, rng: np.random.Generator
) -> Floats:
    """Score each pose under a disturbance and its opposite, so that leaning gains nothing."""
    disturbance = size * draw_segments(limits, round(_SECONDS * limits.rate), 1, rng)
    disturbance = np.pad(disturbance, [(0, round(_RECOVERY * limits.rate)), (0, 0), (0, 0)])
    offsets = np.hstack([poses + disturbance, poses - disturbance])
    usage = measure(limits, offsets, draw_robots(limits, 2, rng), look=_SECONDS)
    swaying = np.minimum(usage.of("balance", "tilt"), _FALLEN).mean(axis=0)
    straining = np.clip(usage.of("torque", "angle", "collision")[0] - AIM, 0, 1) / (1 - AIM)
    costs = np.hstack(np.split(swaying + straining, 2))
    return np.asarray((costs.mean(axis=1) + costs.max(axis=1)) / 2)


def _level_changes(limits: MotionLimits) -> Floats:
    """Return the projection onto changes of pose that keep the soles flat and at one height."""
    sim = Simulation(limits.robot)
    model, data = sim.model, mujoco.MjData(sim.model)
    data.qpos = sim.batch.bind("qpos")[0]
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    shifts, turns = np.zeros((2, len(sim.feet), 3, model.nv))
    for shift, turn, geom in zip(shifts, turns, sim.feet.soles, strict=True):
        mujoco.mj_jacGeom(model, data, shift, turn, geom)
    rows = np.vstack([shifts[:, 2] - shifts[:, 2].mean(axis=0), *turns[:, :2]])[:, sim.dofs]
    return np.asarray(np.eye(rows.shape[1]) - np.linalg.pinv(rows, rcond=1e-4) @ rows)
