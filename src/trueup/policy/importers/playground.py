"""Importing a task of MuJoCo Playground, or the script with which Playground plays its policy."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from trueup.errors import TrueupError, listing
from trueup.policy.importers import sections
from trueup.policy.importers.config_node import ConfigNode
from trueup.policy.importers.imported_config import ImportedConfig, ImportWarnings
from trueup.policy.importers.observations import finish_terms
from trueup.policy.importers.source.files import SourceFiles, function_names
from trueup.policy.importers.source.results import action_fields, as_node, observed
from trueup.policy.importers.source.tracer import Tracer
from trueup.policy.importers.source.values import Clock, Namespace, Signal, Unknown, numbers
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.robot.mjcf.actuators import driven_joints, scalar_joints
from trueup.robot.robot import Robot

_USUAL_GAIT_HERTZ = 1.5
_COMMAND = Signal(term="command", width=3)
_SENSOR = re.compile(
    r"mjx_env\.get_sensor_data\(model, data, '(.+)'\)|data\.sensor\('(.+)'\)\.data"
)
_GRAVITY = re.compile(
    r"\(data\.site_xmat\[model\.site\('(.+)'\)\.id\](\.reshape\(3, 3\))?\.T @ \[0, 0, -1\]\)"
)
_KEYFRAME = re.compile(r"model\.keyframe\('(.+)'\)\.(qpos\[7:\]|ctrl)")
_SENSED = {
    int(mujoco.mjtSensor.mjSENS_GYRO): "base_ang_vel",
    int(mujoco.mjtSensor.mjSENS_VELOCIMETER): "base_lin_vel",
}
_SERVO_ARRAYS = {"model.actuator_gainprm[:, 0]": "kp", "model.dof_damping[6:]": "damping"}
_HARMLESS_CHANGES = ("model.opt.", "model.vis.", "model.actuator_biasprm[:, 1]")


def is_task(tree: ast.Module) -> bool:
    """Check whether a file defines a task, as `joystick.py` does."""
    return "default_config" in function_names(tree) and bool(_classes_with(tree, "step"))


def is_player(tree: ast.Module) -> bool:
    """Check whether a file plays a policy in MuJoCo, as `play_g1_joystick.py` does."""
    return "load_callback" in function_names(tree) and bool(_classes_with(tree, "get_control"))


def _classes_with(tree: ast.Module, method: str) -> list[str]:
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
    return [node.name for node in classes if method in function_names(node)]


def read_task(
    path: Path, source: str, files: SourceFiles, robot: Robot, policy: Policy | None
) -> ImportedConfig:
    """Import a task from its `default_config`, and from its class's `reset` and `step`."""
    trace = _Trace(path, files, robot)
    tracer, scope = trace.tracer, trace.tracer.module(path)
    table = tracer.call(tracer.lookup(scope, "default_config"))
    config = as_node(table, path, "default_config()")
    rate = sections.rate_of(config["ctrl_dt"].positive(), config["ctrl_dt"])
    if config["action_repeat"].count(1) != 1:
        raise config["action_repeat"].error("is not 1, so the policy's rate is not settled")
    task = Namespace(tracer.lookup(scope, _classes_with(files.read(path), "step")[-1]))
    tracer.fixed |= {"self._config": table, "self.dt": 1 / rate}
    tracer.fixed |= dict.fromkeys(("info.command", "state.info.command"), _COMMAND)
    tracer.call_method(task, "__init__")
    tracer.call_method(task, "reset")
    state, info = trace.state, trace.state["info"]
    # The first step shows how the clock advances, and the second what the policy then sees.
    start = _stop_clock(info, "phase")
    tracer.call_method(task, "step", state, trace.action)
    trace.restart_clock(info, "phase", start, rate)
    tracer.call_method(task, "step", state, trace.action)
    return replace(trace.config(source, rate, policy), commands=_commands(config))


def read_player(
    path: Path, source: str, files: SourceFiles, robot: Robot, policy: Policy | None
) -> ImportedConfig:
    """Import a player from its `load_callback`, and from its controller's `get_control`."""
    trace = _Trace(path, files, robot)
    tracer = trace.tracer
    imports = (node for node in files.read(path).body if isinstance(node, ast.ImportFrom))
    # A player takes only its model and its gamepad from other files.
    tracer.fixed |= {
        alias.asname or alias.name: Unknown(alias.name)
        for node in imports
        if (node.module or "").startswith("mujoco_playground")
        for alias in node.names
    }
    tracer.fixed |= {n: Unknown(n) for n in ("self._counter", "self._policy", "self._joystick")}
    tracer.call(tracer.lookup(tracer.module(path), "load_callback"))
    made = [each for each in tracer.instances if "get_control" in each]
    if len(made) != 1:
        raise TrueupError(f"{path}: `load_callback` makes {len(made)} controllers, and not one.")
    controller = made[0]
    step = as_node(tracer.stores.get("model.opt.timestep"), path, "model.opt.timestep")
    steps = as_node(controller.get("_n_substeps"), path, "n_substeps")
    rate = sections.rate_of(step.positive() * steps.count(), steps)
    start = _stop_clock(controller, "_phase")
    tracer.call_method(controller, "get_control")
    trace.restart_clock(controller, "_phase", start, rate)
    tracer.call_method(controller, "get_control")
    trace.targets = [tracer.stores.get("data.ctrl[:]")]
    return trace.config(source, rate, policy)


def _stop_clock(table: Namespace, key: str) -> Clock | None:
    """Mark the phases under `key`, so that what a step adds to them can be seen."""
    if (start := numbers(table.get(key))) is None:
        return None
    table[key] = clock = Clock(start=start)
    return clock


def _commands(config: ConfigNode) -> dict[str, tuple[float, float]]:
    table, keys = config["command_config"], ("lin_vel_x", "lin_vel_y", "ang_vel_yaw")
    spans = []
    if holder := next((each for each in (config, table) if each[keys[0]]), None):
        spans = [holder[key].interval() for key in keys]
    elif table["a"]:
        spans = [(-abs(most), abs(most)) for most in table["a"].numbers()]
    elif table["min"]:
        spans = list(zip(table["min"].numbers(), table["max"].numbers(), strict=False))
    return dict(zip(("vx", "vy", "wz"), spans, strict=False))


class _Trace:
    """A Tracer that knows MuJoCo's arrays, and what it has seen of the policy."""

    def __init__(self, path: Path, files: SourceFiles, robot: Robot) -> None:
        self._path, self._robot, self._model = path, robot, robot.model.compiled
        self._driven = [self._model.joint(j).name for j in driven_joints(self._model)]
        self._sensed = scalar_joints(self._model)
        self._clock_guess: str | None = None
        self._observation: Any = Unknown("the observation")
        self.action = Signal(term="actions", width=len(self._driven))
        self.targets: list[Any] = []
        self.state = Namespace(info=Namespace(), data=Unknown("data"))
        models = dict.fromkeys(("model", "self._mj_model", "self.mj_model"), Unknown("model"))
        others = {name: Unknown(name) for name in ("data", "mjx_env", "self._get_reward")}
        self.tracer = Tracer(files, models | others, self._recognise)

    def restart_clock(self, table: Namespace, key: str, before: Clock | None, rate: float) -> None:
        """Replace the phases under `key` with a clock that runs as they did in the last step."""
        after, table[key] = table.get(key), Unknown("phase")
        if before is None or not isinstance(after, Clock) or after.modulus is None:
            return
        if np.shape(after.start) != np.shape(before.start):
            return
        advance = np.ravel(after.start - before.start)
        if not np.allclose(advance, advance[0]):
            return
        low, high = ((advance[0] + end) * rate / (2 * np.pi) for end in after.drawn)
        hertz = low
        if high > low:
            hertz = (
                _USUAL_GAIT_HERTZ if low <= _USUAL_GAIT_HERTZ <= high + 1e-9 else (low + high) / 2
            )
            self._clock_guess = (
                f"training drew the gait's frequency from {low:g} to {high:g} Hz; this is "
                f"{hertz:g} Hz"
            )
        table[key] = replace(after, start=before.start, slope=2 * np.pi * hertz, drawn=(0.0, 0.0))

    def config(self, source: str, rate: float, policy: Policy | None) -> ImportedConfig:
        """Collect what has been traced."""
        notes, vector = ImportWarnings(), self._observation
        if isinstance(vector, Namespace):
            vector = vector.get("state", vector.get("obs"))
        seen = observed(vector, f"{self._path}: the observation", self._sensed, self._driven)
        actions = action_fields(self.targets, self._driven, seen, str(self._path))
        if len(seen.sites) > 1:
            raise TrueupError(
                f"{self._path}: the policy reads sensors at {listing(sorted(seen.sites))}, and "
                "trueup gives a policy one IMU."
            )
        for raw in seen.terms:
            raw.guess = self._clock_guess if raw.term == "gait_phase" else raw.guess
        return ImportedConfig(
            source=source,
            rate=rate,
            home=seen.home or actions["action_offset"],
            imu_site=min(seen.sites, default=None),
            servo=self._servo(notes),
            **actions,
            **finish_terms(seen.terms, len(self._driven), policy, notes, None),
            guesses=notes.guesses,
            unsupported=tuple(notes.unsupported),
        )

    def _servo(self, notes: ImportWarnings) -> dict[str, dict[str, float]]:
        """Read the gains that the code writes into the model, and warn of its other changes."""
        servo = {}
        for array, value in self.tracer.stores.items():
            if array in _SERVO_ARRAYS:
                joints = self._driven if "actuator" in array else self._sensed
                servo[_SERVO_ARRAYS[array]] = as_node(value, self._path, array).by_position(joints)
            elif array.startswith("model.") and not array.startswith(_HARMLESS_CHANGES):
                notes.unsupported.append(f"{self._path}: its change to `{array}` is left out.")
        return servo

    def _recognise(self, text: str, operands: list[Any], keywords: dict[str, Any]) -> Any:
        sure = not self.tracer.unsure
        if text.startswith("mjx_env.step(") and len(operands) > 2:
            self.targets.append(operands[2] if sure else None)
        elif text.startswith("mjx_env.State(") and operands and isinstance(operands[-1], Namespace):
            self.state["info"] = operands[-1]
        elif text.startswith("state.replace(") and sure:
            self._observation = keywords.get("obs", self._observation)
            return self.state
        elif text.startswith("self._policy.run(") and sure:
            self._observation = next((x for x in operands if isinstance(x, Namespace)), None)
            return [[self.action]]
        elif re.fullmatch(r"\(\(self._counter % \d+\) == 0\)", text):
            return True
        elif text == "self._joystick.get_command()":
            return _COMMAND
        return self._reading(text)

    def _reading(self, text: str) -> Any:
        """Tell which of the robot's readings, or which pose of the model, an expression is."""
        if text in ("data.qpos[7:]", "data.qvel[6:]"):
            kind = "joint_pos_absolute" if "qpos" in text else "joint_vel"
            return Signal(term=kind, width=len(self._sensed))
        if found := _GRAVITY.fullmatch(text):
            return Signal(
                term="projected_gravity", width=3, site=self._named("site", found[1]).name
            )
        if found := _KEYFRAME.fullmatch(text):
            key = self._named("key", found[1])
            return key.ctrl.copy() if found[2] == "ctrl" else key.qpos[7:].copy()
        if found := _SENSOR.fullmatch(text):
            sensor = mujoco.mj_name2id(
                self._model, mujoco.mjtObj.mjOBJ_SENSOR, found[1] or found[2]
            )
            if sensor >= 0 and (term := _SENSED.get(int(self._model.sensor_type[sensor]))):
                site = self._model.site(self._model.sensor_objid[sensor]).name
                return Signal(term=term, width=3, site=site)
        return None

    def _named(self, kind: str, name: str) -> Any:
        try:
            return getattr(self._model, kind)(name)
        except KeyError as error:
            raise TrueupError(
                f"{self._path}: uses the {kind} {name!r:.60}, which {self._robot.model.path.name} "
                "lacks. Give the task's own scene, from the folder `xmls` of its robot."
            ) from error
