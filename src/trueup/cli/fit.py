"""The `trueup fit` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output

if TYPE_CHECKING:
    from trueup.identification.result import FitResult


_MAX_TRADE_OFFS = 3


def fit(
    robot: options.RobotArgument,
    logs: options.LogsArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the twin and its report go.")],
    validate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LOGS",
            help="Held-out logs, which are only scored. May repeat. By default a "
            "quarter of the data is held out, and fitted too once the twin has been scored.",
        ),
    ] = None,
    settings: options.SetOption = None,
    mass: Annotated[
        float | None, typer.Option(metavar="KG", help="The measured mass of the whole robot.")
    ] = None,
    also: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT", help="Also try com, inertia, gear, length or spring. May repeat."
        ),
    ] = None,
    bayes: Annotated[
        bool, typer.Option("--bayes", help="Also store draws from the posterior. Takes longer.")
    ] = False,
    residual: Annotated[
        bool, typer.Option("--residual", help="Add a small network for unmodelled effects.")
    ] = False,
    track: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN",
            help="Track these parameters of a twin through the logs, instead of a full fit. May "
            "repeat.",
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep tracking while the logs grow.")
    ] = False,
    seed: options.SeedOption = 0,
    force: options.ForceOption = False,
    ray: options.RayOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fit a model to logs, and write a corrected twin.

    Ctrl-C keeps the best fit so far. Exits with 1 if the twin is worse than the original, or if
    its error is of the order of the motion.
    """
    with output.working() as progress:
        fixed = options.parse_settings(settings)
        result = trueup.fit(
            robot,
            logs,
            validate=validate or None,
            out=out,
            set=fixed,
            mass=mass,
            also=also or (),
            bayes=bayes,
            residual=residual,
            track=track or (),
            follow=follow,
            seed=seed,
            force=force,
            ray=ray,
            progress=progress,
        )
    output.print_result(result, as_json, _print_summary)
    if not result.validation.passed:
        if as_json:
            output.print_warnings([result.validation.summary])
        raise typer.Exit(1)


def _print_summary(result: FitResult) -> None:
    from trueup.report.changes import main_changes

    validation = result.validation
    models = {"original": validation.before, "twin": validation.after, "bare MJCF": validation.bare}
    print(f"\n{validation.summary}\n")
    rows = [output.error_row(name, errors) for name, errors in models.items() if errors]
    headings = [each.replace("rad", validation.unit) for each in output.ERROR_HEADINGS]
    output.print_table([["", *headings], *rows])
    output.print_horizons({"original": validation.before, "twin": validation.after})
    if validation.refitted:
        print("\nAfter this test, the twin was refitted on all the data.")
    output.print_gait(result.gait)
    if changes := main_changes(result):
        print()
        output.print_table([["What changed most", "original", "twin", ""], *changes], left=(0, -1))
    if result.inseparable:
        more = len(result.inseparable) - _MAX_TRADE_OFFS
        lines = [
            *result.inseparable[:_MAX_TRADE_OFFS],
            *[f"and {more} more, in the report"] * (more > 0),
        ]
        print("\nThe logs cannot tell apart:", *lines, sep="\n  ")
    selected = [effect.name.lower() for effect in result.effects if effect.kept]
    if tracking := result.tracking:
        print(f"\nTracked over {tracking.stretches} segments, {tracking.new_stretches} new.")
        print(*[f"Drift:   {each.summary}" for each in tracking.drifts] or ["No drift."], sep="\n")
    else:
        print(f"\nEffects: {', '.join(selected) or 'none'}")
    print(f"Twin:    {result.out}\nReport:  {Path(result.out or '', 'report.html')}")
    output.print_iteration(result.iteration)
