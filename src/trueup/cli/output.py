"""Terminal output. Results go to stdout, and progress, warnings and errors to stderr."""

from __future__ import annotations

import errno
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from trueup.errors import TrueupError
from trueup.progress import Progress as ProgressCallback

if TYPE_CHECKING:
    from trueup.evaluation.gait_comparison import GaitComparison
    from trueup.findings import Finding
    from trueup.identification.replay_metrics import Errors, ReplayMetrics

BAD_INPUT = 2
ERROR_HEADINGS = ("RMSE mrad", "MAE mrad", "lag ms", "spectral distance")


@contextmanager
def working() -> Iterator[ProgressCallback]:
    """Yield a progress callback that draws on a terminal only. Bad input ends the command."""
    with narrating(as_json=True) as (_, progress):
        yield progress


@contextmanager
def narrating(
    as_json: bool, plain: bool = False
) -> Iterator[tuple[Callable[[str], None], ProgressCallback]]:
    """Yield a function that prints a sentence at once, and the progress callback of `working`.

    Sentences go to stderr with `as_json`, and to stdout otherwise. `plain` hides the progress bar.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=plain or not sys.stderr.isatty(),
    )
    task = bar.add_task("Loading", total=1)

    def tell(sentence: str) -> None:
        if not bar.disable:
            bar.stop()
        print(sentence, file=sys.stderr if as_json else sys.stdout, flush=True)
        if not bar.disable:
            bar.start()

    with _exit_on_bad_input(), bar:
        yield tell, lambda step, done: bar.update(task, description=step, completed=done)


@contextmanager
def announcing() -> Iterator[ProgressCallback]:
    """Yield a progress callback that prints lines, since a bar's thread disturbs a control loop."""
    with _exit_on_bad_input():
        yield lambda step, _: print(step.rstrip(), file=sys.stderr, flush=True)


@contextmanager
def _exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except TrueupError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(
            f"error: {error.filename or 'A file'} cannot be written ({error.strerror}). Free some "
            "space there; for scratch files, set TMPDIR to a folder with more.",
            file=sys.stderr,
        )
        raise typer.Exit(BAD_INPUT) from error


def print_result(result: Any, as_json: bool, print_summary: Callable[[Any], None]) -> None:
    """Print a result's warnings, and then either its JSON or its summary."""
    print_warnings(result.warnings)
    if as_json:
        print_json(result)
    else:
        print_summary(result)


def print_json(result: object) -> None:
    from trueup.to_json import plain_data

    print(json.dumps(plain_data(result), allow_nan=False))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def print_table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Print rows as a table. Columns are right-aligned, except those whose index is in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if {at, at - len(widths)} & set(left) else ">" for at in range(len(widths))]
    for row in rows:
        cells = [
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ]
        print("  " + "   ".join(cells).rstrip())


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        lines = [f"\n{finding.severity}: {finding.code}", finding.evidence, finding.simulation]
        print(*filter(None, lines), f"Fix: {finding.fix}", sep="\n  ")


def print_notes(notes: Iterable[str]) -> None:
    """Print a blank line and then the notes, if there are any."""
    if text := "\n".join(notes):
        print(f"\n{text}")


def print_iteration(name: str | None) -> None:
    if name:
        print(f"Stored as iteration {name}.")


def number(value: float | None) -> str:
    """Format a value to about three significant digits, and None as a dash."""
    return "-" if value is None else f"{value:z.0f}" if 100 <= abs(value) < 1e6 else f"{value:z.3g}"


def span(interval: tuple[float, float] | None) -> str:
    return "" if interval is None else " to ".join(map(number, interval))


def error_row(name: str, errors: Errors) -> list[str]:
    """Return a table row of a name and the cells that go under ERROR_HEADINGS."""
    thousandths = [f"{1000 * value:z.1f}" for value in (errors.rmse, errors.mae, errors.lag)]
    return [name, *thousandths, f"{errors.spectral_distance:.3f}"]


def print_horizons(models: Mapping[str, ReplayMetrics]) -> None:
    """Print each model's RMSE against the horizon, beside the best prediction without a model."""
    columns = [{each.seconds: each for each in model.horizons} for model in models.values()]
    rows = [
        [
            f"{seconds:g} s",
            *(f"{1000 * own[seconds].rmse:.1f}" for own in columns),
            f"{1000 * each.baseline_rmse:.1f}",
            each.baseline,
        ]
        for seconds, each in columns[-1].items()
        if all(seconds in own for own in columns)
    ]
    if rows:
        print("\nRMSE in mrad, with a restart from the measured state after each horizon:\n")
        print_table([["horizon", *models, "no model", ""], *rows], left=(0, -1))


def print_gait(gait: GaitComparison | None) -> None:
    """Print the statistics of the logged gait beside those of each model, if there are any."""
    if gait is None:
        return
    rows = [
        [name.replace("_", " "), *map(number, values.values()), gait.units[name]]
        for name, values in gait.statistics.items()
    ]
    names = ", ".join(gait.logs)
    print(f"\nGait in closed loop, under the commands of {gait.seconds:.0f} s of {names}:\n")
    print_table([["", *next(iter(gait.statistics.values())), ""], *rows], left=(0, -1))
