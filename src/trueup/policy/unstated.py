"""Detecting and explaining a policy's inputs that nothing computes and robot.toml omits."""

from collections.abc import Sequence
from typing import Any

import tomlkit

from trueup.errors import listing
from trueup.policy.importers import microduck
from trueup.robot.config.policy_config import TermConfig
from trueup.robot.robot import Robot


def is_unstated(term: TermConfig, robot: Robot) -> bool:
    """Check whether a term is only a placeholder for an input, whose values would be invented."""
    if term.term == "height_scan":
        # The metadata names the scan, and only robot.toml can say that the ground is flat.
        return robot.config.policy.observations is None
    is_placeholder = term.term == "constant" and term.name is not None and term.value is None
    return is_placeholder and not microduck.is_pose_command(term, robot)


def problem(widths: dict[str, int], inputs: int) -> str:
    """Describe the unstated terms, given how many of the policy's `inputs` each fills."""
    terms = listing((f"{name} ({width})" for name, width in widths.items()), len(widths))
    return (
        f"Nothing gives {sum(widths.values())} of the policy's {inputs} inputs, so it is not run: "
        f"{terms}."
    )


def remedy(terms: Sequence[TermConfig], robot: Robot) -> str:
    """Propose the lines of robot.toml that would define the unstated ones among the terms."""
    unstated = [term for term in terms if is_unstated(term, robot)]
    constants = [_line(term, value=term.fixed_value) for term in unstated]
    if robot.config.policy.observations is None:
        lead = "List the terms under [policy] in robot.toml, and compute these in Python"
        rows = (_computed(term) if term in unstated else _line(term) for term in terms)
        lines = ["observations = [", *(f"  {row}" for row in rows), "]"]
    else:
        lead = "Compute them in Python, with these in their place in `policy.observations`"
        lines = [_computed(term) for term in unstated]
    otherwise = "Or, if the policy is meant to get fixed values there, state those:"
    return "\n  ".join([f"{lead} (needs --trust-code):", *lines, otherwise, *constants])


def _computed(term: TermConfig) -> str:
    name = term.name or term.term
    function = f"terms.py:{name if name.isidentifier() else 'compute'}"
    return _line(term, term="function", name=name, value=None, function=function)


def _line(config: TermConfig, /, **changes: Any) -> str:
    table = tomlkit.inline_table()
    keys = config.model_dump(mode="json", exclude_defaults=True) | changes
    table.update({key: value for key, value in keys.items() if value is not None})
    return f"{table.as_string()},"
