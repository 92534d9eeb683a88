"""The aspects of a robot, such as its servo model or policy, which are compared and swapped."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from trueup.experiments.iteration import Change
from trueup.files import hash_of
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.referenced_files import referenced_files
from trueup.robot.robot import Robot
from trueup.robot.write_back import differs

BODY, SERVO, CALIBRATION, RUNTIME = "body model", "servo model", "calibration", "runtime"
RANDOMISATION, REWARD, POLICY = "randomisation", "reward", "policy"
ASPECTS = (BODY, SERVO, CALIBRATION, RUNTIME, RANDOMISATION, REWARD, POLICY)
_BY_FAMILY = dict.fromkeys(("servo", "supply", "link", "loop", "encoder"), SERVO)
_BY_FAMILY |= dict.fromkeys(("imu", "touch"), CALIBRATION)
_ACTION_KEYS = ("rate", "action_clip", "target_low", "target_high", "low_pass", "slew")
_BY_KEY = {
    **dict.fromkeys(("base", "joints", "held", "contacts", "bench", "touch", "objects"), BODY),
    "servo": SERVO,
    **dict.fromkeys(("calibration", "imu", "imus", "cameras", "log", "sensors"), CALIBRATION),
    **dict.fromkeys(("filters", "limits", "safety", "driver"), RUNTIME),
    **{f"policy.{key}": RUNTIME for key in _ACTION_KEYS},
    **dict.fromkeys(("ranges", "task.every_step"), RANDOMISATION),
    "task": REWARD,
    **dict.fromkeys(("policy", "home"), POLICY),
}
"""The aspect of each key of robot.toml. A dotted key overrides its table."""
_GEOMETRY_FIELDS = (
    *("body_parentid", "body_pos", "body_quat", "site_pos", "site_quat", "mesh_vert"),
    *("jnt_type", "jnt_pos", "jnt_axis", "jnt_range", "jnt_stiffness", "qpos0", "qpos_spring"),
    *("geom_type", "geom_size", "geom_pos", "geom_quat", "geom_friction", "geom_solref"),
    *("geom_solimp", "geom_condim", "geom_contype", "geom_conaffinity", "hfield_data"),
    *("eq_data", "tendon_stiffness", "tendon_range", "wrap_prm"),
)
_SOLVER_OPTIONS = (
    "timestep",
    "gravity",
    "iterations",
    "ls_iterations",
    "impratio",
    "cone",
    "solver",
)
_NOT_SIMULATED = (
    *("calibration.", "imus.", "cameras.", "imu.frame", "imu.mounted_at", "log.", "safety."),
    *("driver.", "ranges.", "policy.trained.", "task.every_step", "train --"),
)
AspectValues = dict[str, dict[str, Any]]
"""Values by aspect, and then by parameter name or key of robot.toml."""


def aspect_of(parameter: str) -> str:
    """Return the aspect that a parameter belongs to."""
    return _BY_FAMILY.get(parameter.partition(".")[0], BODY)


def describe(robot: Robot) -> AspectValues:
    """Collect the values that decide a robot's behaviour, whichever file states them."""
    described: AspectValues = {aspect: {} for aspect in ASPECTS}
    for name, parameter in robot.parameters.items():
        described[aspect_of(name)][name] = parameter.value
    table = robot.config.model_dump(mode="json", exclude_defaults=True)
    table |= {"joints": list(robot.joints), "home": robot.home.round(6).tolist()}
    table |= {"base": "free" if robot.floating else "fixed"}
    table["servo"] = {"law": robot.law, "encoder": robot.config.servo.encoder}
    for key, value in _flattened(table):
        is_path = key.startswith("policy.") and key.endswith((".file", ".sources"))
        if (aspect := _aspect_of_key(key)) and not is_path:
            described[aspect][key] = value
    described[BODY]["geometry and solver"] = _geometry_hash(robot.model.compiled)
    if robot.residual is not None:
        described[SERVO]["residual"] = robot.residual.digest
    policy = robot.config.policy
    if policy.file is not None and (robot.folder / policy.file).exists():
        paths = [
            path for name, path in referenced_files(robot).items() if name not in policy.sources
        ]
        paths += [w for path in paths if (w := path.with_name(f"{path.name}.data")).exists()]
        described[POLICY]["network"] = _digest(list(map(hash_of, paths)))[:12]
    return described


def hashes(described: AspectValues) -> dict[str, str]:
    """Return a SHA-256 hash of each aspect, with floats rounded to five significant digits."""

    def rounded(value: Any) -> Any:
        return f"{value:z.5g}" if isinstance(value, float) else value

    return {
        aspect: _digest({key: rounded(value) for key, value in entries.items()})
        for aspect, entries in described.items()
    }


def changes(before: Robot, after: Robot) -> dict[str, tuple[Change, ...]]:
    """List the changes in each aspect, largest first. One that all joints have is listed once."""
    old, new, found = describe(before), describe(after), {}
    for aspect in ASPECTS:
        keys = dict.fromkeys([*new[aspect], *old[aspect]])
        pairs = {key: (old[aspect].get(key), new[aspect].get(key)) for key in keys}
        changed = {key: pair for key, pair in pairs.items() if _differ(*pair)}
        listed = [
            Change(key=key, before=was, after=now, unit=_unit(after, key))
            for key, (was, now) in abbreviate(changed, after.joints).items()
        ]
        if listed:
            found[aspect] = tuple(sorted(listed, key=lambda each: -_magnitude(after, each)))
    return found


def confounded(changed: Collection[str], trained: bool, fitted: bool = False) -> list[str]:
    """Return the changed aspects whose effects one test cannot separate, or none.

    A new policy does not count if it follows from training. Nor does the randomisation after a
    fit, since a fit drops the ranges that no longer contain its values.
    """
    changed = [aspect for aspect in changed if not (fitted and aspect == RANDOMISATION)]
    follows = trained or RANDOMISATION in changed or REWARD in changed
    names = [aspect for aspect in changed if not (aspect == POLICY and follows)]
    return names if len(names) > 1 else []


def simulates_alike(changed: Mapping[str, tuple[Change, ...]]) -> bool:
    """Return whether these changes affect only training or a real robot, and no simulation."""
    return all(
        each.key.startswith(_NOT_SIMULATED) for listed in changed.values() for each in listed
    )


def mixed(first: Robot, second: Robot, taken: Collection[str]) -> Robot:
    """Return `first` with the aspects in `taken` from `second`. Both need the same joints."""
    source = {aspect: second if aspect in taken else first for aspect in ASPECTS}
    parameters = {
        name: parameter
        for aspect in (SERVO, BODY, CALIBRATION)
        for name, parameter in source[aspect].parameters.items()
        if aspect_of(name) == aspect
    }
    config = source[BODY].config
    for key, aspect in sorted(_BY_KEY.items(), key=lambda pair: "." in pair[0]):
        table, _, entry = key.partition(".")
        value = getattr(source[aspect].config, table)
        if entry:
            value = getattr(config, table).model_copy(update={entry: getattr(value, entry)})
        config = config.model_copy(update={table: value})
    return replace(
        source[BODY],
        config=config,
        parameters=parameters,
        law=source[SERVO].law,
        drives=source[SERVO].drives,
        residual=source[SERVO].residual,
        home=source[POLICY].home,
        folder=source[POLICY].folder,
    )


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _aspect_of_key(key: str) -> str | None:
    parts = key.split(".")
    return _BY_KEY.get(".".join(parts[:2])) or _BY_KEY.get(parts[0])


def _geometry_hash(model: mujoco.MjModel) -> str:
    digest = hashlib.sha256()
    values = [getattr(model, name) for name in _GEOMETRY_FIELDS] + [
        getattr(model.opt, n) for n in _SOLVER_OPTIONS
    ]
    for value in values:
        digest.update((np.round(np.array(value, dtype=float), 6) + 0.0).tobytes())
    return digest.hexdigest()[:12]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _differ(old: Any, new: Any) -> bool:
    return differs(old, new) if isinstance(old, float) and isinstance(new, float) else old != new


def _parameter_name(robot: Robot, key: str) -> str | None:
    name = key if key in robot.parameters else key.replace("*", robot.joints[0])
    return name if name in robot.parameters else None


def _unit(robot: Robot, key: str) -> str:
    return robot.parameters[name].unit if (name := _parameter_name(robot, key)) else ""


def _magnitude(robot: Robot, change: Change) -> float:
    """Return a change's size relative to its prior. Settings rank first, training records last."""
    name = _parameter_name(robot, change.key)
    if change.key.startswith("policy.trained."):
        return 0.0
    if name is None or change.before is None or change.after is None:
        return np.inf
    before, after = np.arcsinh(
        np.divide([change.before, change.after], robot.parameters[name].scale)
    )
    return float(
        abs(after - before) / robot.parameters[name].spread * (1 + 3 * ("*" in change.key))
    )
