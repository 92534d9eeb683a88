"""Printing: results on stdout; progress, warnings and errors on stderr."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from trueup.errors import TrueupError

if TYPE_CHECKING:
    from trueup.evaluation.fidelity import Errors

BAD_INPUT = 2
ERROR_HEADINGS = ("RMSE mrad", "MAE mrad", "lag ms", "spectral distance")


@contextmanager
def working() -> Iterator[Callable[[str, float], None]]:
    """Yield a progress callback that draws on a terminal only. Bad input ends the command."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task("Loading", total=1)
    try:
        with bar:
            yield lambda step, done: bar.update(task, description=step, completed=done)
    except TrueupError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from error


def print_json(result: object) -> None:
    from trueup.report.plain_data import plain_data

    print(json.dumps(plain_data(result), allow_nan=False))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left, the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        print("  " + "   ".join([first.ljust(widths[0]), *cells]).rstrip())


def error_row(name: str, errors: Errors) -> list[str]:
    """Cells to go under ERROR_HEADINGS."""
    thousandths = [f"{1000 * value:z.1f}" for value in (errors.rmse, errors.mae, errors.lag)]
    return [name, *thousandths, f"{errors.spectral_distance:.3f}"]
