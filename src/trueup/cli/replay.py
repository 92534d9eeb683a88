"""The `trueup replay` command."""

from pathlib import Path
from typing import Annotated

import typer

import trueup
from trueup.cli import options, output


def replay(
    robot: options.RobotArgument,
    logs: options.LogsArgument,
    horizon: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Restart from the measured state at this interval. By default that is 0.2 if the "
            "base moves freely, and never on a stand.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the predictions, one CSV a log.")
    ] = None,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Replay logs open loop, and measure the model's error."""
    with output.working() as progress:
        progress("Replaying", 0.0)
        fixed = options.parse_settings(settings)
        result = trueup.replay(
            robot, logs, horizon=horizon, out=out, set=fixed, seed=seed, force=force
        )
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
        return
    rows = [output.error_row(*each) for each in (*result.joints.items(), ("all joints", result))]
    output.print_table([["", *output.ERROR_HEADINGS], *rows])
    output.print_horizons({"model": result})
    output.print_gait(result.gait)
    if result.loses_to_baseline:
        print("\nThe model does not predict these logs: it is no better than no model.")
    elif result.is_poor:
        print("\nThe model does not predict these logs: its error is over half the motion.")
    if out is not None:
        print(f"\nPredictions: {out}")
