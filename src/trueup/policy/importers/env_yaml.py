"""`params/env.yaml`, of Isaac Lab or of mjlab: the task's config, with patterns for joints."""

from collections import defaultdict
from math import isfinite

from trueup.errors import listing
from trueup.policy.importers import sections
from trueup.policy.importers.entry import Entry, Names
from trueup.policy.importers.env_terms import read_terms
from trueup.policy.importers.events import TrainedRanges
from trueup.policy.importers.joint_names import bind_joints, breadth_first, model_joints
from trueup.policy.importers.observations import finish_terms
from trueup.policy.importers.stated import Doubts, Stated
from trueup.policy.onnx_policy import Policy
from trueup.robot.robot import Robot

ORDER_GUESS = "the joint order is not stated; Isaac Sim's is breadth-first, siblings by name"
_SERVO_KEYS = {
    "kp": ("stiffness",),
    "kd": ("damping",),
    "armature": ("armature",),
    "max_torque": ("effort_limit", "effort_limit_sim"),
    "friction": ("frictionloss",),
    "damping": ("viscous_damping",),
}
_PLAIN_ACTUATORS = ("", "ImplicitActuator", "IdealPDActuator", "DelayedPDActuator")
_NO_TORQUE_LIMIT = 1e8


def robot_entry(env: Entry) -> Entry:
    scene = env["scene"]
    table = scene["entities"] if is_mjlab(env) else scene
    driven = (e for _, e in table.items() if e.is_table and (e["actuators"] or e["articulation"]))
    return table["robot"] or next(driven, table["robot"]).required("the robot")


def is_mjlab(env: Entry) -> bool:
    return "entities" in env["scene"]


def read_env(
    env: Entry, source: str, order: Names | None, robot: Robot, policy: Policy | None
) -> Stated:
    """`order` has the simulator's joints in its own order, where another file gives them."""
    doubts, entity = Doubts(), robot_entry(env)
    order_is_known = order is not None or is_mjlab(env)
    if is_mjlab(env):
        order = order or {joint: joint for joint in model_joints(robot)}
        order = {name: joint for name, joint in order.items() if joint in robot.joints}
    elif order is None:
        order = _guess_order(entity["joint_sdk_names"], robot)
        doubts.guesses["joints"] = ORDER_GUESS
    step = env["sim"]["mujoco"]["timestep"] if is_mjlab(env) else env["sim"]["dt"]
    rate = sections.rate_of(step.positive() * env["decimation"].count(), env["decimation"])
    home = _home(entity["init_state"]["joint_pos"], order, doubts)
    actions = _actions(env, order, home, doubts)
    servo, delays = _servos(entity, order, step.positive(), doubts)
    trained = TrainedRanges(robot, order, servo, doubts).read(env["events"], delays)
    # An action that lists its joints settles its own order, but not that of the observations.
    order_doubt = None if order_is_known or "joints" in doubts.guesses else ORDER_GUESS
    drafts = read_terms(env, order, order_doubt, actions.joints, robot, doubts)
    return Stated(
        source=source,
        rate=rate,
        home=home,
        servo=servo,
        trained=trained,
        commands=_commands(env, doubts),
        **actions.fields(),
        **finish_terms(drafts, len(actions.joints), policy, doubts),
        guesses=doubts.guesses,
        unsupported=tuple(doubts.unsupported),
    )


def _guess_order(sdk_names: Entry, robot: Robot) -> Names:
    listed = bind_joints([name for name in sdk_names.texts() if name], robot, sdk_names.place)
    spelled = {joint: name for name, joint in listed.items()}
    return {spelled.get(j, j): j for j in breadth_first(robot) if j in spelled or not spelled}


def _note_unmatched(patterns: Entry, names: Names, doubts: Doubts) -> bool:
    if strays := patterns.unmatched(names):
        doubts.unsupported.append(
            f"{patterns.place}: no joint of the model matches {listing(map(repr, strays))}."
        )
    return bool(strays)


def _home(pose: Entry, order: Names, doubts: Doubts) -> dict[str, float]:
    if pose.value is None:
        return {}
    if pose.is_table and _note_unmatched(pose, order, doubts):
        doubts.guesses["home"] = f"some patterns of `{pose.key}` match no joint of the model"
    return _numbers(pose, order, 0.0)


def _numbers(entry: Entry, names: Names, default: float) -> dict[str, float]:
    entries = entry.by_pattern(names)
    return {j: entries[j].number() if j in entries else default for j in names.values()}


def _actions(env: Entry, order: Names, home: dict[str, float], doubts: Doubts) -> sections.Actions:
    actions = sections.Actions()
    for name, action in env["actions"].items():
        if not action:
            continue
        patterns = action["actuator_names" if is_mjlab(env) else "joint_names"]
        if not patterns:
            doubts.unsupported.append(f"{action.place} does not act on joints, and is left out.")
            continue
        if strays := patterns.unmatched(order):
            raise patterns.error(
                f"has {strays[0]!r:.60}, which matches none of the model's joints "
                f"({listing(order.values())})"
            )
        keeps_order = action["preserve_order"].flag(False) and not is_mjlab(env)
        names = patterns.matching(order, in_pattern_order=keeps_order)
        if keeps_order and len(names) == len(patterns.elements()) == len(order):
            doubts.guesses.pop("joints", None)
        # mjlab writes no class. Its position and velocity actions alone have a default offset.
        positions = (
            "use_default_offset" in action and "vel" not in name
            if is_mjlab(env)
            else action["class_type"].last_name() == "JointPositionAction"
        )
        actions.add(action, list(names.values()), positions, doubts)
        actions.scale |= _numbers(action["scale"], names, 1.0)
        if action["scale"].is_table:
            _note_unmatched(action["scale"], names, doubts)
        if action["use_default_offset"].flag(True):
            actions.offset |= {joint: home[joint] for joint in names.values() if joint in home}
        else:
            actions.offset |= _numbers(action["offset"], names, 0.0)
        for joint, limits in action["clip"].by_pattern(names).items():
            actions.limits[joint] = limits.interval(infinite=True)
    if not actions.joints:
        raise env["actions"].error("has no action on joints, which is the kind that trueup runs")
    return actions


def _servos(
    entity: Entry, order: Names, step: float, doubts: Doubts
) -> tuple[dict[str, dict[str, float]], dict[str, tuple[float, float]]]:
    """The servo parameters by their last name, and each joint's range of delay, s."""
    groups = entity["articulation"]["actuators"].elements()
    groups += [group for _, group in entity["actuators"].items()]
    servo: dict[str, dict[str, float]] = defaultdict(dict)
    delays: dict[str, tuple[float, float]] = {}
    for group in filter(None, groups):
        patterns = group["joint_names_expr"] or group["target_names_expr"]
        _note_unmatched(patterns, order, doubts)
        names = patterns.matching(order)
        for quantity, keys in _SERVO_KEYS.items():
            entry = group[keys[0]] or group[keys[-1]]
            for joint, each in entry.by_pattern(names).items():
                value = each.number(infinite=quantity == "max_torque")
                if value < 0:
                    raise each.expected("0 or more")
                if isfinite(value) and value < _NO_TORQUE_LIMIT:
                    servo[quantity][joint] = value
        if longest := (group["max_delay"] or group["delay_max_lag"]).count(0):
            shortest = min((group["min_delay"] or group["delay_min_lag"]).count(0), longest)
            delays |= dict.fromkeys(names.values(), (shortest * step, longest * step))
        kind = group["class_type"].last_name()
        if kind not in _PLAIN_ACTUATORS or group["saturation_effort"] or group["motor_params"]:
            doubts.unsupported.append(
                f"{group.place} is a {kind or 'DC motor'}. Only its gains and limits are read, and "
                "not how its torque falls with speed."
            )
        if any(each.number() for each in group["friction"].by_pattern(names).values()):
            doubts.unsupported.append(
                f"{group['friction'].place} is left out: its unit depends on Isaac Sim's version."
            )
    return dict(servo), delays


def _commands(env: Entry, doubts: Doubts) -> dict[str, tuple[float, float]]:
    ranges = sections.command_ranges(env["commands"])
    for _, term in env["curriculum"].items():
        for stage in term["params"]["velocity_stages"].elements():
            widened = ranges | sections.axis_ranges(stage)
            if widened != ranges:
                doubts.guesses["commands"] = "training may have ended before its last stage"
            ranges = widened
    return ranges
