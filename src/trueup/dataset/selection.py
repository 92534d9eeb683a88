"""Choosing, splitting and naming the logs of a dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trueup.dataset.replay_data import MAX_GAP
from trueup.errors import TrueupError, listing
from trueup.logs.log import Log, quantity_of
from trueup.robot.robot import Robot

_MIN_ROWS = 20


def without_predictions(logs: list[Log]) -> list[Log]:
    """Drop the output of `replay --out`, which holds only angles under another log's name."""
    only_angles = [log for log in logs if {*map(quantity_of, log.channels)} == {"q"}]
    names = {log.name for log in logs if log not in only_angles}
    predicted = [log for log in only_angles if log.path and log.name in names]
    if not predicted:
        return logs
    first, *others = (log for log in logs if log not in predicted)
    warning = f"Left out as predictions of a replay: {listing((x.label for x in predicted), 3)}."
    return [replace(first, warnings=(*first.warnings, warning)), *others]


def object_columns(robot: Robot) -> list[str]:
    """Name the columns that hold the tracked positions of the robot's loose objects."""
    return [f"{name}.pos_{axis}" for name in robot.config.objects for axis in "xyz"]


def holds_objects(robot: Robot, log: Log) -> bool:
    """Check whether the robot held its objects: the log tracks them, or a policy was running."""
    tracked = any(column in log.channels for column in object_columns(robot))
    return tracked or (bool(robot.config.objects) and log.has_quantity("a"))


def without_objects(robot: Robot, logs: Sequence[Log]) -> tuple[list[Log], list[str]]:
    """Return the logs in which no object loads the joints, and a warning about the others."""
    loaded = [log for log in logs if holds_objects(robot, log)]
    names = listing((log.name for log in loaded), 3)
    if loaded and len(loaded) == len(logs):
        raise TrueupError(
            f"{names}: {robot.name} holds objects, and a replay needs it empty. Record such a log "
            "with `trueup record --motion policy`."
        )
    warnings = [f"Left out, as {robot.name} holds objects in them: {names}."] if loaded else []
    return [log for log in logs if log not in loaded], warnings


def split_at_gaps(log: Log) -> list[Log]:
    """Split a log wherever nothing is logged for over `MAX_GAP`, and drop very short pieces."""
    t = log.clock
    gaps = np.flatnonzero(np.diff(t) > MAX_GAP) + 1
    spans = [(a, b) for a, b in pairwise([0, *gaps, len(t)]) if b - a >= _MIN_ROWS]
    if not len(gaps) or not spans:
        return [log]
    warning = f"{log.name} was split where nothing is logged for over {MAX_GAP:g} s."
    log = replace(log, warnings=(*log.warnings, warning), is_piece=True)
    return [
        replace(log.between(t[start], t[stop - 1]), name=f"{log.name}-{number}")
        for number, (start, stop) in enumerate(spans, 1)
    ]


def with_unique_names(logs: Sequence[Log]) -> list[Log]:
    """Give each log a distinct name that suits a file. Duplicates gain their folder's name."""
    names = ["".join("_" if c in "/\\\0" else c for c in log.name) or "log" for log in logs]
    counts = Counter(name.lower() for name in names)
    taken = {name for name, count in counts.items() if count == 1}
    for index, log in enumerate(logs):
        if counts[names[index].lower()] > 1:
            stem = f"{log.path.resolve().parent.name}-{names[index]}" if log.path else names[index]
            name, number = stem, 1
            while name.lower() in taken:
                number += 1
                name = f"{stem}-{number}"
            names[index] = name
            taken.add(name.lower())
    return [replace(log, name=name) for log, name in zip(logs, names, strict=True)]
