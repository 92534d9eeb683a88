"""Findings of readings that follow the wrong command, or move against it."""

import numpy as np

from trueup.dataset.consistency.wiring import find_wiring
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.signal_checks.tracking_checks import following_plot
from trueup.errors import listing
from trueup.sim.fault_injection import crossed_joints


def check_wiring(case: CheckOutput, recording: Trajectory) -> Trajectory:
    """The recording with each reading beside the command that moves it, and the same way round."""
    if (wiring := find_wiring(recording)) is None:
        return recording
    source, signs, moved, backwards = wiring.source, wiring.signs, wiring.moved, wiring.signs < 0
    if wiring.is_decisive:
        case.cover("joint.order")
    if moved.any():
        joint = int(moved.argmax())
        case.report(
            "joint.order",
            f"The {wiring.mixups(recording)}.",
            f"Correct the order of {listing(recording.names(moved), 4)} in the driver's readings "
            "or its commands. `joints` in robot.toml is the order that is expected.",
            following_plot(recording, wiring.commands, joint, int(source[joint])),
            joints=recording.names(moved),
            flaws=crossed_joints(source, np.ones(len(source)), commands_too=False),
        )
    if backwards.any():
        joint, names = int(backwards.argmax()), recording.names(source[backwards].tolist())
        unmoved = np.arange(len(source))
        case.report(
            "joint.sign",
            f"The reading of {listing(names, 4)} moves against its command.",
            f"Reverse the sign of {listing(names)} in the driver, for the reading or the command.",
            following_plot(recording, wiring.commands, joint, int(source[joint])),
            joints=names,
            flaws=crossed_joints(unmoved, signs[np.argsort(source)], commands_too=False),
        )
    for quantity in ("q", "dq") if moved.any() or backwards.any() else ():
        recording = recording.rewritten(quantity, lambda x: (signs * x)[:, np.argsort(source)])
    return recording
