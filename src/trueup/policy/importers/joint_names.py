"""Binding a file's joint names to the model's, and the orders that trainers put joints in."""

from collections.abc import Sequence

from trueup.errors import TrueupError, suggestion
from trueup.logs.names.spelling import match_joints
from trueup.robot.mjcf.actuators import scalar_joints
from trueup.robot.robot import Robot


def model_order(robot: Robot) -> list[str]:
    """Order the driven joints as mjlab does: depth-first, with siblings as in the model's file."""
    return [joint for joint in scalar_joints(robot.model.compiled) if joint in robot.joints]


def breadth_first(robot: Robot) -> list[str]:
    """Order the driven joints as PhysX usually does: level by level, with siblings by name."""
    children = child_joints(robot)
    order = list(children[None])
    for joint in order:
        order += children[joint]
    return order


def depth_first(robot: Robot) -> list[str]:
    """Order the driven joints as Newton usually does: limb by limb, with siblings by name."""
    children = child_joints(robot)
    order, stack = [], children[None][::-1]
    while stack:
        order.append(stack.pop())
        stack += children[order[-1]][::-1]
    return order


def usual_orders(robot: Robot) -> list[list[str]]:
    """Return the joint orders of PhysX, mjlab and Newton."""
    return [breadth_first(robot), model_order(robot), depth_first(robot)]


def child_joints(robot: Robot) -> dict[str | None, list[str]]:
    """Map each driven joint, and None for the base, to its driven children, sorted by name."""
    model = robot.model.compiled
    last_joint: dict[int, str | None] = {0: None}
    children: dict[str | None, list[str]] = {joint: [] for joint in (None, *robot.joints)}
    for body in map(model.body, range(1, model.nbody)):
        parent = last_joint[int(body.parentid[0])]
        for index in range(body.jntadr[0], body.jntadr[0] + body.jntnum[0]):
            if (name := model.joint(index).name) in robot.joints:
                children[parent].append(name)
                parent = name
        last_joint[body.id] = parent
    return {joint: sorted(names) for joint, names in children.items()}


def bind_joints(names: Sequence[str], robot: Robot, place: str) -> dict[str, str]:
    """Map every name to the model's joint, in order. `place` is the file and key, for errors."""
    known = scalar_joints(robot.model.compiled)
    bound = match_joints(names, known)
    for name in names:
        if name not in bound:
            raise TrueupError(
                f"{place} names the joint {name!r:.80}, which {robot.model.path.name} lacks. "
                f"{suggestion(name[:80], known)}"
            )
        if names.count(name) > 1:
            raise TrueupError(f"{place} lists the joint '{name}' twice.")
    return bound
