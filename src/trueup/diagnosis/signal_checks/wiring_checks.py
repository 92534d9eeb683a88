"""The check for readings that follow another joint's command, or move against their own."""

import numpy as np

from trueup.dataset.consistency.wiring import find_wiring
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.tracking_checks import tracking_plot
from trueup.errors import listing
from trueup.sim.fault_injection import crossed_joints


def check_wiring(trajectory: Trajectory) -> tuple[CheckOutput, Trajectory]:
    """Report swapped and reversed readings, and return the trajectory with them corrected.

    It rules nothing out, because commands that are wired as the readings are hide a mistake.
    """
    output = CheckOutput(logs=(trajectory.log.name,))
    if (wiring := find_wiring(trajectory)) is None:
        return output, trajectory
    source, signs, moved, backwards = wiring.source, wiring.signs, wiring.moved, wiring.signs < 0
    if moved.any():
        joint = int(moved.argmax())
        output.report(
            "joint.order",
            f"The {wiring.mixups(trajectory)}.",
            tracking_plot(trajectory, wiring.commands, joint, int(source[joint])),
            fix=f"Correct the order of {listing(trajectory.names(moved), 4)} in the driver's"
            " readings or its commands. `joints` in robot.toml is the order that is expected.",
            joints=trajectory.names(moved),
            injection=crossed_joints(source, np.ones(len(source)), commands_too=False),
        )
    if backwards.any():
        joint, names = int(backwards.argmax()), trajectory.names(source[backwards].tolist())
        unmoved = np.arange(len(source))
        output.report(
            "joint.sign",
            f"The reading of {listing(names, 4)} moves against its command.",
            tracking_plot(trajectory, wiring.commands, joint, int(source[joint])),
            fix=f"Reverse the sign of {listing(names)} in the driver, for the reading or the"
            " command.",
            joints=names,
            # As a robot collapses, its load turns joints against the policy that resists.
            mimicked_by=("servo.dead",),
            injection=crossed_joints(unmoved, signs[np.argsort(source)], commands_too=False),
        )
    for quantity in ("q", "dq") if moved.any() or backwards.any() else ():
        trajectory = trajectory.rewritten(quantity, lambda x: (signs * x)[:, np.argsort(source)])
    return output, trajectory
