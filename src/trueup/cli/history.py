"""`trueup history`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output
from trueup.cli.advice import only_own_advice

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
        Path | None, typer.Argument(metavar="[DIR]", help="The project; by default the nearest.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="N", help="To hold the others against; by default the first."),
    ] = None,
    add: Annotated[
        str | None, typer.Option(metavar="ROBOT", help="Put it on record as it stands.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="WORDS", help="For what --add adds.")] = None,
    restore: Annotated[
        str | None, typer.Option(metavar="N", help="Write its twin and its logs to --out.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For --restore.")] = None,
    rerun: Annotated[
        str | None, typer.Option(metavar="N", help="Do its simulated steps again, and compare.")
    ] = None,
    force: options.ForceOption = False,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Show the project's iterations, verify their hashes, and write a page of them.

    Exits with 1 if the record is damaged, or a rerun comes out otherwise.
    """
    with output.working() as progress, only_own_advice(context):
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
    output.print_warnings(result.warnings)
    if as_json:
        output.print_json(result)
    else:
        _print_table(result)
        output.print_notes(_notes(result))
    raise typer.Exit(int(not result.passed))


def _print_table(result: HistoryResult) -> None:
    from trueup.report import figures

    columns = [
        (side, metric)
        for side, metrics in _COLUMNS.items()
        for metric in metrics
        if any(metric in getattr(entry, side) for entry in result.iterations)
    ]

    def cell(entry: HistoryRow, side: str, metric: str) -> str:
        effect = entry.against_baseline[side].get(metric)
        change = (
            f" ({figures.amount(metric, effect.difference, '+')})"
            if effect and effect.clear
            else ""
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


def _notes(result: HistoryResult) -> list[str]:
    from trueup.report import figures

    notes = [f"In brackets: clear differences from {result.baseline}."] * (
        len(result.iterations) > 1
    )
    notes += [f"! {each.name}: {text}" for each in result.iterations for text in each.warnings]
    for metric, each in result.prediction.items():
        if metric in _COLUMNS["measured"]:
            gap = f"{figures.factor_of(metric) * each.gap:.3g} {figures.unit_of(metric)}"
            tie = (
                ""
                if each.correlation is None
                else f", with a correlation of {each.correlation:.2f}"
            )
            notes.append(
                f"Simulation foretold {metric} within {gap} on average{tie} (n = {each.pairs})."
            )
    notes += [f"damaged: {each}" for each in result.problems] or ["Every file matches its hash."]
    if again := result.rerun:
        outcome = "the same" if again.same else f"OTHER {', '.join(again.differences)}"
        steps = " and ".join(again.steps) or "nothing to simulate"
        notes += [f"Rerun of {again.iteration} ({steps}): {outcome}.", *again.notes]
    places = {"Restored": result.restored, "Page": result.page}
    return notes + [f"{title}: {path}" for title, path in places.items() if path]
