"""Printing: results on stdout; progress, warnings and errors on stderr."""

from __future__ import annotations

import errno
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from trueup.errors import TrueupError
from trueup.progress import Progress as Report

if TYPE_CHECKING:
    from trueup.findings import Finding
    from trueup.identification.replay_metrics import Errors

BAD_INPUT = 2
ERROR_HEADINGS = ("RMSE mrad", "MAE mrad", "lag ms", "spectral distance")


@contextmanager
def working() -> Iterator[Report]:
    """Yield a progress callback that draws on a terminal only. Bad input ends the command."""
    with narrating(as_json=True) as (_, progress):
        yield progress


@contextmanager
def narrating(as_json: bool, plain: bool = False) -> Iterator[tuple[Callable[[str], None], Report]]:
    """`working`, with a function that prints results as they come. A `plain` one has no bar."""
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
        if bar.disable:
            print(sentence, file=sys.stderr if as_json else sys.stdout, flush=True)
            return
        bar.stop()
        print(sentence, file=sys.stderr if as_json else sys.stdout, flush=True)
        bar.start()

    with _refusing_bad_input(), bar:
        yield tell, lambda step, done: bar.update(task, description=step, completed=done)


@contextmanager
def announcing() -> Iterator[Report]:
    """`working` in plain lines, as a bar's thread would disturb a control loop."""
    with _refusing_bad_input():
        yield lambda step, _: print(step.rstrip(), file=sys.stderr, flush=True)


@contextmanager
def _refusing_bad_input() -> Iterator[None]:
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


def print_json(result: object) -> None:
    from trueup.to_json import plain_data

    print(json.dumps(plain_data(result), allow_nan=False))


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def print_table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Columns are aligned to the right, but for those in `left`."""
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
    """Lines under a result, if there are any."""
    if text := "\n".join(notes):
        print(f"\n{text}")


def print_iteration(name: str | None) -> None:
    if name:
        print(f"On record as {name}.")


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.0f}" if 100 <= abs(value) < 1e6 else f"{value:z.3g}"


def span(interval: tuple[float, float] | None) -> str:
    return "" if interval is None else " to ".join(map(number, interval))


def error_row(name: str, errors: Errors) -> list[str]:
    """Cells to go under ERROR_HEADINGS."""
    thousandths = [f"{1000 * value:z.1f}" for value in (errors.rmse, errors.mae, errors.lag)]
    return [name, *thousandths, f"{errors.spectral_distance:.3f}"]
