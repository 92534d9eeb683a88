"""What the joints of a twin do at every step of a replay, torque included."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.windows import Windows
from trueup.identification.problem.open_loop import DIVERGED_RESIDUAL
from trueup.robot.robot import Robot
from trueup.sim.replay import simulate
from trueup.sim.simulation import Simulation


@dataclass(frozen=True, eq=False)
class Traces:
    signals: Floats
    """Angle, speed and motor torque as each step begins, (steps, joints, windows, 3).

    They are NaN throughout a window that blew up.
    """
    errors: Floats
    """Predicted minus measured angles, rad, (samples, joints)."""
    inertias: Floats
    """What each joint moves in the model's zero pose, kg m², (joints, windows)."""


def trace(robot: Robot, stacked: Windows) -> Traces:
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
    errors = np.nan_to_num(
        stacked.sample(angles[None])[0] - stacked.measured, nan=DIVERGED_RESIDUAL
    )
    return Traces(
        signals.swapaxes(1, 2), errors.clip(-DIVERGED_RESIDUAL, DIVERGED_RESIDUAL), inertias
    )
