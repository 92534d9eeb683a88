"""The `trueup replay` command."""

from pathlib import Path
from typing import Annotated

import typer

import trueup
from trueup.cli import options, output


def replay(
    robot: options.RobotArgument,
    logs: options.LogsArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the predictions, one CSV a log.")
    ] = None,
    settings: options.SetOption = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="Has no effect: nothing here is random.")
    ] = 0,
    force: options.ForceOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Replay logs open loop, and measure the model's error."""
    with output.working() as progress:
        progress("Replaying", 0.0)
        fixed = options.parse_settings(settings)
        result = trueup.replay(robot, logs, out=out, set=fixed, force=force)
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
        return
    rows = [output.error_row(*each) for each in (*result.joints.items(), ("all joints", result))]
    output.print_table([["", *output.ERROR_HEADINGS], *rows])
    if result.is_poor:
        print("\nThe model does not predict these logs: its error is over half the motion.")
    if out is not None:
        print(f"\nPredictions: {out}")
