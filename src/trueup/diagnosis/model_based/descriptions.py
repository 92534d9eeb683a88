"""The size of a fitted physical fault, and the sentences that describe it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.signal_checks.action_checks import scale_fix
from trueup.errors import listing
from trueup.faults.table import REFIT
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.anomalies.spreads import Anomaly
from trueup.robot.parameters.parameter import abbreviate, split_name
from trueup.robot.robot import Robot

_NEGLIGIBLE = 0.02
"""A model's value that is this fraction of the robot's stands for none."""
_CHECK_GEARS = "Turn it by hand with the torque off, and look for a rubbing cable or a worn gear."
_CHECK_SERVOS = (
    "Compare the gains and the current limit with what they were, and check the motors'"
    " temperature and the supply."
)
_CHECK_LOAD = "Look for a part that was added, removed or moved. If that is to stay, model it."
_AFTER_A_CHANGE = {
    **dict.fromkeys(("servo.weak", "servo.gain", "servo.damping"), _CHECK_SERVOS),
    **dict.fromkeys(("body.mass", "body.com"), _CHECK_LOAD),
}
"""The fixes for a robot that differs from what it was, for which its model is not to blame."""


@dataclass(frozen=True, eq=False)
class Change:
    """The values that an anomaly moves, without it and with it."""

    anomaly: Anomaly
    space: AnomalySpace
    before: Mapping[str, float]
    after: Mapping[str, float]
    is_relative: bool
    """Whether `before` is the robot at an earlier time, rather than its model."""

    @property
    def means(self) -> tuple[float, float]:
        return float(np.mean([*self.before.values()])), float(np.mean([*self.after.values()]))

    @property
    def differences(self) -> Floats:
        return np.array([self.after[name] - old for name, old in self.before.items()])


@dataclass(frozen=True, kw_only=True)
class Description:
    """A fitted fault's size and claim. The fixes are as `CheckOutput.report` takes them."""

    code: str
    joints: tuple[str, ...]
    value: float | None
    """None for a factor on a value that the model leaves at 0."""
    claim: str
    fix: str
    extra_fix: str
    is_omission: bool
    """Whether the model merely states no value, so that nothing says what the robot should have."""


def size_of(change: Change) -> float:
    """Return the `value` of a finding, in its code's unit."""
    (old, new), robot = change.means, change.space.robot
    match change.anomaly.code:
        case "timing.latency":
            return true_delay(robot, new)
        case "action.scale":
            return float(np.exp(new - old))
        case "servo.thermal":
            return float(1 - np.exp(-new))
        case "servo.saturation":
            return float(np.exp(-new))
        case "servo.gain" | "servo.weak":
            return new / old
        case "body.inertia":
            return new / old if old else 1.0
        case "supply.sag":
            return new * float((robot["supply.voltage"] / robot.servo_values("resistance")).mean())
        case "body.mass" | "joint.offset":
            return new - old
        case "imu.tilt":
            return float(np.linalg.norm(change.differences))
        case "body.com":
            moves = change.differences
            return float(np.linalg.norm(moves) * np.sign(moves[np.abs(moves).argmax()]))
    return new


def true_delay(robot: Robot, delay: float) -> float:
    """Convert a model's delay [s] to the robot's. MuJoCo runs half a step early."""
    return max(delay - float(robot.model.compiled.opt.timestep) / 2, 0.0)


def describe(change: Change, trajectory: Trajectory) -> Description:
    """Describe a fault in words."""
    code, joints, robot = change.anomaly.code, change.anomaly.joints, change.space.robot
    assert code is not None
    (old, new), size = change.means, size_of(change)
    _, owner, quantity = split_name(next(iter(change.after)))
    values = change.space.values.parameters(change.after)
    who = listing(joints, 4) if joints else "The average joint"
    has = "has" if len(joints) < 2 else "have"
    was, than = ("the model has", "in the model")
    fix, extra_fix = "", _margins_advice(robot, values)
    if change.is_relative:
        was, than, fix = "the robot had", "before", _AFTER_A_CHANGE.get(code, "")
    match code, quantity:
        case "timing.latency", _:
            claim = f"Commands take effect {1000 * size:.0f} ms after they are logged"
            claim += (
                f", where they took {1000 * true_delay(robot, old):.0f} ms" * change.is_relative
            )
        case "action.scale", _:
            claim = f"The joints move as if actions were scaled {size:.2f} times as much as"
            claim += " before" if change.is_relative else " robot.toml says"
            fix = scale_fix(trajectory, size)
        case "servo.weak", _ if size < 1:
            usual = "it gave before" if change.is_relative else "its error should produce"
            claim = f"{who} gives {size:.0%} of the torque that {usual}"
        case "servo.gain" | "servo.weak", _:
            code, whose = "servo.gain", f"{who} {has}" if joints else "The servos have"
            claim = f"{whose} {size:.{2 if size < 1 else 3}g} times the {quantity} that {was},"
            claim += f" {new:.3g} against {old:.3g}"
        case "servo.friction", _:
            claim = f"{who} {has} {new:.2g} N m of friction, where {was} {old:.2g}"
            fix = _CHECK_GEARS if joints or change.is_relative else ""
        case "servo.damping", _:
            claim = f"The joints have {new:.2g} N m s/rad of damping, where {was} {old:.2g}"
        case "joint.offset", _:
            truth = "what it read before" if change.is_relative else "its true angle"
            claim = f"{who} reads {size:+.3f} rad from {truth}"
            extra_fix = f"Or in the driver, add {-size:+.3f} rad to its reading and"
            extra_fix += f" {size:+.3f} to its command."
        case "servo.backlash", _:
            claim = f"{who} has {1000 * size:.0f} mrad ({np.degrees(size):.1f}°) of backlash"
        case "servo.thermal", _:
            claim = f"Torque fades as the motors warm, by {size:.0%} at the hottest"
        case "servo.saturation", _:
            unit = "N m" if "max_torque" in change.after else "rad/s"
            limit = max(values.values(), default=np.inf)
            claim = f"The servos stop at {limit:.3g} {unit}, {size:.0%} of what they are asked for"
        case "supply.sag", _:
            claim = f"The supply sags under load as if it had {new:.2g} ohm in series"
            extra_fix = "Log vbat to confirm it."
        case "body.mass", _:
            way = "heavier" if size > 0 else "lighter"
            claim = f"{owner or 'The base'} is {abs(size):.3g} kg {way} than {than}"
        case "body.com", _:
            text = ", ".join(f"{1000 * x:z.0f}" for x in change.differences)
            claim = f"The centre of mass of {owner} is ({text}) mm from where it is {than},"
            claim = claim.replace("is before", "was before") + " along its x, y and z"
        case "body.inertia", "armature":
            claim = f"The joints have {new:.2g} kg m² of rotor inertia, where {was} {old:.2g}"
            joints, fix = robot.joints, REFIT
        case "body.inertia", _:
            claim = f"{owner} has {size:.2g} times the inertia that {was}"
        case "imu.tilt", _:
            text = ", ".join(f"{angle:z.3f}" for angle in change.differences)
            claim = f"The IMU is tilted {np.degrees(size):.1f}°, by ({text}) rad about x, y and z"
            extra_fix = ""
        case _:
            claim = f"The feet grip with a friction of {new:.2g}, where {was} {old:.2g}"
    is_unstated = _NEGLIGIBLE * new >= old and quantity in ("armature", "damping", "friction")
    return Description(
        code=code,
        joints=joints,
        value=None if code == "body.inertia" and not old else size,
        claim=claim,
        fix=fix,
        extra_fix=extra_fix,
        is_omission=is_unstated and not change.anomaly.joints,
    )


def _margins_advice(robot: Robot, values: Mapping[str, float]) -> str:
    """Advise the command that runs the policy with these values, if a few options state them."""
    short = abbreviate({name: f"{value:.3g}" for name, value in values.items()}, robot.joints)
    if not (robot.floating and robot.config.policy.file and 0 < len(short) <= 4):
        return ""
    options = (word for name, value in short.items() for word in ("--set", f"{name}={value}"))
    return (
        f"To see whether the policy tolerates it, run: trueup margins ROBOT {shlex.join(options)}"
    )
