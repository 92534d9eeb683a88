"""Finding log files, and reading them."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from enum import IntEnum
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import PathLike, real_path
from trueup.logs.compression import plain_name, read_start
from trueup.logs.formats import (
    FORMATS,
    OTHERS,
    PLAIN_TEXT,
    TABLES,
    is_one_log,
    read_file,
    read_imu_file,
)
from trueup.logs.log import Log, NoLogError
from trueup.logs.normalise.file_pairs import relabel_command_files
from trueup.logs.options import ReadOptions
from trueup.logs.readers.candump import is_candump
from trueup.logs.units import unit_of

LogSources = Log | PathLike | Iterable[Log | PathLike]

_LOG_SUFFIXES = (*TABLES, ".json", ".npz")
"""In a folder, a file of any other kind may be a copy or no log at all, as a policy's .pt is."""
_IMU_SUFFIXES = (*TABLES, ".mat")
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
"""The JSON files by which a folder shows that it is a command's --out."""


class _Certainty(IntEnum):
    """How sure it is that a path is a log."""

    POSSIBLE = 0
    LIKELY = 1
    """It may turn out to be empty or of something else, but must not be damaged."""
    NAMED = 2


def read_logs(
    sources: LogSources, rename: Mapping[str, str] | None = None, *, rate: float | None = None
) -> list[Log]:
    """Read logs from files, folders or glob patterns. A file named twice is read once.

    Each file gives its own logs; `convert` also joins the streams of one run, as commands do.

    Args:
        sources: Paths or patterns; Log objects pass through.
        rename: The logs' column or joint names, to ours.
        rate: Of the rows of any file that has no times, Hz. Without it, one is refused.
    """
    return load_logs(sources, ReadOptions(rename=rename or {}, rate=rate, keep_raw_names=True))


def load_logs(sources: LogSources, options: ReadOptions) -> list[Log]:
    """`read_logs`, with all that robot.toml can say."""
    return _collect(sources, options, read_file, _LOG_SUFFIXES)


def load_imu_logs(sources: LogSources, options: ReadOptions) -> list[Log]:
    """As `load_logs`, for an IMU's readings in any unit. See `read_imu_table`."""
    return _collect(sources, options, read_imu_file, _IMU_SUFFIXES)


def log_paths(sources: LogSources) -> list[Path]:
    """The files that `read_logs` would try."""
    found = [each for each, _ in _sources(sources, _LOG_SUFFIXES)]
    if not all(files := [each.files if isinstance(each, Log) else (each,) for each in found]):
        raise TrueupError("These logs must be files, as they go on record.")
    return list(dict.fromkeys(path for each in files for path in each))


def _collect(
    sources: LogSources,
    options: ReadOptions,
    read: Callable[[Path, ReadOptions], list[Log]],
    suffixes: tuple[str, ...],
) -> list[Log]:
    logs: list[Log] = []
    unrelated: list[Log] = []
    skipped: list[TrueupError] = []
    for source, certainty in _sources(sources, suffixes):
        try:
            found = (
                [source.renamed(options.rename)]
                if isinstance(source, Log)
                else read(source, options)
            )
        except TrueupError as error:
            if certainty == _Certainty.NAMED or (certainty and not isinstance(error, NoLogError)):
                raise
            skipped.append(error)
        else:
            logs += found
            unrelated += [
                log for log in found if certainty != _Certainty.NAMED and _is_unrelated(log)
            ]
    if len(unrelated) < len(logs):
        logs = [log for log in logs if log not in unrelated]
        skipped += [NoLogError(f"{x.label}: has no times, and no known column.") for x in unrelated]
    if not logs:
        raise min(skipped, key=lambda error: isinstance(error, NoLogError))
    logs = relabel_command_files(logs, options.takes_torques)
    notes = (f"Left out: {error}" for error in skipped)
    return [replace(logs[0], warnings=(*logs[0].warnings, *notes)), *logs[1:]]


def _is_unrelated(log: Log) -> bool:
    """As any table of numbers does, once a rate is stated."""
    return log.metadata.get("clock") == "none" and not any(map(unit_of, log.channels))


def _sources(sources: LogSources, suffixes: tuple[str, ...]) -> list[tuple[Log | Path, _Certainty]]:
    """Each once."""
    if isinstance(sources, Log | str | os.PathLike):
        sources = [sources]
    found: list[tuple[Log | Path, _Certainty]] = []
    seen: set[Path] = set()
    for source in sources:
        if isinstance(source, Log):
            found.append((source, _Certainty.NAMED))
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
                    (path, _Certainty.NAMED if path == Path(source) else _Certainty(is_likely))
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
    """`run.mcap` beside `run.csv` is the same run."""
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
