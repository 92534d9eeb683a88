"""A fit that tracks some parameters of an existing twin through its logs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trueup.dataset.replay_data import log_conditions, make_replay_data
from trueup.dataset.selection import with_unique_names
from trueup.errors import TrueupError, listing
from trueup.identification.estimators import tracking
from trueup.identification.estimators.tracking import (
    HELD_OUT_SECONDS,
    SEGMENT_SECONDS,
    Tracker,
    TrackerState,
    new_segments,
    tracked_names,
)
from trueup.identification.fixed_base.fit import Identification
from trueup.identification.floating_base.supports import is_free
from trueup.identification.jobs.replay_job import FitJob, SavedFit
from trueup.identification.options import FitOptions
from trueup.identification.scoring import score
from trueup.logs.log import Log
from trueup.progress import Progress, part_of
from trueup.robot.records import read_record
from trueup.robot.robot import Robot


class TrackJob(FitJob):
    """A fit that tracks. Without validation logs, the newest seconds are held out."""

    def __init__(
        self,
        nominal: Robot,
        given: Sequence[Log],
        held_out: Sequence[Log],
        options: FitOptions,
        progress: Progress,
    ) -> None:
        super().__init__(nominal, given, held_out, options, progress)
        if any(map(is_free, self._training)):
            raise TrueupError("--track needs logs with the base held still.")
        self._validation_logs = held_out
        names = tracked_names(self.robot, options.track, self._training)
        self._state = self._stored_state(names)

    def search(self) -> None:
        logs = self._logs
        self._training = [make_replay_data(self.robot, log) for log in logs]
        new, end, places = new_segments(self._state, self._training)
        if not self._validation_logs:
            self._held_out = [end]
            self._held_out_nominal = [
                replace(end, conditions=log_conditions(self._original, logs[-1]))
            ]
        self._before = score(self._original, self._held_out_nominal)
        tracker = Tracker(self.robot, self._state, self._options.seed)
        tracker.follow(new, part_of(self._progress, 0.0, 0.9))
        update = {"places": tuple(places), "stretches": tuple(tracker.segments)}
        self._state = self._state.model_copy(update=update)
        parameters, evidence, warnings = tracker.conclusions()
        if not tracker.segments:
            needed = SEGMENT_SECONDS + HELD_OUT_SECONDS
            warnings = [f"Nothing was tracked, as that takes {needed:g} s of log or more."]
        twin = self.robot.with_values({each.name: each.value for each in parameters})
        self._found = Identification(
            twin=twin,
            plain_friction=self._plain_friction(twin),
            parameters=tuple(parameters),
            effects=(),
            warnings=tuple(warnings),
            interrupted=False,
            tracking=evidence,
        )

    def save(self, folder: Path) -> SavedFit:
        (folder / tracking.FILE).write_text(self._state.model_dump_json() + "\n", encoding="utf-8")
        return super().save(folder)

    def update(self, logs: Sequence[Log]) -> bool:
        """Track whatever is new in logs that have grown, and return whether there was anything."""
        fingerprints = {log.fingerprint() for log in self._validation_logs}
        self._logs = with_unique_names([x for x in logs if x.fingerprint() not in fingerprints])
        if not new_segments(self._state, [make_replay_data(self.robot, x) for x in self._logs])[0]:
            return False
        self.search()
        return True

    def _stored_state(self, names: Sequence[str]) -> TrackerState:
        path = self.robot.folder / tracking.FILE
        if path.exists():
            state = read_record(path, TrackerState, tracking.FORMAT, "Remove it to track afresh.")
            if set(state.baseline) == set(names):
                return state
            self._warnings.append(
                f"This twin tracked {listing(state.baseline, 4)} before, so tracking starts afresh."
            )
        return TrackerState(baseline={name: self.robot[name] for name in names})

    def _plain_friction(self, twin: Robot) -> dict[str, float]:
        """Shift the constant friction in the twin's MJCF by the tracked change.

        That constant may approximate a friction that varies, so it cannot simply be replaced.
        """
        model = twin.model.compiled
        return {
            name: max(float(model.joint(joint).frictionloss[0]) + twin[name] - self.robot[name], 0)
            for joint in twin.joints
            if (name := f"servo.{joint}.friction") not in twin.pinned
        }
