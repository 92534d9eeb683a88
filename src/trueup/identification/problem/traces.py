"""What the joints of a twin do at every step of a replay, torque included."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.windows import Windows
from trueup.identification.problem.open_loop import BLOWN_UP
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


def trace(robot: Robot, windows: Windows) -> Traces:
    count = len(windows.pieces)
    sim = Simulation(robot, count, windows.values(robot, [{}]), timestep=windows.timestep)
    inertias = sim.batch.expand("dof_M0")[:, sim.dofs].T.copy()
    speeds, torques = [windows.start_dq], []

    def note() -> None:
        speeds.append(sim.dq)
        torques.append(sim.torque)

    angles = simulate(sim, windows, note)
    signals = np.stack([angles[:, :-1].swapaxes(0, 1), speeds[:-1], torques], axis=3)
    signals[:, sim.diverged] = np.nan
    errors = np.nan_to_num(windows.sample(angles[None])[0] - windows.measured, nan=BLOWN_UP)
    return Traces(signals.swapaxes(1, 2), errors.clip(-BLOWN_UP, BLOWN_UP), inertias)
