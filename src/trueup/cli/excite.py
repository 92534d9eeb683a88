"""The `trueup excite` command."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output
from trueup.errors import listing

if TYPE_CHECKING:
    from trueup.excitation.generate import ExciteResult


def excite(
    robot: options.RobotArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write.")],
    kind: Annotated[str, typer.Option(help="multisine (optimised), chirp or steps.")] = "multisine",
    standing: Annotated[
        bool, typer.Option("--standing", help="Design it for a robot that stands on its feet.")
    ] = False,
    joints: options.JointOption = None,
    amplitude: Annotated[
        float, typer.Option(metavar="RAD", help="The largest amplitude of a joint target.")
    ] = 0.5,
    seconds: Annotated[float, typer.Option(metavar="S", help="The motion's duration.")] = 30.0,
    rate: options.RateOption = None,
    settings: options.SetOption = None,
    seed: options.SeedOption = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Design a safe motion that excites the parameters, for `record --motion` to play.

    For a twin, the motion targets the parameters that its fit left uncertain.
    """
    with output.working() as progress:
        result = trueup.excite(
            robot,
            out=out,
            kind=kind,
            standing=standing,
            joints=joints,
            amplitude=amplitude,
            seconds=seconds,
            rate=rate,
            set=options.parse_settings(settings),
            seed=seed,
            force=force,
            progress=progress,
        )
    output.print_result(result, as_json, _print_summary)


def _print_summary(result: ExciteResult) -> None:
    print(f"\n{result.seconds:g} s of {result.kind}, simulated on {result.robots} robots.\n")
    rows = [[each.kind, f"{each.used:.0%}", each.where] for each in result.margins]
    output.print_table([["Limit", "used", ""], *rows], left=(0, -1))
    now = {"fit": "the twin's", "priors": "the priors'"}[result.against]
    print(f"\nA fit should narrow the intervals to about {result.narrowing:.0%} of {now} width.")
    if weak := [each.names[0] for each in result.parameters if each.narrowing > 0.5]:
        print(f"It will not halve those of {listing(weak, 4)}.")
    file, stance = shlex.quote(str(result.out)), " --standing" * result.standing
    print(
        f"\nPlay it with: trueup record ROBOT --driver DRIVER --motion {file} "
        f"--rate {result.rate:g}{stance}"
    )
