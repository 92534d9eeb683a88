"""The `trueup ablate` command."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

import trueup
from trueup.cli import options, output

if TYPE_CHECKING:
    from trueup.workflows.ablate import AblateResult


def ablate(
    robot: options.RobotArgument,
    logs: options.OptionalLogsArgument = None,
    task: options.TaskOption = None,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Find the inputs that a policy uses, and check their scales.

    Exits with 1 if an input that the policy uses has a different scale in the logs.
    """
    with output.working() as progress:
        loaded = options.load(robot, settings, trust_code)
        result = trueup.ablate(loaded, logs or None, task=task, seed=seed, progress=progress)
    output.print_result(result, as_json, lambda x: _print_summary(x, bool(logs)))
    raise typer.Exit(int(not result.passed))


def _print_summary(result: AblateResult, with_logs: bool) -> None:
    print(
        f"With every input, {result.failure_rate:.0%} of episodes fail. With one held at its"
        " mean:\n"
    )
    rows = [["", "use", "actions change", "fails", "falls", "simulated", "logged", ""]]
    for term in result.terms:
        rates = [f"{x:.0%}" for x in (term.sensitivity, term.failure_rate, term.fall_rate)]
        for each in (term, *(one for one in term.inputs if one.mismatch)):
            start = (
                [term.name, term.use, *rates]
                if each is term
                else [f"  {each.name}", "", f"{each.sensitivity:.0%}", "", ""]
            )
            sizes = [
                "-" if x is None else f"±{float(f'{x:.2g}'):g}"
                for x in (each.simulated, each.logged)
            ]
            rows.append([*start, *sizes, "<- another scale" if each.mismatch else ""])
    output.print_table([row if with_logs else row[:-2] for row in rows], left=(0, 1, 7))
    output.print_notes(
        f"To compare {t.name}, log {t.needs.replace(', ...', ' and on')}."
        for t in result.terms
        if t.needs
    )
