"""The `trueup gaps` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output

if TYPE_CHECKING:
    from trueup.diagnosis.gaps.result import GapsResult


def gaps(
    robot: options.RobotArgument,
    logs: options.LogsArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write report.html and gaps.json here.")
    ] = None,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Measure the gaps in proprioception, touch and dynamics separately, and rank them.

    Exits with 1 if a gap affects the task.
    """
    with output.working() as progress:
        loaded = options.load(robot, settings, trust_code)
        result = trueup.gaps(loaded, logs, out=out, seed=seed, force=force, progress=progress)
    output.print_result(result, as_json, lambda x: _print_summary(x, out))
    raise typer.Exit(int(not result.passed))


def _print_summary(result: GapsResult, out: Path | None) -> None:
    from trueup.report.gaps_page import amount, cost, explanation, remark

    print(f"{result.summary}\n")
    rows = [["", "error", "noise floor", "cost to the task"]]
    for gap in result.gaps:
        rows.append([gap.kind, amount(gap, gap.figure), amount(gap, gap.floor), cost(gap)])
        rows += [
            [f"  {x.name}", amount(gap, x.figure), amount(gap, x.floor), f"  {remark(gap, x)}"]
            for x in gap.parts
            if x.wrong
        ]
    output.print_table(rows, left=(0, -1))
    explanations = [f"{x.kind.capitalize()}: {explanation(x)}" for x in result.gaps if x.looks_like]
    missing = [f"{x.code.capitalize()} needs {x.needs}." for x in result.unchecked]
    output.print_notes([*explanations, *missing])
    output.print_notes([f"Page: {out / 'report.html'}"] if out else [])
