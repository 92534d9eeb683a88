"""The result of a fit, and the verdict of its validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from trueup.dataset.excitation_check import Excitation
from trueup.errors import listing
from trueup.evaluation.gait_comparison import GaitComparison
from trueup.identification.estimators.tracking import Tracking
from trueup.identification.inverse_dynamics.regression import TorqueFit
from trueup.identification.problem.stages import EffectGain
from trueup.identification.replay_metrics import Errors, ReplayMetrics
from trueup.identification.uncertainty.collinearity import CollinearGroup
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.identification.uncertainty.posterior import PosteriorDraws
from trueup.robot.robot import Robot

Verdict = Literal["better", "same", "worse", "poor"]

_SAME_FRACTION = 0.01
_SAME_RADIANS = 2e-5
_ADVICE = (
    "Check the logs' units, signs and joint order, and whether the robot touched or carried "
    "something; `trueup diagnose` may tell."
)


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The errors of the original model and of the twin on data that the fit never saw."""

    before: ReplayMetrics
    """The errors of the original model."""
    after: ReplayMetrics
    """The errors of the twin as it loads from a folder, before any refit."""
    bare: ReplayMetrics | None
    """The errors of the twin's MJCF without its robot.toml, or None if that diverges."""
    guided: tuple[str, ...] = field(default=(), metadata={"json": "if set"})
    """The logs with a floating base, which are replayed over a horizon and not whole."""
    refitted: bool = field(default=False, metadata={"json": "if set"})
    """Whether the twin was fitted again after it was scored, on the held-out data too."""
    unit: str = field(default="rad", metadata={"json": "if set"})
    """The unit of the errors. It is `N m` if the logs have no commands and torques are scored."""

    @property
    def verdict(self) -> Verdict:
        gain = self.before.rmse - self.after.rmse
        is_same = abs(gain) <= _SAME_FRACTION * self.before.rmse + _SAME_RADIANS
        if gain < 0 and not is_same:
            return "worse"
        return "poor" if self.after.is_poor else "same" if is_same else "better"

    @property
    def passed(self) -> bool:
        """Whether the twin predicts the motion, and does so no worse than the original."""
        return self.verdict in ("better", "same")

    @property
    def summary(self) -> str:
        """The verdict as a sentence."""
        before, after = (f"{1000 * each.rmse:.1f}" for each in (self.before, self.after))
        how = f", predicted {self.after.horizon or 0:g} s ahead," if self.guided else ""
        how = f", partly{how[1:]}" if 0 < len(self.guided) < len(self.after.logs) else how
        error = f"its RMSE on held-out data{how} is {after} mrad"
        if self.unit != "rad":
            before, after = (f"{each.rmse:.3g}" for each in (self.before, self.after))
            error = f"its RMSE on held-out torques is {after} {self.unit}"
        return {
            "better": f"The twin is better: {error}, down from {before}.",
            "same": f"The twin is no better than the original: {error}, against {before}.",
            "worse": f"The twin is worse than the original: {error}, up from {before}.",
            "poor": f"The twin does not predict these logs: {error}, against the original's "
            f"{before}. {self._shortfall}",
        }[self.verdict]

    @property
    def _shortfall(self) -> str:
        missed, own = self.after.missed_joints, self.after.at_horizon
        if own and self.after.loses_to_baseline:
            return f"With no model, {own.baseline} gives {1000 * own.baseline_rmse:.1f}. {_ADVICE}"
        worst = max((self.after.joints[name] for name in missed), key=_rmse, default=self.after)
        whose = (
            f"The error of {listing(missed, 3)}"
            if 0 < len(missed) < len(self.after.joints)
            else "That"
        )
        fraction = worst.rmse / max(worst.motion, 1e-12)
        size = f"{'up to ' * (len(missed) > 1)}{fraction:.0%} of" if fraction < 2 else "larger than"
        return f"{whose} is {size} the motion itself. {_ADVICE}"


def _rmse(errors: Errors) -> float:
    return errors.rmse


@dataclass(frozen=True, kw_only=True)
class FitResult:
    """A twin, with its parameters, their uncertainty and its validation."""

    verdict: Verdict
    """How the twin's RMSE compares with the original's, where within 1% is `same`.

    A twin that is not worse is `poor` if its error is over half the motion, or on a floating base
    no lower than that of a prediction without a model.
    """
    validation: Validation
    parameters: tuple[FittedParameter, ...] = field(repr=False)
    """The parameters that were fitted or set."""
    effects: tuple[EffectGain, ...] = field(repr=False)
    """Every effect that was tried, in order."""
    warnings: tuple[str, ...]
    training_logs: tuple[str, ...] = field(repr=False)
    seed: int
    interrupted: bool
    out: Path | None
    """The twin's folder, if it was saved."""
    iteration: str | None = None
    """The twin's name in the project's history, if there is one."""
    excitation: Excitation | None = field(default=None, repr=False)
    """Whether the logs excite the robot enough, as judged before the search."""
    inseparable: tuple[CollinearGroup, ...] = field(default=(), repr=False)
    """Combinations of parameters that the logs cannot tell apart."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """The twin's `[fitted_ranges]`, by parameter name."""
    posterior: PosteriorDraws | None = field(default=None, repr=False, metadata={"json": False})
    """The draws from the posterior, if `bayes` was given."""
    torque: TorqueFit | None = field(default=None, repr=False)
    """The fit of inverse dynamics, if the logs have torques."""
    tracking: Tracking | None = field(default=None, repr=False)
    """The drifts and each segment's values, if `track` was given."""
    gait: GaitComparison | None = field(default=None, repr=False, metadata={"json": "if set"})
    """The policy's gait in the logs, on the original and on the twin, if it was compared."""
    twin: Robot = field(repr=False, metadata={"json": False})
