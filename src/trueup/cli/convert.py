"""The `trueup convert` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import trueup
from trueup.cli import options, output
from trueup.errors import listing

_MAX_LOGS = 12


def convert(
    logs: options.LogsArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv, .parquet or .mcap file.")
    ] = None,
    robot: Annotated[
        str | None,
        typer.Option("--robot", metavar="ROBOT", help="Its robot.toml says how to read the logs."),
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="The sample rate of a log without times.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Write any log as CSV, Parquet or MCAP. Without --out, only show how it is read."""
    with output.working() as progress:
        from trueup.logs.log import quantity_of

        progress("Reading", 0.0)
        result = trueup.convert(logs, out=out, robot=robot, rate=rate, force=force)
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
        return
    rows = [["log", "s", "rows", "columns"]]
    for log in result.summaries[:_MAX_LOGS]:
        counts = Counter(map(quantity_of, log.columns))
        kinds = (f"{name} ({count})" if count > 1 else name for name, count in counts.most_common())
        rows.append([log.name, f"{log.seconds:.1f}", str(log.rows), listing(kinds)])
    output.print_table(rows, left=(0, -1))
    if (more := len(result.summaries) - _MAX_LOGS) > 0:
        print(f"and {more} more")
    if out is not None:
        print(f"\nWrote {out}")
