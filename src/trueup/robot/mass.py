"""A robot's total mass, and matching it to a mass that the user has weighed."""

import numpy as np

from trueup.errors import TrueupError
from trueup.robot.parameters.catalog import MIN_MASS_FRACTION
from trueup.robot.robot import Robot

_MAX_MASS_RATIO = 3.0
"""The greatest plausible ratio between a weighed mass and the model's."""


def body_masses(robot: Robot) -> dict[int, float]:
    """Return the mass in [kg] of each of the robot's bodies, by its id."""
    model = robot.model.compiled
    bodies = map(model.body, np.flatnonzero(model.body_rootid == robot.root_body))
    known = robot.parameters
    return {
        body.id: robot[name] if (name := f"body.{body.name}.mass") in known else float(body.mass[0])
        for body in bodies
    }


def total_mass(robot: Robot) -> float:
    """Return the robot's mass in [kg], with its payload."""
    return sum(body_masses(robot).values()) + robot["payload.mass"]


def check_weighed(robot: Robot, mass: float, *, base_moves: bool) -> None:
    """Raise an error for a weighed mass in [kg] that a fit could not reach."""
    modelled = total_mass(robot)
    if not modelled / _MAX_MASS_RATIO < mass < modelled * _MAX_MASS_RATIO:
        raise TrueupError(
            f"--mass {mass:g} is too far from the model's {modelled:.4g} kg. Give the whole "
            "robot's mass, in kg."
        )
    if not base_moves:
        with_weighed_base(robot, mass)


def with_weighed_base(robot: Robot, mass: float) -> Robot:
    """Set the base's mass so that the total is `mass` in [kg]. No fixed-base log shows it."""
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
