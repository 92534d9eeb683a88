"""The `trueup demo` command."""

from pathlib import Path
from typing import Annotated

import typer

import trueup
from trueup.cli import options, output


def demo(
    robot: Annotated[str, typer.Option(metavar="duck|hand", help="The virtual robot.")] = "duck",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The output folder. Default: trueup-demo."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Skip retraining.")] = False,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Run the whole loop on a virtual robot: diagnose, fit, retrain and retest."""
    from trueup.demos.demo import DemoResult

    with output.narrating(as_json) as (tell, progress):
        result = trueup.demo(
            robot=robot, out=out, quick=quick, seed=seed, force=force, tell=tell, progress=progress
        )
    if as_json:
        output.print_json(result)
        return
    print(f"\n{result.summary}\n")
    if isinstance(result, DemoResult):
        rows = [["", "falls %", "speed error m/s", "model error mrad"]] + [
            [name, f"{100 * x.fall_rate:.1f}", f"{x.speed_error:.3f}", f"{1000 * x.rmse:.1f}"]
            for name, x in (("before", result.before), ("after", result.after))
        ]
    else:
        rows = [["", *result.before]] + [
            [name, *map(output.number, x.values())]
            for name, x in (("before", result.before), ("after", result.after))
        ]
    output.print_table(rows)
    page = result.out / "report.html"
    output.print_notes(["All of this is simulation.", f"Twin: {result.out}", f"Page: {page}"])
