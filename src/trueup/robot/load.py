"""Loading a Robot from a robot.toml, a bare model or a built-in name."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import tomlkit

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing, suggestion
from trueup.files import MEGABYTE, PathLike, read_text
from trueup.robot.config.robot_config import (
    FORMAT,
    RobotConfig,
    ServoConfig,
    parse_config,
    per_joint,
)
from trueup.robot.held import held_joints, stated_holds
from trueup.robot.mjcf.actuators import driven_joints, mimic_joints, scalar_joints
from trueup.robot.mjcf.drives import JointDrive, read_drive
from trueup.robot.mjcf.model import Model, home_key, load_model
from trueup.robot.nominal import model_parameters
from trueup.robot.parameters import catalog
from trueup.robot.parameters.parameter import match_names
from trueup.robot.parameters.presets import PRESETS, preset_name
from trueup.robot.records import read_nominal_values
from trueup.robot.referenced_files import POLICY_SUFFIXES
from trueup.robot.residual import read_residual
from trueup.robot.robot import Robot

BUILTIN = Path(__file__).parent / "builtin"
DEEP_OVERLAP = 0.001
"""The overlap in [m] that is warned of. Shapes that only rest on each other sink in less."""
RobotSource = Robot | PathLike


def load_robot(
    source: RobotSource, set: Mapping[str, float] | None = None, *, trust_code: bool = False
) -> Robot:
    """Load a robot or a twin.

    Args:
        source: A robot.toml, a folder that holds one, an MJCF or URDF file, or the name of a
            built-in robot. A Robot passes through.
        set: Parameter values, by name or pattern, that fitting must leave alone.
        trust_code: Let observation terms run the Python files that robot.toml names.
    """
    try:
        robot = (
            source
            if isinstance(source, Robot)
            else replace(_load(Path(source)), source=os.fspath(source))
        )
    except OSError as error:
        raise TrueupError(f"{error.filename}: cannot be read ({error.strerror}).") from error
    if trust_code:
        robot = replace(robot, trusts_code=True)
    return robot.with_values(set, pin=True) if set else robot


def builtin_names() -> list[str]:
    """List the names of the built-in robots."""
    return sorted(folder.name for folder in BUILTIN.iterdir() if folder.is_dir())


def names_a_robot(argument: str) -> bool:
    """Check whether an argument that could also be a log or a folder of logs is a robot."""
    path = Path(argument)
    if path.suffix.lower() in (".toml", ".xml", ".mjcf", ".urdf", ".onnx"):
        return True
    builtin = argument in builtin_names() and not os.path.lexists(path)
    return builtin or os.path.lexists(path / "robot.toml")


def _load(path: Path) -> Robot:
    builtin = builtin_names()
    if str(path) in builtin and not (path / "robot.toml").exists():
        path = BUILTIN / path
    if path.is_dir():
        if not (path / "robot.toml").exists():
            raise TrueupError(f"{path}: holds no robot.toml. Name the MJCF or URDF file instead.")
        path /= "robot.toml"
    if not path.exists():
        raise TrueupError(f"{path}: no such file, folder or built-in robot ({listing(builtin)}).")
    if path.suffix.lower() in POLICY_SUFFIXES:
        kind = "a policy or a log" if path.suffix.lower() in (".pt", ".pth") else "a policy"
        raise TrueupError(
            f"{path}: is {kind}, not a robot. Run `trueup init MODEL --policy {path}`."
        )
    if path.suffix.lower() == ".toml":
        text, name = read_text(path, 4 * MEGABYTE), path.resolve().parent.name
    else:
        text, name = tomlkit.dumps({"format": FORMAT, "model": path.name}), path.stem
    config = parse_config(text, str(path))
    model_path = path.parent / config.model.replace("\\", "/")
    if not model_path.is_file():
        raise TrueupError(
            f"{path}: the model {model_path} is not a file. Paths are relative to robot.toml."
        )
    model = load_model(model_path)
    try:
        robot = _assemble(name, model, config, text, path.parent.resolve())
    except TrueupError as error:
        raise TrueupError(f"{path}: {error}") from error
    if config.residual is None:
        return robot
    network = read_residual(path.parent / config.residual.replace("\\", "/"), robot.joints)
    return replace(robot, residual=network)


def reconfigure(robot: Robot, **changes: Any) -> Robot:
    """Rebuild a robot from its files, with some keys of robot.toml changed. Pinned values stay."""
    config = robot.config.model_copy(update=changes)
    fresh = _assemble(robot.name, robot.model, config, robot.config_text, robot.folder)
    kept = {name: robot[name] for name in robot.pinned if name in fresh.parameters}
    fresh = replace(
        fresh,
        source=robot.source,
        trusts_code=robot.trusts_code,
        residual=robot.residual,
        holding=robot.holding,
    )
    return fresh.with_values(kept, pin=True)


def changed_values(robot: Robot) -> dict[str, float]:
    """Return the parameter values that differ from those in the robot's files."""
    saved = reconfigure(robot.unpinned()).parameters
    return {n: p.value for n, p in robot.parameters.items() if p.value != saved[n].value}


def values_before_measuring(robot: Robot) -> dict[str, float]:
    """Return the model's own value of each parameter that was fitted, pinned or listed."""
    described = reconfigure(robot.unpinned(), parameters={}, pinned=[], ranges={})
    listed = [
        name for key in robot.config.parameters for name in match_names(key, robot.parameters)
    ]
    values = {name: described[name] for name in (*listed, *robot.pinned)}
    fitted = read_nominal_values(robot.folder)
    return values | {name: value for name, value in fitted.items() if name in robot.parameters}


def _assemble(name: str, model: Model, config: RobotConfig, text: str, folder: Path) -> Robot:
    compiled = model.compiled
    joints = _joints(compiled, config)
    sends_torques = config.servo.law == "torque"
    drives = tuple(read_drive(compiled, compiled.joint(j).id, sends_torques) for j in joints)
    law = _law(config.servo, joints, drives)
    _check_loops(model, joints)
    _check_hardware(compiled, config, len(joints))
    _check_objects(compiled, config.objects, joints)
    _check_touch(config)
    robot = Robot(
        name=name,
        joints=joints,
        home=_home(compiled, joints, config),
        law=law,
        parameters=model_parameters(model, joints, drives, law, config),
        warnings=model.warnings,
        model=model,
        drives=drives,
        held=held_joints(compiled, config.held, joints),
        config=config,
        config_text=text,
        folder=folder,
    )
    robot = robot.with_values(_servo_values(config.servo, joints, law))
    robot = robot.with_values(config.parameters)
    if law == "dc_motor":
        needed = ["supply.voltage"] + [
            f"servo.{joint}.{key}" for joint in joints for key in ("kt", "resistance", "pwm_gain")
        ]
        unset = [name for name in needed if robot[name] == 0]
        if unset:
            raise TrueupError(
                f"a dc_motor needs {unset[0]}. Under [servo], give a preset "
                f"({listing(PRESETS)}), or supply, kt, resistance, pwm_gain and firmware_kp."
            )
    ranged = (*config.ranges, *config.fitted_ranges, *config.policy.trained)
    for pattern in (*ranged, *config.task.every_step):
        match_names(pattern, robot.parameters)
    pinned = [name for pattern in config.pinned for name in match_names(pattern, robot.parameters)]
    warnings = robot.warnings + _overlap_warnings(robot)
    return replace(robot, pinned=frozenset(pinned), warnings=warnings)


def _check_loops(model: Model, joints: tuple[str, ...]) -> None:
    if looped := [joint for joint in joints if joint in model.loop_joints]:
        raise TrueupError(
            f"the URDF closes a loop through {listing(looped, 3)} with a tag that MuJoCo ignores. "
            "Use an MJCF with a <connect> there, or list only other joints under `joints`."
        )


def _overlap_warnings(robot: Robot) -> tuple[str, ...]:
    """Warn of overlapping shapes. They stay, as an MJCF's contacts are its author's choice."""
    pairs = robot.overlaps(DEEP_OVERLAP) if robot.config.contacts else []
    if not pairs:
        return ()
    return (
        f"At home, collision shapes overlap and push on the joints: "
        f"{listing((' with '.join(pair) for pair in pairs), 3)}. Add an <exclude> for each pair to "
        "the model, or set contacts = false in robot.toml.",
    )


def _check_hardware(model: mujoco.MjModel, config: RobotConfig, joints: int) -> None:
    sites = [model.site(index).name for index in range(model.nsite)]
    others = [sensor.site for sensor in (*config.imus.values(), *config.cameras.values())]
    for site in (config.imu.site, config.imu.mounted_at, *others):
        if site is not None and site not in sites:
            raise TrueupError(f"no site '{site}'. {suggestion(site, sites)}")
    if both := config.imus.keys() & config.cameras.keys():
        raise TrueupError(f"an IMU and a camera are both called '{min(both)}'. Rename one.")
    for table in ("calibration", "limits", "safety"):
        for key, value in getattr(config, table):
            per_joint(value, joints, f"{table}.{key}")


def _check_touch(config: RobotConfig) -> None:
    table, parts = config.calibration.touch, config.touch
    if table and len(table.on) != len(parts):
        raise TrueupError(
            f"[calibration.touch] has {len(table.on)} parts, but `touch` lists {len(parts)}."
        )
    for name in table.ignored if table else ():
        if name not in parts:
            raise TrueupError(
                f"`calibration.touch.ignored`: no '{name}'. {suggestion(name, parts)}"
            )


def _check_objects(model: mujoco.MjModel, objects: list[str], joints: tuple[str, ...]) -> None:
    root = model.body_rootid[model.joint(joints[0]).bodyid[0]]
    free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
    solid = model.geom_bodyid[model.geom_contype | model.geom_conaffinity != 0]
    free_bodies = [model.body(body).name for body in np.intersect1d(free, solid) if body != root]
    for name in objects:
        if not name or name not in free_bodies:
            raise TrueupError(
                f"`objects` lists '{name}', which is not a solid body with its own free joint. "
                + suggestion(name, free_bodies)
            )
        if objects.count(name) > 1:
            raise TrueupError(f"`objects` lists '{name}' twice.")


def _joints(model: mujoco.MjModel, config: RobotConfig) -> tuple[str, ...]:
    scalar = scalar_joints(model)
    joints = config.joints or [model.joint(j).name for j in driven_joints(model)]
    joints = joints or [name for name in scalar if model.joint(name).id not in mimic_joints(model)]
    if not joints:
        raise TrueupError("the model has no named hinge or slide joint.")
    if config.joints is None:
        held = stated_holds(model, config.held, ())
        joints = [joint for joint in joints if joint not in held]
        if not joints:
            raise TrueupError("[held] matches every joint. List the driven ones under `joints`.")
    for joint in joints:
        if joint not in scalar:
            raise TrueupError(f"no hinge or slide joint '{joint}'. {suggestion(joint, scalar)}")
        if joints.count(joint) > 1:
            raise TrueupError(f"`joints` lists '{joint}' twice.")
    return tuple(joints)


def _home(model: mujoco.MjModel, joints: tuple[str, ...], config: RobotConfig) -> Floats:
    if config.home is not None:
        return np.array(per_joint(config.home, len(joints), "home"))
    return home_key(model)[[model.joint(joint).qposadr[0] for joint in joints]]


def _law(
    servo: ServoConfig, joints: tuple[str, ...], drives: tuple[JointDrive, ...]
) -> catalog.Law:
    if servo.preset is not None and servo.law not in (None, "dc_motor"):
        raise TrueupError(f'a [servo] preset describes law = "dc_motor", not "{servo.law}".')
    if servo.law or servo.preset:
        return servo.law or "dc_motor"
    if "kp" in (servo.model_extra or {}):
        return "pd"
    if problem := next((drive.problem for drive in drives if drive.problem), None):
        alike = [j for j, drive in zip(joints, drives, strict=True) if drive.problem == problem]
        others = f" The same goes for {listing(alike[1:], 3)}." if alike[1:] else ""
        raise TrueupError(
            f"joint '{alike[0]}' {problem}, which trueup cannot simulate.{others} In a robot.toml, "
            "list under `joints` the joints that your logs command. If that includes this one, say "
            'what drives them under [servo], as in law = "pd".'
        )
    return "pd" if any(drive.values["kp"] > 0 for drive in drives) else "torque"


def _servo_values(
    servo: ServoConfig, joints: tuple[str, ...], law: catalog.Law
) -> dict[str, float]:
    values = {}
    if law == "dc_motor":
        values = {f"servo.{joint}.stick": 1.0 for joint in joints}
    if servo.preset is not None:
        presets = per_joint(servo.preset, len(joints), "servo.preset")
        for joint, name in zip(joints, map(preset_name, presets), strict=True):
            if name not in PRESETS:
                raise TrueupError(f"no servo preset '{name}'. {suggestion(name, PRESETS)}")
            values |= {f"servo.{joint}.{key}": value for key, value in PRESETS[name].values.items()}
            values.setdefault("supply.voltage", PRESETS[name].supply)
    if servo.supply is not None:
        if law != "dc_motor":
            raise TrueupError(
                f'`servo.supply` belongs to law = "dc_motor", and the law is "{law}".'
            )
        values["supply.voltage"] = servo.supply
    for key, value in (servo.model_extra or {}).items():
        if key not in catalog.SERVO[law]:
            known = [*ServoConfig.model_fields, *catalog.SERVO[law]]
            raise TrueupError(
                f'unknown key `servo.{key}` for law "{law}". {suggestion(key, known)}'
            )
        for joint, each in zip(joints, per_joint(value, len(joints), f"servo.{key}"), strict=True):
            values[f"servo.{joint}.{key}"] = each
    return values
