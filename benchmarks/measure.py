"""What the benchmarks share: finding the data, timing a command, and printing a figure."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

HEADING = "| Case | Figure | Result | Other seeds | Target |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    most: float | None = None
    """The most that meets the target."""
    least: float | None = None


def make_parser(description: str) -> argparse.ArgumentParser:
    def data_folder(text: str) -> Path:
        if not (Path(text) / "recordings").is_dir():
            raise argparse.ArgumentTypeError(f"{text} holds no recordings/; see docs/benchmarks.md")
        return Path(text).resolve()

    usual = os.environ.get("TRUEUP_SHARED") or str(Path(__file__).resolve().parents[2] / "shared")
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--shared", type=data_folder, default=usual, help="the data folder")
    return parser


def trueup(*arguments: object) -> dict[str, Any]:
    """A command's JSON, with its wall time in s and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "trueup", *map(str, arguments), "--json"]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        answer = json.loads(out.read() or sys.exit(errors.read().decode()))
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return answer | {"seconds": seconds, "megabytes": usage.ru_maxrss / per_megabyte}


def print_row(case: str, figures: tuple[Figure, ...]) -> None:
    """One figure, with the default seed first."""
    first, others = figures[0], ", ".join(f"{figure.value:.1f}" for figure in figures[1:])
    limits = [(sign, x) for sign, x in (("≥", first.least), ("≤", first.most)) if x is not None]
    low, high = (
        default if x is None else x for x, default in ((first.least, -inf), (first.most, inf))
    )
    verdict = ", ".join(f"{sign} {x:g}" for sign, x in limits)
    verdict += f": {'met' if low <= first.value <= high else 'MISSED'}" if limits else ""
    print(f"| {case} | {first.name} | {first.value:.1f} | {others} | {verdict} |", flush=True)


def spread_figures(name: str, errors: list[float], target: float | None) -> list[Figure]:
    """The best, the median and the worst of some runs, after printing them all."""
    print(f"<!-- {name}: {' '.join(f'{error:.2f}' for error in errors)} -->", flush=True)
    return [
        Figure(f"best {name}", min(errors)),
        Figure(f"median {name}", statistics.median(errors)),
        Figure(f"worst {name}", max(errors), target),
        Figure("worst over best, %", 100 * (max(errors) / min(errors) - 1), 15),
    ]
