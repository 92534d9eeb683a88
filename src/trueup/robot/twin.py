"""Saving a robot as a folder: its corrected model, and a robot.toml for the rest."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from trueup.robot.config.policy_config import PolicyConfig
from trueup.robot.config.robot_config import FORMAT, ServoConfig
from trueup.robot.load import changed_values, load_robot, reconfigure
from trueup.robot.mjcf.model_files import refuse_existing
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.ranges import fitted_ranges
from trueup.robot.referenced_files import copy_referenced_files, referenced_files
from trueup.robot.robot import Robot
from trueup.robot.write_back import corrected_files, differs, has_servo, plain_values

_NOTES = {
    "parameters": "What the MJCF cannot hold, or holds only roughly. These win over it.",
    "fitted_ranges": "The next fit replaces these. Your own belong under [ranges], which wins.",
}
"""The comment at the head of each table that is rewritten whenever a twin is saved."""


def write_twin(robot: Robot, folder: Path, stand_ins: Mapping[str, float] | None = None) -> Robot:
    """Write a robot into an empty folder, and return it as it loads from there.

    The model is written first and read back. Every value that it did not take goes into robot.toml,
    so the twin is right even where an edit to the MJCF has no effect.

    Args:
        robot: The robot to save.
        folder: The folder to write into.
        stand_ins: Values for the MJCF alone, such as a constant friction for one that varies.
    """
    path = folder / "robot.toml"
    refuse_existing([path, *(folder / file.name for file in referenced_files(robot).values())])
    model = corrected_files(robot, stand_ins or {}).write(folder)
    document = _settings(robot, model.relative_to(folder).as_posix())
    copy_referenced_files(robot, folder, document)
    # A DC motor described under [parameters] would not load without them.
    essential = ("kt", "resistance", "pwm_gain", "voltage") if robot.law == "dc_motor" else ()
    unlisted = robot.config.servo.preset is None
    rest = {n: p.value for n, p in robot.parameters.items() if unlisted and n.endswith(essential)}
    _write_settings(path, document, robot, rest)
    reloaded = load_robot(path)
    for name, parameter in robot.parameters.items():
        rounded_pin = name in robot.pinned and reloaded[name] != parameter.value
        if rounded_pin or differs(reloaded[name], parameter.value):
            rest[name] = parameter.value
    _write_settings(path, document, robot, rest)
    return load_robot(path)


def copy_robot(robot: Robot, folder: Path) -> None:
    """Copy a robot's files unchanged if they describe it exactly, or else call `write_twin`."""
    pins = reconfigure(robot.unpinned()).pinned
    if robot.model.converted is not None or robot.pinned != pins or changed_values(robot):
        write_twin(robot, folder)
        return
    document: Any = tomlkit.parse(robot.config_text)
    document["model"] = robot.model.files().write(folder).relative_to(folder).as_posix()
    copy_referenced_files(robot, folder, document)
    refuse_existing([path := folder / "robot.toml"])
    path.write_text(tomlkit.dumps(document), encoding="utf-8")


def bare_model(twin: Robot) -> Robot:
    """Return a saved twin as stock MuJoCo runs its MJCF. Plain motors get the twin's PD gains."""
    law = ServoConfig(law="torque" if twin.law == "torque" else "pd")
    bare = reconfigure(
        replace(twin.unpinned(), residual=None),
        servo=law,
        parameters={},
        ranges={},
        fitted_ranges={},
        pinned=[],
        contacts=True,
        policy=PolicyConfig(),
    )
    plain = plain_values(twin)
    gains = [
        f"servo.{joint}.{gain}"
        for joint, drive in zip(twin.joints, twin.drives, strict=True)
        for gain in ("kp", "kd")
        if plain and not has_servo(twin, drive)
    ]
    return bare.with_values({name: plain[name] for name in gains})


def bare_conditions(twin: Robot, conditions: Mapping[str, float]) -> dict[str, float]:
    """Translate a log's gains and load into the values that a user would set in the bare model."""
    usual, stated = plain_values(twin), plain_values(twin.with_values(conditions))
    load = {name: value for name, value in conditions.items() if name.startswith("body.")}
    return load | {name: value for name, value in stated.items() if differs(value, usual[name])}


def _settings(robot: Robot, model: str) -> Any:
    """Return the user's robot.toml as a tomlkit document, updated with what the fit settled."""
    document: Any = _without(_without(robot.config_text, "parameters").as_string(), "fitted_ranges")
    document["format"], document["model"] = FORMAT, model
    config = robot.config
    if robot.model.converted is not None or config.joints is not None:
        document.setdefault("joints", list(robot.joints))
    if not config.contacts:
        document["contacts"] = False
    if robot.pinned:
        pinned = {name: True for name in robot.parameters if name in robot.pinned}
        document["pinned"] = list(abbreviate(pinned, robot.joints))
    else:
        document.pop("pinned", None)
    law = config.servo.law
    if robot.law == "pd" and not robot.stiffness().all():
        law = "pd"  # An actuator without a position gain no longer shows it.
    for key, value in (("law", law), ("preset", config.servo.preset)):
        if value is not None and document.get("servo", {}).get(key) != value:
            document.setdefault("servo", tomlkit.table())[key] = value
    return document


def _without(text: str, name: str) -> tomlkit.TOMLDocument:
    """Remove a table but keep its comments, which for tomlkit include those above the next one."""
    document = tomlkit.parse(text)
    table = document.get(name)
    if isinstance(table, Table) and not table.is_super_table():
        for key in list(table):
            del table[key]
        header = rf"""(?m)^[ \t]*\[[ \t"']*{name}[ \t"']*\][ \t]*\n?"""
        note = f"(# {re.escape(_NOTES[name])}\n)?"
        document = tomlkit.parse(re.sub(header + note, "", tomlkit.dumps(document)))
    document.pop(name, None)
    return document


def _write_settings(
    path: Path, document: tomlkit.TOMLDocument, robot: Robot, values: Mapping[str, float]
) -> None:
    table = tomlkit.table()
    table.add(tomlkit.comment(_NOTES["parameters"]))
    rounded = {name: _rounded(robot, name) for name in robot.parameters if name in values}
    for name, value in abbreviate(rounded, robot.joints).items():
        entry = tomlkit.item(value)
        if unit := robot.parameters[name.replace("*", robot.joints[0], name not in rounded)].unit:
            entry.comment(unit)
        table[name] = entry
    text = tomlkit.dumps(document).rstrip() + "\n"
    if values:
        text += "\n" + tomlkit.dumps({"parameters": table})
    if ranges := fitted_ranges(robot):
        table = tomlkit.table().add(tomlkit.comment(_NOTES["fitted_ranges"]))
        table.update({name: list(x) for name, x in abbreviate(ranges, robot.joints).items()})
        text += "\n" + tomlkit.dumps({"fitted_ranges": table})
    path.write_text(text, encoding="utf-8")


def _rounded(robot: Robot, name: str) -> float:
    parameter = robot.parameters[name]
    if name in robot.pinned:
        return parameter.value
    return min(max(float(f"{parameter.value:.6g}"), parameter.low), parameter.high)
