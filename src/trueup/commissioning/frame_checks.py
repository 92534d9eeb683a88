"""The checks of the tier `frames`, which compare the sensors with the operator's motions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.commissioning.procedures import TiltTest
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.signal_checks.imu_checks import check_imu
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis
from trueup.diagnosis.signal_checks.unit_checks import check_gyro_scale
from trueup.findings import Correction, Finding
from trueup.policy.calibration import Calibration, Sample, with_other_frame
from trueup.robot.robot import Robot
from trueup.robot.sites import imu_mounting, standing_up
from trueup.signals.axes import SIGNED_AXES, TURNS, axes_text
from trueup.signals.rates import between_rows, smooth
from trueup.signals.rotations import (
    body_rates,
    compose,
    inverse,
    rotate,
    to_rotation_vector,
    up_in_body,
)

_MAX_DISAGREEMENT = 0.35
"""The greatest disagreement between two sensors, as a fraction of the motion."""
_MIN_TURN, _MIN_DISTANCE = 0.2, 0.1  # rad and m
_MAX_ANGLE, _NOTABLE_TILT, _HARMFUL_TILT = np.radians([35, 7, 15])
_FRAME_WORDS = {"own": "its own", "world": "the world's"}
_CALIBRATE = "`trueup calibrate imu` finds its mounting."


def judge_frames(
    robot: Robot, samples: Sample, recording: Trajectory, moves: Sequence[TiltTest]
) -> tuple[list[Finding], dict[str, float]]:
    """Return the findings and the measurements. Each check runs only if the earlier ones pass."""
    checks = _FrameChecks(robot, samples, moves)
    for check in (
        checks.stated_frame,
        lambda: _imu_consistency(recording),
        checks.turns,
        checks.level,
        checks.other_imus,
        checks.velocities,
    ):
        checks.findings += check()
        if any(finding.severity == "fault" for finding in checks.findings):
            break
    return checks.findings, checks.measurements


def _imu_consistency(trajectory: Trajectory) -> list[Finding]:
    of_scale, trajectory = check_gyro_scale(trajectory)
    return [detail.finding for detail in of_scale.details + check_imu(trajectory)[0].details]


def _fault(code: str, evidence: str, fix: str, value: float | None = None) -> Finding:
    return Finding(code=code, severity="fault", value=value, evidence=evidence, fix=fix)


def _angle(a: Floats, b: Floats) -> float:
    return float(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b))


class _FrameChecks:
    """The checks of one log of tilt tests, which collect findings and measurements."""

    def __init__(self, robot: Robot, samples: Sample, moves: Sequence[TiltTest]) -> None:
        self._robot, self._samples, self._t = robot, samples, samples["t"]
        self._turning = [move for move in moves if move.after.ahead == move.before.ahead]
        self._carrying = [move for move in moves if move not in self._turning]
        self._to_body = inverse(imu_mounting(robot))
        self.findings: list[Finding] = []
        self.measurements: dict[str, float] = {}

    def stated_frame(self, name: str = "") -> Iterator[Finding]:
        key = f"{name}.gyro" if name else "gyro"
        if not self._turning or not {key, "quaternion"} <= self._samples.keys():
            return
        error = self.measurements[f"{key}_disagreement"] = self._disagreement(self._samples[key])
        if (
            error
            > _MAX_DISAGREEMENT
            > (other := self._disagreement(self._in_other_frame(name)[key]))
        ):
            gain = f"Its disagreement with the attitude then falls from {error:.0%} to {other:.0%}."
            yield self._misstated("imu.frame", name, gain)

    def turns(self) -> Iterator[Finding]:
        if not self._turning or not self._samples.keys() & {"gyro", "quaternion"}:
            return
        requested = [compose(inverse(move.before.turn), move.after.turn) for move in self._turning]
        asked = rotate(self._to_body, to_rotation_vector(np.array(requested)))
        seen = np.array([self._turn(move) for move in self._turning])
        sizes = np.linalg.norm(seen, axis=1)
        # Without an attitude to compare it with, the gyro may also be mirrored, or in other units.
        fused = "quaternion" in self._samples
        options = TURNS if fused else SIGNED_AXES
        axes = options[np.einsum("mij,ij->m", options, seen.T @ asked).argmax()]
        ratio = float(np.median(sizes / np.linalg.norm(asked, axis=1)))
        worst = max(map(_angle, seen, asked @ axes.T))
        self.measurements["turn_error"] = max(map(_angle, seen, asked))
        if not fused and not 1 / 3 < ratio < 3:
            text = f"The gyro reads {ratio:.3g} times the turns that were asked for."
            yield _fault("imu.units", text, "Have the driver give rad/s.", ratio)
        elif sizes.min() < _MIN_TURN or worst > _MAX_ANGLE:
            step = self._turning[int(np.argmin(np.sum(seen * (asked @ axes.T), axis=1)))]
            yield _fault(
                "bringup.motion",
                f'The IMU did not see this step as it was asked for: "{step.after.text}"',
                f"Repeat the tier. If the step was right, the IMU is rotated or dead; {_CALIBRATE}",
            )
        elif np.trace(axes) < 3:
            text = (
                f"Through the turns by hand, the IMU's axes are {axes_text(axes)} of the robot's."
            )
            fault = _fault("imu.axes", text, f"Mount it as the model has it; or {_CALIBRATE}")
            turned = np.linalg.det(axes) > 0
            yield replace(
                fault,
                correction=Correction(values=MountingHypothesis(axes).values()) if turned else None,
            )
        elif (error := self.measurements.get("gyro_disagreement", 0)) > 1.5 * _MAX_DISAGREEMENT:
            text = f"Gyro and attitude disagree by {error:.0%} of the motion, under any axes."
            yield _fault("imu.axes", text, "Check what the driver reads as the gyro.")

    def level(self) -> Iterator[Finding]:
        rows = self._t < self._t[0] + 0.5
        if "quaternion" in self._samples:
            up = up_in_body(self._samples["quaternion"][rows]).mean(axis=0)
        elif "acc" in self._samples:
            up = self._samples["acc"][rows].mean(axis=0)
        else:
            return
        if not self._robot.floating and "q" in self._samples:
            expected_up = standing_up(self._robot, self._samples["q"][0])
        else:
            expected_up = standing_up(self._robot)
        tilt = self.measurements["tilt"] = _angle(up, expected_up)
        if tilt > _NOTABLE_TILT:
            yield Finding(
                code="imu.axes" if tilt > _MAX_ANGLE else "imu.tilt",
                severity="fault" if tilt > _HARMFUL_TILT else "note",
                value=tilt,
                unit="rad",
                evidence=f"With the robot upright, the IMU is {np.degrees(tilt):.0f}° from level.",
                fix=f"If the robot was upright, {_CALIBRATE}",
            )

    def other_imus(self) -> Iterator[Finding]:
        for name in self._robot.config.imus:
            if misstated := list(self.stated_frame(name)):
                yield from misstated
            elif (
                error := self.measurements.get(f"{name}.gyro_disagreement", 0)
            ) > _MAX_DISAGREEMENT:
                text = f"The gyro of {name} disagrees with the first IMU by {error:.0%}."
                fix = f"Check its unit, and that `imus.{name}.site` has the axes of the real one."
                yield _fault("imu.axes", text, fix)

    def velocities(self) -> Iterator[Finding]:
        keys = [key for key in self._samples if key.endswith(".velocity")]
        for move in self._carrying:
            for key in keys or ["velocity"]:
                yield from self._velocity(key, move)

    def _velocity(self, key: str, move: TiltTest) -> Iterator[Finding]:
        name, forwards = key.rpartition(".")[0], rotate(self._to_body, [1.0, 0.0, 0.0])
        displacement = self._integral(self._samples[key], move)
        error = self.measurements[f"{key}_error"] = _angle(displacement, forwards)
        what, metres = f"The velocity{name and f' of {name}'}", float(np.linalg.norm(displacement))
        if not _MIN_DISTANCE < metres < 1 / _MIN_DISTANCE:
            text = f"{what} adds up to {metres:.2g} m, over a carry of about half a metre."
            yield _fault("bringup.motion", text, "Repeat the tier, and check that it is in m/s.")
        elif error > _MAX_ANGLE:
            text = f"{what} points {np.degrees(error):.0f}° from the way that it was carried."
            if (
                name
                and _angle(self._integral(self._in_other_frame(name)[key], move), forwards)
                < _MAX_ANGLE
            ):
                yield self._misstated("velocity.frame", name, text)
            else:
                fix = "State that sensor's site and frame under [cameras] in robot.toml."
                yield _fault("velocity.frame", text, fix)

    def _in_other_frame(self, name: str) -> Sample:
        """Return the samples as they would be if robot.toml stated a sensor's other frame."""
        raw = Calibration(self._robot).distort(self._samples)
        return Calibration(with_other_frame(self._robot, name)[0]).correct(raw)

    def _misstated(self, code: str, name: str, gain: str) -> Finding:
        _, frame, table = with_other_frame(self._robot, name)
        return _fault(
            code,
            f"{name or 'The IMU'} reports in {_FRAME_WORDS[frame]} frame, not as robot.toml "
            f"states. {gain}",
            f'Set frame = "{frame}" under [{table}].',
        )

    def _disagreement(self, gyro: Floats) -> float:
        rows = max(round(0.1 / np.median(np.diff(self._t))), 1)
        rates = smooth(body_rates(self._t, self._samples["quaternion"]), rows)
        excess = smooth(between_rows(gyro), rows) - rates
        return float(
            np.linalg.norm(excess - np.median(excess, axis=0)) / (np.linalg.norm(rates) + 1e-9)
        )

    def _rows(self, move: TiltTest) -> tuple[int, int]:
        first, last = np.searchsorted(self._t, [move.start, move.stop]).clip(max=len(self._t) - 1)
        return first, last

    def _turn(self, move: TiltTest) -> Floats:
        """Return the rotation vector of a test in [rad], in the body frame at its start."""
        if "quaternion" not in self._samples:
            gyro = self._samples["gyro"]
            return self._integral(gyro - gyro[self._t < self._t[0] + 0.5].mean(axis=0), move)
        before, after = self._samples["quaternion"][list(self._rows(move))]
        return to_rotation_vector(compose(inverse(before), after))

    def _integral(self, values: Floats, move: TiltTest) -> Floats:
        rows = slice(*self._rows(move))
        return np.asarray(np.trapezoid(values[rows], self._t[rows], axis=0))
