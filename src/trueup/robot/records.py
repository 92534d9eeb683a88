"""Reading the JSON files that are stored beside a twin."""

import json
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_text
from trueup.robot.config.section import Section

Record = TypeVar("Record", bound=Section)


@dataclass(frozen=True)
class LastFit:
    """The parts of a twin's fit.json that later commands use."""

    intervals: dict[str, tuple[float, float]]
    """The confidence interval of each fitted parameter, by name."""
    error: float | None
    """The open-loop RMSE on held-out data in [rad], or None if the fit was scored otherwise."""
    interrupted: bool


def read_last_fit(twin: Path) -> LastFit | None:
    """Read the fit.json in a twin's folder, if there is one."""
    if not (path := twin / "fit.json").is_file():
        return None
    try:
        record = json.loads(read_text(path, 64 * MEGABYTE))
        validation = record["validation"]
        error = float(validation["after"]["rmse"])
        intervals = {p["name"]: (float(p["low"]), float(p["high"])) for p in record["parameters"]}
        if not isfinite(error + sum(map(sum, intervals.values()))):
            raise ValueError
        open_loop = "unit" not in validation and "guided" not in validation
        return LastFit(intervals, error if open_loop else None, bool(record["interrupted"]))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as cause:
        raise TrueupError(f"{path}: not the record of a fit. Remove or restore it.") from cause


def read_nominal_values(twin: Path) -> dict[str, float]:
    """Read the values that the fit in a folder started from, by name, if there is a fit."""
    if not (path := twin / "fit.json").is_file():
        return {}
    try:
        parameters = json.loads(read_text(path, 64 * MEGABYTE))["parameters"]
        return {p["name"]: float(p["nominal"]) for p in parameters}
    except (ValueError, KeyError, TypeError, RecursionError) as cause:
        raise TrueupError(f"{path}: not the record of a fit. Remove or restore it.") from cause


def read_record(path: Path, kind: type[Record], newest: int, remedy: str) -> Record:
    """Read and validate a JSON file whose `format` is at most `newest`. Errors end in `remedy`."""
    try:
        table = json.loads(read_text(path, 64 * MEGABYTE))
    except (ValueError, RecursionError) as error:
        raise TrueupError(f"{path}: not valid JSON: {error}. {remedy}") from error
    stated = table.get("format") if isinstance(table, dict) else None
    if isinstance(stated, int) and stated > newest:
        raise TrueupError(
            f"{path}: is in format {stated}, and this trueup reads up to {newest}. Upgrade trueup."
        )
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        raise TrueupError(f"{path}: {place:.80}: {problem['msg']}. {remedy}") from error
