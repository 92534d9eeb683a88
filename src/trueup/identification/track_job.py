"""A fit that does not search, but follows some parameters of a twin through its logs."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trueup.dataset.load import load_dataset
from trueup.dataset.replay_data import log_conditions, make_replay_data
from trueup.dataset.selection import with_unique_names
from trueup.errors import TrueupError, listing
from trueup.files import PathLike, output_folder
from trueup.identification.estimators import tracking
from trueup.identification.estimators.tracking import (
    PROOF,
    STRETCH,
    Tracker,
    TrackerState,
    tracked_names,
    unseen,
)
from trueup.identification.fixed_base.fit import Identification
from trueup.identification.floating_base.supports import is_free
from trueup.identification.job import FitJob
from trueup.identification.options import FitOptions
from trueup.identification.result import FitResult
from trueup.identification.scoring import score
from trueup.logs.loading import LogSources, log_paths
from trueup.logs.log import Log
from trueup.progress import Progress, part_of
from trueup.robot.records import read_record
from trueup.robot.robot import Robot

POLL_SECONDS, PATIENCE = 3.0, 60.0
"""Following ends when the logs have not grown for the second, s."""


def check_following(options: FitOptions, logs: LogSources, out: PathLike | None) -> None:
    if not options.track or out is None:
        raise TrueupError("--follow needs --track, to say what to follow, and --out.")
    sources = [logs] if isinstance(logs, Log | str | Path) else logs
    if isinstance(sources, Sequence) and any(isinstance(x, Log) for x in sources):
        raise TrueupError("--follow needs logs that are files or folders, as only those grow.")


class TrackJob(FitJob):
    """Without logs to validate on, the newest seconds are held out until more follow them."""

    def __init__(
        self,
        nominal: Robot,
        given: Sequence[Log],
        held: Sequence[Log],
        options: FitOptions,
        progress: Progress | None,
    ) -> None:
        super().__init__(nominal, given, held, options, progress)
        if any(map(is_free, self._training)):
            raise TrueupError("--track needs logs with the base held still.")
        self._validating = held
        names = tracked_names(self._robot, options.track, self._training)
        self._state = self._stored_state(names)

    def search(self) -> None:
        logs = self._logs
        self._training = [make_replay_data(self._robot, log) for log in logs]
        stretches, end, places = unseen(self._state, self._training)
        if not self._validating:
            self._held = [end]
            self._held_unset = [replace(end, conditions=log_conditions(self._original, logs[-1]))]
        self._before = score(self._original, self._held_unset)
        tracker = Tracker(self._robot, self._state, self._options.seed)
        tracker.follow(stretches, part_of(self._progress, 0.0, 0.9))
        update = {"places": tuple(places), "stretches": tuple(tracker.stretches)}
        self._state = self._state.model_copy(update=update)
        parameters, evidence, warnings = tracker.conclusions()
        if not tracker.stretches:
            warnings = [f"Nothing was tracked: that takes {STRETCH + PROOF:g} s of log or more."]
        twin = self._robot.with_values({each.name: each.value for each in parameters})
        self._found = Identification(
            twin=twin,
            plain_friction=self._plain_friction(twin),
            parameters=tuple(parameters),
            effects=(),
            warnings=tuple(warnings),
            interrupted=False,
            tracking=evidence,
        )

    def save(self, folder: Path) -> FitResult:
        (folder / tracking.FILE).write_text(self._state.model_dump_json() + "\n", encoding="utf-8")
        return super().save(folder)

    def follow(self, logs: LogSources, out: Path, result: FitResult) -> FitResult:
        """Replace the twin in `out` after each new stretch, until Ctrl-C or until growth ends."""
        marks = {log.fingerprint() for log in self._validating}
        sizes, grown = None, time.monotonic()
        with suppress(KeyboardInterrupt):
            while time.monotonic() - grown < PATIENCE:
                drifts = result.tracking.drifts if result.tracking else ()
                news = f"drift in {listing((d.name for d in drifts), 3)}" if drifts else "no drift"
                self._progress(f"{len(self._state.stretches)} stretches, {news}. Waiting", 1.0)
                time.sleep(POLL_SECONDS)
                if sizes == (sizes := _sizes(logs)):
                    continue
                given = load_dataset(self._robot, logs, "replay", walk_error=None).logs
                self._logs = with_unique_names([x for x in given if x.fingerprint() not in marks])
                segments = [make_replay_data(self._robot, log) for log in self._logs]
                if unseen(self._state, segments)[0]:
                    self.search()
                    with output_folder(out, force=True) as folder:
                        newer = self.save(folder)
                    result = newer
                grown = time.monotonic()
        return result

    def _stored_state(self, names: Sequence[str]) -> TrackerState:
        path = self._robot.folder / tracking.FILE
        if path.exists():
            state = read_record(path, TrackerState, tracking.FORMAT, "Remove it to track afresh.")
            if set(state.baseline) == set(names):
                return state
            self._warnings.append(
                f"This twin tracked {listing(state.baseline, 4)} before, so tracking starts afresh."
            )
        return TrackerState(baseline={name: self._robot[name] for name in names})

    def _plain_friction(self, twin: Robot) -> dict[str, float]:
        """A twin's MJCF may hold a stand-in for friction that varies. That moves with the rest."""
        model = twin.model.compiled
        return {
            name: max(float(model.joint(joint).frictionloss[0]) + twin[name] - self._robot[name], 0)
            for joint in twin.joints
            if (name := f"servo.{joint}.friction") not in twin.pinned
        }


def _sizes(logs: LogSources) -> list[tuple[Path, int]]:
    files = (file for path in log_paths(logs) for file in (path, *sorted(path.glob("*"))))
    return [(file, file.stat().st_size) for file in files]
