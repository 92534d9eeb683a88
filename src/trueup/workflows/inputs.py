"""Loading what every command takes: a robot, and logs bound to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trueup.dataset.consistency.check import checked_logs
from trueup.dataset.consistency.order import in_logged_order
from trueup.dataset.replay_data import MAX_GAP
from trueup.dataset.stated import as_deployed, as_stated
from trueup.errors import TrueupError, listing
from trueup.identification.floating_base.supports import walk_error
from trueup.logs.log import Log, quantity_of
from trueup.logs.normalise.merge import join_streams, on_the_joints_clock
from trueup.logs.phases import is_our_own, since_the_policy_started, under_control, was_driven
from trueup.robot.reading import read_options
from trueup.robot.referenced_files import referenced_files
from trueup.robot.robot import Robot
from trueup.sim.hand_log import holds_objects

if TYPE_CHECKING:
    from trueup.logs.readers import LogSources

_LEAST_ROWS = 20


def separate_logs(sources: LogSources, robot: Robot | None, rate: float | None = None) -> list[Log]:
    """Each file's own logs, read as robot.toml says."""
    from trueup.logs.readers import load_logs  # Slow to import, and many commands read no log.

    options = read_options(robot, rate)
    if robot is not None and "can" in robot.config.driver:
        from trueup.protocols.mit_log import decode_log

        options = replace(options, decode_can=partial(decode_log, robot))
    logs = load_logs(sources, options)
    if robot is None:
        return logs
    at_home = as_deployed(robot)[0] if robot.config.log.angles else robot
    return [_decoded(as_stated(log, at_home), robot) for log in logs]


def _decoded(log: Log, robot: Robot) -> Log:
    if "obs0" not in log.channels or is_our_own(log):
        return log
    from trueup.dataset.observations import with_decoded_observations  # It imports onnxruntime.

    return with_decoded_observations(log, robot)


def joined_logs(
    sources: LogSources, robot: Robot | None, *, rate: float | None = None
) -> list[Log]:
    """With the streams of each run joined, and on one clock."""
    offsets = robot.config.log.offsets if robot else {}
    return join_streams(separate_logs(sources, robot, rate), offsets)


def unchecked_logs(
    sources: LogSources, robot: Robot | None, *, rate: float | None = None, with_fall: bool = False
) -> list[Log]:
    """`joined_logs`, without the start-up of a run, or the damping that ends our own."""
    logs = _without_predictions(joined_logs(sources, robot, rate=rate))
    logs = [since_the_policy_started(under_control(log, with_fall=with_fall)) for log in logs]
    return [on_the_joints_clock(log) for log in logs]


def _without_predictions(logs: list[Log]) -> list[Log]:
    """`replay --out` writes angles alone under each log's name, often into the logs' own folder."""
    only_angles = [log for log in logs if {*map(quantity_of, log.channels)} == {"q"}]
    names = {log.name for log in logs if log not in only_angles}
    predicted = [log for log in only_angles if log.path and log.name in names]
    kept = [log for log in logs if log not in predicted]
    if not predicted:
        return logs
    warning = f"Left out as predictions of a replay: {listing((x.label for x in predicted), 3)}."
    return [replace(kept[0], warnings=(*kept[0].warnings, warning)), *kept[1:]]


def analysed_logs(sources: LogSources, robot: Robot, *, with_fall: bool = False) -> list[Log]:
    """`unchecked_logs`, checked against themselves and the model, and read as the data says."""
    logs = unchecked_logs(sources, robot, with_fall=with_fall)
    if in_logged_order(robot, logs, walk_error).joints != robot.joints:
        raise TrueupError(
            f"{logs[0].label}: its numbered columns are not in the order of the model's actuators. "
            "State their order as `joints` in a robot.toml."
        )
    return checked_logs(logs, robot, for_replay=False)


def played_logs(sources: LogSources, robot: Robot) -> tuple[Robot, list[Log]]:
    """The robot with its joints in the logs' order, and the logs checked for a replay.

    They are split at long gaps, and our own runs that never moved the robot are left out.
    """
    logs = [piece for log in unchecked_logs(sources, robot) for piece in _between_gaps(log)]
    logs = [log for log in logs if not is_our_own(log) or was_driven(log)] or logs
    robot = in_logged_order(robot, logs, walk_error)
    return robot, checked_logs(logs, robot, for_replay=True)


def without_objects(robot: Robot, logs: Sequence[Log]) -> tuple[list[Log], list[str]]:
    """The logs that can be replayed, as no object loads the joints; and a warning of the others."""
    loaded = [log for log in logs if holds_objects(robot, log)]
    names = listing((log.name for log in loaded), 3)
    if loaded and len(loaded) == len(logs):
        raise TrueupError(
            f"{names}: {robot.name} holds objects, and a replay needs it empty. Record such a log "
            "with `trueup record --motion policy`."
        )
    warnings = [f"Left out, as {robot.name} holds objects in them: {names}."] * bool(loaded)
    return [log for log in logs if log not in loaded], warnings


def _between_gaps(log: Log) -> list[Log]:
    t = log.clock
    gaps = np.flatnonzero(np.diff(t) > MAX_GAP) + 1
    spans = [(a, b) for a, b in pairwise([0, *gaps, len(t)]) if b - a >= _LEAST_ROWS]
    if not len(gaps) or not spans:
        return [log]
    warning = f"{log.name} was split where nothing is logged for over {MAX_GAP:g} s."
    log = replace(log, warnings=(*log.warnings, warning), is_piece=True)
    return [
        replace(log.between(t[start], t[stop - 1]), name=f"{log.name}-{number}")
        for number, (start, stop) in enumerate(spans, 1)
    ]


def with_unique_names(logs: Sequence[Log]) -> list[Log]:
    """The logs with names that differ and suit a file. Namesakes gain their folder's name."""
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


def input_paths(robot: Robot | None, logs: Sequence[Log]) -> list[Path]:
    """The files that an output folder must not replace."""
    paths = [path for log in logs for path in log.files]
    if robot is not None:
        files = robot.model.files()
        own = [*referenced_files(robot).values(), robot.folder, robot.model.path]
        paths = [*own, *files.documents, *files.assets, *paths]
    return paths


def check_seed(seed: int) -> None:
    if seed < 0:
        raise TrueupError(f"The seed must be 0 or more, not {seed}.")
