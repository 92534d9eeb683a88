"""`trueup demo`."""

from pathlib import Path
from typing import Annotated

import typer

import trueup
from trueup.cli import options, output
from trueup.cli.fit import finish


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where everything goes; trueup-demo by default."),
    ] = None,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Record a virtual duck, fit it, and write the report."""
    with output.working() as progress:
        result = trueup.demo(out=out, seed=seed, force=force, progress=progress)
    if not as_json:
        print("A simulated duck, with hidden differences from its model, was recorded and fitted.")
    finish(result.fit, result if as_json else None)
