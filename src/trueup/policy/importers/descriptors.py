"""Isaac Lab's IO descriptors, which have the joints in their resolved order."""

from math import prod

from trueup.policy.importers import sections
from trueup.policy.importers.config_node import ConfigNode, Names
from trueup.policy.importers.imported_config import ImportedConfig, ImportWarnings
from trueup.policy.importers.joint_names import bind_joints
from trueup.policy.importers.observations import BY_FUNCTION, RawTerm, finish_terms, flat_ground
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.policy.terms import TERMS
from trueup.robot.robot import Robot

_SERVO_KEYS = {
    "kp": "default_joint_stiffness",
    "kd": "default_joint_damping",
    "armature": "default_joint_armature",
}
_SCAN_OFFSET = 0.5


def joint_order(file: ConfigNode, robot: Robot) -> Names | None:
    """All of the simulator's joints, in its order."""
    names = _articulation(file)["joint_names"]
    return _bound(names, robot) if names else None


def read_descriptors(
    file: ConfigNode, source: str, robot: Robot, policy: Policy | None
) -> ImportedConfig:
    doubts, articulation = ImportWarnings(), _articulation(file)
    joints = list((joint_order(file, robot) or {}).values())
    actions = _actions(file["actions"], robot, doubts)
    servo = {name: articulation[key].by_position(joints) for name, key in _SERVO_KEYS.items()}
    home = articulation["default_joint_pos"].by_position(joints)
    drafts = []
    for entry in sections.observed_group(file["observations"]).elements():
        drafts.append(_draft(entry, actions.joints, robot, doubts))
        if entry["joint_pos_offsets"] and drafts[-1].term == "joint_pos":
            sensed = drafts[-1].options.get("joints", actions.joints)
            home |= entry["joint_pos_offsets"].by_position(sensed)
    period = file["scene"]["dt"]
    return ImportedConfig(
        source=source,
        rate=sections.rate_of(period.positive(), period) if period else None,
        home=home,
        # An actuator that is computed in Python leaves zeros here.
        servo={name: values for name, values in servo.items() if any(values.values())},
        significant_digits=7,
        **actions.fields(),
        **finish_terms(drafts, len(actions.joints), policy, doubts, layout=None),
        guesses=doubts.guesses,
        unsupported=tuple(doubts.unsupported),
    )


def _articulation(file: ConfigNode) -> ConfigNode:
    articulations = file["articulations"]
    first = next((entry for _, entry in articulations.items()), articulations["robot"])
    return articulations["robot"] or first


def _bound(names: ConfigNode, robot: Robot) -> Names:
    return bind_joints(names.texts(), robot, names.place)


def _actions(entries: ConfigNode, robot: Robot, doubts: ImportWarnings) -> sections.Actions:
    actions = sections.Actions()
    for action in entries.elements():
        if not action["joint_names"]:
            doubts.unsupported.append(f"{action.place} does not act on joints, and is left out.")
            continue
        joints = list(_bound(action["joint_names"], robot).values())
        positions = action["full_path"].last_name() == "JointPositionAction"
        actions.add(action, joints, positions, doubts)
        actions.scale |= action["scale"].by_position(joints)
        actions.offset |= action["offset"].by_position(joints)
        actions.add_listed_limits(action["clip"], joints)
    if not actions.joints:
        raise entries.error("has no action on joints, which is the kind that trueup runs")
    return actions


def _draft(entry: ConfigNode, driven: list[str], robot: Robot, doubts: ImportWarnings) -> RawTerm:
    function = (entry["full_path"] or entry["name"]).required("a function").last_name()
    term, size = BY_FUNCTION.get(function), None
    if entry["shape"]:
        size = prod(each.count() for each in entry["shape"].elements()[:8])
    if term == "command" and size not in (None, 3):
        term = None
    options = entry["overloads"]
    draft = sections.draft_term(function, term, entry, options, options["history_length"].count(0))
    draft.size = size
    sections.note_modifiers(entry["extras"]["modifiers"], draft, doubts)
    if draft.term == "height_scan":
        flat_ground(draft, robot, _SCAN_OFFSET)
    if draft.term and TERMS[draft.term].width == "joints" and entry["joint_names"]:
        joints = list(_bound(entry["joint_names"], robot).values())
        if joints != driven:
            draft.options["joints"] = joints
    return draft
