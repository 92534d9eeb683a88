"""An IMU that agrees with itself, but is not mounted as the model has it."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.imu import QuaternionConvention
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot, overview
from trueup.robot.sites import standing_up
from trueup.signals.axes import TURNS, axes_text, matrix_quaternion
from trueup.signals.rotations import compose, inverse, to_rotation_vector, up_in_body
from trueup.sim.fault_injection import FaultInjection, changed_reading

LEVEL = np.cos(np.radians(30))
_START_SECONDS = 0.2
HasImu = TypeVar("HasImu", Trajectory, ReplayData)


@dataclass(frozen=True, eq=False)
class MountingHypothesis:
    """How the logged attitude came from the true one."""

    axes: Floats
    """A vector in the model's frame, times this matrix, is in the IMU's."""
    misreading: QuaternionConvention | None = None

    def undone(self, signals: HasImu) -> HasImu:
        assert signals.quaternion is not None
        if self.misreading:
            return replace(signals, quaternion=self.misreading.undo(signals.quaternion))
        quaternion = compose(signals.quaternion, matrix_quaternion(self.axes))
        gyro = None if signals.gyro_body is None else signals.gyro_body @ self.axes
        return replace(signals, quaternion=quaternion, gyro_body=gyro)

    def values(self) -> dict[str, float]:
        """The parameters of an IMU that is mounted so."""
        vector = to_rotation_vector(inverse(matrix_quaternion(self.axes))).clip(-np.pi, np.pi)
        return {f"imu.tilt_{axis}": float(x) for axis, x in zip("xyz", vector, strict=True)}

    def report(self, case: CheckOutput, evidence: str, plot: Plot) -> None:
        if self.misreading:
            flaws = changed_reading("quaternion", self.misreading.make)
            evidence = f"It seems that {self.misreading.what}. {evidence}"
            case.report(self.misreading.code, evidence, self.misreading.fix, plot, flaws=flaws)
            return
        turn = inverse(matrix_quaternion(self.axes))
        flipped = ": upside down" * int(self.axes[2, 2] < 0)
        case.report(
            "imu.axes",
            f"The IMU's axes are {axes_text(self.axes)} of the robot's{flipped}. {evidence}",
            f"In the driver, replace each IMU vector by {axes_text(self.axes.T)}, and multiply the"
            " quaternion on the right by"
            f" ({', '.join(f'{x:z.4g}' for x in inverse(turn).round(4))}).",
            plot,
            flaws=FaultInjection(values=self.values()),
        )


def starts_level(recording: Trajectory) -> bool:
    assert recording.quaternion is not None
    up = up_in_body(recording.quaternion[: recording.rows_in(_START_SECONDS)]).mean(axis=0)
    return bool(up @ standing_up(recording.robot) > LEVEL)


def level_mountings(recording: Trajectory) -> list[MountingHypothesis]:
    """Those under which the log starts upright, the plainest first."""
    start = recording.until(_START_SECONDS)
    return [each for each in map(MountingHypothesis, TURNS) if starts_level(each.undone(start))]


def check_upright(
    case: CheckOutput, recording: Trajectory
) -> tuple[Trajectory, MountingHypothesis]:
    """The recording as an upright IMU would have made it. Which way that faces needs physics."""
    fixed = recording.robot is not None and not recording.robot.floating
    if recording.quaternion is None or fixed or starts_level(recording):
        return recording, MountingHypothesis(np.eye(3))
    up = up_in_body(recording.quaternion)
    stands = up @ standing_up(recording.robot) > LEVEL
    options = level_mountings(recording)
    if not options or stands.mean() > 0.5:
        return recording, MountingHypothesis(np.eye(3))
    angle = np.degrees(np.arccos(np.clip(up[0] @ standing_up(recording.robot), -1, 1)))
    options[0].report(
        case,
        f"It starts {angle:.0f}° from level, and the robot is taken to have stood upright. Gravity "
        "alone cannot tell which way it faces.",
        overview(
            recording.t, {f"up, along its {a}": up[:, i] for i in (2, 0, 1) for a in "xyz"[i]}, ""
        ),
    )
    acc = None if recording.acc_body is None else recording.acc_body @ options[0].axes
    return replace(options[0].undone(recording), acc_body=acc), options[0]
