"""A twin with a new policy."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from trueup.robot.config.robot_config import parse_config
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.robot import Robot
from trueup.robot.twin import write_twin
from trueup.tasks.choice import TASKS
from trueup.tasks.walk import AXES
from trueup.training.initial_policy import InitialPolicy
from trueup.training.vector_env import EnvConfig


def trained_ranges(lesson: EnvConfig) -> dict[str, tuple[float, float]]:
    robot = lesson.contract.robot
    ranges = lesson.ranges | {n: (robot[n],) * 2 for n in robot.parameters if n in robot.pinned}
    rounded = {name: (_round(low), _round(high)) for name, (low, high) in ranges.items()}
    return abbreviate(rounded, robot.joints)


def write_trained(start: InitialPolicy, lesson: EnvConfig, folder: Path) -> None:
    """The user's own robot.toml changes only where the new policy needs it."""
    robot = start.robot
    document: Any = tomlkit.parse(robot.config_text)
    if start.rewired:
        if robot.config.home is None:
            document["home"] = robot.home.tolist()
        # Replaced where it stands, so that a comment above it stays with it.
        document["policy"] = _wiring(start)
    document["policy"]["file"] = str(lesson.contract.policy.path)
    document["policy"].pop("trained", None)
    document["policy"]["trained"] = {n: list(x) for n, x in trained_ranges(lesson).items()}
    document["policy"]["trained"].add(tomlkit.nl())
    name = next((name for name, task in TASKS.items() if task is lesson.task), None)
    if name and name != robot.config.task.name:
        document.setdefault("task", tomlkit.table())["name"] = name
    # A new normaliser would otherwise change the ranges that `evaluate` draws from.
    for axis, span in zip(AXES, lesson.command_ranges.tolist(), strict=True):
        if name == "walk" and start.rewired and not getattr(robot.config.task, axis):
            document.setdefault("task", tomlkit.table())[axis] = list(map(_round, span))
    write_twin(_described_by(robot, tomlkit.dumps(document)), folder)


def _wiring(start: InitialPolicy) -> dict[str, Any]:
    dropped = {"file", "trained", "sources", "input", "output"}
    table = start.config.model_dump(mode="json", exclude_defaults=True, exclude=dropped)
    terms = tomlkit.array().multiline(True)
    for term in table["observations"]:
        entry = tomlkit.inline_table()
        entry.update(term)
        terms.append(entry if len(term) > 1 else term["term"])
    return table | {"observations": terms}


def _described_by(robot: Robot, text: str) -> Robot:
    stated = parse_config(text, "robot.toml")
    config = robot.config.model_copy(update={"policy": stated.policy, "task": stated.task})
    return replace(robot, config=config, config_text=text)


def _round(value: float) -> float:
    return float(f"{value:.4g}")
