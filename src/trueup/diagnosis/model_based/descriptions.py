"""A physical cause in words: how large it is, and what to do about it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.signal_checks.action_checks import scale_fix
from trueup.identification.floating_base.model_selection import Cause
from trueup.robot.parameters.parameter import abbreviate, split_name
from trueup.robot.robot import Robot


@dataclass(frozen=True)
class Description:
    value: float
    claim: str
    fix: str


def describe(
    cause: Cause,
    settings: Floats,
    before: Mapping[str, float],
    after: Mapping[str, float],
    trajectory: Trajectory,
) -> Description:
    """`before` and `after` hold the cause's parameters, as modelled and as found."""
    robot, setting = trajectory.robot, float(settings[0])
    assert robot is not None
    factor, joint = float(np.exp(setting)), cause.joints[0] if len(cause.joints) == 1 else None
    old, new = (float(np.mean([*each.values()] or 0)) for each in (before, after))
    _, owner, quantity = split_name(next(iter(after), ""))
    sets, who = _set_options(robot, after), joint or "Each joint"
    bear = f"To see whether the policy bears it: trueup margins ROBOT {sets}"
    refit = "`trueup fit` on logs from a stand puts it in the model."
    match cause.code, quantity:
        case "timing.latency", _:
            return Description(
                new,
                f"Commands take effect {1000 * new:.0f} ms after they are logged",
                "Shorten the path to the servos: a faster bus, no queue, no filter. Or train with"
                f" that delay. {bear}",
            )
        case "action.scale", _:
            return Description(
                factor,
                f"The joints move as if actions were scaled {factor:.2f} times as much as"
                " robot.toml says",
                scale_fix(trajectory, factor),
            )
        case "servo.gain", _:
            side = "too stiff" if factor < 1 else "too soft"
            return Description(
                factor,
                f"The servos have {factor:.2g} times the model's {quantity}, {new:.3g} against"
                f" {old:.3g}: the model is {side}",
                "If the robot's gains are not those of training, set them so. If they are, the"
                f" model is wrong: {refit}",
            )
        case "servo.weak", _:
            return Description(
                factor,
                f"{who} gives {factor:.0%} of the torque that its error should make",
                "Compare its gain and its current limit with the other servos'. If they match,"
                " replace it.",
            )
        case "servo.friction", _:
            remedy = (
                "Turn it by hand with the torque off, and look for a rubbing cable or a worn gear."
                if joint
                else refit
            )
            return Description(
                new, f"{who} has {new:.2g} N m of friction, where the model has {old:.2g}", remedy
            )
        case "servo.damping", _:
            return Description(
                new,
                f"The joints have {new:.2g} N m s/rad of damping, where the model has {old:.2g}",
                f"Compare kd with training's. If it is the same, the model is wrong: {refit}",
            )
        case "joint.offset", _:
            return Description(
                new - old,
                f"{who} reads {new - old:+.3f} rad from its true angle",
                f"Set its zero again; or in the driver, add {old - new:+.3f} rad to its reading and"
                f" {new - old:+.3f} to its command.",
            )
        case "servo.backlash", _:
            return Description(
                new,
                f"{who} has {1000 * new:.0f} mrad ({np.degrees(new):.1f}°) of play",
                f"Tighten its horn, or replace its gears. {bear}",
            )
        case "servo.thermal", _:
            return Description(
                1 - 1 / factor,
                f"Torque fades as the motors warm, by {1 - 1 / factor:.0%} at the hottest",
                "",
            )
        case "servo.saturation", _:
            limit = f"{new:.3g} N m" if quantity == "max_torque" else f"{new:.3g} rad/s"
            return Description(
                1 / factor,
                f"The servos stop at {limit}, {1 / factor:.0%} of what they are asked for",
                f"Raise the driver's limit if the motors allow it. {bear}",
            )
        case "supply.sag", _:
            amperes = float((robot["supply.voltage"] / robot.servo_values("resistance")).mean())
            return Description(
                new * amperes,
                f"The supply acts as if through {new:.2g} ohm, and so sags when the servos pull"
                " together",
                "Charge or replace the battery, and shorten or thicken its leads. Logging vbat"
                " confirms it.",
            )
        case "body.mass", _:
            added, part = new - old, owner or "The base"
            way = "heavier" if added > 0 else "lighter"
            return Description(
                added,
                f"{part} is {abs(added):.3g} kg {way} than in the model",
                "Weigh it, and correct the model's mass." + (f" {bear}" if robot.floating else ""),
            )
        case "body.com", _:
            size = float(np.linalg.norm(settings)) * np.sign(settings[np.abs(settings).argmax()])
            return Description(
                size,
                f"The centre of mass of {owner} is ({1000 * settings[0]:z.0f},"
                f" {1000 * settings[1]:z.0f}) mm from the model's, along x and y",
                f"Centre the battery and any payload, or move it in the model. {bear}",
            )
        case "body.inertia", "armature":
            return Description(
                new / max(old, 1e-12) if old else 1 + setting,
                f"The joints have {new:.2g} kg m² of rotor inertia, where the model has {old:.2g}",
                refit,
            )
        case "body.inertia", _:
            return Description(
                factor,
                f"{owner} has {factor:.2g} times the model's inertia",
                f"Add what the model lacks, such as a battery, a cover or a boom. {bear}",
            )
        case "imu.tilt", _:
            size, text = float(np.linalg.norm(settings)), ", ".join(f"{x:z.3f}" for x in settings)
            return Description(
                size,
                f"The IMU sits {np.degrees(size):.1f}° askew, by ({text}) rad about its x, y and z",
                "Mount it square, or undo that rotation in the driver. A sloping floor looks alike"
                " until the robot turns round.",
            )
        case _:
            return Description(
                new,
                f"The feet grip with a friction of {new:.2g}, where the model has {old:.2g}",
                f"Try another floor, or rubber on the feet. {bear}",
            )


def _set_options(robot: Robot, values: Mapping[str, float]) -> str:
    rounded = {name: float(f"{value:.3g}") for name, value in values.items()}
    short = abbreviate(rounded, robot.joints)
    if len(short) > 3:
        short = {f"servo.*.{split_name(next(iter(short)))[2]}": float(np.mean([*short.values()]))}
    return " ".join(f"--set '{name}={value:.3g}'" for name, value in short.items())
