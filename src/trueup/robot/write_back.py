"""Putting parameter values into the user's own MJCF text.

Only attributes that MuJoCo 3 also knows are written. Whatever cannot be written, or does not
take effect, ends up in robot.toml: see `twin`.
"""

from collections.abc import Iterable, Mapping
from math import isclose
from statistics import fmean

import numpy as np

from trueup.robot import catalog
from trueup.robot.actuators import JointDrive, powered_joints
from trueup.robot.model_files import ModelFiles
from trueup.robot.nominal import model_parameters
from trueup.robot.parameter import split_name
from trueup.robot.robot import Robot
from trueup.robot.xml_text import empty_tag
from trueup.signals.rotations import rotate, tilt_quaternion

_JOINT_ATTRIBUTES = {"armature": "armature", "damping": "damping", "friction": "frictionloss"}
_STIFF_ITERATIONS = 5
"""A solver with fewer, as in models tuned for a GPU, cannot settle friction that does not creep."""


def differs(a: float, b: float) -> bool:
    """By more than writing six digits loses."""
    return not isclose(a, b, rel_tol=2e-5, abs_tol=1e-12)


def has_servo(robot: Robot, drive: JointDrive) -> bool:
    """Whether the written MJCF closes the position loop, and not the user's own controller."""
    return drive.values["kp"] > 0 or _gets_actuators(robot)


def plain_values(robot: Robot) -> dict[str, float]:
    """The servos as MuJoCo's position actuators: `kp`, `kd`, `max_torque` and joint `damping`."""
    if robot.law == "torque":
        return {}
    each = robot.servo_values
    if robot.law == "dc_motor":
        per_volt = each("strength") * each("kt") / each("resistance")
        per_duty = per_volt * robot["supply.voltage"]
        by_current = each("strength") * each("kt") * each("max_current")
        columns = {
            "kp": robot.stiffness(),
            "kd": per_duty * each("firmware_damping"),
            "max_torque": np.minimum(
                per_duty * each("max_pwm"), np.where(by_current, by_current, np.inf)
            ),
            "damping": each("damping") + per_volt * each("kt"),
        }
    else:
        strength = np.where([has_servo(robot, d) for d in robot.drives], each("strength"), 1.0)
        columns = {quantity: strength * each(quantity) for quantity in ("kp", "kd", "max_torque")}
    return {
        f"servo.{joint}.{quantity}": float(value)
        for quantity, column in columns.items()
        for joint, value in zip(robot.joints, column, strict=True)
    }


def corrected_files(robot: Robot, stand_ins: Mapping[str, float]) -> ModelFiles:
    """The robot's model files, edited to its values, or to `stand_ins` for them."""
    files, model = robot.model.files(), robot.model.compiled
    filed = {
        n: p.value for n, p in model_parameters(model, robot.joints, robot.drives, "pd").items()
    }
    values = (
        {n: p.value for n, p in robot.parameters.items()} | plain_values(robot) | dict(stand_ins)
    )
    changed = {name for name in filed if name in values and differs(filed[name], values[name])}
    for joint, drive in zip(robot.joints, robot.drives, strict=True):
        prefix = f"servo.{joint}."
        news = {
            n.removeprefix(prefix): values[n]
            for n in changed
            if split_name(n)[:2] == ("servo", joint)
        }
        _write_joint(files, robot, joint, drive, news)
        if len(drive.actuators) == 1 and drive.values["kp"] > 0 and robot.law != "torque":
            _write_actuator(files, robot, drive, news)
    for body in {owner for family, owner, _ in map(split_name, changed) if family == "body"}:
        _write_inertial(files, robot, body)
    if _gets_actuators(robot):
        _add_actuators(files, robot, values)
    if any(name.startswith("obstacle.") for name in changed) and robot.free_joint is None:
        _write_obstacle(files, robot)
    return files


def _gets_actuators(robot: Robot) -> bool:
    return robot.model.converted is not None and robot.law != "torque"


def _write_joint(
    files: ModelFiles, robot: Robot, joint: str, drive: JointDrive, news: Mapping[str, float]
) -> None:
    model = robot.model.compiled
    dof = model.joint(joint).dofadr[0]
    for document, element in files.find("joint", name=joint):
        if not element.within("body"):
            continue
        for quantity in sorted(news.keys() & _JOINT_ATTRIBUTES.keys()):
            attribute = _JOINT_ATTRIBUTES[quantity]
            actuators_part = drive.values[quantity] - getattr(model, f"dof_{attribute}")[dof]
            higher_terms = element.attributes.get(attribute, "").split()[1:]
            own = _numbers(max(news[quantity] - actuators_part, 0.0))
            document.set(element, {attribute: " ".join([own, *higher_terms])})
        if news.get("stick") and model.opt.iterations >= _STIFF_ITERATIONS:
            solref = _numbers(2 * model.opt.timestep, 1)
            solimp = _numbers(*catalog.STICKY_SOLIMP[:3])
            document.set(element, {"solreffriction": solref, "solimpfriction": solimp})


def _write_actuator(
    files: ModelFiles, robot: Robot, drive: JointDrive, news: Mapping[str, float]
) -> None:
    model, actuator = robot.model.compiled, drive.actuators[0]
    gear = model.actuator_gear[model.actuator_outadr[actuator], 0]
    kp, kd, limit = ({**drive.values, **news}[quantity] for quantity in ("kp", "kd", "max_torque"))
    joint = model.joint(model.actuator_trnid[actuator, 0]).name
    for document, element in files.find("*", joint=joint):
        if not element.within("actuator") or element.tag not in ("position", "general"):
            continue
        if "kp" in news or "kd" in news:
            if element.tag == "position":
                document.remove(element, "dampratio")
                document.set(element, {"kp": _numbers(kp / gear**2), "kv": _numbers(kd / gear**2)})
            else:
                factor = kp / drive.values["kp"]
                constant = factor * model.actuator_biasprm[actuator, 0]
                gain = _numbers(factor * model.actuator_gainprm[actuator, 0])
                bias = _numbers(constant, -kp / gear**2, -kd / gear**2)
                document.set(element, {"gainprm": gain, "biasprm": bias})
        if news.get("max_torque"):
            force = limit / abs(gear)
            document.set(element, {"forcerange": _numbers(-force, force)})
            if not model.actuator_forcelimited[actuator]:
                document.set(element, {"forcelimited": "true"})


def _write_inertial(files: ModelFiles, robot: Robot, name: str) -> None:
    body = robot.model.compiled.body(name)
    mass = robot[f"body.{name}.mass"]
    centre = [robot[f"body.{name}.com_{axis}"] for axis in "xyz"]
    factor = mass / body.mass[0]
    for document, element in files.find("body", name=name):
        inertial = next((child for child in element.children if child.tag == "inertial"), None)
        if inertial is None:
            attributes = {
                "pos": _numbers(*centre),
                "quat": _numbers(*body.iquat),
                "mass": _numbers(mass),
                "diaginertia": _numbers(*factor * body.inertia, digits=12),
            }
            document.append_to(element, empty_tag("inertial", attributes))
            continue
        if any(map(differs, centre, body.ipos)):
            document.set(inertial, {"pos": _numbers(*centre)})
        # A thin part is on the edge of the triangle inequality, where rounding could tip it over.
        for attribute, digits in (("mass", 6), ("diaginertia", 12), ("fullinertia", 12)):
            if attribute in inertial.attributes and differs(factor, 1):
                old = np.array(inertial.attributes[attribute].split(), dtype=float)
                document.set(inertial, {attribute: _numbers(*factor * old, digits=digits)})


def _add_actuators(files: ModelFiles, robot: Robot, values: Mapping[str, float]) -> None:
    """A URDF has none. Joints that the logs leave out get the mean gains, to hold them still."""
    model = robot.model.compiled
    powered = [model.joint(joint).name for joint in powered_joints(model)]
    lines = []
    for joint in dict.fromkeys([*robot.joints, *powered]):
        like: Iterable[str] = [joint] if joint in robot.joints else robot.joints
        kp, kd = (fmean(values[f"servo.{j}.{gain}"] for j in like) for gain in ("kp", "kd"))
        attributes = {"name": joint, "joint": joint, "kp": _numbers(kp), "kv": _numbers(kd)}
        if limit := values.get(f"servo.{joint}.max_torque"):
            attributes["forcerange"] = _numbers(-limit, limit)
        lines.append("\n    " + empty_tag("position", attributes))
    main = files.documents[files.main]
    main.append_to(main.root, f"<actuator>{''.join(lines)}\n  </actuator>")


def _write_obstacle(files: ModelFiles, robot: Robot) -> None:
    tilt = tilt_quaternion(robot["obstacle.tilt_x"], robot["obstacle.tilt_y"])
    solid = str(catalog.OBSTACLE_CONTACT["contype"] if robot["obstacle.present"] else 0)
    attributes = {
        "pos": _numbers(*rotate(tilt, [0, 0, robot["obstacle.distance"]]), digits=9),
        "quat": _numbers(*tilt, digits=9),
        "friction": _numbers(robot["obstacle.friction"]),
        "solref": _numbers(robot["obstacle.softness"], 1),
        "contype": solid,
        "conaffinity": solid,
    }
    existing = list(files.find("geom", name=catalog.OBSTACLE_GEOM))
    for document, element in existing:
        document.set(element, attributes)
    if robot["obstacle.present"] and not existing:
        fixed = {key: _numbers(*np.ravel(value)) for key, value in catalog.OBSTACLE_CONTACT.items()}
        geom = empty_tag(
            "geom", {"name": catalog.OBSTACLE_GEOM, "type": "plane"} | fixed | attributes
        )
        main = files.documents[files.main]
        main.append_to(main.root, f"<worldbody>{geom}</worldbody>")


def _numbers(*values: float, digits: int = 6) -> str:
    return " ".join(f"{value + 0.0:.{digits}g}" for value in values)
