"""Records the angle, speed and torque of each joint at every step of a replay."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.windows import Windows
from trueup.optim.loss import DIVERGED
from trueup.robot.robot import Robot
from trueup.sim.replay import simulate
from trueup.sim.simulation import Simulation


@dataclass(frozen=True, eq=False)
class Traces:
    """The joint signals of one replay of some windows."""

    signals: Floats
    """The angle, speed and motor torque at the start of each step, in SI units.

    The shape is (steps, joints, windows, 3). A window that diverged is NaN throughout.
    """
    errors: Floats
    """Predicted minus measured angles in [rad], of shape (samples, joints)."""
    inertias: Floats
    """The inertia at each joint in the zero pose, in [kg m²], of shape (joints, windows)."""


def trace(robot: Robot, stacked: Windows) -> Traces:
    """Replay the windows open loop, and record every step."""
    count = len(stacked.pieces)
    sim = Simulation(robot, count, stacked.values(robot, [{}]), timestep=stacked.timestep)
    inertias = sim.batch.expand("dof_M0")[:, sim.dofs].T.copy()
    speeds, torques = [stacked.start_dq], []

    def note() -> None:
        speeds.append(sim.dq)
        torques.append(sim.torque)

    angles = simulate(sim, stacked, note)
    signals = np.stack([angles[:, :-1].swapaxes(0, 1), speeds[:-1], torques], axis=3)
    signals[:, sim.diverged] = np.nan
    errors = np.nan_to_num(stacked.sample(angles[None])[0] - stacked.measured, nan=DIVERGED)
    return Traces(signals.swapaxes(1, 2), errors.clip(-DIVERGED, DIVERGED), inertias)
