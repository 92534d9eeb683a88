"""A robot's total mass, and making it agree with the scales."""

import numpy as np

from trueup.errors import TrueupError
from trueup.robot.parameters.catalog import MIN_MASS_FRACTION
from trueup.robot.robot import Robot

_BELIEVABLE = 3.0
"""The greatest ratio between a weighed mass and the model's."""


def body_masses(robot: Robot) -> dict[int, float]:
    """kg, by the id of each of the robot's bodies."""
    model = robot.model.compiled
    bodies = map(model.body, np.flatnonzero(model.body_rootid == robot.root_body))
    known = robot.parameters
    return {
        body.id: robot[name] if (name := f"body.{body.name}.mass") in known else float(body.mass[0])
        for body in bodies
    }


def total_mass(robot: Robot) -> float:
    """kg, with the payload."""
    return sum(body_masses(robot).values()) + robot["payload.mass"]


def check_weighed(robot: Robot, mass: float, *, base_moves: bool) -> None:
    """Refuse a weighed mass, kg, that a fit could not meet."""
    modelled = total_mass(robot)
    if not modelled / _BELIEVABLE < mass < modelled * _BELIEVABLE:
        raise TrueupError(
            f"--mass {mass:g} is too far from the model's {modelled:.4g} kg. Give the whole "
            "robot's mass, in kg."
        )
    if not base_moves:
        with_weighed_base(robot, mass)


def with_weighed_base(robot: Robot, mass: float) -> Robot:
    """With whatever `mass`, kg, leaves over in the base, which no log from a stand can weigh."""
    root = robot.model.compiled.body(robot.root_body)
    name = f"body.{root.name}.mass"
    is_still = root.jntnum[0] == (robot.free_joint is not None)
    if not is_still or name not in robot.parameters or name in robot.pinned:
        raise TrueupError(
            "With the base held still, --mass can only correct the base's own mass. That needs a "
            "named top body that has a mass, has no driven joint, and is not in --set."
        )
    rest = total_mass(robot) - robot[name]
    if mass - rest < MIN_MASS_FRACTION * robot[name]:
        raise TrueupError(
            f"--mass {mass:g} leaves next to nothing for {root.name}: the other bodies weigh "
            f"{rest:.4g} kg. Correct their masses with --set."
        )
    return robot.with_values({name: mass - rest})
