"""Finding the log files that paths, folders and glob patterns name."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import PathLike, real_path
from trueup.logs.compression import plain_name, read_start
from trueup.logs.formats import FORMATS, OTHERS, PLAIN_TEXT, TABLES, is_one_log
from trueup.logs.log import Log
from trueup.logs.readers.candump import is_candump

LogSources = Log | PathLike | Iterable[Log | PathLike]

LOG_SUFFIXES = (*TABLES, ".json", ".npz")
"""In a folder, a file of any other kind may be a copy or no log at all, like a policy's .pt."""
IMU_SUFFIXES = (*TABLES, ".mat")
_MAX_FOLDER_DEPTH = 8
_RESULTS = (
    "fit",
    "diagnosis",
    "gaps",
    "fleet",
    "train",
    "track",
    "export",
    "calibration",
    "replay",
)
"""The JSON files that mark a folder as a command's --out."""


class Certainty(IntEnum):
    """How certain it is that a path is a log."""

    POSSIBLE = 0
    LIKELY = 1
    """The file may turn out to be empty or no log, but it must not be damaged."""
    NAMED = 2


def find_sources(
    sources: LogSources, suffixes: tuple[str, ...]
) -> list[tuple[Log | Path, Certainty]]:
    """Expand folders and patterns, and list each source once. `suffixes` mark likely logs."""
    if isinstance(sources, Log | str | os.PathLike):
        sources = [sources]
    found: list[tuple[Log | Path, Certainty]] = []
    seen: set[Path] = set()
    for source in sources:
        if isinstance(source, Log):
            found.append((source, Certainty.NAMED))
            continue
        if not isinstance(source, str | os.PathLike) or source == "":
            raise TrueupError(
                f"{source!r:.60} is not a log. Give a path, a glob or a Log from Log.from_arrays."
            )
        paths = _expand(Path(source), suffixes)
        if not paths:
            raise TrueupError(f"{Path(source)}: holds no logs. {FORMATS}")
        has_others = any(path.suffix.lower() in suffixes or path.is_dir() for path in paths)
        for path in paths:
            if real_path(path) not in seen:
                seen.add(real_path(path))
                is_likely = not has_others or path.suffix.lower() in suffixes or path.is_dir()
                found.append(
                    (path, Certainty.NAMED if path == Path(source) else Certainty(is_likely))
                )
    if not found:
        raise TrueupError("No logs were given. Name at least one file, folder or glob.")
    return found


def _expand(source: Path, suffixes: tuple[str, ...]) -> list[Path]:
    matches = [source]
    if not os.path.lexists(source):
        # Path.glob takes no absolute pattern.
        matches = sorted(map(Path, glob.glob(str(source), recursive=True)))  # noqa: PTH207
    if not matches:
        raise TrueupError(f"{source}: no such file or folder. Check the path.")
    try:
        if matches == [source] and not source.is_dir():
            return matches
        # Any text may end in .txt, so such files are read only where the pattern asks for them.
        if source.suffix.lower() in PLAIN_TEXT and all(map(Path.is_file, matches)):
            return matches
        paths = [log for match in matches for log in _logs_in(match, int(match != source))]
    except OSError as error:
        raise TrueupError(f"{error.filename}: cannot be read ({error.strerror}).") from error
    # `**` matches a SAGE folder and the files in it too.
    found = set(paths)
    paths = [path for path in paths if found.isdisjoint(path.parents)]
    return _without_copies(paths, suffixes)


def _without_copies(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Drop the copies of a run in other formats, such as `run.mcap` beside `run.csv`."""
    kinds = [*suffixes, *TABLES, *OTHERS]

    def rank(path: Path) -> tuple[bool, int]:
        return plain_name(path) != path, kinds.index(plain_name(path).suffix.lower())

    files = sorted((path for path in paths if not path.is_dir()), key=rank, reverse=True)
    chosen = set({plain_name(path).with_suffix(""): path for path in files}.values())
    return [
        path for path in paths if path in chosen or path.suffix.lower() in suffixes or path.is_dir()
    ]


def _logs_in(path: Path, depth: int) -> Iterator[Path]:
    if not path.is_dir():
        suffix = plain_name(path).suffix.lower()
        if suffix in (*TABLES, *OTHERS) and (suffix != ".log" or _is_a_can_log(path)):
            yield path
    elif is_one_log(path):
        yield path
    elif depth and _is_output_folder(path):
        return
    elif depth > _MAX_FOLDER_DEPTH:
        raise TrueupError(
            f"{path}: folders of logs nest at most {_MAX_FOLDER_DEPTH} deep. Name a folder nearer "
            "to the logs, or remove a link that loops."
        )
    else:
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _logs_in(child, depth + 1)


def _is_output_folder(folder: Path) -> bool:
    files = (folder / f"{name}.json" for name in _RESULTS)
    return any(x.is_file() and re.match(rb'\{\s*"format": \d+,', read_start(x)) for x in files)


def _is_a_can_log(path: Path) -> bool:
    try:
        return is_candump(read_start(path))
    except TrueupError:
        return False
