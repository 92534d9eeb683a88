"""Makes optimisation variables of a robot's parameters, with priors from the catalogue."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from trueup.optim.variables import PriorTerm, Variable
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot

_UNIT_STD = 0.2
"""The standard deviation of a coordinate between parts of one type, which is about 20%."""
_TYPE_QUANTITIES = ("kp", "kd", "max_torque", "kt", "armature", "damping", "friction")


def make_variables(
    robot: Robot, names: Iterable[str], reach: float, *, tied: bool = True
) -> list[Variable]:
    """Make variables for some parameters, with priors centred on the robot's values.

    Args:
        robot: The robot that has the parameters.
        names: Their names.
        reach: How far a variable may move, in standard deviations of its prior.
        tied: Whether servos of one type share a variable, as do bodies of equal mass.
    """
    groups: dict[Hashable, list[str]] = {}
    for name in names:
        groups.setdefault(type_key(robot, name) if tied else name, []).append(name)
    return [shared_variable(robot, group, reach) for group in groups.values()]


def shared_variable(robot: Robot, names: Sequence[str], reach: float) -> Variable:
    """Make one variable that moves all these parameters, which are of one quantity."""
    values = np.array([robot[name] for name in names])
    scales = np.array([robot.parameters[name].scale for name in names])
    if np.ptp(values) == 0:
        scales[:] = scales.mean()
    means = np.arcsinh(values / scales)
    order = np.argsort(-means, kind="stable")
    ordered, first = tuple(names[at] for at in order), robot.parameters[names[0]]
    return Variable(
        names=ordered,
        scales=tuple(scales[order].tolist()),
        means=tuple(means[order].tolist()),
        physical=(first.low, first.high),
        prior=(PriorTerm(ordered, first.spread),),
        reach=reach * first.spread,
    )


def group_of(variable: Variable) -> tuple[str, ...]:
    """Return the parameters that were tied to a variable's own, including those."""
    key = variable.prior[0].key
    assert isinstance(key, tuple)
    return key


def untied(variable: Variable) -> list[Variable]:
    """Split a variable into one for each parameter. They go on sharing most of their prior."""
    if len(variable.names) == 1:
        return [variable]
    own = min(_UNIT_STD, variable.prior_std / 2)
    return [
        replace(
            variable,
            names=(name,),
            scales=(scale,),
            means=(mean,),
            prior=(*variable.prior, PriorTerm(name, own, variable.prior[0].dof)),
        )
        for name, scale, mean in zip(variable.names, variable.scales, variable.means, strict=True)
    ]


def widened(variable: Variable, factor: float) -> Variable:
    """Multiply the width of a variable's prior, and its reach."""
    prior = tuple(replace(term, std=factor * term.std) for term in variable.prior)
    return replace(variable, prior=prior, reach=factor * variable.reach)


def type_key(robot: Robot, name: str) -> Hashable:
    """Return a key that is equal for the same parameter of parts of one type."""
    family, owner, quantity = split_name(name)
    marks = [f"servo.{owner}.{mark}" for mark in _TYPE_QUANTITIES] if family == "servo" else []
    known = [robot[mark] for mark in marks if mark in robot.parameters]
    return (family, quantity, robot.parameters[name].unit, robot[name], *known)
