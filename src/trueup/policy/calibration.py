"""From what devices report to the model's units, signs and body frame, and back."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Floats
from trueup.robot.config.robot_config import per_joint
from trueup.robot.config.runtime_config import TriadCalibration
from trueup.robot.robot import Robot
from trueup.robot.sites import Placement, Site
from trueup.signals.rotations import compose, inverse, rotate

Sample = dict[str, Floats]
"""By the keys of `Driver.read`. Arrays are (..., width)."""
Stage = Callable[[Sample, bool], None]
"""Changes a sample in place: towards the body frame, or else away from it."""
_VECTORS = ("gyro", "acc", "velocity")


class Calibration:
    """Applies robot.toml's `[calibration]`, and the sites and frames of its IMUs and cameras."""

    def __init__(self, robot: Robot) -> None:
        config, count = robot.config, len(robot.joints)
        self._config = own = config.calibration
        self._sign = np.array(per_joint(own.sign, count, "calibration.sign"), dtype=float)
        self._zero = np.array(per_joint(own.zero, count, "calibration.zero"), dtype=float)
        self._home = robot.home
        self._command_zero = self._zero * (robot.law != "torque")
        self._cameras = list(config.cameras)
        stages: list[Stage | None] = [
            self._joints if self._zero.any() or (self._sign < 0).any() else None,
            _in_world("", ("gyro", "acc")) if config.imu.frame == "world" else None,
            _triad("gyro", own.gyro),
            _triad("acc", own.accelerometer),
            self._mounting if own.mounting[0] != 1 else None,
        ]
        if config.imu.mounted_at is not None:
            stages.append(self._placed("", Site(robot, config.imu.mounted_at), ("gyro", "acc")))
        # Logs keep this, so a key that a later release adds must not change it.
        table = own.model_dump(mode="json", exclude={"touch"}, exclude_defaults=True)
        stated = json.dumps([table, config.imu.frame, config.imu.mounted_at], sort_keys=True)
        digest = hashlib.sha256(stated.encode()).hexdigest()[:12]
        self.fingerprint = digest if any(stages) else "none"
        """Tells one calibration of the joints and the first IMU from another."""
        for name, sensor in (config.imus | config.cameras).items():
            site = Site(robot, sensor.site)
            stages.append(
                self._placed(f"{name}.", site, _VECTORS, in_world=sensor.frame == "world")
            )
        self._stages = [stage for stage in stages if stage]

    def correct(self, sample: Mapping[str, ArrayLike]) -> Sample:
        """Every sensor's readings as the body frame's own. A camera's velocity may stand in."""
        values = {key: np.asarray(value, dtype=float) for key, value in sample.items()}
        for stage in self._stages:
            stage(values, True)
        for camera in self._cameras:
            if f"{camera}.velocity" in values:
                values.setdefault("velocity", values[f"{camera}.velocity"])
        return values

    def distort(self, sample: Mapping[str, ArrayLike]) -> Sample:
        """The readings that `correct` turns into these."""
        values = {key: np.asarray(value, dtype=float) for key, value in sample.items()}
        for stage in reversed(self._stages):
            stage(values, False)
        return values

    def to_servos(self, commands: Floats) -> Floats:
        """Targets, or torques under the torque law, with the servos' own signs and zeros."""
        return self._command_zero + self._sign * commands

    def _joints(self, sample: Sample, inwards: bool) -> None:
        for key in sample.keys() & {"q", "target", "dq", "torque", "current"}:
            zero, x = self._zero * (key in ("q", "target")), sample[key]
            sample[key] = self._sign * (x - zero) if inwards else zero + self._sign * x

    def _mounting(self, sample: Sample, inwards: bool) -> None:
        turn = np.divide(self._config.mounting, np.linalg.norm(self._config.mounting))
        _turn(sample, "", ("gyro", "acc"), turn if inwards else inverse(turn))

    def _placed(
        self, prefix: str, site: Site, vectors: tuple[str, ...], in_world: bool = False
    ) -> Stage:
        def stage(sample: Sample, inwards: bool) -> None:
            if not any(prefix + key in sample for key in (*vectors, "quaternion")):
                return
            q = sample.get("q", self._home)
            place = site.at(q, sample.get("dq", 0 * q))
            attitude = compose(sample["quaternion"], place.turn) if "quaternion" in sample else None
            steps: list[Callable[[], None]] = [
                lambda: _in_world(prefix, vectors, attitude)(sample, inwards) if in_world else None,
                lambda: _turn(
                    sample, prefix, vectors, place.turn if inwards else inverse(place.turn)
                ),
                lambda: _carry(sample, prefix, place, -1.0 if inwards else 1.0),
            ]
            for step in steps if inwards else reversed(steps):
                step()

        return stage


def with_other_frame(robot: Robot, name: str) -> tuple[Robot, str, str]:
    """The robot with a sensor's `frame` changed, that frame, and its table. No name is `[imu]`."""
    config = robot.config
    key = "imu" if not name else "imus" if name in config.imus else "cameras"
    table = getattr(config, key)
    sensor = table[name] if name else table
    sensor = sensor.model_copy(update={"frame": "own" if sensor.frame == "world" else "world"})
    config = config.model_copy(update={key: table | {name: sensor} if name else sensor})
    return replace(robot, config=config), sensor.frame, f"{key}.{name}".rstrip(".")


def _triad(key: str, config: TriadCalibration) -> Stage | None:
    matrix, bias = np.array(config.matrix), np.array(config.bias)
    undoing = np.linalg.inv(matrix)

    def stage(sample: Sample, inwards: bool) -> None:
        if (x := sample.get(key)) is not None:
            sample[key] = (x - bias) @ matrix.T if inwards else x @ undoing.T + bias

    return None if config == TriadCalibration() else stage


def _in_world(prefix: str, vectors: tuple[str, ...], otherwise: Floats | None = None) -> Stage:
    """A sensor's own attitude comes first, since its world may face another way than the IMU's."""

    def stage(sample: Sample, inwards: bool) -> None:
        attitude = sample.get(f"{prefix}quaternion", otherwise)
        for key in sample.keys() & {prefix + vector for vector in vectors}:
            if attitude is None:
                del sample[key]
            else:
                sample[key] = rotate(inverse(attitude) if inwards else attitude, sample[key])

    return stage


def _turn(sample: Sample, prefix: str, vectors: tuple[str, ...], turn: Floats) -> None:
    for key in sample.keys() & {prefix + vector for vector in vectors}:
        sample[key] = rotate(turn, sample[key])
    if (key := f"{prefix}quaternion") in sample:
        sample[key] = compose(sample[key], inverse(turn))


def _carry(sample: Sample, prefix: str, place: Placement, sign: float) -> None:
    """Add or take off what a site feels of the joints, and of being away from the body's origin."""
    if (key := f"{prefix}gyro") in sample:
        sample[key] = sample[key] + sign * place.spin
    if prefix and (key := f"{prefix}velocity") in sample:
        swing = np.cross(sample.get("gyro", np.zeros(3)), place.position)
        sample[key] = sample[key] + sign * (place.velocity + swing)
