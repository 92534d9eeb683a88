"""The header that trueup stores with logs: the format's version, and each log's metadata."""

import json
from collections.abc import Sequence
from pathlib import Path

from trueup.errors import TrueupError
from trueup.logs.log import Log
from trueup.logs.raw_table import RawFile

FORMAT = 1
KEY = "trueup"
"""The key of that header in the metadata of a Parquet or an MCAP file."""


def check_format(path: Path, stated: int) -> None:
    if stated > FORMAT:
        raise TrueupError(f"{path}: is in format {stated}. Upgrade trueup to read it.")


def notes_text(logs: Sequence[Log]) -> str:
    """Return the header for some logs, as one line of JSON."""
    return json.dumps({"format": FORMAT, "logs": [{**x.metadata, "name": x.name} for x in logs]})


def read_notes(raw: RawFile, text: str | bytes) -> None:
    """Add a stored header's metadata to a raw file, and mark its units as SI."""
    try:
        notes = json.loads(text)
        check_format(raw.path, notes["format"])
        raw.episodes = [
            {key: x if isinstance(x, str) else float(x) for key, x in each.items()}
            for each in notes["logs"]
        ]
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise TrueupError(
            f"{raw.path}: its trueup metadata is damaged. Convert the original again."
        ) from error
    raw.is_si = True
