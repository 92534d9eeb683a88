"""The usual kind of fit, which matches replayed joint angles to logged ones."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from trueup.dataset.excitation_check import check_excitation
from trueup.dataset.infer_config import infer_config
from trueup.dataset.replay_data import ReplayData, log_conditions
from trueup.dataset.selection import with_unique_names, without_objects
from trueup.dataset.splits import travel
from trueup.errors import TrueupError, listing
from trueup.identification.fixed_base.fit import (
    Identification,
    require_motion,
)
from trueup.identification.floating_base.supports import (
    MIN_SCORED_SECONDS,
    MIN_SECONDS,
    bind_to_support,
    hold_out_each,
    is_free,
    with_sensors,
)
from trueup.identification.inverse_dynamics.regression import (
    PredictedTorques,
    TorqueFit,
    predict_torques,
    with_errors,
)
from trueup.identification.inverse_dynamics.samples import usable_torques
from trueup.identification.jobs.searches import Searches
from trueup.identification.options import FitOptions
from trueup.identification.replay_metrics import DivergedError, ReplayMetrics, ScoredReplay
from trueup.identification.result import FitResult, Validation
from trueup.identification.scoring import score
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.logs.log import Log
from trueup.progress import Progress, part_of
from trueup.robot.mass import check_weighed
from trueup.robot.ranges import fitted_ranges
from trueup.robot.referenced_files import referenced_files
from trueup.robot.robot import Robot
from trueup.robot.twin import bare_conditions, bare_model, write_twin

_REFIT_TOLERANCE, _REFIT_FLOOR = 1.25, 3e-4
"""How far a refit may raise the held-out RMSE, as a factor and then in [rad]."""
_NOT_REFITTED = "The fit was interrupted before it was refitted, so the twin has no intervals."
_WORSE_REFIT = (
    "Refitting on all the data raised the error on the held-out part, so the errors are those of "
    "the refitted twin. Logs that disagree can cause this; try leaving some out."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedFit:
    """The result of a fit, with the held-out signals that a report plots."""

    result: FitResult
    model_file: str
    """The name of the twin's MJCF file."""
    replays: tuple[ScoredReplay, ScoredReplay] | None = None
    """The replays by the original and by the twin, or None if torques were scored instead."""
    torques: Sequence[PredictedTorques] = ()


class FitJob:
    """A fit whose inputs have been checked. `prepare_fit` describes its arguments."""

    def __init__(
        self,
        nominal: Robot,
        given: Sequence[Log],
        held_out: Sequence[Log],
        options: FitOptions,
        progress: Progress,
    ) -> None:
        self._options, self._progress, self._base = options, progress, nominal.config.base
        self._warnings: list[str] = []
        referenced_files(nominal)
        given = self._without_objects(nominal, self._without_repeats(given, held_out))
        held_out = self._without_objects(nominal, held_out)
        logs = with_unique_names([*given, *held_out])
        self._logs, self._original = logs[: len(given)], self._infer_config(nominal, logs)
        self.robot = self._original.with_values(options.set, pin=True)
        segments = [self._bind(log, is_fitted=at < len(given)) for at, log in enumerate(logs)]
        on_stand = [
            log for log, segment in zip(logs, segments, strict=True) if not is_free(segment)
        ]
        self._torques, broken = usable_torques(self.robot, on_stand)
        self._training, self._held_out = segments[: len(given)], segments[len(given) :]
        self._all = [] if held_out else segments
        """The data of the refit. Logs that were given to validate on are never fitted."""
        self._validated: tuple[ScoredReplay, ReplayMetrics | None] | None = None
        require_motion(self._training)
        self._excitation = check_excitation(self.robot.joints, self._training)
        self._warnings += broken + [self._excitation.summary] * (not self._excitation.enough)
        if not held_out:
            self._training, self._held_out = hold_out_each(
                segments, np.random.default_rng(options.seed)
            )
        elif not any(travel(segment).any() for segment in self._held_out):
            self._warnings.append(
                "Nothing moves in the held-out logs, so their error says little about the twin."
            )
        # The original is scored without --set, and so under every gain that the logs state.
        stated = {log.label: log_conditions(self._original, log) for log in logs}
        self._held_out_nominal = [replace(t, conditions=stated[t.label]) for t in self._held_out]
        if options.mass is not None:
            check_weighed(self.robot, options.mass, base_moves=any(map(is_free, self._training)))
        if options.residual:
            if all(map(is_free, self._training)):
                raise TrueupError("--residual needs logs with the base held still.")
            self.robot = replace(self.robot, residual=None)

    def search(self) -> None:
        """Estimate the parameters, without writing anything that lasts.

        If part of the logs was held out, the twin is scored on it and then refitted on all.
        """
        self._progress(f"{self._excitation.summary} Replaying the original", 0.0)
        self._before = score(self._original, self._held_out_nominal)
        split = 0.7 if self._all else 0.9
        searches = Searches(self.robot, self._base, self._logs, self._torques, self._options)
        self._found = searches.fit(
            self._training, not self._all, part_of(self._progress, 0.05, split)
        )
        if not self._all or self._found.interrupted:
            return
        with suppress(KeyboardInterrupt):
            self._progress("Validating the twin", split)
            with tempfile.TemporaryDirectory() as scratch:
                saved = write_twin(self._found.twin, Path(scratch), self._found.plain_friction)
                self._validated = self._score_saved(saved.on_stand())
            refit = searches.fit(self._all, True, part_of(self._progress, split + 0.05, 0.9))
            if not refit.interrupted:
                self._found, self._training = refit, self._all
                return
        warnings = (_NOT_REFITTED, *self._found.warnings)
        self._found = replace(self._found, interrupted=True, warnings=warnings)

    def save(self, folder: Path) -> SavedFit:
        """Write the twin into `folder` and, unless `search` has done so, score it from there."""
        before, found = self._before, self._found
        saved = write_twin(found.twin, folder, found.plain_friction)
        is_refitted = self._training is self._all
        if is_refitted and self._refit_is_worse(saved.on_stand()):
            self._validated, is_refitted = None, False
        after, bare = self._validated or self._score_saved(saved.on_stand())
        floating = tuple(segment.name for segment in self._held_out if is_free(segment))
        validation = Validation(
            before=before.metrics,
            after=after.metrics,
            bare=bare,
            guided=floating,
            refitted=is_refitted,
        )
        result = self._result(found, validation, saved, self._with_torque_errors(found.torque))
        return SavedFit(result=result, model_file=saved.config.model, replays=(before, after))

    def _refit_is_worse(self, twin: Robot) -> bool:
        """Check the saved twin against the validated one, whose errors it is to be given."""
        assert self._validated is not None
        with suppress(DivergedError):
            error = score(twin, self._held_out, curve=False).metrics.rmse
            if error < _REFIT_TOLERANCE * self._validated[0].metrics.rmse + _REFIT_FLOOR:
                return False
        self._warnings.append(_WORSE_REFIT)
        return True

    def _infer_config(self, nominal: Robot, logs: Sequence[Log]) -> Robot:
        return infer_config(nominal, logs, may_move=True)

    def _bind(self, log: Log, is_fitted: bool) -> ReplayData:
        least = MIN_SECONDS if is_fitted else MIN_SCORED_SECONDS
        segment = bind_to_support(self.robot, log, self._base, self._warnings, least)
        return with_sensors(self.robot, segment, log) if is_fitted and is_free(segment) else segment

    def _result(
        self, found: Identification, validation: Validation, saved: Robot, torque: TorqueFit | None
    ) -> FitResult:
        return FitResult(
            verdict=validation.verdict,
            validation=validation,
            parameters=self._with_pinned(found.parameters),
            effects=found.effects,
            warnings=(*self.robot.warnings, *self._warnings, *found.warnings),
            training_logs=tuple(dict.fromkeys(segment.name for segment in self._training)),
            seed=self._options.seed,
            interrupted=found.interrupted,
            out=None,
            excitation=self._excitation,
            inseparable=found.uncertainty.inseparable,
            ranges=fitted_ranges(saved),
            posterior=found.uncertainty.posterior,
            torque=torque,
            tracking=found.tracking,
            twin=found.twin,
        )

    def _with_torque_errors(self, found: TorqueFit | None) -> TorqueFit | None:
        if found is None:
            return None
        regressed = self.robot.with_values(found.values)
        predicted = predict_torques(self._original, regressed, found, self._held_out, self._torques)
        return with_errors(found, predicted)

    def _without_objects(self, robot: Robot, logs: Sequence[Log]) -> list[Log]:
        kept, note = without_objects(robot, logs)
        self._warnings += note
        return kept

    def _without_repeats(self, given: Sequence[Log], held_out: Sequence[Log]) -> list[Log]:
        """Drop the logs that are also held out, even as copies or under another name."""
        fingerprints = {log.fingerprint() for log in held_out}
        unseen = (
            [log for log in given if log.fingerprint() not in fingerprints]
            if held_out
            else list(given)
        )
        if not unseen:
            raise TrueupError(
                "Every log to fit is also given to --validate, which leaves nothing to fit. Give "
                "other logs, or leave --validate out to hold out a part of these."
            )
        if len(unseen) < len(given):
            names = listing(log.name for log in given if log not in unseen)
            self._warnings.append(f"Not fitted, because they are also held out: {names}.")
        return unseen

    def _score_saved(self, twin: Robot) -> tuple[ScoredReplay, ReplayMetrics | None]:
        """Score the saved twin, and then its MJCF alone, without its robot.toml."""
        try:
            after = score(twin, self._held_out)
        except DivergedError as error:
            raise TrueupError(
                f"{self.robot.model.path}: the fitted model blows up on the held-out logs, so no "
                "twin was written. Try a smaller timestep, and check any --set values."
            ) from error
        segments = [
            replace(segment, conditions=bare_conditions(twin, segment.conditions))
            for segment in self._held_out
        ]
        try:
            return after, score(bare_model(twin), segments, curve=False).metrics
        except DivergedError:
            self._warnings.append("The twin's MJCF blows up without its robot.toml.")
            return after, None

    def _with_pinned(self, fitted: Sequence[FittedParameter]) -> tuple[FittedParameter, ...]:
        """Append the parameters that were set rather than fitted."""
        robot = self.robot
        pinned = [
            FittedParameter(
                name=name,
                unit=parameter.unit,
                nominal=self._original[name],
                value=parameter.value,
                low=parameter.value,
                high=parameter.value,
                identified=False,
                pinned=True,
            )
            for name, parameter in robot.parameters.items()
            if name in robot.pinned
        ]
        return (*fitted, *pinned)
