"""The functions that build each fault of a virtual robot. `FAULTS` assigns them to codes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.errors import TrueupError, suggestion
from trueup.policy.calibration import Calibration, Sample, with_other_frame
from trueup.robot.nominal import joint_sizes
from trueup.robot.robot import Robot
from trueup.sim.fault_injection import (
    FaultInjection,
    changed_reading,
    crossed_joints,
    limp_joints,
    world_frame,
)

_DOUBLING_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class Fault:
    """One fault of a virtual robot. Times are in [s] from the start of its run."""

    injection: FaultInjection = field(default_factory=FaultInjection)
    """The part of the fault that a batch simulation can have too."""
    on_sample: Callable[[Sample, float], Sample] = lambda sample, _: sample
    """Changes what a read returns, given the time."""
    on_command: Callable[[Floats, float, bool], Floats] = lambda command, *_: command
    """Changes the command, of shape (1, joints), given the time and whether a servo is driven."""
    read_seconds: float = 0.0
    """How long each read blocks."""
    time: float = 0.0
    """When the fault begins."""


@dataclass(frozen=True)
class FaultRequest:
    """A parsed `--fault` option, with the robot and the parameter patterns of its code."""

    robot: Robot
    parameters: tuple[str, ...]
    part: str | None
    size: float
    time: float

    def parts(self, kind: str, known: Sequence[str], default: slice) -> Sequence[str]:
        """Return the comma-separated names that the user gave, or else a slice of those known."""
        for name in (chosen := self.part.split(",") if self.part else known[default]):
            if name not in known:
                raise TrueupError(f"no {kind} '{name}'. {suggestion(name, known)}")
        return chosen

    def joints(self, default: slice = slice(None)) -> Bools:
        """Return a mask, of shape (joints,), of the named joints, or else of all."""
        return np.isin(self.robot.joints, self.parts("joint", self.robot.joints, default))

    def joint(self) -> Bools:
        """Return a mask of the named joints, or else of one joint partway down the first limb."""
        index = min(3, len(self.robot.joints) // 2)
        return self.joints(slice(index, index + 1))

    def pads(self, default: slice) -> Sequence[str]:
        """Return the named touch pads, or else a slice of all."""
        if not self.robot.config.touch:
            raise TrueupError(f"{self.robot.name} lists nothing under `touch`.")
        return self.parts("part", self.robot.config.touch, default)

    def axis(self, default: str) -> str:
        """Return the named axis, or else the default."""
        if (axis := self.part or default) not in ("x", "y", "z"):
            raise TrueupError("it takes an axis: x, y or z.")
        return axis

    def name(self, part: str) -> str:
        """Return the name of the code's first parameter for one joint, body, pad or axis."""
        return self.parameters[0].replace("*", part)

    def set_size(self, *parts: str) -> Fault:
        """Build the fault that sets the code's first parameter to the size, for these parts."""
        return parameter_fault({self.name(part): self.size for part in parts})

    def names(self, joints: Bools) -> list[str]:
        """Return the names of the joints in a mask."""
        return [self.robot.joints[index] for index in np.flatnonzero(joints)]


def parameter_fault(values: Mapping[str, float]) -> Fault:
    """Build the fault that changes parameter values, by name or pattern."""
    return Fault(FaultInjection(values=values))


def estimates_velocity(robot: Robot) -> bool:
    """Return whether a virtual robot reports its base's velocity without a camera."""
    config = robot.config
    return robot.floating and not config.cameras and "velocity" in (config.sensors or ["velocity"])


def set_parameter(request: FaultRequest) -> Fault:
    """Set the code's parameter to the size, for the named parts or else for all."""
    return request.set_size(*(request.part or "*").split(","))


def set_all_servos(request: FaultRequest) -> Fault:
    """Set the code's parameter to the size, for the named joints or else for all."""
    return request.set_size(*request.names(request.joints()))


def set_one_servo(request: FaultRequest) -> Fault:
    """Set the code's parameter to the size, for the named joints or else for one."""
    return request.set_size(*request.names(request.joint()))


def scale_strength(request: FaultRequest) -> Fault:
    """Multiply the servos' torque by the size."""
    return _scale_servos(request, "strength")


def scale_gain(request: FaultRequest) -> Fault:
    """Multiply the servos' position gain by the size."""
    quantity = {"pd": "kp", "dc_motor": "firmware_kp", "torque": "strength"}[request.robot.law]
    return _scale_servos(request, quantity)


def _scale_servos(request: FaultRequest, quantity: str) -> Fault:
    names = [f"servo.{joint}.{quantity}" for joint in request.names(request.joints())]
    return parameter_fault({name: request.size * request.robot[name] for name in names})


def add_mass(request: FaultRequest) -> Fault:
    """Add the size to the mass of the named body, or else of the base."""
    robot = request.robot
    name = request.name(request.part or robot.model.compiled.body(robot.root_body).name)
    return parameter_fault({name: robot[name] + request.size})


def misalign_imu(request: FaultRequest) -> Fault:
    """Rotate the IMU about an axis (x) by the size. Without a size, invert a gyro axis (y)."""
    if request.size:
        return request.set_size(request.axis("x"))
    signs = np.where(np.array([*"xyz"]) == request.axis("y"), -1.0, 1.0)
    return Fault(changed_reading("gyro_body", lambda gyro: signs * gyro))


def reorder_quaternion(_: FaultRequest) -> Fault:
    """Report the quaternion as xyzw."""
    return Fault(changed_reading("quaternion", lambda wxyz: np.roll(wxyz, -1, axis=-1)))


def scale_gyro(request: FaultRequest) -> Fault:
    """Multiply the gyro's readings by the size."""
    return Fault(changed_reading("gyro_body", lambda gyro: request.size * gyro))


def swap_imu_frame(request: FaultRequest) -> Fault:
    """Make an IMU report in the frame that robot.toml does not state."""
    return _swap_frame(request.robot, request.part or "")


def swap_velocity_frame(request: FaultRequest) -> Fault:
    """Make a camera or an estimator report its velocity in the other frame."""
    if name := request.part or next(iter(request.robot.config.cameras), None):
        return _swap_frame(request.robot, name)
    if not estimates_velocity(request.robot):
        raise TrueupError(f"{request.robot.name} has no sensor of its velocity.")
    return Fault(world_frame("velocity_body"))


def _swap_frame(robot: Robot, name: str) -> Fault:
    if name and name not in (known := robot.config.imus | robot.config.cameras):
        raise TrueupError(f"no IMU or camera '{name}'. {suggestion(name, known)}")
    stated, other = Calibration(robot), Calibration(with_other_frame(robot, name)[0])

    def on_sample(sample: Sample, _: float) -> Sample:
        wrong = other.distort(stated.correct(sample))
        return {key: wrong[key] for key in sample}

    return Fault(on_sample=on_sample)


def reverse_joint(request: FaultRequest) -> Fault:
    """Make a servo read and drive backwards."""
    signs = np.where(request.joint(), -1.0, 1.0)
    return Fault(crossed_joints(np.arange(len(signs)), signs, commands_too=True))


def swap_joints(request: FaultRequest) -> Fault:
    """Exchange the named servos, or one servo and the one before it."""
    chosen, order = np.flatnonzero(request.joint()), np.arange(len(request.robot.joints))
    if len(order) < 2:
        raise TrueupError("it needs two joints.")
    swapped = chosen if len(chosen) > 1 else np.array([chosen[0], chosen[0] - 1])
    order[swapped] = order[np.roll(swapped, 1)]
    return Fault(crossed_joints(order, np.ones(len(order)), commands_too=True))


def read_nan(request: FaultRequest) -> Fault:
    """Make a joint's angle read NaN."""
    chosen = request.joint()
    return Fault(changed_reading("q", lambda q: np.where(chosen, np.nan, q)))


def freeze_readings(_: FaultRequest) -> Fault:
    """Make every read repeat the first one."""
    first: Sample = {}
    return Fault(on_sample=lambda sample, _: {k: first.setdefault(k, x) for k, x in sample.items()})


def slow_reads(request: FaultRequest) -> Fault:
    """Make each read block for as long as the size."""
    return Fault(read_seconds=request.size)


def cut_torque(request: FaultRequest) -> Fault:
    """Make a servo give no torque."""
    return Fault(limp_joints(request.joint(), 0.0))


def raise_temperature(request: FaultRequest) -> Fault:
    """Make the reported temperatures climb at the rate of the size."""
    chosen = request.joints()

    def on_sample(sample: Sample, time: float) -> Sample:
        rise = request.size * (time - request.time)
        return sample | {"temperature": sample["temperature"] + chosen * rise}

    return Fault(on_sample=on_sample)


def oscillate(request: FaultRequest) -> Fault:
    """Make a servo oscillate at the size's frequency, growing from a quarter of its peak torque."""
    robot = request.robot
    peak = np.minimum(robot.peak_torque(), 10 * joint_sizes(robot.model.compiled, robot.joints)[0])
    stiffness = 1.0 if robot.law == "torque" else robot.stiffness() + 1e-9
    amplitude = request.joint() * peak / stiffness

    def on_command(command: Floats, time: float, driven: bool) -> Floats:
        elapsed = time - request.time
        growth = 2 ** min(elapsed / _DOUBLING_SECONDS - 2, 2) * driven
        return command + amplitude * growth * np.sin(2 * np.pi * request.size * elapsed)

    return Fault(on_command=on_command)


def stick_pad(request: FaultRequest) -> Fault:
    """Make a pad (the first) read as if pressed. With a size of 0, make it read 0."""
    quantity = "stuck_on" if request.size else "stuck_off"
    return parameter_fault({f"touch.{pad}.{quantity}": 1.0 for pad in request.pads(slice(1))})


def drift_pads(request: FaultRequest) -> Fault:
    """Make the pads read more as they warm up, by the force of the size."""
    gains = {pad: request.robot[f"touch.{pad}.gain"] for pad in request.pads(slice(None))}
    return parameter_fault({request.name(pad): request.size * gain for pad, gain in gains.items()})
