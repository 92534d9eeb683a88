"""Importing a robot's constants file of mjlab, which holds the actuators that its model lacks."""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np

from trueup.policy.importers.env_servos import read_servos
from trueup.policy.importers.imported_config import ImportedConfig, ImportWarnings
from trueup.policy.importers.joint_names import model_order
from trueup.policy.importers.source.files import SourceFiles, function_names
from trueup.policy.importers.source.results import as_node
from trueup.policy.importers.source.tracer import Tracer
from trueup.policy.importers.source.values import numbers
from trueup.robot.robot import Robot


def robot_function(tree: ast.Module) -> str | None:
    """Return the name of the one function that makes the robot's config, if there is one."""
    names = [name for name in function_names(tree) if re.fullmatch(r"get_\w+_robot_cfg", name)]
    return names[0] if len(names) == 1 else None


def read_constants(path: Path, source: str, files: SourceFiles, robot: Robot) -> ImportedConfig:
    """Import the gains, the torque limits and the rotor inertias."""
    tracer, notes = Tracer(files, {}, _rotor_inertia), ImportWarnings()
    name = robot_function(files.read(path)) or ""
    made = tracer.call(tracer.lookup(tracer.module(path), name))
    entity = as_node(made, path, f"{name}()")
    entity["articulation"]["actuators"].required("the actuators")
    order = {joint: joint for joint in model_order(robot)}
    servo, _ = read_servos(entity, order, 0.0, False, notes)
    return ImportedConfig(source=source, servo=servo, unsupported=tuple(notes.unsupported))


def _rotor_inertia(text: str, operands: list[Any], _: dict[str, Any]) -> float | None:
    """Work out mjlab's inertias at the joint in [kg m²], from those of each stage of a gearbox."""
    name = text.partition("(")[0].removeprefix("mjlab.utils.actuator.")
    values = [numbers(each) for each in operands]
    if len(values) != 2 or values[0] is None or values[1] is None:
        return None
    inertias, ratios = np.ravel(values[0]), np.ravel(values[1])
    if name == "reflected_inertia" and len(inertias) == len(ratios) == 1:
        return float(inertias[0] * ratios[0] ** 2)
    if name == "reflected_inertia_from_two_stage_planetary" and len(inertias) == len(ratios) == 3:
        return float(inertias @ np.square([ratios[1] * ratios[2], ratios[2], 1.0]))
    return None
