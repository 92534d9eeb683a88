"""The sentences that describe a fitted physical fault."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.model_based.model_selection import Cause
from trueup.diagnosis.signal_checks.action_checks import scale_fix
from trueup.faults.table import REFIT
from trueup.robot.parameters.parameter import abbreviate, split_name
from trueup.robot.robot import Robot

_CHECK_GEARS = "Turn it by hand with the torque off, and look for a rubbing cable or a worn gear."


@dataclass(frozen=True)
class Description:
    """A fitted fault's size and claim. The fixes are as `CheckOutput.report` takes them."""

    value: float
    claim: str
    fix: str = ""
    extra_fix: str = ""


def describe(
    cause: Cause,
    x: Floats,
    before: Mapping[str, float],
    after: Mapping[str, float],
    trajectory: Trajectory,
) -> Description:
    """Describe a cause, from its fitted variables `x` and its parameters before and after."""
    robot, factor = trajectory.robot, float(np.exp(x[0]))
    assert robot is not None
    joint = cause.joints[0] if len(cause.joints) == 1 else None
    old, new = (float(np.mean([*each.values()] or 0)) for each in (before, after))
    _, owner, quantity = split_name(next(iter(after), ""))
    options, who = _set_options(robot, after), joint or "Each joint"
    margins = f"To see whether the policy tolerates it, run: trueup margins ROBOT {options}"
    match cause.code, quantity:
        case "timing.latency", _:
            claim = f"Commands take effect {1000 * new:.0f} ms after they are logged"
            return Description(new, claim, extra_fix=margins)
        case "action.scale", _:
            claim = f"The joints move as if actions were scaled {factor:.2f} times as much as"
            return Description(factor, f"{claim} robot.toml says", scale_fix(trajectory, factor))
        case "servo.gain", _:
            return Description(
                factor,
                f"The servos have {factor:.2g} times the model's {quantity}, {new:.3g} against"
                f" {old:.3g}: the model is too {'stiff' if factor < 1 else 'soft'}",
            )
        case "servo.weak", _:
            claim = f"{who} gives {factor:.0%} of the torque that its error should produce"
            return Description(factor, claim)
        case "servo.friction", _:
            claim = f"{who} has {new:.2g} N m of friction, where the model has {old:.2g}"
            return Description(new, claim, _CHECK_GEARS if joint else "")
        case "servo.damping", _:
            claim = f"The joints have {new:.2g} N m s/rad of damping, where the model has {old:.2g}"
            return Description(new, claim)
        case "joint.offset", _:
            return Description(
                new - old,
                f"{who} reads {new - old:+.3f} rad from its true angle",
                extra_fix=f"Or in the driver, add {old - new:+.3f} rad to its reading and"
                f" {new - old:+.3f} to its command.",
            )
        case "servo.backlash", _:
            claim = f"{who} has {1000 * new:.0f} mrad ({np.degrees(new):.1f}°) of backlash"
            return Description(new, claim, extra_fix=margins)
        case "servo.thermal", _:
            claim = f"Torque fades as the motors warm, by {1 - 1 / factor:.0%} at the hottest"
            return Description(1 - 1 / factor, claim)
        case "servo.saturation", _:
            limit = f"{new:.3g} N m" if quantity == "max_torque" else f"{new:.3g} rad/s"
            claim = f"The servos stop at {limit}, {1 / factor:.0%} of what they are asked for"
            return Description(1 / factor, claim, extra_fix=margins)
        case "supply.sag", _:
            amperes = float((robot["supply.voltage"] / robot.servo_values("resistance")).mean())
            claim = f"The supply sags under load as if it had {new:.2g} ohm in series"
            return Description(new * amperes, claim, extra_fix="Log vbat to confirm it.")
        case "body.mass", _:
            added, way = new - old, "heavier" if new > old else "lighter"
            claim = f"{owner or 'The base'} is {abs(added):.3g} kg {way} than in the model"
            return Description(added, claim, extra_fix=margins if robot.floating else "")
        case "body.com", _:
            return Description(
                float(np.linalg.norm(x)) * np.sign(x[np.abs(x).argmax()]),
                f"The centre of mass of {owner} is ({1000 * x[0]:z.0f}, {1000 * x[1]:z.0f}) mm from"
                " the model's, along x and y",
                extra_fix=margins,
            )
        case "body.inertia", "armature":
            return Description(
                new / max(old, 1e-12) if old else 1 + float(x[0]),
                f"The joints have {new:.2g} kg m² of rotor inertia, where the model has {old:.2g}",
                REFIT,
            )
        case "body.inertia", _:
            claim = f"{owner} has {factor:.2g} times the model's inertia"
            return Description(factor, claim, extra_fix=margins)
        case "imu.tilt", _:
            size, text = float(np.linalg.norm(x)), ", ".join(f"{angle:z.3f}" for angle in x)
            claim = f"The IMU is tilted {np.degrees(size):.1f}°, by ({text}) rad about x, y and z"
            return Description(size, claim)
        case _:
            claim = f"The feet grip with a friction of {new:.2g}, where the model has {old:.2g}"
            return Description(new, claim, extra_fix=margins)


def _set_options(robot: Robot, values: Mapping[str, float]) -> str:
    """Return the `--set` options that give a model these values."""
    rounded = {name: float(f"{value:.3g}") for name, value in values.items()}
    short = abbreviate(rounded, robot.joints)
    if len(short) > 3:
        short = {f"servo.*.{split_name(next(iter(short)))[2]}": float(np.mean([*short.values()]))}
    return " ".join(f"--set '{name}={value:.3g}'" for name, value in short.items())
