"""The entry points for reading logs from files, folders and glob patterns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from trueup.errors import TrueupError
from trueup.logs.discovery import IMU_SUFFIXES, LOG_SUFFIXES, Certainty, LogSources, find_sources
from trueup.logs.formats import read_file, read_imu_file
from trueup.logs.log import Log, NoLogError
from trueup.logs.normalise.file_pairs import relabel_command_files
from trueup.logs.options import ReadOptions
from trueup.logs.units import unit_of


def read_logs(
    sources: LogSources, rename: Mapping[str, str] | None = None, *, rate: float | None = None
) -> list[Log]:
    """Read logs from files, folders or glob patterns. A file named twice is read once.

    Each file gives its own logs. `convert` also joins the streams of one run, as commands do.

    Args:
        sources: Paths, patterns, or Log objects, which pass through.
        rename: A map from the logs' column or joint names to the standard ones.
        rate: The rate in [Hz] of the rows of a file that has no times, which is otherwise refused.
    """
    return load_logs(sources, ReadOptions(rename=rename or {}, rate=rate, keep_raw_names=True))


def load_logs(sources: LogSources, options: ReadOptions) -> list[Log]:
    """Read logs as `read_logs` does, with all the options of robot.toml."""
    return _collect(sources, options, read_file, LOG_SUFFIXES)


def load_imu_logs(sources: LogSources, options: ReadOptions) -> list[Log]:
    """Read logs as `load_logs` does, but leave an IMU's readings in their own units."""
    return _collect(sources, options, read_imu_file, IMU_SUFFIXES)


def log_paths(sources: LogSources) -> list[Path]:
    """Return the files that `read_logs` would try."""
    found = [each for each, _ in find_sources(sources, LOG_SUFFIXES)]
    if not all(files := [each.files if isinstance(each, Log) else (each,) for each in found]):
        raise TrueupError("These logs must be files, as the history stores them.")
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
    for source, certainty in find_sources(sources, suffixes):
        try:
            found = (
                [source.renamed(options.rename)]
                if isinstance(source, Log)
                else read(source, options)
            )
        except TrueupError as error:
            if certainty == Certainty.NAMED or (certainty and not isinstance(error, NoLogError)):
                raise
            skipped.append(error)
        else:
            logs += found
            unrelated += [
                log for log in found if certainty != Certainty.NAMED and _is_unrelated(log)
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
    """Check for a log with no times and no known column, as any table is once a rate is stated."""
    return log.metadata.get("clock") == "none" and not any(map(unit_of, log.channels))
