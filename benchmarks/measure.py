"""What the benchmarks share: finding the data, timing a command, and printing a figure."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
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
    verdict = ""
    if first.most is not None:
        verdict = f"≤ {first.most:g}: {'met' if first.value <= first.most else 'MISSED'}"
    if first.least is not None:
        verdict = f"≥ {first.least:g}: {'met' if first.value >= first.least else 'MISSED'}"
    print(f"| {case} | {first.name} | {first.value:.1f} | {others} | {verdict} |", flush=True)
