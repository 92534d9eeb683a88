"""`--fault CODE[:JOINT][=SIZE][@TIME]`: what can be planted in a VirtualRobot."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.errors import TrueupError, suggestion
from trueup.policy.calibration import Calibration, Sample, with_other_frame
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot
from trueup.sim import fault_injection as planted
from trueup.sim.fault_injection import FaultInjection, changed_reading

if TYPE_CHECKING:
    from trueup.hardware.virtual.robot import VirtualRobot

_SPELLING = re.compile(r"(?P<code>[^:=@]+)(:(?P<part>[^=@]+))?(=(?P<size>[^@]+))?(@(?P<time>.+))?")
_DOUBLING = 0.05
"""s. A planted swing starts at a quarter of the servo's peak torque, and doubles so often."""


@dataclass(frozen=True, eq=False)
class Fault:
    """Flaws from a time on, s, and those that only a run against a clock can have."""

    flaws: FaultInjection = field(default_factory=FaultInjection)
    misreport: Callable[[Sample, VirtualRobot], Sample] = lambda sample, _: sample
    """Changes what a read gives."""
    disturb: Callable[[Floats, VirtualRobot], Floats] = lambda command, _: command
    """Changes the command at each physics step, (1, joints)."""
    time: float = 0.0


@dataclass(frozen=True)
class _Asked:
    robot: Robot
    part: str | None
    size: float
    time: float

    def joints(self, usual: slice = slice(None)) -> Bools:
        """Those named, by commas, or else the usual ones."""
        names = self.robot.joints
        for name in (chosen := self.part.split(",") if self.part else names[usual]):
            if name not in names:
                raise TrueupError(f"no joint '{name}'. {suggestion(name, names)}")
        return np.isin(names, chosen)

    def joint(self) -> Bools:
        """Those named, or else one a few down the first limb."""
        index = min(3, len(self.robot.joints) // 2)
        return self.joints(slice(index, index + 1))

    def axis(self, usual: str) -> str:
        if (axis := self.part or usual) not in ("x", "y", "z"):
            raise TrueupError("it takes an axis: x, y or z.")
        return axis

    def servos(self, quantity: str, values: Floats | float, chosen: Bools) -> Fault:
        each = zip(self.robot.joints, np.broadcast_to(values, len(chosen)), chosen, strict=True)
        return _values({f"servo.{joint}.{quantity}": x for joint, x, wanted in each if wanted})

    def scaled(self, quantity: str, chosen: Bools) -> Fault:
        return self.servos(quantity, self.size * self.robot.servo_values(quantity), chosen)

    def body(self) -> str:
        name = self.part or self.robot.model.compiled.body(self.robot.root_body).name
        return f"body.{name}"


def _values(values: dict[str, float]) -> Fault:
    return Fault(FaultInjection(values=values))


def _imu_axes(asked: _Asked) -> Fault:
    if asked.size:
        return _values({f"imu.tilt_{asked.axis('x')}": asked.size})
    signs = np.where(np.array([*"xyz"]) == asked.axis("y"), -1.0, 1.0)
    return Fault(changed_reading("gyro_body", lambda gyro: signs * gyro))


def _joint_sign(asked: _Asked) -> Fault:
    signs = np.where(asked.joint(), -1.0, 1.0)
    return Fault(planted.crossed_joints(np.arange(len(signs)), signs, commands_too=True))


def _joint_order(asked: _Asked) -> Fault:
    chosen, order = np.flatnonzero(asked.joint()), np.arange(len(asked.robot.joints))
    if len(order) < 2:
        raise TrueupError("it needs two joints.")
    crossed = chosen if len(chosen) > 1 else np.array([chosen[0], chosen[0] - 1])
    order[crossed] = order[np.roll(crossed, 1)]
    return Fault(planted.crossed_joints(order, np.ones(len(order)), commands_too=True))


def _other_frame(robot: Robot, name: str) -> Fault:
    if name and name not in (known := robot.config.imus | robot.config.cameras):
        raise TrueupError(f"no IMU or camera '{name}'. {suggestion(name, known)}")
    stated, other = Calibration(robot), Calibration(with_other_frame(robot, name)[0])

    def misreport(sample: Sample, _: VirtualRobot) -> Sample:
        wrong = other.distort(stated.correct(sample))
        return {key: wrong[key] for key in sample}

    return Fault(misreport=misreport)


def _velocity_frame(asked: _Asked) -> Fault:
    if name := asked.part or next(iter(asked.robot.config.cameras), None):
        return _other_frame(asked.robot, name)
    if not estimates_velocity(asked.robot):
        raise TrueupError(f"{asked.robot.name} has no sensor of its velocity.")
    return Fault(planted.world_frame("velocity_body"))


def _not_a_number(asked: _Asked) -> Fault:
    chosen = asked.joint()
    return Fault(changed_reading("q", lambda q: np.where(chosen, np.nan, q)))


def _frozen(_: _Asked) -> Fault:
    first: Sample = {}
    return Fault(misreport=lambda sample, _: {k: first.setdefault(k, x) for k, x in sample.items()})


def _stalling(asked: _Asked) -> Fault:
    def misreport(sample: Sample, machine: VirtualRobot) -> Sample:
        machine.clock.sleep_until(machine.clock.now() + asked.size)
        return sample

    return Fault(misreport=misreport)


def _hot(asked: _Asked) -> Fault:
    chosen = asked.joints()

    def misreport(sample: Sample, machine: VirtualRobot) -> Sample:
        rise = asked.size * (machine.time - asked.time)
        return sample | {"temperature": sample["temperature"] + chosen * rise}

    return Fault(misreport=misreport)


def _swinging(asked: _Asked) -> Fault:
    robot = asked.robot
    peak = np.minimum(robot.peak_torque(), 10 * joint_sizes(robot.model.compiled, robot.joints)[0])
    size = asked.joint() * peak / (1.0 if robot.law == "torque" else robot.stiffness() + 1e-9)

    def disturb(command: Floats, machine: VirtualRobot) -> Floats:
        elapsed, servos = machine.time - asked.time, machine.servos
        growth = 2 ** min(elapsed / _DOUBLING - 2, 2) * (servos.kp.any() or servos.torque.any())
        return command + size * growth * np.sin(2 * np.pi * asked.size * elapsed)

    return Fault(disturb=disturb)


@dataclass(frozen=True)
class _Kind:
    meaning: str
    make: Callable[[_Asked], Fault]
    size: float | None = None
    """The usual one; None if it takes none."""


def _gain(asked: _Asked) -> Fault:
    name = {"pd": "kp", "dc_motor": "firmware_kp", "torque": "strength"}[asked.robot.law]
    return asked.scaled(name, asked.joints())


def _heavier(asked: _Asked) -> Fault:
    name = f"{asked.body()}.mass"
    return _values({name: asked.robot[name] + asked.size})


def _pads(
    asked: _Asked, quantity: str, value: float, usual: slice, per_newton: bool = False
) -> Fault:
    robot, parts = asked.robot, asked.robot.config.touch
    if not parts:
        raise TrueupError(f"{robot.name} lists nothing under `touch`.")
    for part in (chosen := asked.part.split(",") if asked.part else parts[usual]):
        if part not in parts:
            raise TrueupError(f"no part '{part}'. {suggestion(part, parts)}")
    gains = [robot[f"touch.{part}.gain"] if per_newton else 1.0 for part in chosen]
    return _values({f"touch.{p}.{quantity}": value * x for p, x in zip(chosen, gains, strict=True)})


def _slack(asked: _Asked) -> Fault:
    return _values({f"tendon.{name}.slack": asked.size for name in (asked.part or "*").split(",")})


FAULTS = {
    "imu.axes": _Kind(
        "The gyro's AXIS (y) is inverted. With a size, the IMU is turned about AXIS (x), rad",
        _imu_axes,
        0.0,
    ),
    "imu.quaternion_order": _Kind(
        "The quaternion comes as xyzw",
        lambda _: Fault(changed_reading("quaternion", lambda x: np.roll(x, -1, axis=-1))),
    ),
    "imu.frame": _Kind(
        "An IMU reports in the other frame than robot.toml states",
        lambda a: _other_frame(a.robot, a.part or ""),
    ),
    "imu.units": _Kind(
        "A factor on the gyro",
        lambda a: Fault(changed_reading("gyro_body", lambda x: a.size * x)),
        180 / np.pi,
    ),
    "imu.bias": _Kind(
        "Of the gyro's AXIS (z), rad/s", lambda a: _values({f"imu.bias_{a.axis('z')}": a.size}), 0.1
    ),
    "imu.tilt": _Kind(
        "Of its mounting about AXIS (y), rad",
        lambda a: _values({f"imu.tilt_{a.axis('y')}": a.size}),
        0.2,
    ),
    "velocity.frame": _Kind(
        "A camera or an estimator reports its velocity in the other frame", _velocity_frame
    ),
    "joint.sign": _Kind("A servo reads and drives backwards", _joint_sign),
    "joint.order": _Kind("Two servos, `:a,b`, have each other's place", _joint_order),
    "joint.offset": _Kind(
        "Of a servo's zero, rad", lambda a: a.servos("offset", a.size, a.joint()), 0.15
    ),
    "sensor.nan": _Kind("A joint reads NaN", _not_a_number),
    "sensor.spikes": _Kind(
        "Share of speeds that spike", lambda a: _values({"encoder.spike_chance": a.size}), 0.02
    ),
    "sensor.quantisation": _Kind(
        "One encoder count, rad", lambda a: _values({"encoder.resolution": a.size}), 0.01
    ),
    "timing.latency": _Kind(
        "Of commands, s", lambda a: a.servos("delay", a.size, a.joints()), 0.04
    ),
    "timing.jitter": _Kind(
        "Standard deviation of that latency, s", lambda a: _values({"link.jitter": a.size}), 0.01
    ),
    "timing.stale": _Kind("Every reading freezes", _frozen),
    "timing.rate": _Kind("Each read takes this long, s", _stalling, 0.05),
    "servo.dead": _Kind(
        "A servo gives no torque", lambda a: Fault(planted.limp_joints(a.joint(), 0.0))
    ),
    "servo.weak": _Kind("A factor on torque", lambda a: a.scaled("strength", a.joints()), 0.6),
    "servo.gain": _Kind("A factor on the position gain", _gain, 0.5),
    "servo.backlash": _Kind("Play, rad", lambda a: a.servos("backlash", a.size, a.joints()), 0.05),
    "servo.thermal": _Kind("The temperatures that are reported climb, °C/s", _hot, 20.0),
    "servo.limit_cycle": _Kind("A servo swings ever harder, at this many Hz", _swinging, 10.0),
    "body.mass": _Kind("Added to a BODY (the base), kg", _heavier, 0.1),
    "tendon.slack": _Kind("In what moves a joint without a motor, rad", _slack, 0.3),
    "touch.stuck": _Kind(
        "A PART (the first) reads as if pressed; with size 0, it reads 0",
        lambda a: _pads(a, "stuck_on" if a.size else "stuck_off", 1.0, slice(1)),
        1.0,
    ),
    "touch.drift": _Kind(
        "What warming up adds to a PART (all), N",
        lambda a: _pads(a, "drift", a.size, slice(None), per_newton=True),
        0.1,
    ),
    "touch.false_contact": _Kind(
        "Share of reads in which a PART (the first) feels what is not there",
        lambda a: _pads(a, "false_chance", a.size, slice(1)),
        0.1,
    ),
}


def estimates_velocity(robot: Robot) -> bool:
    """Whether a VirtualRobot reports a velocity of its own, and not a camera's."""
    config = robot.config
    return robot.floating and not config.cameras and "velocity" in (config.sensors or ["velocity"])


def plant(robot: Robot, text: str) -> Fault:
    """A fault from its spelling. A parameter's name or pattern, with a value, is one too."""
    try:
        if not (spelt := _SPELLING.fullmatch(text.strip())):
            raise TrueupError("write it as CODE[:JOINT][=SIZE][@TIME].")
        code, size, time = spelt["code"], _number(spelt["size"]), _number(spelt["time"]) or 0.0
        if time < 0:
            raise TrueupError("its time cannot be negative.")
        sensed = robot.floating or robot.config.imu.site is not None
        if code.startswith(("imu.", "velocity.")) and not sensed:
            raise TrueupError(f"{robot.name} has no IMU.")
        if code in FAULTS:
            kind = FAULTS[code]
            if kind.size is None and size is not None:
                raise TrueupError("it takes no size.")
            size = (kind.size or 0.0) if size is None else size
            fault = kind.make(_Asked(robot, spelt["part"], size, time))
        elif size is not None and not spelt["part"] and (code in robot.parameters or "*" in code):
            fault = _values({code: size})
        else:
            raise TrueupError(f"no such fault. {suggestion(code, FAULTS)}")
        robot.with_values(fault.flaws.values)  # type: ignore[arg-type]
    except TrueupError as error:
        raise TrueupError(f"--fault {text}: {error}") from error
    return replace(fault, time=time)


def _number(text: str | None) -> float | None:
    try:
        if text is None or isfinite(float(text)):
            return None if text is None else float(text)
    except ValueError:
        pass
    raise TrueupError(f"'{text}' is not a number.")
