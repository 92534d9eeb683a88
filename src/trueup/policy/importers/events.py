"""Importing the ranges of domain randomisation from the `events` of an env.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from trueup.errors import listing
from trueup.policy.importers.config_node import ConfigNode, Names
from trueup.policy.importers.imported_config import ByJoint, ImportWarnings
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.robot import Robot

Range = tuple[float, float]

_SERVO_EVENTS = {
    "randomize_actuator_gains": {
        "stiffness_distribution_params": "kp",
        "damping_distribution_params": "kd",
    },
    "randomize_joint_parameters": {"armature_distribution_params": "armature"},
    "pd_gains": {"kp_range": "kp", "kd_range": "kd"},
    "effort_limits": {"effort_limit_range": "max_torque"},
    "joint_armature": {"ranges": "armature"},
    "joint_friction": {"ranges": "friction"},
    "joint_damping": {"ranges": "damping"},
    "encoder_bias": {"bias_range": "offset"},
    "randomize_joint_default_pos": {"pos_distribution_params": "offset"},
}
"""For each event function: the keys of its ranges, and the servo parameter of each."""
_SCALING_BY_DEFAULT = ("pd_gains", "effort_limits", "body_mass")
_NOT_PARAMETERS = ("reset_", "push_", "apply_", "randomize_terrain")
_BASE_NAMES = ("base", "base_link", "trunk", "torso", "pelvis", "body")
_AXES = {"x": "x", "y": "y", "z": "z", "0": "x", "1": "y", "2": "z"}


@dataclass
class TrainedRanges:
    """A reader that turns randomisation events into ranges of parameters."""

    robot: Robot
    joints: Names
    servo: Mapping[str, ByJoint]
    """The nominal values in training, which a range may be relative to."""
    on_newton: bool
    notes: ImportWarnings
    _ranges: dict[str, Range] = field(default_factory=dict)

    def read(self, events: ConfigNode, delays: Mapping[str, Range]) -> dict[str, Range]:
        """Return absolute ranges by parameter name or pattern. Resets and pushes are skipped."""
        self._ranges = {f"servo.{joint}.delay": span for joint, span in delays.items()}
        for _, event in events.items():
            function = event["func"].last_name()
            if function and not function.startswith(_NOT_PARAMETERS):
                self._read_event(function, event)
        rounded = {
            name: (float(f"{low:.6g}"), float(f"{high:.6g}"))
            for name, (low, high) in self._ranges.items()
        }
        return abbreviate(rounded, self.robot.joints)

    def _read_event(self, function: str, event: ConfigNode) -> None:
        params = event["params"]
        usual = "scale" if function in _SCALING_BY_DEFAULT else "abs"
        operation = params["operation"].text(usual) if not params["operation"].is_table else ""
        plain = params["distribution"].value in (None, "uniform", "log_uniform")
        by_axis = function in ("randomize_rigid_body_com", "body_com_offset", "geom_friction")
        if not plain or operation not in ("abs", "add", "scale"):
            self._leave_out(event, "only uniform draws that set, add or scale are read")
        elif params["ranges"].is_table and not by_axis:
            self._leave_out(event, "its ranges are a table")
        elif function == "randomize_rigid_body_material":
            self._material(params)
        elif function == "geom_friction":
            self._sliding_friction(event, operation)
        elif function in ("randomize_rigid_body_mass", "body_mass"):
            self._mass(event, operation)
        elif by_axis:
            self._centre_of_mass(event, params["operation"].text("add"))
        elif function in _SERVO_EVENTS:
            self._servos(event, _SERVO_EVENTS[function], operation)
        else:
            self._leave_out(event, f"trueup has no parameter for {function[:60]}")

    def _material(self, params: ConfigNode) -> None:
        """Read one range of friction that spans both of PhysX's, as MuJoCo and Newton have one."""
        keys = ["static_friction_range"] + ([] if self.on_newton else ["dynamic_friction_range"])
        if ends := [end for key in keys if params[key] for end in params[key].interval()]:
            self._ranges["ground.friction"] = (min(ends), max(ends))
        if params["restitution_range"]:
            self._ranges["ground.restitution"] = params["restitution_range"].interval()

    def _sliding_friction(self, event: ConfigNode, operation: str) -> None:
        ranges, axes = event["params"]["ranges"], event["params"]["axes"].texts()
        sliding = ranges["0"] if ranges.is_table else ranges
        if sliding and operation == "abs" and (not axes or "0" in axes):
            self._ranges["ground.friction"] = sliding.interval()
        else:
            self._leave_out(event, "only absolute ranges of sliding friction are read")

    def _mass(self, event: ConfigNode, operation: str) -> None:
        span = (event["params"]["mass_distribution_params"] or event["params"]["ranges"]).interval()
        bodies = self._bodies(event)
        if operation == "add" and bodies == [self._base]:
            self._ranges["payload.mass"] = span
            return
        for body in bodies:
            self._set(f"body.{body}.mass", span, operation)

    def _centre_of_mass(self, event: ConfigNode, operation: str) -> None:
        ranges = event["params"]["com_range"] or event["params"]["ranges"]
        axes = event["params"]["axes"].texts() or "xyz"
        spans = ranges.items() if ranges.is_table else [(axis, ranges) for axis in axes]
        if any(axis not in _AXES for axis, _ in spans):
            self._leave_out(event, "its ranges are not by axis")
            return
        for body in self._bodies(event):
            for axis, span in spans:
                self._set(f"body.{body}.com_{_AXES[axis]}", span.interval(), operation)

    def _servos(self, event: ConfigNode, quantities: Mapping[str, str], operation: str) -> None:
        params = event["params"]
        patterns = params["asset_cfg"]["joint_names"] or params["asset_cfg"]["actuator_names"]
        joints = (patterns.matching(self.joints) if patterns else self.joints).values()
        if not joints:
            self._leave_out(patterns, "it matches none of the model's joints")
        if params["friction_distribution_params"]:
            reason = "its unit depends on Isaac Sim's version"
            self._leave_out(params["friction_distribution_params"], reason)
        for key, quantity in quantities.items():
            names = {j: f"servo.{j}.{quantity}" for j in joints if j in self.robot.joints}
            if params[key] and not set(names.values()) <= set(self.robot.parameters):
                self._leave_out(params[key], f"a {self.robot.law} servo has no {quantity}")
            elif params[key]:
                for joint, name in names.items():
                    nominal = self.servo.get(quantity, {}).get(joint)
                    self._set(name, params[key].interval(), operation, nominal)

    @property
    def _base(self) -> str:
        return self.robot.model.compiled.body(self.robot.root_body).name

    def _bodies(self, event: ConfigNode) -> list[str]:
        model, patterns = self.robot.model.compiled, event["params"]["asset_cfg"]["body_names"]
        names = (model.body(index).name for index in range(1, model.nbody))
        bodies = {name: name for name in names if f"body.{name}.mass" in self.robot.parameters}
        found = list(patterns.matching(bodies) if patterns else bodies)
        if not found and self._base in bodies and set(patterns.texts()) <= set(_BASE_NAMES):
            self.notes.guesses["trained"] = (
                f"the body '{listing(patterns.texts())}' is taken to be the model's '{self._base}'"
            )
            return [self._base]
        if not found:
            self._leave_out(patterns, "it matches none of the model's bodies")
        return found

    def _set(self, name: str, span: Range, operation: str, nominal: float | None = None) -> None:
        """Apply an operation to a parameter's range. Events on one parameter compound."""
        parameter = self.robot.parameters[name]
        before = self._ranges.get(name) or [parameter.value if nominal is None else nominal]
        ends = [
            {"abs": end, "add": value + end, "scale": value * end}[operation]
            for value in before
            for end in span
        ]
        ends = [min(max(end, parameter.low), parameter.high) for end in ends]
        self._ranges[name] = (min(ends), max(ends))

    def _leave_out(self, entry: ConfigNode, reason: str) -> None:
        self.notes.unsupported.append(f"{entry.place} is not in the trained ranges: {reason}.")
