"""The check for a base velocity that is in the world's frame, where the body's is expected."""

from collections.abc import Iterator

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.imu import ERROR_RATIO
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.plots import overview
from trueup.signals.rates import smooth
from trueup.signals.rotations import inverse, rotate
from trueup.sim.fault_injection import world_frame

_SMOOTHING_SECONDS = 0.3


def check_velocity_frame(trajectory: Trajectory) -> CheckOutput:
    """Compare the velocity, read in either frame, with the position or the accelerometer."""
    velocity, quaternion = trajectory.velocity_body, trajectory.quaternion
    if velocity is None or quaternion is None or not velocity.any():
        return CheckOutput()
    as_if_world = rotate(inverse(quaternion), velocity)
    for each in _references(trajectory, velocity, as_if_world):
        if output := _compare_frames(trajectory.t, *each):
            return output
    return CheckOutput()


def _compare_frames(
    t: Floats, name: str, reference: Floats, as_logged: Floats, rotated: Floats
) -> CheckOutput | None:
    """Return None unless a reference settles the frame. `rotated` is taken from world to body."""
    error, rotated_error = (
        np.linalg.norm((x - reference)[:, :2], axis=1).mean() for x in (as_logged, rotated)
    )
    if min(error, rotated_error) >= ERROR_RATIO * max(error, rotated_error):
        return None
    output = CheckOutput(checked={"velocity.frame"})
    if rotated_error < error:
        axis = np.abs(as_logged - reference)[:, :2].mean(axis=0).argmax()
        lines = {
            "as logged": as_logged,
            f"from {name}": reference,
            "rotated into the body's frame": rotated,
        }
        output.report(
            "velocity.frame",
            f"The velocity agrees with {name} {error / max(rotated_error, 1e-9):.1f} times better"
            " if it is in the world's frame than in the body's.",
            overview(t, {key: x[:, axis] for key, x in lines.items()}, f"along {'xy'[axis]}"),
            injection=world_frame("velocity_body"),
        )
    return output


def _references(
    trajectory: Trajectory, *velocities: Floats
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    t, quaternion, rows = (
        trajectory.t,
        trajectory.quaternion,
        trajectory.rows_in(_SMOOTHING_SECONDS),
    )
    assert quaternion is not None
    logged, rotated = (smooth(x, rows) for x in velocities)
    if trajectory.position is not None:
        travel = rotate(inverse(quaternion), np.gradient(trajectory.position, t, axis=0))
        yield "the position", smooth(travel, rows), logged, rotated
    if trajectory.acc_body is not None:
        acceleration = smooth(rotate(quaternion, trajectory.acc_body), rows)
        changes = (np.gradient(smooth(rotate(quaternion, x), rows), t, axis=0) for x in velocities)
        yield (
            "the accelerometer",
            acceleration - acceleration.mean(axis=0),
            next(changes),
            next(changes),
        )
