"""A camera's or an estimator's velocity in the world's frame, where the body's is expected."""

from collections.abc import Iterator

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, overview
from trueup.signals.rates import smooth
from trueup.signals.rotations import inverse, rotate
from trueup.sim.fault_injection import world_frame

_SMOOTHING_SECONDS = 0.3
_SURE = 0.6


def check_velocity_frame(case: CheckOutput, recording: Trajectory) -> None:
    """Hold the velocity against the best witness that the log has, read in either frame."""
    velocity, quaternion = recording.velocity_body, recording.quaternion
    if velocity is None or quaternion is None or not velocity.any():
        return
    as_if_world = rotate(inverse(quaternion), velocity)
    for name, witness, as_logged, turned in _witnesses(recording, velocity, as_if_world):
        if judge_frame(case, recording.t, name, witness, as_logged, turned):
            return


def judge_frame(
    case: CheckOutput, t: Floats, name: str, witness: Floats, as_logged: Floats, turned: Floats
) -> bool:
    """Whether a witness, (rows, 3), settles it. `turned` is the log taken from world to body."""
    plain, other = (
        np.linalg.norm((x - witness)[:, :2], axis=1).mean() for x in (as_logged, turned)
    )
    if plain < _SURE * other:
        case.cover("velocity.frame")
    elif other < _SURE * plain:
        axis = np.abs(as_logged - witness)[:, :2].mean(axis=0).argmax()
        lines = {
            "as logged": as_logged,
            f"from {name}": witness,
            "turned into the body's frame": turned,
        }
        case.report(
            "velocity.frame",
            f"The velocity agrees with {name} {plain / max(other, 1e-9):.1f} times better if it is"
            " in the world's frame than in the body's.",
            "In the driver, rotate the velocity by the inverse of the attitude.",
            overview(t, {key: x[:, axis] for key, x in lines.items()}, f"along {'xy'[axis]}"),
            flaws=world_frame("velocity_body"),
        )
    return "velocity.frame" in case.checked


def _witnesses(
    recording: Trajectory, *velocities: Floats
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    t, quaternion, rows = recording.t, recording.quaternion, recording.rows_in(_SMOOTHING_SECONDS)
    assert quaternion is not None
    logged, turned = (smooth(x, rows) for x in velocities)
    if recording.position is not None:
        travel = rotate(inverse(quaternion), np.gradient(recording.position, t, axis=0))
        yield "the position", smooth(travel, rows), logged, turned
    if recording.acc_body is not None:
        pushes = smooth(rotate(quaternion, recording.acc_body), rows)
        changes = (np.gradient(smooth(rotate(quaternion, x), rows), t, axis=0) for x in velocities)
        yield "the accelerometer", pushes - pushes.mean(axis=0), next(changes), next(changes)
