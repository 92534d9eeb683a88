"""A fit to logs that have angles and torques, but no commands."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trueup.dataset.infer_config import infer_config, infer_servos
from trueup.dataset.replay_data import ReplayData, make_uncommanded_data
from trueup.errors import TrueupError, listing
from trueup.identification.fit_warnings import value_warnings
from trueup.identification.fixed_base.fit import Identification
from trueup.identification.inverse_dynamics.regression import (
    PredictedTorques,
    predict_torques,
    regress,
    with_errors,
)
from trueup.identification.inverse_dynamics.samples import logged_torques
from trueup.identification.jobs.replay_job import FitJob, SavedFit
from trueup.identification.replay_metrics import compare
from trueup.identification.result import Validation
from trueup.logs.log import Log
from trueup.robot.robot import Robot
from trueup.robot.twin import write_twin

_UNCOMMANDED = (
    "The logs have no commands, so the servos' gains and delay were not fitted, and the twin is "
    "scored on torques, not on angles."
)


def lacks_commands(robot: Robot, logs: Sequence[Log]) -> bool:
    """Return whether the logs have only torques, which are not the robot's commands."""
    commanded = any(log.has_quantity(key) for log in logs for key in ("target", "a"))
    if commanded or robot.law == "torque":
        return False
    return all(logged_torques(robot, log) for log in logs)


class TorqueJob(FitJob):
    """A fit of inverse dynamics. Nothing can be replayed, so it is validated on torques too."""

    def _infer_config(self, nominal: Robot, logs: Sequence[Log]) -> Robot:
        """Leave out the gains that are guessed for a replay, or the twin would keep them."""
        self._options.refuse_search_options(
            "{} needs logs with commands, and these have only torques."
        )
        robot, guesses = infer_config(nominal, logs), infer_servos(nominal, logs).warnings
        warnings = [w for w in robot.warnings if w in nominal.warnings or w not in guesses]
        return replace(robot, parameters=nominal.parameters, warnings=tuple(warnings))

    def _bind(self, log: Log, is_fitted: bool) -> ReplayData:
        if logged_torques(self.robot, log) is None:
            raise TrueupError(
                f"{log.label}: has no torques (tau0, ...). The logs to fit have no commands, so "
                "the twin can only be scored on torques."
            )
        return make_uncommanded_data(self.robot, log)

    def search(self) -> None:
        self._progress("Fitting the torques", 0.1)
        self._torque = regress(self.robot, self._training, self._torques)

    def save(self, folder: Path) -> SavedFit:
        found, robot = self._torque, self.robot
        twin = robot.with_values(found.values)
        saved = write_twin(twin, folder).on_stand()
        predicted = predict_torques(self._original, saved, found, self._held_out, self._torques)
        if not predicted:
            labels = listing((segment.name for segment in self._held_out), 3)
            raise TrueupError(f"{labels}: too short to score torques on. Record for longer.")
        segments = [_as_angles(each) for each in predicted]
        before, after = (
            compare(robot.joints, segments, [getattr(each, side) for each in predicted]).metrics
            for side in ("before", "after")
        )
        validation = Validation(before=before, after=after, bare=None, unit="N m")
        identified = Identification(
            twin=twin,
            plain_friction={},
            parameters=found.parameters,
            effects=(),
            warnings=(_UNCOMMANDED, *value_warnings(robot, found.parameters)),
            interrupted=False,
        )
        result = self._result(identified, validation, saved, with_errors(found, predicted))
        return SavedFit(result=result, model_file=saved.config.model, torques=predicted)


def _as_angles(each: PredictedTorques) -> ReplayData:
    """Put a segment's torques in place of its angles, so that `compare` scores them."""
    segment, t = each.samples.segment, each.samples.t
    name = f"{segment.name}, from t = {segment.t[0]:.1f} s"
    return replace(segment, name=name, t=t, q=each.measured)
