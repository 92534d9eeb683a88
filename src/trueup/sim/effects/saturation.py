"""The torque limits of a model's actuators, where one symmetric limit does not describe them."""

import numpy as np

from trueup.arrays import Floats
from trueup.sim.state import SimState


class Saturation:
    """Limits each actuator, and then their sum with any gravity compensation, as MuJoCo does.

    A `max_torque` that is not the model's scales all of a joint's limits.
    """

    def __init__(self, state: SimState) -> None:
        self._state, drives, limit = state, state.robot.drives, state.values.servo.max_torque
        table = np.zeros((5, max(len(drive.terms) for drive in drives), 1, len(drives)))
        for joint, drive in enumerate(drives):
            for index, term in enumerate(drive.terms):
                fractions = term.command_fraction, term.damping_fraction
                table[:, index, 0, joint] = *fractions, term.constant, *term.torque_range
        self._command_fraction, self._damping_fraction, self._constant = table[:3]
        nominal = np.array([drive.values["max_torque"] for drive in drives])
        both = (limit > 0) & (nominal > 0)
        scale = np.divide(limit, nominal, out=np.ones_like(limit), where=both)
        lifted, added = (limit == 0) & (nominal > 0), (limit > 0) & (nominal == 0)
        unlimited = np.array([-np.inf, np.inf])[:, None, None]
        self._term_ranges = np.where(lifted, unlimited[:, None], table[3:] * scale)
        own = np.transpose([drive.torque_range for drive in drives])[:, None] * scale
        self._range = np.where(lifted, unlimited, np.where(added, [-limit, limit], own))
        self._compensates = np.array([drive.compensates for drive in drives])
        self._compensation = state.batch.bind("qfrc_gravcomp")

    def __call__(self, command: Floats, damping: Floats | float) -> tuple[Floats, Floats]:
        """Return the limited torque in [N m], and the fraction of the D term that no limit cuts.

        Args:
            command: The P term or the commanded torque in [N m], of shape (count, joints).
            damping: The D term in [N m].
        """
        wanted = (
            self._command_fraction * command + self._damping_fraction * damping + self._constant
        )
        terms = np.clip(wanted, *self._term_ranges)
        # The scene applies the compensation whole, so what the limit cuts off comes out here.
        weight = self._compensation[:, self._state.dofs] * self._compensates
        weight = weight / self._state.values.servo.gear
        total = terms.sum(axis=0) + weight
        limited = np.clip(total, *self._range)
        free = (self._damping_fraction * (terms == wanted)).sum(axis=0) * (limited == total)
        return limited - weight, free
