"""The `trueup history` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output
from trueup.cli.advice import errors_without_foreign_options

if TYPE_CHECKING:
    from trueup.experiments.history_rows import HistoryRow
    from trueup.pipeline.history import HistoryResult

_COLUMNS = {
    "simulated": {"fall_rate": "sim falls", "speed_error": "sim speed error", "rmse": "replay"},
    "measured": {"fall_rate": "robot falls", "speed_error": "robot speed error"},
}


def history(
    context: typer.Context,
    project: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The project. Default: the nearest.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="N", help="The iteration to compare with. Default: the first."),
    ] = None,
    add: Annotated[
        str | None, typer.Option(metavar="ROBOT", help="Add this robot as an iteration.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="WORDS", help="The name of the iteration that --add adds.")
    ] = None,
    restore: Annotated[
        str | None, typer.Option(metavar="N", help="Write this iteration's twin and logs to --out.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where --restore writes.")] = None,
    rerun: Annotated[
        str | None, typer.Option(metavar="N", help="Repeat this iteration's steps, and compare.")
    ] = None,
    force: options.ForceOption = False,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """List the project's iterations, verify their hashes, and write history.html.

    Exits with 1 if a stored file is damaged, or a rerun gives a different result.
    """
    with output.working() as progress, errors_without_foreign_options(context):
        result = trueup.history(
            project,
            baseline=baseline,
            add=add,
            name=name,
            restore=restore,
            out=out,
            rerun=rerun,
            force=force,
            trust_code=trust_code,
            progress=progress,
        )
    output.print_result(result, as_json, _print_summary)
    raise typer.Exit(int(not result.passed))


def _print_summary(result: HistoryResult) -> None:
    from trueup.report import figures

    columns = [
        (side, metric)
        for side, metrics in _COLUMNS.items()
        for metric in metrics
        if any(metric in getattr(entry, side) for entry in result.iterations)
    ]

    def cell(entry: HistoryRow, side: str, metric: str) -> str:
        delta = entry.against_baseline[side].get(metric)
        change = (
            f" ({figures.amount(metric, delta.difference, '+')})" if delta and delta.clear else ""
        )
        return figures.amount(metric, getattr(entry, side).get(metric)) + change

    titles = [f"{_COLUMNS[side][metric]} {figures.unit_of(metric)}" for side, metric in columns]
    rows = [
        [
            entry.name,
            ", ".join(entry.changes) + " !" * bool(entry.warnings),
            entry.stage + ", virtual" * entry.virtual,
            *(cell(entry, *column) for column in columns),
            str(entry.runs or "-"),
        ]
        for entry in result.iterations
    ]
    output.print_table([["", "changed", "stage", *titles, "runs"], *rows], left=(0, 1, 2))
    output.print_notes(_notes(result))


def _notes(result: HistoryResult) -> list[str]:
    from trueup.report import figures

    notes = [f"In brackets: clear differences from {result.baseline}."] * (
        len(result.iterations) > 1
    )
    notes += [f"! {each.name}: {text}" for each in result.iterations for text in each.warnings]
    for metric, each in result.prediction.items():
        if metric in _COLUMNS["measured"]:
            gap = f"{figures.factor_of(metric) * each.gap:.3g} {figures.unit_of(metric)}"
            correlation = (
                ""
                if each.correlation is None
                else f", with a correlation of {each.correlation:.2f}"
            )
            notes.append(
                f"Simulation predicted {metric} within {gap} on average{correlation} "
                f"(n = {each.pairs})."
            )
    notes += [f"damaged: {each}" for each in result.problems] or ["Every file matches its hash."]
    if rerun := result.rerun:
        outcome = "the same" if rerun.same else f"DIFFERENT {', '.join(rerun.differences)}"
        steps = " and ".join(rerun.steps) or "nothing to simulate"
        notes += [f"Rerun of {rerun.iteration} ({steps}): {outcome}.", *rerun.notes]
    places = {"Restored": result.restored, "Page": result.page}
    return notes + [f"{title}: {path}" for title, path in places.items() if path]
