"""The `trueup compare` command."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

import trueup
from trueup.cli import options, output

if TYPE_CHECKING:
    from trueup.experiments.metric_changes import MetricChange
    from trueup.pipeline.compare import CompareResult

_MAX_CHANGES = 6
_ATTRIBUTED_METRICS = ("fall_rate", "speed_error", "rmse")


def compare(
    before: Annotated[
        str,
        typer.Argument(metavar="A", help="An iteration, a twin, a policy or a unit's logs."),
    ],
    after: Annotated[str, typer.Argument(metavar="B", help="What to compare A with.")],
    robot: Annotated[
        str | None,
        typer.Option("--robot", metavar="ROBOT", help="The robot that a policy or logs belong to."),
    ] = None,
    logs: Annotated[
        list[str] | None,
        typer.Option(
            "--logs", metavar="LOGS", help="Logs from a stand, which both replay. May repeat."
        ),
    ] = None,
    project: options.ProjectOption = None,
    seed: options.SeedOption = 0,
    trust_code: options.TrustOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Compare two iterations, policies or units, and show how each metric changes."""
    with output.working() as progress:
        result = trueup.compare(
            before,
            after,
            robot=robot,
            logs=logs,
            project=project,
            trust_code=trust_code,
            seed=seed,
            progress=progress,
        )
    output.print_result(result, as_json, _print_summary)


def _print_summary(result: CompareResult) -> None:
    print(f"A: {result.before}\nB: {result.after}")
    _print_changes(result)
    _print_metric_changes("In simulation", result.simulated)
    _print_metric_changes("On the robot", result.measured)
    _print_attribution(result)


def _print_changes(result: CompareResult) -> None:
    from trueup.report.figures import change_cells

    if not result.changes:
        print("\nTheir files describe the same robot.")
    for aspect, changes in result.changes.items():
        apart = set(result.distinct or ())
        ordered = sorted(changes, key=lambda change: change.key not in apart)[:_MAX_CHANGES]
        rows = [[*change_cells(each), "distinct" * (each.key in apart)] for each in ordered]
        print()
        output.print_table([[aspect.capitalize(), "A", "B", "", ""], *rows], left=(0, 3, 4))
        if more := len(changes) - len(ordered):
            print(f"  and {more} more, which --json lists")
    if result.distinct is not None:
        print(f"\nValues whose intervals in the two fits do not overlap: {len(result.distinct)}.")


def _print_metric_changes(title: str, changes: Mapping[str, MetricChange]) -> None:
    from trueup.report.figures import amount, interval, unit_of

    rows = [
        [
            f"{name} {unit_of(name)}",
            amount(name, each.before),
            amount(name, each.after),
            amount(name, each.difference, "+"),
            interval(name, each.difference),
            "clear" * each.clear,
        ]
        for name, each in changes.items()
    ]
    if rows:
        print()
        output.print_table([[title, "A", "B", "change", "95% interval", ""], *rows])


def _print_attribution(result: CompareResult) -> None:
    from trueup.report.figures import amount, interval, unit_of

    def cell(name: str, change: MetricChange | None) -> str:
        difference = change.difference if change else None
        return f"{amount(name, difference, '+')} ({interval(name, difference)})"

    names = [name for name in _ATTRIBUTED_METRICS if name in result.simulated]
    rows = [[aspect, *(cell(n, x.get(n)) for n in names)] for aspect, x in result.shares.items()]
    if rows and names:
        print()
        output.print_table([["Swapped in, in turn", *(f"{n} {unit_of(n)}" for n in names)], *rows])
