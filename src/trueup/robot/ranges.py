"""The two tables of ranges in robot.toml: the user's own, and the one that a fit writes."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import tomlkit

from trueup.robot.config.robot_config import parse_config
from trueup.robot.parameters.parameter import abbreviate, match_names
from trueup.robot.robot import Robot

Ranges = dict[str, tuple[float, float]]
_DIGITS = 4


def by_name(robot: Robot, table: Mapping[str, tuple[float, float]]) -> Ranges:
    """Expand the patterns in a table of ranges to parameter names. Later keys win."""
    return {n: span for key, span in table.items() for n in match_names(key, robot.parameters)}


def fitted_ranges(robot: Robot) -> Ranges:
    """Return the fitted ranges, except where a parameter is now pinned or outside its range."""
    return {
        name: (max(low, parameter.low), min(high, parameter.high))
        for name, (low, high) in by_name(robot, robot.config.fitted_ranges).items()
        if low <= (parameter := robot.parameters[name]).value <= high and name not in robot.pinned
    }


def with_fitted_ranges(robot: Robot, ranges: Ranges) -> tuple[Robot, list[str]]:
    """Add a fit's ranges to a robot, and drop each of the user's that excludes the fitted value.

    Returns:
        The new robot, and the names of the parameters whose range was dropped.
    """
    down, up = (Context(_DIGITS, way).create_decimal for way in (ROUND_FLOOR, ROUND_CEILING))
    rounded = {n: (float(down(repr(a))), float(up(repr(b)))) for n, (a, b) in ranges.items()}
    table = fitted_ranges(robot) | rounded
    table = abbreviate({n: table[n] for n in robot.parameters if n in table}, robot.joints)
    robot = replace(robot, config=robot.config.model_copy(update={"fitted_ranges": table}))
    stated = by_name(robot, robot.config.ranges)
    dropped = [
        n for n, (low, high) in stated.items() if n in ranges and not low <= robot[n] <= high
    ]
    kept: Ranges = {}
    for key, span in robot.config.ranges.items():
        names = match_names(key, robot.parameters)
        rest = [name for name in names if name not in dropped]
        for each in [key] if rest == names else rest:
            kept.pop(each, None)
            kept[each] = span
    return with_stated_ranges(robot, kept) if dropped else robot, dropped


def with_stated_ranges(robot: Robot, ranges: Ranges) -> Robot:
    """Return the robot with `[ranges]` replaced, in the text of its robot.toml too."""
    document = tomlkit.parse(robot.config_text)
    document.pop("ranges", None)
    table = {key: list(span) for key, span in ranges.items()}
    text = tomlkit.dumps(document) + (f"\n{tomlkit.dumps({'ranges': table})}" if table else "")
    config = robot.config.model_copy(update={"ranges": parse_config(text, "robot.toml").ranges})
    return replace(robot, config=config, config_text=text)
